package viewer

import (
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// item is a node or an edge.
type item struct {
	// These never change.
	key       uint64 // names it to pages, and is never given again
	object    graph.Object
	name, typ string
	from, to  *item // nil for a node

	// These belong to the model's lock. The numbers are ticks.
	deleted  bool
	changed  uint64
	moved    uint64  // when the node's place in the RT tree last changed
	reshaped uint64  // when an attribute that the scene draws last changed
	mounts   []*item // the RT edges that enter the node
	meters   map[string]*meter
}

// identity is how the graph tells nodes and edges apart. A node has only an id, in from.
type identity struct {
	from, to uint64
	edgeType string
	isEdge   bool
}

// model is what the watcher has told: what exists and when it changed, but no values. Its size follows the graph's,
// whatever the number of writes or pages.
type model struct {
	mu         sync.Mutex
	byIdentity map[identity]*item
	byKey      map[uint64]*item
	lastKey    uint64
	edges      int

	tick    uint64        // the last that was announced; changes are marked with the next
	ticked  chan struct{} // closed at the next tick
	pending bool          // something is marked with the next tick
	scene   uint64        // the tick of the last change to the scene

	births  ring[*item] // the items that last came or went
	touches ring[touch] // those that last changed

	agents   roster
	laps     uint64
	lappedAt int64
}

type touch struct{ key, tick uint64 }

func newModel() *model {
	return &model{
		byIdentity: map[identity]*item{}, byKey: map[uint64]*item{}, ticked: make(chan struct{}),
		births: ring[*item]{size: 4096}, touches: ring[touch]{size: mostHinted},
	}
}

func (m *model) apply(events []graph.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range events {
		switch event := &events[i]; event.Kind {
		case graph.Lapped:
			m.laps, m.lappedAt = m.laps+1, event.Time
		case graph.Joined:
			m.agents.join(event)
		case graph.Left:
			m.agents.leave(event)
		case graph.Inserted, graph.Changed, graph.Deleted:
			m.applyChange(event)
		}
		m.pending = true
	}
}

func (m *model) applyChange(event *graph.Event) {
	id := identity{event.From, event.To, event.Type, true}
	if !event.IsEdge {
		id = identity{from: event.Node.ID()}
	}
	if event.Kind == graph.Inserted {
		m.insert(id, event)
	}
	it := m.byIdentity[id]
	if it == nil {
		return
	}
	if next := m.tick + 1; it.changed != next {
		it.changed = next
		m.touches.add(touch{it.key, next})
	}
	m.markScene(it, event)
	switch {
	case event.Kind == graph.Deleted:
		m.remove(id, it)
	case event.Kind == graph.Changed && event.Time != 0:
		for _, name := range event.Attrs {
			it.meterOf(name).add(event.Time)
		}
	}
}

func (m *model) insert(id identity, event *graph.Event) {
	it := &item{key: m.lastKey + 1, object: event.Object(), name: event.Name, typ: event.Type}
	if event.IsEdge {
		it.from, it.to = m.byIdentity[identity{from: event.From}], m.byIdentity[identity{from: event.To}]
		if it.from == nil || it.to == nil {
			return
		}
		m.edges++
	}
	m.lastKey++
	m.byIdentity[id], m.byKey[it.key] = it, it
	m.births.add(it)
}

func (m *model) remove(id identity, it *item) {
	if id.isEdge {
		m.edges--
	}
	it.deleted, it.meters = true, nil
	delete(m.byIdentity, id)
	delete(m.byKey, it.key)
	m.births.add(it)
}

func (it *item) meterOf(attr string) *meter {
	found := it.meters[attr]
	if found == nil {
		if it.meters == nil {
			it.meters = map[string]*meter{}
		}
		found = &meter{}
		it.meters[attr] = found
	}
	return found
}

// dropIdleMeters frees the meters of attributes that have gone quiet, or gone.
func (m *model) dropIdleMeters(now int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, it := range m.byKey {
		maps.DeleteFunc(it.meters, func(_ string, idle *meter) bool { return now-idle.last > int64(5*time.Minute) })
	}
}

// lossy reports whether rates may be too low, because the watcher has lately missed writes.
func (m *model) lossy(now int64) bool { return m.laps > 0 && now-m.lappedAt < 2*meterWindow }

func (m *model) find(key uint64) (*item, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if it := m.byKey[key]; it != nil {
		return it, nil
	}
	return nil, fmt.Errorf("node or edge: %w", graph.ErrNotFound)
}

// named returns the item whose key is in a query.
func (m *model) named(query url.Values) (*item, error) {
	key, err := numberIn(query, "key")
	if err != nil {
		return nil, err
	}
	return m.find(key)
}

// ring keeps the last size of the values added to it.
type ring[T any] struct {
	size   uint64
	added  uint64
	values []T
}

func (r *ring[T]) add(value T) {
	if r.added < r.size {
		r.values = append(r.values, value)
	} else {
		r.values[r.added%r.size] = value
	}
	r.added++
}

// oldest returns the number of the first value that is still kept.
func (r *ring[T]) oldest() uint64 { return r.added - uint64(len(r.values)) }

func (r *ring[T]) at(number uint64) T { return r.values[number%r.size] }
