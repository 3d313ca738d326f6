package flat

import (
	"cmp"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/shm"
)

// PutConflict adds a conflict's record.
func (w *Writer) PutConflict(c *graph.Conflict) error {
	at, err := w.BeginNamed(c.Name, c.Type, nil)
	if err != nil {
		return err
	}
	r := w.Record(at)
	if r.ID, r.Kind = c.ID, uint16(c.Kind); c.IsEdge {
		r.Flags |= IsEdge
	}
	w.End(at)
	to := w.Begin(shm.StringBytes(c.To), 0)
	w.End(to)
	w.Nest(at, to)
	for _, side := range slices.Concat([]graph.Side{c.Lost}, c.Shown) {
		inner, err := w.putSide(&side)
		if err != nil {
			return err
		}
		w.Nest(at, inner)
	}
	return nil
}

func (w *Writer) putSide(side *graph.Side) (int, error) {
	typ, err := NameOf(side.Type)
	attrs := make([]Attr, len(side.Values)+len(side.Removed))
	for i := 0; i < len(attrs) && err == nil; i++ {
		if i < len(side.Values) {
			attrs[i], err = FromGraph(side.Values[i])
		} else {
			attrs[i].Type = Absent
			attrs[i].Name, err = NameOf(side.Removed[i-len(side.Values)])
		}
	}
	if err != nil {
		return 0, err
	}
	slices.SortFunc(attrs, func(a, b Attr) int { return cmp.Compare(a.Name.Text, b.Name.Text) })
	at := w.Begin(shm.StringBytes(side.Site.Host), len(attrs))
	r := w.Record(at)
	r.ID, r.Agent = uint64(side.Site.ID), side.Author
	r.SetType(typ)
	for i := range attrs {
		w.PutAttr(at, i, &attrs[i], side.Author)
	}
	w.End(at)
	read, err := w.BeginNamed("", "", side.Read)
	if err != nil {
		return 0, err
	}
	w.End(read)
	w.Nest(at, read)
	return at, nil
}
