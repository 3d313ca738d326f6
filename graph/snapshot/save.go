package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/replacefile"
)

// Save writes a snapshot of g to the file at path, with mode 0600, and returns once it is on disk.
//
// The file is replaced at one instant. Whatever interrupts Save, be it a full disk, a kill,
// a power cut or graph.ErrRevoked, path holds a whole snapshot or is as it was.
func Save(g *graph.Graph, path string) (Summary, error) {
	if isSameFile(path, g.Path()) {
		return Summary{}, fmt.Errorf("saving %s: %w: that file is the graph itself", path, graph.ErrInvalid)
	}
	var summary Summary
	err := replacefile.Write(path, 0o600, func(w io.Writer) (err error) {
		summary, err = Write(w, g)
		return err
	})
	if err != nil {
		return Summary{}, fmt.Errorf("saving %s: %w", path, err)
	}
	return summary, nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// SaveEvery saves at once and then once a period, until ctx ends; it then returns ctx.Err().
//
// It passes each result to saved and goes on after a failure, as a full disk may clear. It returns
// the failure if saved is nil, or if no later save can work because g is closed or unlinked.
func SaveEvery(ctx context.Context, g *graph.Graph, path string, period time.Duration, saved func(Summary, error)) error {
	if period <= 0 {
		return fmt.Errorf("%w: the period between saves must be positive, not %v", graph.ErrInvalid, period)
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		summary, err := Save(g, path)
		if saved != nil {
			saved(summary, err)
		}
		if err != nil && (saved == nil || errors.Is(err, graph.ErrClosed) || errors.Is(err, graph.ErrUnlinked)) {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return ctx.Err()
}
