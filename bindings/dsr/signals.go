package dsr

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// The kinds of signal: shmgraph_dsr_signal.
const (
	UpdateNode uint16 = iota
	UpdateNodeAttr
	UpdateEdge
	UpdateEdgeAttr
	DeleteEdge
	DeleteNode
	DeletedNode
	DeletedEdge
	CreateNode
	CreateEdge
)

// signalKinds are the kinds for nodes, or those for edges.
type signalKinds struct{ create, update, updateAttr, delete, deleted uint16 }

func kindsFor(e *graph.Event) signalKinds {
	if e.IsEdge {
		return signalKinds{CreateEdge, UpdateEdge, UpdateEdgeAttr, DeleteEdge, DeletedEdge}
	}
	return signalKinds{CreateNode, UpdateNode, UpdateNodeAttr, DeleteNode, DeletedNode}
}

// Signals is a watch.Source of DSR's signals.
type Signals struct {
	agent    *Agent
	events   *watch.Events
	lastSeen lastSeen

	mu sync.Mutex
	// unchanged are this agent's updates that wrote nothing. DSR signals those too, and agents use that to nudge
	// their own slots.
	unchanged []graph.Event
	wake      context.CancelFunc
}

// maxUnchanged bounds what a watcher that is not read can cost. No state is lost with those beyond it.
const maxUnchanged = 4096

// Signals starts watching.
func (a *Agent) Signals() (*Signals, error) {
	events, err := watch.NewEvents(a.Graph, graph.Filter{})
	if err != nil {
		return nil, err
	}
	s := &Signals{agent: a, events: events}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.signals[s] = true
	return s, nil
}

func (a *Agent) signalUnchanged(o *flat.Object, h *heading) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for s := range a.signals {
		event := graph.Event{
			Kind: graph.Changed, IsEdge: o.IsEdge(), Author: a.AgentID(), Time: lww.Now(),
			Node: o.Node, Name: strings.Clone(h.name), Edge: o.Edge, From: h.from, To: h.to, Type: h.typ.Text,
		}
		s.mu.Lock()
		if len(s.unchanged) < maxUnchanged {
			s.unchanged = append(s.unchanged, event)
		}
		if s.wake != nil {
			s.wake()
		}
		s.mu.Unlock()
	}
}

// Ready is that of watch.Source. It passes over the events that give no signal.
func (s *Signals) Ready() bool {
	// This comes first, so that every change before such an update is then found in the graph's events.
	s.mu.Lock()
	hasUnchanged := len(s.unchanged) != 0
	s.mu.Unlock()
	for e := s.events.Peek(); e != nil && s.isSilent(e); e = s.events.Peek() {
		_, _ = s.events.Pop() // it is an event, not an error
	}
	return hasUnchanged || s.events.Pending()
}

func (s *Signals) isSilent(e *graph.Event) bool {
	return e.Kind == graph.Lapped || e.Kind == graph.Changed && len(s.heeded(e.Attrs)) == 0
}

func (s *Signals) heeded(attrs []string) []string {
	ignored := s.agent.style.Load().Ignored
	if ignored == nil {
		return attrs
	}
	return slices.DeleteFunc(slices.Clone(attrs), func(name string) bool { return ignored[flat.FindName(name)] })
}

// Wait is that of watch.Source.
func (s *Signals) Wait(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	if s.wake = cancel; len(s.unchanged) != 0 {
		cancel()
	}
	s.mu.Unlock()
	s.events.Wait(ctx)
}

// Take is that of watch.Source.
func (s *Signals) Take(w *flat.Writer) error {
	if e, ok := s.popUnchanged(); ok {
		return s.put(w, &e)
	}
	e, err := s.events.Pop()
	if err != nil {
		return err
	}
	if e.Kind != graph.Deleted {
		return s.put(w, e)
	}
	// The graph tells of a node's edges before the node, and DSR after it.
	deletes := []graph.Event{*e}
	for e.IsEdge {
		if e = s.events.Peek(); e == nil || e.Kind != graph.Deleted || e.Time != deletes[0].Time || e.Author != deletes[0].Author {
			break
		}
		if e, _ = s.events.Pop(); e.IsEdge {
			deletes = append(deletes, *e)
		} else {
			deletes = slices.Insert(deletes, 0, *e)
		}
	}
	for i := 0; i < len(deletes) && err == nil; i++ {
		err = s.put(w, &deletes[i])
	}
	return err
}

// popUnchanged keeps the updates that wrote nothing in order with the rest.
func (s *Signals) popUnchanged() (e graph.Event, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unchanged) == 0 {
		return e, false
	}
	if s.events.Pending() {
		if next := s.events.Peek(); next != nil && next.Time <= s.unchanged[0].Time {
			return e, false
		}
	}
	e, s.unchanged = s.unchanged[0], s.unchanged[1:]
	return e, true
}

func (s *Signals) put(w *flat.Writer, e *graph.Event) (err error) {
	kinds := kindsFor(e)
	emit := func(kind uint16, attrs []string) {
		if err == nil {
			err = w.PutEvent(s.agent.Graph, e, kind, attrs)
		}
	}
	switch attrs := s.heeded(e.Attrs); e.Kind {
	case graph.Deleted:
		if emit(kinds.delete, nil); err == nil {
			err = s.lastSeen.putDeleted(w, s.agent, e, kinds.deleted)
		}
		return err
	case graph.Inserted:
		emit(kinds.create, nil)
		if emit(kinds.update, nil); e.IsEdge && len(attrs) != 0 {
			emit(kinds.updateAttr, attrs)
		}
	case graph.Changed:
		emit(kinds.update, nil)
		emit(kinds.updateAttr, attrs)
	default:
		return nil
	}
	s.lastSeen.refresh(s.agent, &flat.Object{Node: e.Node, Edge: e.Edge})
	return err
}

// KeepDeleted turns on the signals that carry what has been deleted.
func (s *Signals) KeepDeleted() error { return s.lastSeen.start(s.agent) }

// Close is that of watch.Source.
func (s *Signals) Close() {
	s.agent.mu.Lock()
	delete(s.agent.signals, s)
	s.agent.mu.Unlock()
	s.events.Close()
}
