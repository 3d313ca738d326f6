package graph

import (
	"github.com/shmgraph/shmgraph/shm"
)

// message tells watchers what one commit did. It is a series of changes, each:
//
//	the object: its Ref (32 bits) and birth (32 bits)
//	a shape, with the EventKind in place of the flags, and the number of attributes below
//	the identity
//	for each attribute that was written or removed: its symbol, and attrRemoved
//	for an insert: the node's name, or the ids of the edge's two nodes
//
// Changes to rows of the ledger come first. Watchers pass over them; see describeRows.
type message []uint64

const (
	changeWords = 3
	attrRemoved = 1 << 32
)

// change is one object's part of a message, with all that follows it.
type change []uint64

func changeShape(s shape, event EventKind, attrs int) shape {
	return s.withCount(attrs)&^(0xff<<52) | shape(event)<<52
}

func (c change) object() object   { return object(c[0]) }
func (c change) shape() shape     { return shape(c[1]) }
func (c change) identity() uint64 { return c[2] }
func (c change) event() EventKind { return EventKind(c[1] >> 52) }
func (c change) attrs() []uint64  { return c[changeWords:][:c.shape().count()] }
func (c change) extra() []uint64  { return c[changeWords+c.shape().count():] }

// size returns the words in the change, or 0 at the end of the message.
func (c change) size() int {
	if len(c) < changeWords {
		return 0
	}
	n := changeWords + c.shape().count()
	if c.event() == Inserted {
		n += wordsFor(c.shape().nameLength())
		if c.shape().kind() == kindEdge {
			n += 2
		}
	}
	if n > len(c) {
		return 0
	}
	return n
}

// beginChange adds the start of a change to the message. It reports false if that is already too long to be sent.
func (w *work) beginChange(e *shm.Entry, p parts, event EventKind, attrs int) bool {
	if len(w.message) > shm.MaxMessageWords || p.words == nil {
		return false
	}
	w.message = append(w.message, uint64(newObject(e.Ref, e.Birth)), uint64(changeShape(p.shape, event, attrs)), p.identity())
	return true
}

// describeDelete says nothing of a dying node's edges, which watchers take as deleted with it.
func (w *work) describeDelete(e *shm.Entry) {
	p := living(e.Base)
	if e.Words != nil {
		p.shape = p.withKind(kindDying)
	}
	if !w.clearing {
		w.beginChange(e, p, Deleted, 0)
	}
}

func (w *work) describeInsert(e *shm.Entry) {
	p := living(e.Words)
	var ids [2]uint64
	if p.kind() == kindEdge && len(w.message) <= shm.MaxMessageWords {
		from, to := p.ends()
		for i, end := range [...]shm.Ref{from, to} {
			node := w.txn.Find(end)
			if node == nil || livingKind(node.Words) != kindNode {
				return // the transaction has left it dying
			}
			ids[i] = node.Words[1]
		}
	}
	if !w.beginChange(e, p, Inserted, p.count()) {
		return
	}
	m, slots := w.message, p.slots()
	for at := 0; at < len(slots); at += 2 {
		m = append(m, uint64(slot{key: slots[at]}.symbol()))
	}
	if p.kind() == kindEdge {
		m = append(m, ids[0], ids[1])
	} else {
		m = append(m, p.words[p.nameStart():p.nameEnd()]...)
	}
	w.message = m
}

// describeChange also returns the latest time among the attributes that are replaced or removed.
func (w *work) describeChange(e *shm.Entry) (last int64) {
	p, start := living(e.Words), len(w.message)
	sent := w.beginChange(e, p, Changed, 0)
	m, slots := w.message, p.slots()
	for at := 1; at < len(slots); at += 2 {
		if s := (slot{slots[at-1], slots[at]}); s.pending() {
			m, last = append(m, uint64(s.symbol())), max(last, s.lastTime())
		}
	}
	if w.removed || w.verbatim {
		before := living(e.Base)
		pairAttrs(before, p, func(sym symbol, i, j int) bool {
			if j < 0 {
				m = append(m, uint64(sym)|attrRemoved)
			} else if w.verbatim && !sameAttr(before, i, p, j) {
				m = append(m, uint64(sym))
			}
			if i >= 0 {
				last = max(last, before.slot(i).lastTime())
			}
			return true
		})
	}
	if attrs := len(m) - start - changeWords; sent && attrs > 0 {
		m[start+1], w.message = uint64(changeShape(p.shape, Changed, attrs)), m
	} else {
		w.message = m[:start]
	}
	return last
}

// The dimensions of a shm.Interest.
const (
	aboutNodes = iota
	aboutTypes
	aboutAttrs
)

// mayWake reports whether writing one attribute can concern a sleeping watcher.
func (h handle) mayWake(seg *shm.Segment, attr symbol) bool {
	from, to := h.object.ref(), h.object.ref()
	if h.shape.kind() == kindEdge {
		from, to = splitEnds(h.identity)
	}
	return seg.MayWake(uint32(from), uint32(to), uint32(h.shape.typ()), uint32(attr))
}

// wake wakes the watchers whose filter can match a message. A watcher keeps track of the objects that pass
// its node and type filters, so it needs their inserts and deletes whoever made them.
func (g *Graph) wake(m message) {
	if len(m) > shm.MaxMessageWords {
		g.seg.WakeAll()
		return
	}
	nodes, types, attrs := make([]uint32, 0, 32), make([]uint32, 0, 16), make([]uint32, 0, 32)
	structural := false
	for c := change(m); c.size() != 0; c = c[c.size():] {
		switch c.shape().kind() {
		case kindDying:
			g.seg.WakeAll()
			return
		case kindEdge:
			from, to := splitEnds(c.identity())
			nodes = append(nodes, uint32(from), uint32(to))
		default:
			nodes = append(nodes, uint32(c.object().ref()))
		}
		types = append(types, uint32(c.shape().typ()))
		for _, attr := range c.attrs() {
			attrs = append(attrs, uint32(attr))
		}
		structural = structural || c.event() != Changed
	}
	if structural {
		attrs = nil
	}
	if len(nodes) != 0 {
		g.seg.Wake(&shm.Interest{aboutNodes: nodes, aboutTypes: types, aboutAttrs: attrs}, structural)
	}
}
