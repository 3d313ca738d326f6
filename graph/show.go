package graph

import (
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// rowError is a failure for which one row of a changeset is to blame.
type rowError struct {
	origin int
	error
}

// show makes the graph say what the unshown rows say. What goes is taken out first, so that names and ids are free.
func (l *ledger) show() error {
	for _, step := range [...]struct {
		kind changeset.Kind
		do   func(*row) error
	}{
		{changeset.EdgeRow, l.hideIfEnded}, {changeset.NodeRow, l.hideIfEnded},
		{changeset.NodeRow, l.showNode}, {changeset.EdgeRow, l.showEdge},
	} {
		for i := 0; i < len(l.rows); i++ { // the steps add rows
			if r := l.rows[i]; r.unshown && r.Kind == step.kind {
				if err := step.do(r); errors.Is(err, ErrLimit) && r.origin != 0 {
					return rowError{r.origin, err}
				} else if err != nil {
					return err
				}
			}
		}
	}
	return l.txn.Err()
}

// identity returns the id and type of the node that a row shows.
func (l *ledger) identity(r *row) (id uint64, typ symbol, err error) {
	self := r.view().Entry(changeset.Self)
	if self == nil {
		return 0, 0, errMalformed(r.self.ref())
	}
	id, name, _ := changeset.SplitIdentity(self.Value.Data)
	if r.record.words != nil {
		if known, err := l.g.nameOf(r.record.typ()); err != nil || known[0] == string(name) {
			return id, r.record.typ(), err
		}
	}
	typ, err = l.g.intern(string(name), nil)
	return id, typ, err
}

func (l *ledger) hideIfEnded(r *row) error {
	if !r.view().Alive() && r.Kind == changeset.NodeRow {
		if err := l.recallWaiting(r); err != nil {
			return err
		}
	}
	ended := r.replaced || !r.view().Alive()
	if r.object != 0 && !ended && r.Kind == changeset.NodeRow {
		_, typ, err := l.identity(r)
		if ended = typ != r.record.typ(); err != nil {
			return err
		}
	}
	if r.object == 0 || !ended {
		return nil
	}
	ref := r.object.ref()
	if r.release(); r.Kind == changeset.EdgeRow {
		return l.deleteEdges([]shm.Ref{ref})
	}
	// The edges that are left were not known to the node's deleter. Their rows go on, and wait for the node.
	edges, err := l.allEdgesAt(ref)
	for i := 0; i < len(edges) && err == nil; i++ {
		var edge *row
		if edge, _, err = l.rowAt(edges[i]); edge != nil {
			if err = l.absorb(edge); edge.object != 0 {
				edge.release()
				edge.unshown, edge.announce = true, true
			}
		}
	}
	e := l.txn.Open(ref)
	if err != nil || e == nil {
		return errors.Join(err, l.txn.Err())
	}
	return l.deleteNode(e, living(e.Words))
}

// eachWaiting visits the rows of the edges that may be waiting for a node.
func (l *ledger) eachWaiting(node *row, visit func(*row) error) error {
	return l.eachRef(rowsByName, group(hashBytes(node.Key)), func(ref shm.Ref) error {
		words, _, _ := l.peek(ref, 0)
		if stored, _ := labelOf(words); stored.state&isWaiting == 0 {
			return nil
		}
		edge, _, err := l.rowAt(ref)
		if edge == nil {
			return err
		}
		return visit(edge)
	})
}

func (l *ledger) recallWaiting(node *row) error {
	return l.eachWaiting(node, func(edge *row) error {
		err := l.absorb(edge)
		edge.unshown = true
		return err
	})
}

func (l *ledger) showNode(r *row) error {
	if r.blocked || !r.view().Alive() {
		return nil
	}
	wanted, typ, err := l.identity(r)
	if err != nil || l.rules.localTypes[typ] {
		return err
	}
	id, isNew := wanted, r.object == 0
	if isNew || id != r.record.identity() {
		if id, err = l.claimID(id, r.Key); err != nil {
			return err
		}
	}
	if !isNew && id != r.record.identity() {
		l.renumber(r.object.ref(), id)
	}
	if err := l.showAttrs(r, heading{shape: newShape(kindNode, typ, len(r.Key)), identity: id, name: r.Key}); err != nil {
		return err
	}
	if id != wanted { // every site that meets the clash writes the same
		r.announce = true
		if err := l.absorbIdentity(r, l.partsOf(r.object)); err != nil {
			return err
		}
	}
	if isNew {
		return l.recallWaiting(r)
	}
	return nil
}

func (l *ledger) showEdge(r *row) error {
	if r.blocked || !r.view().Alive() {
		return nil
	}
	if r.object != 0 {
		return l.showAttrs(r, heading{})
	}
	q, found, err := l.wantEdgeOf(r)
	if found && !l.rules.localTypes[q.typ] && !l.hasLocalOnlyEnd(q.identity) {
		return l.showAttrs(r, heading{shape: newShape(kindEdge, q.typ, 0), identity: q.identity})
	}
	if err != nil {
		return err
	}
	return l.noticeOrphan(r)
}

// noticeOrphan marks a waiting edge if one of its nodes is known to have been deleted.
func (l *ledger) noticeOrphan(r *row) (err error) {
	from, to, _, _ := changeset.SplitEdgeKey(r.Key)
	for _, name := range [...][]byte{from, to} {
		if err != nil || r.state&isOrphaned != 0 {
			break
		}
		var end *row
		if end, err = l.rowFor(appendRowKey(nil, changeset.NodeRow, name)); err == nil {
			err = l.absorb(end)
		}
		if err == nil && len(end.Siblings) != 0 && !end.view().Alive() && !end.blocked {
			r.state, r.changed, r.announce = r.state|isOrphaned, true, true
		}
	}
	return err
}

// showAttrs writes a row's view into its object, and makes that with the heading given if there is none.
func (l *ledger) showAttrs(r *row, h heading) error {
	var e *shm.Entry
	var old parts
	if r.object != 0 {
		if e = l.txn.Open(r.object.ref()); e == nil {
			return errors.Join(l.txn.Err(), errMalformed(r.object.ref()))
		}
		old = living(e.Words)
		h = old.heading()
	}
	edits := l.editsToShow(r, old)
	if e != nil && len(edits) == 0 {
		return nil
	}
	if err := l.storeBlobs(edits, l.attrs); err != nil {
		return err
	}
	if r.changed = true; e != nil {
		return l.rewrite(e, h, old, edits, l.attrs)
	}
	e, err := l.createEdited(h, edits, l.attrs)
	if err == nil {
		r.object = newObject(e.Ref, e.Birth)
	}
	return err
}

// editsToShow returns what turns a record into a row's view, and marks as Placed just the values that it then has.
func (l *ledger) editsToShow(r *row, old parts) []edit {
	edits, view, now, i := l.edits[:0], r.view(), lww.Now(), 0
	l.attrs = l.attrs[:0]
	removeBelow := func(limit symbol) {
		for ; i < old.count() && old.slot(i).symbol() < limit; i++ {
			if sym := old.slot(i).symbol(); !l.rules.localAttrs[sym] {
				edits = append(edits, edit{symbol: sym, attr: removal})
			}
		}
	}
	for j := range view.Shown {
		entry := &view.Shown[j]
		cell, sym := &entry.Value, symbol(entry.Key)
		if entry.Key == changeset.Self || entry.Removed || l.rules.localAttrs[sym] {
			continue
		}
		var replaced slot
		if removeBelow(sym); i < old.count() && old.slot(i).symbol() == sym {
			replaced, i = old.slot(i), i+1
		}
		if cell.Form == changeset.Placed {
			continue
		}
		a := Attr{stamp: cell.Stamp, value: valueOf(cell)}
		if l.g.mv { // the stamp is of another clock, and its author of another host
			a.stamp = replaced.stamp().Next(now, l.g.agentID)
		}
		cell.Form, cell.Ref = changeset.Placed, uint64(a.stamp.Time)
		edits, l.attrs = append(edits, edit{symbol: sym, attr: int32(len(l.attrs))}), append(l.attrs, a)
	}
	removeBelow(maxSymbol + 1)
	if len(r.Siblings) > 1 || len(view.Kept) != 0 {
		final := *view
		r.eachEntry(func(entry *changeset.Entry) {
			if shown := final.Entry(entry.Key); shown != nil && shown.Dot == entry.Dot {
				entry.Value = shown.Value
			} else {
				entry.Value.Form = changeset.Inline
			}
		})
	}
	l.edits = edits
	return edits
}

// valueOf shares the memory of a list, which may not be aligned for its elements.
func valueOf(cell *changeset.Cell) (v Value) {
	if v.typ = Type(cell.Type); v.typ.isList() {
		v.list = cell.Data
	} else {
		copy(shm.WordBytes(v.fixed[:]), cell.Data)
	}
	return v
}

// unshownKeys returns, in a view, the rows that a transaction could now show.
func (l *ledger) unshownKeys() (keys [][]byte, err error) {
	noneWaits := l.isEmpty(rowsByName)
	for i := 0; i < len(l.rows) && err == nil; i++ {
		r := l.rows[i]
		if r.Kind == changeset.NodeRow && r.object != 0 && r.object != r.stored.object && !noneWaits {
			err = l.eachWaiting(r, func(edge *row) error {
				keys = append(keys, slices.Clone(edge.key))
				return nil
			})
		}
		if r.unshown && l.canShow(r) {
			keys = append(keys, slices.Clone(r.key))
		}
	}
	return keys, err
}

func (l *ledger) canShow(r *row) bool {
	if r.object != 0 {
		return true
	}
	if r.Kind == changeset.NodeRow {
		_, typ, err := l.identity(r)
		return err == nil && !l.rules.localTypes[typ]
	}
	q, found, _ := l.wantEdgeOf(r)
	return found && !l.rules.localTypes[q.typ] && !l.hasLocalOnlyEnd(q.identity)
}

// showRows shows what a local insert, or a change of the rules, has made room for.
func (g *Graph) showRows(keys [][]byte) error {
	if len(keys) == 0 {
		return nil
	}
	return g.updateLedger(func(l *ledger) error {
		for _, key := range keys {
			r, err := l.rowFor(key)
			if err == nil {
				err = l.absorb(r)
			}
			if err != nil {
				return err
			}
		}
		return l.show()
	})
}
