package dsr

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/shm"
)

// Draft is a copy as the caller has it now: see shmgraph_dsr_draft.
type Draft struct {
	Base    *flat.Record // checked, or nil
	Attrs   []flat.Attr
	Partial bool
}

// entry is an attribute of a draft, of its base, or of both.
type entry struct {
	base  *flat.Field
	attr  *flat.Attr // nil if the draft has no value of its own
	state state
}

type state uint8

const (
	untouched  state = iota
	reassigned       // to the value that it had
	changed
	removed
)

func (e *entry) name() *flat.Name {
	if e.attr != nil {
		return e.attr.Name
	}
	return e.base.Name()
}

// Editor compares drafts with their bases and writes them. It keeps its memory from one call to the next.
type Editor struct {
	entries []entry // by name
	writes  []graph.Attr
	large   bool // a value in writes is to be held
}

// compare fills entries. If a draft names an attribute twice, the last counts.
func (ed *Editor) compare(d *Draft) error {
	var fields []flat.Field
	if d.Base != nil {
		fields = d.Base.Fields()
	}
	unnamed := removed
	if d.Partial {
		unnamed = untouched
	}
	ed.entries = slices.Grow(ed.entries[:0], len(fields))[:len(fields)]
	for i := range fields {
		ed.entries[i] = entry{base: &fields[i], state: unnamed}
		if fields[i].Place == flat.Held {
			if err := fields[i].UseHeld(func([]byte) {}); err != nil {
				return err
			}
		}
	}
	next := 0
	for i := range d.Attrs {
		a := &d.Attrs[i]
		if at := findField(fields, a.Name, next); at >= 0 {
			ed.entries[at].compare(a)
			next = at + 1
		} else if a.Type == flat.Absent {
			ed.entries = append(ed.entries, entry{attr: a, state: removed})
		} else if a.Type != flat.Untouched {
			ed.entries = append(ed.entries, entry{attr: a, state: changed})
		}
	}
	if len(ed.entries) > len(fields) {
		slices.Reverse(ed.entries[len(fields):])
		slices.SortStableFunc(ed.entries, func(a, b entry) int { return cmp.Compare(a.name().Text, b.name().Text) })
		ed.entries = slices.CompactFunc(ed.entries, func(a, b entry) bool { return a.name() == b.name() })
	}
	return nil
}

// findField tries the likely place first, as drafts mostly have the order of their base.
func findField(fields []flat.Field, name *flat.Name, likely int) int {
	const fewFields = 32
	if likely < len(fields) && fields[likely].Key == name.Key {
		return likely
	}
	if len(fields) <= fewFields {
		for i := range fields {
			if fields[i].Key == name.Key {
				return i
			}
		}
	} else if i, found := slices.BinarySearchFunc(fields, name.Text, func(f flat.Field, text string) int {
		return cmp.Compare(f.Name().Text, text)
	}); found {
		return i
	}
	return -1
}

func (e *entry) compare(a *flat.Attr) {
	switch e.attr = a; {
	case a.Type == flat.Untouched:
		e.attr, e.state = nil, untouched
	case a.Type == flat.Absent:
		e.state = removed
	case !fieldEquals(e.base, a):
		e.state = changed
	case a.Time != e.base.Time:
		e.state = reassigned
	default:
		e.state = untouched
	}
}

func fieldEquals(f *flat.Field, a *flat.Attr) (equal bool) {
	switch {
	case f.Type != a.Type || f.Place == flat.LeftOut:
		return false
	case flat.IsScalar(a.Type):
		return f.Bits == a.Bits
	case f.Place == flat.Held:
		return f.UseHeld(func(data []byte) { equal = bytes.Equal(data, a.Data) }) == nil && equal
	default:
		return bytes.Equal(f.Attr().Data, a.Data)
	}
}

// value returns what the draft has for the entry, which may come from the base.
func (e *entry) value() (a flat.Attr, err error) {
	if e.attr != nil {
		return *e.attr, nil
	}
	switch a = e.base.Attr(); e.base.Place {
	case flat.Held:
		err = e.base.UseHeld(func(data []byte) { a.Data = bytes.Clone(data) })
	case flat.LeftOut:
		err = fmt.Errorf("%w: the base lacks the value of attribute %.200q", graph.ErrInvalid, a.Name.Text)
	}
	return a, err
}

func isLarge(a *flat.Attr) bool { return len(a.Data) > flat.SmallValue && flat.IsList(a.Type) }

// planWhole fills writes with all that the draft has.
func (ed *Editor) planWhole() error {
	ed.writes, ed.large = ed.writes[:0], false
	for i := range ed.entries {
		if e := &ed.entries[i]; e.state != removed {
			a, err := e.value()
			if err != nil {
				return err
			}
			ed.writes, ed.large = append(ed.writes, a.ToGraph()), ed.large || isLarge(&a)
		}
	}
	return nil
}

// putNextBase writes the draft as a record, given the heading of its node or edge.
func (ed *Editor) putNextBase(w *flat.Writer, a *Agent, o *flat.Object, h *heading, since int64) error {
	count := 0
	for i := range ed.entries {
		if ed.entries[i].state != removed {
			count++
		}
	}
	at := w.Begin(shm.StringBytes(h.name), count)
	r := w.Record(at)
	r.Object, r.ID, r.From, r.To = a.HandleOf(o), o.Node.ID(), h.from, h.to
	r.Time, r.Agent = int64(a.Salt), a.AgentID()
	if r.SetType(h.typ); o.IsEdge() {
		r.Flags |= flat.IsEdge
	}
	n := 0
	for i := range ed.entries {
		switch e := &ed.entries[i]; {
		case e.state == removed:
			continue
		case e.state != changed:
			if err := keepField(w, at, n, e); err != nil {
				return err
			}
		case isLarge(e.attr):
			w.PutAttr(at, n, &flat.Attr{Name: e.attr.Name, Type: e.attr.Type, Time: e.attr.Time}, a.AgentID())
			w.Field(at, n).Size = uint32(len(e.attr.Data))
			w.PutHold(at, n, a.holdWritten(w.Scan(), o, e.attr, since))
		default:
			w.PutAttr(at, n, e.attr, a.AgentID())
		}
		n++
	}
	w.End(at)
	return nil
}

// heading is what a next base has besides attributes.
type heading struct {
	name     string
	typ      *flat.Name
	from, to uint64
}

func keepField(w *flat.Writer, at, i int, e *entry) error {
	f := w.Field(at, i)
	if *f = *e.base; e.attr != nil {
		f.Time = e.attr.Time
	}
	switch {
	case f.Place == flat.Held:
		if err := flat.RetainHold(f.Bits); err != nil {
			return err
		}
		w.PutHold(at, i, f.Bits)
	case f.Place == flat.Here && !flat.IsScalar(f.Type):
		w.PutBytes(at, i, e.base.Attr().Data)
	}
	return nil
}

// holdWritten holds a large value that has just been written: in the graph, which saves a copy, unless another has
// replaced it already. The stamp tells, because largeWrites keeps this agent's other threads out.
func (a *Agent) holdWritten(s *graph.Scan, o *flat.Object, written *flat.Attr, since int64) uint64 {
	if s.ReadAttr(o.Any(), written.Name.Text) == nil {
		f := &s.Fields[0]
		if f.Place == graph.InPin && f.Size == len(written.Data) && f.Stamp.Agent == a.AgentID() && f.Stamp.Time >= since {
			return a.HoldPinned(s.TakePin(f))
		}
	}
	return flat.HoldCopy(written.Data)
}
