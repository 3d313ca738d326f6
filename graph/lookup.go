package graph

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// recentCache remembers, in the agent's own memory, where look-ups have ended. Each entry is a key of an index.
// An entry is only a guess: the object that it names is checked like any other candidate.
type recentCache [1 << 14]atomic.Uint64

func (c *recentCache) entry(l listing) *atomic.Uint64 {
	return &c[(l.group+uint32(l.index)*0x1357)%uint32(len(c))]
}

// wanted is what a look-up is for: a kind, and the parts of a record that are unique within it.
type wanted struct {
	listing
	kind     kind
	name     string // for nodesByName and symbolsByName
	identity uint64 // for the other indexes
	typ      symbol // for edgesByKey
}

func wantName(ix index, k kind, name string) wanted {
	return wanted{listing: listing{ix, hashName(name)}, kind: k, name: name}
}

func wantID(id uint64) wanted {
	return wanted{listing: listing{nodesByID, hashID(id)}, kind: kindNode, identity: id}
}

func wantEdge(ends uint64, typ symbol) wanted {
	return wanted{listing: listing{edgesByKey, hashEdge(ends, typ)}, kind: kindEdge, identity: ends, typ: typ}
}

func (q *wanted) matches(p parts) bool {
	switch {
	case p.kind() != q.kind:
		return false
	case q.index == nodesByName || q.index == symbolsByName:
		return p.isNamed(q.name)
	default:
		return p.identity() == q.identity && (q.index != edgesByKey || p.typ() == q.typ)
	}
}

// candidate returns a handle, without a scope, to an object if it is the wanted one.
func (w *work) candidate(q *wanted, ref shm.Ref) (handle, bool) {
	for range maxTornReads {
		r, birth, seen := w.peek(ref, 0)
		p, ok := r.parse()
		var h handle
		if ok = ok && q.matches(p); ok {
			h = handle{object: newObject(ref, birth), identity: p.identity(), shape: p.shape & handleShape}
		}
		if seen.Unchanged() {
			return h, ok
		}
	}
	return handle{}, false
}

// search looks through one group of an index. In direct mode it can miss an object that is there.
func (w *work) search(q *wanted) (h handle, found bool, err error) {
	err = w.scan(q.index, group(q.group), func(key uint64) bool {
		h, found = w.candidate(q, shm.Ref(key))
		return !found
	})
	return h, found, err
}

// find is search with the cache, and without false misses.
func (w *work) find(q *wanted) (h handle, found bool, err error) {
	recent := w.g.recent.entry(q.listing)
	if key := recent.Load(); uint32(key>>32) == q.group && key != 0 {
		if h, found = w.candidate(q, shm.Ref(key)); found {
			return h, true, nil
		}
	}
	if h, found, err = w.search(q); !found && err == nil && w.mode == direct {
		err = w.g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) (err error) {
			h, found, err = w.search(q)
			return err
		})
	}
	if found && err == nil {
		recent.Store(q.key(h.object.ref()))
	}
	return h, found && err == nil, err
}

// NodeByName returns the node with this name, or ErrNotFound.
func (s *scope) NodeByName(name string) (Node, error) {
	w, l := s.work.Load(), listing{nodesByName, hashName(name)}
	// This is find's first step, spelt out for the call that agents make most.
	if ref := shm.Ref(w.g.recent.entry(l).Load()); w.mode == direct && ref != 0 {
		r, birth, seen := w.seg.Peek(ref)
		if p, ok := record(r).parse(); ok && p.kind() == kindNode && p.isNamed(name) {
			if h := (handle{s, newObject(ref, birth), p.identity(), p.shape & handleShape}); seen.Unchanged() {
				return Node{h}, nil
			}
		}
	}
	q := wanted{listing: l, kind: kindNode, name: name}
	h, found, err := w.find(&q)
	if !found && err == nil {
		err = fmt.Errorf("node %s: %w", quote(name), ErrNotFound)
	}
	h, err = s.deliver(w, h, err)
	return Node{h}, err
}

// NodeByID returns the node with this id, or ErrNotFound.
func (s *scope) NodeByID(id uint64) (Node, error) {
	w, q := s.work.Load(), wantID(id)
	h, found, err := w.find(&q)
	if !found && err == nil {
		err = fmt.Errorf("node with id %d: %w", id, ErrNotFound)
	}
	h, err = s.deliver(w, h, err)
	return Node{h}, err
}

// EdgeByKey returns the edge of this type from one node to another, or ErrNotFound.
func (s *scope) EdgeByKey(from, to Node, typ string) (Edge, error) {
	w := s.work.Load()
	sym, err := w.typeSymbol(typ)
	var h handle
	var found bool
	if err == nil && sym != 0 {
		q := wantEdge(joinEnds(from.object.ref(), to.object.ref()), sym)
		h, found, err = w.find(&q)
	}
	// Nodes that are there now were there then, so the edge is not one between later users of their Refs.
	for _, end := range [...]handle{from.handle, to.handle} {
		if err == nil {
			err = s.owns(end)
		}
		if err == nil {
			err = s.adopt(end).exists()
		}
	}
	if !found && err == nil {
		err = fmt.Errorf("edge %s from node %d to node %d: %w", quote(typ), from.ID(), to.ID(), ErrNotFound)
	}
	h, err = s.deliver(w, h, err)
	return Edge{h}, err
}

