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
type message []uint64

const (
	changeWords = 3
	attrRemoved = 1 << 32
)

// change is one object's part of a message.
type change struct {
	object   object
	shape    shape
	identity uint64
	attrs    []uint64
	extra    []uint64
}

func changeShape(s shape, event EventKind, attrs int) shape {
	return s.withCount(attrs)&^(0xff<<52) | shape(event)<<52
}

func (c *change) event() EventKind { return EventKind(c.shape >> 52) }

// next takes the first change off a message, and reports false if there is none.
func (m *message) next(c *change) bool {
	words := *m
	if len(words) < changeWords {
		return false
	}
	c.object, c.shape, c.identity = object(words[0]), shape(words[1]), words[2]
	attrsEnd := changeWords + c.shape.count()
	end := attrsEnd
	if c.event() == Inserted && c.shape.kind() == kindEdge {
		end += 2
	} else if c.event() == Inserted {
		end += wordsFor(c.shape.nameLength())
	}
	if end > len(words) {
		return false
	}
	c.attrs, c.extra, *m = words[changeWords:attrsEnd], words[attrsEnd:end], words[end:]
	return true
}

// describe adds to the message what the transaction has done to a node or an edge.
func (w *work) describe(e *shm.Entry, before, after parts) {
	if len(w.message) > shm.MaxMessageWords {
		return
	}
	event, p, start := Changed, after, len(w.message)
	switch {
	case before.words == nil:
		event = Inserted
	case after.words == nil && e.Words != nil:
		// Watchers take a dying node's edges as deleted with it, and are not told as they are cleared away.
		event, p = Deleted, before
		p.shape = p.withKind(kindDying)
	case after.words == nil:
		event, p = Deleted, before
	}
	var fromID, toID uint64
	if p.kind() == kindEdge && event != Changed {
		from, to := p.ends()
		var okFrom, okTo bool
		fromID, okFrom = w.watchedID(from, event)
		if toID, okTo = w.watchedID(to, event); !okFrom || !okTo {
			return
		}
	}
	m := append(w.message, uint64(newObject(e.Ref, e.Birth)), 0, p.identity())
	if event != Deleted {
		pairAttrs(before, after, func(sym symbol, i, j int) bool {
			if j < 0 {
				m = append(m, uint64(sym)|attrRemoved)
			} else if i < 0 || after.slot(j).pending() {
				m = append(m, uint64(sym))
			}
			return true
		})
	}
	attrs := len(m) - start - changeWords
	m[start+1] = uint64(changeShape(p.shape, event, attrs))
	switch {
	case event == Changed && attrs == 0:
		m = m[:start]
	case event == Inserted && p.kind() == kindEdge:
		m = append(m, fromID, toID)
	case event == Inserted:
		m = append(m, p.words[p.nameStart():p.nameEnd()]...)
	}
	w.message = m
}

// watchedID returns the id of a node at the end of an edge that the transaction has inserted or deleted,
// and false if watchers count the edge as gone with that node.
func (w *work) watchedID(node shm.Ref, event EventKind) (uint64, bool) {
	e := w.txn.Find(node)
	if e == nil {
		return 0, event == Deleted
	}
	r := e.Words
	if event == Deleted {
		r = e.Base
	}
	if p := living(r); p.words != nil {
		return p.identity(), true
	}
	return 0, false
}

// The dimensions of a shm.Interest.
const (
	aboutNodes = iota
	aboutTypes
	aboutAttrs
)

// wake wakes the watchers whose filter can match a message. A watcher keeps track of the objects that pass
// its node and type filters, so it needs their inserts and deletes whoever made them.
func (g *Graph) wake(m message) {
	if len(m) > shm.MaxMessageWords {
		g.seg.WakeAll()
		return
	}
	nodes, types, attrs := make([]uint32, 0, 32), make([]uint32, 0, 16), make([]uint32, 0, 32)
	structural := false
	for c := (change{}); m.next(&c); {
		switch c.shape.kind() {
		case kindDying:
			g.seg.WakeAll()
			return
		case kindEdge:
			from, to := splitEnds(c.identity)
			nodes = append(nodes, uint32(from), uint32(to))
		default:
			nodes = append(nodes, uint32(c.object.ref()))
		}
		types = append(types, uint32(c.shape.typ()))
		for _, attr := range c.attrs {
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
