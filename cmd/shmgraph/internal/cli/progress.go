package cli

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
)

const (
	progressDelay  = 300 * time.Millisecond // quick work shows nothing
	progressPeriod = 100 * time.Millisecond
	unknownSize    = -1
)

// progress counts the bytes written to it.
type progress struct{ done atomic.Int64 }

func (p *progress) Write(data []byte) (int, error) {
	p.done.Add(int64(len(data)))
	return len(data), nil
}

// withProgress runs work. If that takes long, a terminal on standard error shows how far it has come.
func withProgress(label string, totalBytes int64, work func(*progress) error) error {
	var p progress
	if isTerminal(os.Stderr) {
		ctx, stop := context.WithCancel(context.Background())
		var drawing sync.WaitGroup
		drawing.Go(func() { p.draw(ctx, label, totalBytes) })
		defer drawing.Wait()
		defer stop()
	}
	return work(&p)
}

func (p *progress) draw(ctx context.Context, label string, total int64) {
	var bar *progressbar.ProgressBar
	for pause := progressDelay; ; pause = progressPeriod {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if bar != nil {
				_ = bar.Clear() // a terminal that fails is no reason to fail the work
			}
			return
		}
		done := p.done.Load()
		if total > 0 {
			done = min(done, total-1) // the bar would finish, but the work goes on after the last byte
		}
		if bar == nil {
			bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionSetDescription(label),
				progressbar.OptionSetWidth(20),
				progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetElapsedTime(true),
				progressbar.OptionSetSpinnerChangeInterval(0))
		}
		if total == unknownSize && done > 0 {
			bar.Describe(label + " " + text.Size(done))
		}
		_ = bar.Set64(done)
	}
}
