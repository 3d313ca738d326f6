package graph

import (
	"context"
	"fmt"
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
			h = newHandle(nil, ref, birth, p.shape, p.identity())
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
			if h := newHandle(s, ref, birth, p.shape, p.identity()); seen.Unchanged() {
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
