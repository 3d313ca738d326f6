package graph

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// Watcher reports changes in an order in which they could have happened. It never holds up a writer: if it falls
// too far behind it is told so, and still ends up with the final state. Use it from one goroutine at a time;
// Close may be called from any.
type Watcher struct {
	g      *Graph
	closed atomic.Bool
	bell   atomic.Pointer[shm.Bell] // made on the first wait
	done   chan struct{}

	mu      sync.Mutex // held while the bell is in use
	tracker tracker
	failure atomic.Pointer[error]
}

// Watch starts a watcher, which the caller must Close. It first lists what passes the filter's nodes and types,
// and keeps the names of those objects and their attributes in memory.
func (g *Graph) Watch(filter Filter) (*Watcher, error) {
	w := &Watcher{g: g, done: make(chan struct{})}
	if err := w.tracker.start(g, filter); err != nil {
		return nil, err
	}
	if err := g.addSleeper(w); err != nil {
		return nil, err
	}
	return w, nil
}

// Poll returns the next event, or false if there is none yet. It never sleeps, and costs writers no wake-up.
func (w *Watcher) Poll() (event Event, ok bool, err error) {
	ok, err = w.poll(&event)
	return event, ok, err
}

func (w *Watcher) poll(event *Event) (bool, error) {
	if w.closed.Load() {
		return false, ErrClosed
	}
	return w.tracker.next(event)
}

// Next returns the next event, and sleeps until there is one or ctx ends.
func (w *Watcher) Next(ctx context.Context) (event Event, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return event, err
	}
	if ok, err := w.poll(&event); ok || err != nil {
		return event, err
	}
	bell := w.bell.Load()
	if bell == nil {
		if bell, err = w.tracker.newBell(); err != nil {
			return event, err
		}
		w.bell.Store(bell)
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, bell.Ring)()
	}
	defer bell.Disarm()
	for bell.Arm(); ; {
		if ok, err := w.poll(&event); ok || err != nil {
			return event, err
		}
		if err := ctx.Err(); err != nil {
			return event, err
		}
		if !bell.Silent() {
			bell.Arm()
			continue
		}
		bell.Sleep()
		w.tracker.feed.Skip(bell)
	}
}

// Events passes the events to a channel, which is closed when ctx ends or the watcher fails or is closed.
// Err then tells which. The watcher must not be read in any other way meanwhile.
func (w *Watcher) Events(ctx context.Context) <-chan Event {
	events := make(chan Event)
	go func() {
		defer close(events)
		err := w.forward(ctx, events)
		w.failure.Store(&err)
	}()
	return events
}

func (w *Watcher) forward(ctx context.Context, events chan<- Event) error {
	for {
		event, err := w.Next(ctx)
		if err != nil {
			return err
		}
		select {
		case events <- event:
			// The receiver would otherwise wait for another thread while this one goes to sleep.
			runtime.Gosched()
		case <-w.done:
			return ErrClosed
		case <-ctx.Done():
			w.tracker.putBack()
			return ctx.Err()
		}
	}
}

// Err returns why the channel of Events was closed.
func (w *Watcher) Err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close ends the watcher. A call that is waiting returns ErrClosed.
func (w *Watcher) Close() error {
	w.g.endSleeper(w)
	return nil
}

func (w *Watcher) shut() {
	if w.closed.Swap(true) {
		return
	}
	close(w.done)
	if bell := w.bell.Load(); bell != nil {
		bell.Ring()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if bell := w.bell.Swap(nil); bell != nil {
		bell.Close()
	}
}
