//go:build failpoints

package schedule

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// The graph is modelled as cells: the attributes of a few nodes that stay, and the items, which are nodes that
// come and go. Every write is of a new number, and an item that is absent is 0.
const (
	nodeCount    = 3
	attrsPerNode = 3 // two numbers and a list
	itemCount    = 3
	firstItem    = nodeCount * attrsPerNode

	// present is what a refused insert learns of an item.
	present = math.MaxUint64
)

type (
	cell  int
	cells [firstItem + itemCount]uint64
)

func (c cell) isList() bool { return c < firstItem && c%attrsPerNode == attrsPerNode-1 }

func (c cell) String() string {
	if c >= firstItem {
		return fmt.Sprint("item", int(c-firstItem))
	}
	return fmt.Sprintf("node%d.%s", c/attrsPerNode, [...]string{"x", "y", "list"}[c%attrsPerNode])
}

type access struct {
	cell  cell
	value uint64
	write bool
}

// event is something that must seem to have happened at one instant between its call and its return.
type event struct {
	agent       uint32
	name        string
	accesses    []access
	call, ended int64
	// inDoubt marks an event whose agent died in it. It happened before the death or not at all.
	inDoubt bool
}

func (e *event) read(c cell, v uint64)  { e.accesses = append(e.accesses, access{c, v, false}) }
func (e *event) write(c cell, v uint64) { e.accesses = append(e.accesses, access{c, v, true}) }

// dropWrites leaves what a failed call has read, which must still have been true at one instant.
func (e *event) dropWrites() {
	var reads []access
	written := map[cell]bool{}
	for _, a := range e.accesses {
		if written[a.cell] = written[a.cell] || a.write; !written[a.cell] {
			reads = append(reads, a)
		}
	}
	e.accesses = reads
}

type history struct {
	clock  int64
	events []*event
}

func (h *history) begin(agent uint32, name string) *event {
	h.clock++
	e := &event{agent: agent, name: name, call: h.clock}
	h.events = append(h.events, e)
	return e
}

func (h *history) end(e *event) {
	h.clock++
	e.ended = h.clock
}

func (h *history) noteDeath(agent uint32) {
	for _, e := range h.events {
		if e.agent == agent && e.ended == 0 {
			e.inDoubt = true
			h.end(e)
		}
	}
}

// serializable reports whether one order of the events explains every read and respects real time. That rules out
// lost updates, write skew, phantoms, half-seen commits, the read-only anomaly and stale reads alike.
func (h *history) serializable() bool {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{cells{}} },
		Step: func(state, input, _ any) (next []any) {
			e, now := input.(*event), state.(cells)
			if e.inDoubt {
				next = append(next, now)
			}
			for _, a := range e.accesses {
				if a.write {
					now[a.cell] = a.value
				} else if now[a.cell] != a.value && (a.value != present || now[a.cell] == 0) {
					return next
				}
			}
			return append(next, now)
		},
		Equal: func(a, b any) bool { return a == b },
	}
	var operations []porcupine.Operation
	for _, e := range h.events {
		if len(e.accesses) != 0 {
			operations = append(operations, porcupine.Operation{Input: e, Call: e.call, Return: e.ended})
		}
	}
	return porcupine.CheckOperations(model.ToModel(), operations)
}

func (h *history) describe() string {
	var text strings.Builder
	for _, e := range slices.DeleteFunc(slices.Clone(h.events), func(e *event) bool { return len(e.accesses) == 0 }) {
		fmt.Fprintf(&text, "%3d-%-3d agent %d %s:", e.call, e.ended, e.agent, e.name)
		for _, a := range e.accesses {
			fmt.Fprintf(&text, " %v%s%d", a.cell, map[bool]string{false: "==", true: ":="}[a.write], a.value)
		}
		if e.inDoubt {
			text.WriteString(" (died)")
		}
		text.WriteByte('\n')
	}
	return text.String()
}
