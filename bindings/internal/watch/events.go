package watch

import (
	"context"
	"errors"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// Events is a graph's watcher as a Source. It looks one event ahead.
type Events struct {
	graph   *flat.Graph
	watcher *graph.Watcher
	next    graph.Event
	hasNext bool
	err     error
}

// NewEvents starts watching.
func NewEvents(g *flat.Graph, filter graph.Filter) (*Events, error) {
	watcher, err := g.Watch(filter)
	if err != nil {
		return nil, err
	}
	return &Events{graph: g, watcher: watcher}, nil
}

// Ready is that of Source.
func (e *Events) Ready() bool {
	if !e.hasNext && e.err == nil {
		e.next, e.hasNext, e.err = e.watcher.Poll()
	}
	return e.hasNext || e.err != nil
}

// Wait is that of Source.
func (e *Events) Wait(ctx context.Context) {
	if e.hasNext || e.err != nil {
		return
	}
	e.next, e.err = e.watcher.Next(ctx)
	if e.hasNext = e.err == nil; !e.hasNext && errors.Is(e.err, ctx.Err()) {
		e.err = nil
	}
}

// Peek returns the next event if there is one, until the next call.
func (e *Events) Peek() *graph.Event {
	if e.Ready(); !e.hasNext {
		return nil
	}
	return &e.next
}

// Pop takes the event or the error that is Ready. A watcher that is over gives its error again.
func (e *Events) Pop() (*graph.Event, error) {
	err := e.err
	e.hasNext, e.err = false, nil
	return &e.next, err
}

// Take is that of Source.
func (e *Events) Take(w *flat.Writer) error {
	event, err := e.Pop()
	if err != nil {
		return err
	}
	return w.PutEvent(e.graph, event, uint16(event.Kind), event.Attrs)
}

// Close is that of Source.
func (e *Events) Close() { _ = e.watcher.Close() } // which never fails

// Pending is Ready without a new look at the graph.
func (e *Events) Pending() bool { return e.hasNext || e.err != nil }
