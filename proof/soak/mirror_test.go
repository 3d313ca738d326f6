package soak

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/shmgraph/shmgraph/graph"
)

// mirror is what a watcher has been told: the nodes and edges, and each account's balance when last it changed.
type mirror map[thing]int32

type thing struct {
	name, typ string
	from, to  uint64
}

// watched leaves out the busiest nodes, so that the agents spend their time writing and not hearing of it.
var watched = []string{"account", "presence", "prize", "wants", "holds"}

func (m mirror) apply(event graph.Event) (err error) {
	if event.Kind == graph.Lapped {
		return nil
	}
	it := thing{event.Name, event.Type, event.From, event.To}
	if _, known := m[it]; known == (event.Kind == graph.Inserted) {
		return fmt.Errorf("a watcher was told out of turn that %v was %v", it, event.Kind)
	}
	switch {
	case event.Kind == graph.Deleted:
		delete(m, it)
	case event.Type == "account":
		m[it], err = balance.Get(event.Node)
	default:
		m[it] = 0
	}
	return err
}

func (m mirror) drain(w *graph.Watcher) error {
	for {
		event, ok, err := w.Poll()
		if ok {
			err = m.apply(event)
		}
		if !ok || err != nil {
			return err
		}
	}
}

// follow watches until the graph has come to rest, and then compares what it was told with a fresh listing.
func follow(atRest context.Context, g *graph.Graph) error {
	filter := graph.Filter{Types: watched, Existing: true}
	old, err := g.Watch(filter)
	told, listed := mirror{}, mirror{}
	for err == nil {
		var event graph.Event
		if event, err = old.Next(atRest); err == nil {
			err = told.apply(event)
		}
	}
	if !errors.Is(err, context.Canceled) {
		return err
	}
	fresh, err := g.Watch(filter)
	if err != nil {
		return err
	}
	if err := errors.Join(told.drain(old), listed.drain(fresh)); err != nil || maps.Equal(told, listed) {
		return err
	}
	return fmt.Errorf("a watcher ended with %v, and the graph with %v", told, listed)
}
