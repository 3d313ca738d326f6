// Package watch gives a source of records the time-outs, interrupts and descriptor of a shmgraph_watcher.
package watch

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// Source is used by one goroutine at a time. Once it has failed it is always ready, with its error.
type Source interface {
	// Ready reports, without sleeping, whether Take has something to give.
	Ready() bool
	// Wait sleeps until Ready or until ctx ends. It may return early.
	Wait(ctx context.Context)
	// Take writes the records of the next change. It is called only when Ready.
	Take(w *flat.Writer) error
	Close()
}

// The ways in which a wait ends without a record.
var (
	ErrTimeout     = errors.New("nothing came in time")
	ErrInterrupted = errors.New("the wait was interrupted")
)

// Watcher is safe for concurrent use. A call that waits sleeps on its own thread, which saves a wake-up.
// With a descriptor, a goroutine does the waiting between calls.
type Watcher struct {
	Source Source
	turn   chan struct{} // whoever fills it may use Source, once the goroutine has stopped
	closed chan struct{}

	mu          sync.Mutex
	cancelWait  context.CancelFunc // of the call that is waiting
	interrupted bool
	isClosed    bool
	fd          int // an eventfd, or -1

	// These go with the turn.
	signalled bool
	stopPump  func()
}

// New takes over a source.
func New(source Source) *Watcher {
	return &Watcher{Source: source, turn: make(chan struct{}, 1), closed: make(chan struct{}), fd: -1}
}

// Next writes the records of up to `most` changes. A negative timeout is none.
func (w *Watcher) Next(timeout time.Duration, most int, out *flat.Writer) error {
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	if err := w.takeTurn(timeout); err != nil {
		return err
	}
	defer w.endTurn()
	for !w.Source.Ready() {
		if timeout == 0 {
			return ErrTimeout
		}
		if err := w.wait(deadline); err != nil {
			return err
		}
	}
	for taken := 0; taken == 0 || taken < most && w.Source.Ready(); taken++ {
		mark := out.Mark()
		if err := w.Source.Take(out); err != nil {
			if out.Undo(mark); taken == 0 {
				return err
			}
			break // the next call reports it
		}
	}
	return nil
}

func (w *Watcher) takeTurn(timeout time.Duration) error {
	select {
	case w.turn <- struct{}{}:
	default:
		var expired <-chan time.Time
		if timeout >= 0 {
			expired = time.After(timeout)
		}
		select {
		case w.turn <- struct{}{}:
		case <-expired:
			return ErrTimeout
		case <-w.closed:
			return graph.ErrClosed
		}
	}
	w.pause()
	return nil
}

func (w *Watcher) pause() {
	if w.stopPump != nil {
		w.stopPump()
		w.stopPump = nil
	}
}

func (w *Watcher) wait(deadline time.Time) error {
	var ctx context.Context
	var cancel context.CancelFunc
	if deadline.IsZero() {
		ctx, cancel = context.WithCancel(context.Background())
	} else {
		ctx, cancel = context.WithDeadline(context.Background(), deadline)
	}
	defer cancel()
	w.mu.Lock()
	if w.cancelWait = cancel; w.interrupted || w.isClosed {
		cancel()
	}
	w.mu.Unlock()
	w.Source.Wait(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch w.cancelWait = nil; {
	case w.isClosed:
		return graph.ErrClosed
	case ctx.Err() == nil || w.Source.Ready():
		return nil
	case w.interrupted:
		w.interrupted = false
		return ErrInterrupted
	default:
		return ErrTimeout
	}
}

// endTurn leaves the descriptor readable if there is more, and else a goroutine to make it so.
func (w *Watcher) endTurn() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arm()
	<-w.turn
}

func (w *Watcher) arm() {
	if w.fd < 0 || w.isClosed {
		return
	}
	if w.signal(w.Source.Ready()); w.signalled {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	w.stopPump = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		for ctx.Err() == nil && !w.signalled {
			w.Source.Wait(ctx)
			w.signal(w.Source.Ready())
		}
	}()
}

// signal cannot fail: the counter is 0 or 1.
func (w *Watcher) signal(readable bool) {
	var counter [8]byte
	if readable && !w.signalled {
		binary.NativeEndian.PutUint64(counter[:], 1)
		_, _ = unix.Write(w.fd, counter[:])
	} else if !readable && w.signalled {
		_, _ = unix.Read(w.fd, counter[:])
	}
	w.signalled = readable
}

// Descriptor returns one that is readable while Next has something to say.
func (w *Watcher) Descriptor() (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isClosed {
		return -1, graph.ErrClosed
	}
	if w.fd >= 0 {
		return w.fd, nil
	}
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return -1, os.NewSyscallError("eventfd", err)
	}
	w.fd = fd
	select {
	case w.turn <- struct{}{}:
		w.arm()
		<-w.turn
	default: // whoever has the turn arms it
	}
	return fd, nil
}

// Interrupt ends the wait that is under way, or else the next.
func (w *Watcher) Interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted = true; w.cancelWait != nil {
		w.cancelWait()
	}
}

// Close must be called once. It keeps the turn for good.
func (w *Watcher) Close() {
	w.mu.Lock()
	if w.isClosed = true; w.cancelWait != nil {
		w.cancelWait()
	}
	w.mu.Unlock()
	close(w.closed)
	w.turn <- struct{}{}
	w.pause()
	w.Source.Close()
	if w.fd >= 0 {
		w.signal(true)
		_ = unix.Close(w.fd) // an eventfd has nothing to flush
	}
}
