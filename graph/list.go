package graph

import (
	"iter"

	"github.com/shmgraph/shmgraph/shm"
)

// anyHandle is Node or Edge.
type anyHandle interface{ ~struct{ handle } }

// iterate yields the nodes or edges in a span of an index, and last an error if there is one.
// It reports whether the caller wants more.
func iterate[T anyHandle](s *scope, ix index, keys span, yield func(T, error) bool) bool {
	var buffer keyBuffer
	var glimpses [len(buffer)]shm.Glimpse
	for {
		w := s.work.Load()
		n, last, err := w.readLeaf(ix, keys, &buffer)
		quick := w.mode == direct && (ix == nodesByType || w.isEmpty(dyingNodes))
		if quick {
			w.seg.Glimpses(buffer[:n], glimpses[:])
		}
		for i := 0; i < n && err == nil; i++ {
			key, g := buffer[i], &glimpses[i]
			h := newHandle(s, shm.Ref(key), g.Birth, shape(g.First), g.Second)
			if !quick || !g.Whole || !h.isUnder(ix, key) {
				var found bool
				if h, found, err = s.listed(ix, key); !found || err != nil {
					continue
				}
			}
			if !yield(T{h}, nil) {
				return false
			}
		}
		if err == nil && last < keys.last {
			keys.first = last + 1
			continue
		}
		return yieldError(s.work.Load().conclude(err), yield)
	}
}

// yieldError ends an iteration with an error, if there is one, and reports whether there was none.
func yieldError[T anyHandle](err error, yield func(T, error) bool) bool {
	if err != nil {
		yield(T{}, err)
	}
	return err == nil
}

// each is iterate for the library's own use.
func (s *scope) each(ix index, keys span, visit func(handle) bool) (failure error) {
	iterate(s, ix, keys, func(n Node, err error) bool {
		failure = err
		return err == nil && visit(n.handle)
	})
	return failure
}

// listed returns the object that a key of an index names, if it is still there and still belongs under that key.
func (s *scope) listed(ix index, key uint64) (h handle, found bool, err error) {
	w, ref := s.work.Load(), shm.Ref(key)
	for range maxTornReads {
		r, birth, seen := w.peek(ref, 0)
		if found = len(r) >= fixedWords; found {
			h = newHandle(s, ref, birth, shape(r[0]), r[1])
			found = h.isUnder(ix, key) && (h.shape.kind() == kindNode || w.endsExist(h.identity))
		}
		if seen.Unchanged() {
			if w.mode == updating {
				err = w.txn.Validate()
			}
			return h, found, err
		}
	}
	err = s.g.viewUntilDone(func(view *scope) (err error) {
		h, found, err = view.listed(ix, key)
		return view.work.Load().conclude(err)
	})
	h.scope = s
	return h, found, err
}

// isUnder reports whether the object belongs under a key of one of the indexes that can be listed.
func (h handle) isUnder(ix index, key uint64) bool {
	switch group := key >> 32; ix {
	case nodesByType:
		return h.shape == shape(kindNode)<<60|shape(group)<<32
	case edgesByType:
		return h.shape == shape(kindEdge)<<60|shape(group)<<32
	case edgesOut:
		return h.shape.kind() == kindEdge && h.identity>>32 == group
	default:
		return h.shape.kind() == kindEdge && h.identity&(1<<32-1) == group
	}
}

// listNodes and listEdges go over one type, or all if typ is nil. They are kept out of their callers, where the
// generic call would move the body of every loop to the heap.
//
//go:noinline
func (s *scope) listNodes(typ *string, yield func(Node, error) bool) {
	iterateType(s, nodesByType, typ, yield)
}

//go:noinline
func (s *scope) listEdges(typ *string, yield func(Edge, error) bool) {
	iterateType(s, edgesByType, typ, yield)
}

func iterateType[T anyHandle](s *scope, ix index, typ *string, yield func(T, error) bool) {
	w, keys := s.work.Load(), everyKey
	if typ != nil {
		sym, err := w.typeSymbol(*typ)
		if keys = group(uint32(sym)); sym == 0 || err != nil {
			yieldError(w.conclude(err), yield)
			return
		}
	}
	iterate(s, ix, keys, yield)
}

// Nodes iterates over all nodes, in no stated order. An error ends the iteration.
//
// Outside a transaction or view, this and the other iterators yield exactly once whatever is there throughout;
// what is inserted or deleted meanwhile may or may not appear.
func (s *scope) Nodes() iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) { s.listNodes(nil, yield) }
}

// NodesByType iterates over the nodes of one type.
func (s *scope) NodesByType(typ string) iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) { s.listNodes(&typ, yield) }
}

// Edges iterates over all edges.
func (s *scope) Edges() iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) { s.listEdges(nil, yield) }
}

// EdgesByType iterates over the edges of one type.
func (s *scope) EdgesByType(typ string) iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) { s.listEdges(&typ, yield) }
}

// EdgesOut iterates over the edges that leave the node.
func (n Node) EdgesOut() iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) { n.iterateEdges(edgesOut, yield) }
}

// EdgesIn iterates over the edges that enter the node.
func (n Node) EdgesIn() iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) { n.iterateEdges(edgesIn, yield) }
}

func (n Node) iterateEdges(ix index, yield func(Edge, error) bool) {
	// The node is checked after each edge is found, in case its Ref has passed to another.
	more := n.scope == nil || iterate(n.scope, ix, group(uint32(n.object.ref())), func(e Edge, err error) bool {
		if err == nil {
			err = n.exists()
		}
		return yieldError(err, yield) && yield(e, nil)
	})
	if more {
		yieldError(n.exists(), yield)
	}
}
