package flat

import (
	"errors"
	"iter"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/shm"
)

// SmallValue is the size of the largest value that every record with fields carries.
const SmallValue = 4096

// Style says what a record carries.
type Style struct {
	Fields, Large, Edges bool
	// Copy makes it a copy as shmgraph_dsr.h has them: large lists are held and not copied, times are Unix times,
	// `agent` is the newest author, and `time` tells the attachment.
	Copy    bool
	Ignored map[*Name]bool // attributes to leave out
	Only    map[*Name]bool // if not nil, the attributes to keep, none of which is then held
}

func (s *Style) omits(n placedName) bool {
	return s.Ignored[n.Name] || s.Only != nil && !s.Only[n.Name]
}

// PutNode adds a node's record. After an error, the caller must Undo.
func (w *Writer) PutNode(g *Graph, n graph.Node, style *Style) error {
	at, err := w.putOwn(g, &n, n.Token(), style)
	if err != nil {
		return err
	}
	if w.Record(at).ID = n.ID(); !style.Edges {
		return nil
	}
	for e, err := range n.EdgesOut() {
		if err != nil {
			return err
		}
		inner := len(w.Data)
		if err := w.PutEdge(g, e, style); err == nil {
			w.Nest(at, inner)
		} else if !errors.Is(err, graph.ErrNotFound) {
			return err
		}
	}
	return nil
}

// PutEdge adds an edge's record, or nothing.
func (w *Writer) PutEdge(g *Graph, e graph.Edge, style *Style) error {
	at, err := w.putOwn(g, &e, e.Token(), style)
	if err == nil {
		w.Record(at).Flags |= IsEdge
	}
	return err
}

// Put adds the record of a node or edge.
func (w *Writer) Put(g *Graph, o *Object, style *Style) error {
	if o.IsEdge() {
		return w.PutEdge(g, o.Edge, style)
	}
	return w.PutNode(g, o.Node, style)
}

// PutEach adds a record for each of a listing, but for those that are deleted meanwhile.
func PutEach[T any](w *Writer, g *Graph, listing iter.Seq2[T, error], style *Style, put func(*Writer, *Graph, T, *Style) error) error {
	for item, err := range listing {
		if err != nil {
			return err
		}
		mark := w.Mark()
		if err := put(w, g, item, style); errors.Is(err, graph.ErrNotFound) {
			w.Undo(mark)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) putOwn(g *Graph, o graph.Object, token uint64, style *Style) (at int, err error) {
	s := &w.scan
	if s.CopyUpTo, s.PinRest = SmallValue, style.Large; style.Fields {
		err = s.Read(o)
	} else {
		err = s.ReadHeading(o)
	}
	if err != nil {
		return 0, err
	}
	l, err := g.layoutOf(s)
	if err != nil {
		return 0, err
	}
	names := l.byName
	if style.Ignored != nil || style.Only != nil {
		names = slices.DeleteFunc(slices.Clone(names), style.omits)
	}
	if style.Copy && !style.Large { // a copy has no field without a value
		names = slices.DeleteFunc(slices.Clone(names), func(n placedName) bool { return s.Fields[n.index].Place == graph.LeftOut })
	}
	at = w.Begin(s.Name, len(names))
	r := w.Record(at)
	r.Object, r.From, r.To, r.Agent = g.Handle(token), s.From, s.To, s.Owner
	r.SetType(l.typ)
	var epoch int64
	if style.Copy {
		newest := newestStamp(s)
		epoch, r.Agent, r.Time = unixOffset(newest.Time), newest.Agent, int64(g.Salt)
	}
	for i, name := range names {
		from, f := &s.Fields[name.index], w.Field(at, i)
		f.SetName(name.Name)
		f.Type, f.Place, f.Author = from.Type, Here, uint16(from.Stamp.Agent)
		f.Size, f.Time, f.Bits = uint32(from.Size), from.Stamp.Time+epoch, from.Bits
		switch {
		case from.Place == graph.InBits:
		case from.Place == graph.LeftOut:
			f.Place = LeftOut
		case from.Place == graph.InPin && style.Copy && style.Only == nil:
			w.PutHold(at, i, g.HoldPinned(s.TakePin(from)))
		default:
			w.PutBytes(at, i, s.Bytes(from))
		}
	}
	w.End(at)
	return at, nil
}

// BeginNamed starts a record whose fields are only names.
func (w *Writer) BeginNamed(name, typ string, attrs []string) (int, error) {
	if !slices.IsSorted(attrs) {
		attrs = slices.Sorted(slices.Values(attrs))
	}
	at := w.Begin(shm.StringBytes(name), len(attrs))
	for i, text := range attrs {
		n, err := NameOf(text)
		if err != nil {
			return 0, err
		}
		w.PutName(at, i, n)
	}
	n, err := NameOf(typ)
	if err != nil {
		return 0, err
	}
	w.Record(at).SetType(n)
	return at, nil
}

// PutEvent adds an event's record, with this kind and these attribute names.
func (w *Writer) PutEvent(g *Graph, e *graph.Event, kind uint16, attrs []string) error {
	at, err := w.BeginNamed(e.Name, e.Type, attrs)
	if err != nil {
		return err
	}
	r := w.Record(at)
	r.Object, r.ID, r.From, r.To = g.Handle(e.Node.Token()|e.Edge.Token()), e.Node.ID(), e.From, e.To
	r.Time, r.Agent, r.Kind = e.Time, e.Author, kind
	if e.IsEdge {
		r.Flags |= IsEdge
	}
	if e.Listed {
		r.Flags |= IsListed
	}
	w.End(at)
	return nil
}
