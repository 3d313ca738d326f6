package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// These methods make work the shm.Schema of its transaction.

// bit stands for an attribute in a read set. Attributes that share one at worst cause a needless retry.
func (s symbol) bit() uint64 { return 1 << (s % 64) }

const allAttrs = ^uint64(0)

// pairAttrs visits the attributes of two records in step. A position is -1 where a record lacks the attribute.
func pairAttrs(a, b parts, visit func(sym symbol, i, j int) bool) bool {
	for i, j := 0, 0; i < a.count() || j < b.count(); {
		var more bool
		switch {
		case j == b.count() || i < a.count() && a.slot(i).symbol() < b.slot(j).symbol():
			more = visit(a.slot(i).symbol(), i, -1)
			i++
		case i == a.count() || b.slot(j).symbol() < a.slot(i).symbol():
			more = visit(b.slot(j).symbol(), -1, j)
			j++
		default:
			more = visit(a.slot(i).symbol(), i, j)
			i, j = i+1, j+1
		}
		if !more {
			return false
		}
	}
	return true
}

func sameAttr(a parts, i int, b parts, j int) bool {
	if i < 0 || j < 0 {
		return false
	}
	f, okF := a.field(i)
	g, okG := b.field(j)
	return okF && okG && f.time == g.time && f.key>>32 == g.key>>32 && f.bytes() == g.bytes() && slices.Equal(f.stored, g.stored)
}

// Rebase lets a transaction outlive changes to attributes that it has not read.
func (w *work) Rebase(e *shm.Entry, current []uint64) bool {
	base, okBase := record(e.Base).parse()
	now, okNow := record(current).parse()
	if !okBase || !okNow || w.strict || base.kind() > kindEdge || now.kind() != base.kind() || now.owner() != base.owner() ||
		now.identity() != base.identity() {
		return false
	}
	if !pairAttrs(base, now, func(sym symbol, i, j int) bool { return e.Reads&sym.bit() == 0 || sameAttr(base, i, now, j) }) {
		return false
	}
	if !e.Dirty() || e.Words == nil {
		return true
	}
	mine, _ := record(e.Words).parse()
	if mine.kind() == kindDying {
		return true // it has no attributes to merge
	}
	var edits []edit
	var attrs []Attr
	ok := pairAttrs(base, mine, func(sym symbol, i, j int) bool {
		if j < 0 {
			edits = append(edits, edit{symbol: sym, attr: removal})
			return true
		}
		f, ok := mine.field(j)
		if !ok || !f.pending() {
			return ok
		}
		a := Attr{value: Value{typ: f.typ()}}
		if f.isBlob() {
			a.blob, a.value.list = f.blob(), w.seg.Blob(f.blob(), f.bytes())
		} else {
			a.value.copyFrom(f.typ(), f.inline())
		}
		edits, attrs = append(edits, edit{sym, int32(len(attrs)), a.blob}), append(attrs, a)
		// If the attribute has meanwhile appeared with another type, the retry reports that.
		k, found := now.search(sym)
		return !found || now.slot(k).typ() == f.typ() || i >= 0 && sameAttr(base, i, now, k)
	})
	return ok && w.rewrite(e, mine.heading(), now, edits, attrs) == nil
}

// touched is a node or an edge that the transaction has inserted, changed or deleted.
type touched struct {
	entry *shm.Entry
	event EventKind
	kind  kind
}

func livingKind(r record) kind {
	if len(r) != 0 && shape(r[0]).kind() <= kindEdge {
		return shape(r[0]).kind()
	}
	return 0
}

// Seal stamps what the transaction has written, and describes it for watchers.
func (w *work) Seal() (int64, []uint64) {
	if w.seg.Flags() != w.flags { // the ledger has begun meanwhile, and may have a row for what this deletes
		w.txn.Retry()
		return 0, nil
	}
	w.touched, w.message = w.touched[:0], w.message[:0]
	w.describeRows()
	structural := false
	for _, e := range w.txn.Entries() {
		switch before, after := livingKind(e.Base), livingKind(e.Words); {
		case !e.Dirty() || before|after == 0:
		case before == after:
			w.touched = append(w.touched, touched{e, Changed, after})
		case before == 0:
			w.touched, structural = append(w.touched, touched{e, Inserted, after}), true
		default:
			w.touched, structural = append(w.touched, touched{e, Deleted, before}), true
		}
	}
	// Deletes go first, edges before nodes, so that a watcher's copy is a graph after every event.
	for k := kindEdge; structural && k >= kindNode; k-- {
		for _, t := range w.touched {
			if t.event == Deleted && t.kind == k {
				w.describeDelete(t.entry)
			}
		}
	}
	last := int64(w.seg.Counter(lastStructureTime).Load() % (uncommitted / 2))
	for _, t := range w.touched {
		if w.txn.ShowProgress(); t.event == Inserted {
			w.describeInsert(t.entry)
		} else if t.event == Changed {
			last = max(last, w.describeChange(t.entry))
		}
	}

	stamp := lww.Stamp{Time: last}.Next(lww.Now(), w.g.agentID)
	if structural {
		w.seg.RaiseCounter(lastStructureTime, uint64(stamp.Time))
	}
	w.stampMarks(stamp)
	noting := (w.g.mv || w.flags != 0) && !w.verbatim
	for _, t := range w.touched {
		if w.txn.ShowProgress(); noting && t.event != Deleted {
			w.takeNotes(t.entry, stamp)
		}
		slots := living(t.entry.Words).slots()
		for at := 1; at < len(slots); at += 2 {
			if (slot{time: slots[at]}).pending() {
				slots.setStamp(at-1, stamp)
			}
		}
	}
	if clear(w.touched); w.renumbered {
		w.message = append(w.message, make(message, shm.MaxMessageWords+1)...) // too long, so that all list again
	}
	return stamp.Time, w.message
}

// living returns a record's parts if it is a node or an edge, and else none.
func living(r record) parts {
	if p, ok := r.parse(); ok && p.kind() <= kindEdge {
		return p
	}
	return parts{}
}

// Committed wakes the watchers.
func (w *work) Committed() {
	if w.seg.AnyAsleep() {
		w.g.wake(w.message)
	}
}
