package recording

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// Options say what to record, and how closely. The zero value records everything.
type Options struct {
	Filter
	// Period is the time between looks at the graph. Of the values that an attribute takes between two looks,
	// the last is recorded. The default is a millisecond.
	Period time.Duration
}

const (
	// lateness is how far past its period a look may come before what it has missed counts as a gap.
	lateness = 10 * time.Millisecond
	// viewTries is how often a look that must succeed starts again when its view is revoked.
	viewTries = 10
)

// Recorder records a graph in the background.
type Recorder struct {
	view    func(func(*graph.Tx) error) error
	period  time.Duration
	changes *changes
	mirror  *mirror
	out     *chunkWriter
	buffer  []byte

	origin  int64 // lww.Now at the snapshot
	looked  time.Duration
	summary Summary
	err     error

	stop func()
	done chan struct{}
}

// Start writes a snapshot of g to w, and then its changes until Stop, which the caller must call.
// Whatever part of that reaches w's file can be played, provided that it has the whole snapshot.
func Start(g *graph.Graph, w io.Writer, options Options) (*Recorder, error) {
	return start(g, g.View, w, options)
}

func start(g *graph.Graph, view func(func(*graph.Tx) error) error, w io.Writer, options Options) (*Recorder, error) {
	if options.Period < 0 {
		return nil, fmt.Errorf("%w: the period of a recording cannot be %v", graph.ErrInvalid, options.Period)
	}
	filter := newSieve(options.Filter)
	changes, err := watchChanges(g, filter)
	if err != nil {
		return nil, err
	}
	r := &Recorder{view: view, period: cmp.Or(options.Period, time.Millisecond), changes: changes, mirror: newMirror(g, filter)}
	if r.origin, _, err = r.differ(viewTries); err != nil {
		return nil, errors.Join(err, changes.watcher.Close())
	}
	r.summary = Summary{Graph: g.Name(), Started: time.Now().Add(time.Duration(r.origin - lww.Now()))}
	r.out = newChunkWriter(w)
	r.out.entry(tagStart, r.summary.Started.UnixNano(), []byte(g.Name()))
	r.writeStep(0)
	r.out.flush()

	stopping := make(chan struct{})
	r.stop, r.done = sync.OnceFunc(func() { close(stopping) }), make(chan struct{})
	go r.run(stopping)
	return r, nil
}

// Done is closed when the recording has ended: after Stop, or because the graph or the writer has failed.
func (r *Recorder) Done() <-chan struct{} { return r.done }

// Stop takes a last look, so that the recording ends in the graph as it is, and returns once all is written.
// It may be called more than once.
func (r *Recorder) Stop() (Summary, error) {
	r.stop()
	<-r.done
	return r.summary, r.err
}

func (r *Recorder) run(stopping <-chan struct{}) {
	defer close(r.done)
	err := r.follow(stopping)
	if r.summary.Duration = r.looked; err == nil {
		r.out.entry(tagEnd, int64(r.looked), nil)
	}
	var writeErr error
	r.summary.Bytes, writeErr = r.out.close()
	r.err = errors.Join(err, writeErr, r.changes.watcher.Close())
	r.summary.Cut = r.err != nil
}

func (r *Recorder) follow(stopping <-chan struct{}) error {
	for timer := time.NewTimer(r.period); ; {
		select {
		case <-stopping:
			return r.look(viewTries)
		case <-r.out.ended:
			return nil // close tells why
		case <-timer.C:
		}
		began := time.Now()
		err := r.look(1)
		if err != nil && !errors.Is(err, graph.ErrRevoked) {
			return err
		}
		r.out.flushIfDue()
		pause := r.period - time.Since(began)
		if err != nil || r.mirror.walkedAll {
			// Writers keep old values for as long as a view is open, so long views must be rare.
			pause = max(r.period, 4*time.Since(began))
		}
		r.mirror.walkedAll = false
		timer.Reset(pause)
	}
}

// look records how the graph has changed since the last look.
func (r *Recorder) look(tries int) error {
	instant, lost, err := r.differ(tries)
	if err != nil {
		return err
	}
	now := time.Duration(instant - r.origin)
	if lost.lapped || lost.overwritten && now-r.looked-lateness > r.period {
		r.out.entry(tagGap, int64(now), endian.AppendUint64(nil, uint64(r.looked)))
		r.summary.addGap(Gap{r.looked, now})
	}
	if r.looked = now; r.mirror.rows.Rows() != 0 {
		r.writeStep(now)
		r.summary.Steps++
	}
	return nil
}

// differ brings the mirror to one instant, which it returns, and leaves the difference in its rows.
func (r *Recorder) differ(tries int) (instant int64, lost losses, err error) {
	instant = lww.Now()
	if err := r.changes.collect(false); err != nil || r.changes.none() {
		return instant, lost, err
	}
	for range tries {
		err = r.view(func(tx *graph.Tx) error {
			instant = lww.Now()
			if err := r.changes.collect(true); err != nil {
				return err
			}
			return r.mirror.update(tx, r.changes.now)
		})
		if err == nil {
			r.mirror.commit()
			return instant, r.changes.advance(), nil
		}
		if r.mirror.rollBack(); !errors.Is(err, graph.ErrRevoked) {
			break
		}
	}
	return instant, lost, err
}

func (r *Recorder) writeStep(at time.Duration) {
	const maxIdleBuffer = 64 << 20
	r.buffer = r.mirror.finish(r.buffer[:0])
	if r.out.entry(tagStep, int64(at), r.buffer); cap(r.buffer) > maxIdleBuffer {
		r.buffer = nil
	}
}