// deliver concludes a call that returns a handle.
func (s *scope) deliver(w *work, h handle, err error) (handle, error) {
	if err != nil || w.mode == updating {
		if err = w.conclude(err); err != nil {
			return handle{}, err
		}
	}
	h.scope = s
	return h, nil
}

// each visits the nodes or edges in a span of an index, until visit returns false.
func (s *scope) each(ix index, keys span, visit func(handle) bool) error {
	var buffer keyBuffer
	for {
		n, last, err := s.work.Load().readLeaf(ix, keys, &buffer)
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(buffer[:n], glimpseBatch) {
			if more, err := s.visitBatch(ix, batch, visit); !more {
				return err
			}
		}
		if last >= keys.last {
			return s.work.Load().conclude(nil)
		}
		keys.first = last + 1
	}
}

const glimpseBatch = 20

func (s *scope) visitBatch(ix index, keys []uint64, visit func(handle) bool) (more bool, err error) {
	var glimpses [glimpseBatch]shm.Glimpse
	if w := s.work.Load(); w.mode == direct && (ix == nodesByType || w.isEmpty(dyingNodes)) {
		w.seg.Glimpses(keys, glimpses[:])
	}
	for i, key := range keys {
		g := &glimpses[i]
		h := handle{s, newObject(shm.Ref(key), g.Birth), g.Second, shape(g.First) & handleShape}
		found := g.Whole && h.groupIn(ix) == key>>32
		if !found {
			h, found, err = s.listed(ix, key)
		}
		if err != nil || found && !visit(h) {
			return false, err
		}
	}
	return true, nil
}

// listed returns the object that a key of an index names, if it is still there and still belongs under that key.
func (s *scope) listed(ix index, key uint64) (h handle, found bool, err error) {
	w, ref := s.work.Load(), shm.Ref(key)
	for range maxTornReads {
		r, birth, seen := w.peek(ref, 0)
		if found = len(r) >= fixedWords; found {
			h = handle{s, newObject(ref, birth), r[1], shape(r[0]) & handleShape}
			found = h.groupIn(ix) == key>>32 && (h.shape.kind() == kindNode || w.endsExist(h.identity))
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

// groupIn returns the object's group in one of the indexes that can be listed, or a number that is no group.
func (h handle) groupIn(ix index) uint64 {
	switch k := h.shape.kind(); {
	case ix == nodesByType && k == kindNode, ix == edgesByType && k == kindEdge:
		return uint64(h.shape.typ())
	case ix == edgesOut && k == kindEdge:
		return h.identity >> 32
	case ix == edgesIn && k == kindEdge:
		return uint64(uint32(h.identity))
	}
	return 1 << 32
}

// sequence adapts a walk over handles to an iterator, which yields an error last, if there is one.
func sequence[T ~struct{ handle }](walk func(visit func(handle) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := walk(func(h handle) bool { return yield(T{h}, nil) }); err != nil {
			yield(T{}, err)
		}
	}
}

func (s *scope) eachOfType(ix index, typ string, visit func(handle) bool) error {
	sym, err := s.work.Load().typeSymbol(typ)
	if sym == 0 || err != nil {
		return s.work.Load().conclude(err)
	}
	return s.each(ix, group(uint32(sym)), visit)
}

// Nodes iterates over all nodes, in no stated order. An error ends the iteration.
//
// Outside a transaction or view, this and the other iterators yield exactly once whatever is there throughout;
// what is inserted or deleted meanwhile may or may not appear.
func (s *scope) Nodes() iter.Seq2[Node, error] {
	return sequence[Node](func(visit func(handle) bool) error { return s.each(nodesByType, everyKey, visit) })
}

// NodesByType iterates over the nodes of one type.
func (s *scope) NodesByType(typ string) iter.Seq2[Node, error] {
	return sequence[Node](func(visit func(handle) bool) error { return s.eachOfType(nodesByType, typ, visit) })
}

// Edges iterates over all edges.
func (s *scope) Edges() iter.Seq2[Edge, error] {
	return sequence[Edge](func(visit func(handle) bool) error { return s.each(edgesByType, everyKey, visit) })
}

// EdgesByType iterates over the edges of one type.
func (s *scope) EdgesByType(typ string) iter.Seq2[Edge, error] {
	return sequence[Edge](func(visit func(handle) bool) error { return s.eachOfType(edgesByType, typ, visit) })
}

// EdgesOut iterates over the edges that leave the node.
func (n Node) EdgesOut() iter.Seq2[Edge, error] {
	return sequence[Edge](func(visit func(handle) bool) error { return n.eachEdge(edgesOut, visit) })
}

// EdgesIn iterates over the edges that enter the node.
func (n Node) EdgesIn() iter.Seq2[Edge, error] {
	return sequence[Edge](func(visit func(handle) bool) error { return n.eachEdge(edgesIn, visit) })
}

func (n Node) eachEdge(ix index, visit func(handle) bool) error {
	if n.scope == nil {
		return errZeroHandle
	}
	// The node is checked after each edge is found, in case its Ref has passed to another.
	var gone error
	more := true
	err := n.scope.each(ix, group(uint32(n.object.ref())), func(h handle) bool {
		if gone = n.exists(); gone == nil {
			more = visit(h)
		}
		return more && gone == nil
	})
	switch {
	case err != nil || !more:
		return err
	case gone != nil:
		return gone
	}
	return n.exists()
}
