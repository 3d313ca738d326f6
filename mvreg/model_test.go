package mvreg_test

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/shmgraph/shmgraph/mvreg"
)

// The model knows a history as sets of events. It has no vectors and does no merging: a dot is only a name.

const (
	maxEvents     = 64 // the bits of an eventSet
	maxAttributes = 6
	nobody        = -1 // the writer of an attribute that has no entry
)

type eventSet uint64

func (s eventSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0 && yield(bits.TrailingZeros64(rest)); rest &= rest - 1 {
		}
	}
}

func (s eventSet) has(event int) bool { return event != nobody && s>>event&1 == 1 }
func (s eventSet) String() string     { return fmt.Sprint(slices.Collect(s.all())) }

type keySet uint8

func (s keySet) has(key int) bool { return s>>key&1 == 1 }
func (s keySet) String() string   { return eventSet(s).String() }

// event is one local write.
type event struct {
	number               int
	self, past           eventSet
	dot                  mvreg.Dot
	op                   mvreg.Op
	wrote, removed, read keySet
	life                 int
	left                 [maxAttributes]int // the writer of each attribute, as this event's author left it
}

func (e *event) touched() keySet { return e.wrote | e.read }

func (e *event) concurrent(f *event) bool {
	return e != f && !e.past.has(f.number) && !f.past.has(e.number)
}

// clashes reports whether the events are concurrent, and one wrote what the other touched or outlived it.
func (e *event) clashes(f *event) bool {
	overlap := e.wrote&f.touched() != 0 || f.wrote&e.touched() != 0
	return e.concurrent(f) && (overlap || e.life != f.life)
}

// replaces reports whether e knowingly overwrote f's entry for the key.
func (e *event) replaces(f *event, key int) bool {
	return e.past.has(f.number) && (e.wrote.has(key) || e.op == mvreg.Delete)
}

type model struct {
	events []*event
	seen   map[eventSet]observation
}

func (m *model) life(known eventSet) (life int) {
	for n := range known.all() {
		life = max(life, m.events[n].life)
	}
	return life
}

func (m *model) describe(change simChange, past eventSet) *event {
	e := &event{number: len(m.events), self: 1 << len(m.events), past: past, op: change.Op, life: m.life(past)}
	if change.Op == mvreg.Insert || change.Op == mvreg.Delete && e.life%2 == 1 {
		e.life++
	}
	for _, write := range change.Writes {
		e.wrote |= 1 << write.Key
		if write.Remove {
			e.removed |= 1 << write.Key
		}
	}
	for _, key := range change.Reads {
		e.read |= 1 << key
	}
	return e
}

// add records the event, whose author was looking at this view.
func (m *model) add(e *event, dot mvreg.Dot, view simRecord) {
	e.dot, e.left = dot, m.observe(view, e.past).shown
	for key := range e.left {
		if e.wrote.has(key) {
			e.left[key] = e.number
		}
	}
	m.events = append(m.events, e)
}

func (m *model) writer(dot mvreg.Dot) int {
	return slices.IndexFunc(m.events, func(e *event) bool { return e.dot == dot })
}

// replaced reports whether a known event knowingly overwrote e's entry for the key.
func (m *model) replaced(known eventSet, e *event, key int) bool {
	for n := range known.all() {
		if m.events[n].replaces(e, key) {
			return true
		}
	}
	return false
}

func (m *model) String() string {
	var text strings.Builder
	for _, e := range m.events {
		fmt.Fprintf(&text, "%d: %s %v wrote %v removed %v read %v after %v left %v\n", e.number,
			[...]string{"update", "insert", "delete"}[e.op], e.dot, e.wrote, e.removed, e.read, e.past, e.left)
	}
	return text.String()
}

// observation is what an agent can see at a site that knows these events.
type observation struct {
	known     eventSet
	alive     bool
	shown     [maxAttributes]int // the writer of each entry, removals included
	values    [maxAttributes]int // from Get
	conflicts [maxAttributes]eventSet
}

func (m *model) observe(view simRecord, known eventSet) observation {
	o := observation{known: known, alive: view.Alive()}
	for key := range maxAttributes {
		o.shown[key], o.values[key] = nobody, nobody
		if value, ok := view.Get(key); ok {
			o.values[key] = value
		}
	}
	for _, entry := range view.Shown {
		o.shown[entry.Key] = m.writer(entry.Dot)
	}
	for entry := range view.Conflicts() {
		o.conflicts[entry.Key] |= 1 << m.writer(entry.Dot)
	}
	return o
}
