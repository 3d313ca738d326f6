package graph

import (
	"github.com/shmgraph/shmgraph/shm"
)

// Edge is a handle to an edge, which is known by its two nodes and its type. Once the edge or either node has
// been deleted, its methods return ErrNotFound.
type Edge struct{ handle }

// From returns the node that the edge leaves, or the zero Node if the edge has been deleted.
func (e Edge) From() Node {
	from, _ := splitEnds(e.identity)
	return e.end(from)
}

// To returns the node that the edge enters, or the zero Node if the edge has been deleted.
func (e Edge) To() Node {
	_, to := splitEnds(e.identity)
	return e.end(to)
}

func (e Edge) end(ref shm.Ref) Node {
	var h handle
	if e.read(0, func(w *work, _ parts) error { h = w.nodeAt(ref); return nil }) != nil || h.object == 0 {
		return Node{}
	}
	h.scope = e.scope
	return Node{h}
}

// nodeAt returns a handle, without a scope, to the node that has a Ref now, or the zero handle.
func (w *work) nodeAt(ref shm.Ref) handle {
	for {
		r, birth, seen := w.peek(ref, 0)
		var h handle
		if len(r) >= fixedWords && shape(r[0]).kind() == kindNode {
			h = newHandle(nil, ref, birth, shape(r[0]), r[1])
		}
		if seen.Unchanged() {
			return h
		}
	}
}

// EdgeCopy is a whole edge at one instant.
type EdgeCopy struct {
	From, To uint64 // the ids of its nodes
	Type     string
	Attrs    []Attr // by name
}

// Copy returns a copy of the edge, large values included.
func (e Edge) Copy() (c EdgeCopy, err error) {
	err = e.read(allAttrs, func(w *work, p parts) (err error) {
		fromRef, toRef := splitEnds(e.identity)
		from, to := w.nodeAt(fromRef), w.nodeAt(toRef)
		if from.object == 0 || to.object == 0 {
			return errEdgeGone
		}
		c.From, c.To = from.identity, to.identity
		c.Attrs, err = w.copyAttrs(p)
		return err
	})
	if err == nil {
		c.Type, err = e.typeName()
	}
	if err != nil {
		return EdgeCopy{}, err
	}
	return c, nil
}

// SetEdge adds the edge of this type from one node to another, or if it is there sets these attributes on it
// and leaves its others alone.
func (s *scope) SetEdge(from, to Node, typ string, attrs ...Attr) (Edge, error) {
	var h handle
	err := s.write(shm.NeedRoom, func(w *work) error {
		for _, end := range [...]handle{from.handle, to.handle} {
			if _, _, err := w.open(end); err != nil {
				return err
			}
		}
		sym, err := w.g.intern(typ, nil)
		if err != nil {
			return err
		}
		q := wantEdge(joinEnds(from.object.ref(), to.object.ref()), sym)
		var found bool
		if h, found, err = w.find(&q); err != nil {
			return err
		}
		if h.scope = s; found {
			e, p, err := w.open(h)
			if err != nil {
				return err
			}
			return w.setAttrs(e, p, attrs)
		}
		shape := newShape(kindEdge, sym, 0)
		e, err := w.create(heading{shape: shape, identity: q.identity}, attrs)
		if err == nil {
			h = newHandle(s, e.Ref, e.Birth, shape, q.identity)
		}
		return err
	})
	if err != nil {
		return Edge{}, err
	}
	return Edge{h}, nil
}

// DeleteEdge deletes an edge.
func (s *scope) DeleteEdge(edge Edge) error {
	return s.write(shm.NeedDelete, func(w *work) error {
		e, _, err := w.open(edge.handle)
		if err != nil {
			return err
		}
		return w.deleteEdges([]shm.Ref{e.Ref})
	})
}

func (w *work) deleteEdges(edges []shm.Ref) error {
	for _, ref := range edges {
		e := w.txn.Open(ref)
		if e == nil && w.txn.Find(ref) != nil {
			continue // a loop, met for the second time
		}
		if e == nil || living(e.Words).kind() != kindEdge {
			w.txn.Fail(errBrokenIndex(edgesOut))
			break
		}
		_ = w.unlink(ref, living(e.Words))
		w.txn.Delete(e)
	}
	return w.txn.Err()
}
