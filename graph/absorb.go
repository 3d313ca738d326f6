package graph

import (
	"cmp"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// absorb makes a row say what local agents have done to its node or edge since it was last stored.
func (l *ledger) absorb(r *row) error {
	if r.absorbed {
		return nil
	}
	r.absorbed = true
	if r.Kind == changeset.VersionRow {
		return l.absorbVersion(r)
	}
	if r.Kind > changeset.EdgeRow {
		return nil
	}
	o, p, err := l.objectOf(r)
	if err == nil && r.object != 0 && r.object != o {
		err = l.absorbDelete(r)
	}
	switch {
	case err != nil:
		return err
	case o == 0:
		r.unshown = r.view().Alive()
		return nil
	case l.isLocalOnly(p):
		if r.blocked = true; r.object == 0 {
			return nil
		}
	default:
		if err := l.absorbIdentity(r, p); err != nil {
			return err
		}
	}
	if r.record = p; r.object != o {
		r.object, r.changed = o, true
	}
	if err := l.absorbAttrs(r); err != nil {
		return err
	}
	if err = l.lift(r); r.blocked {
		r.release()
	}
	return err
}

// objectOf returns the node or edge that has a row's key, or 0.
func (l *ledger) objectOf(r *row) (object, parts, error) {
	o := r.object
	if p := l.partsOf(o); p.words != nil {
		return o, p, nil
	}
	if r.Kind == changeset.NodeRow {
		h, err := l.nodeNamed(r.Key)
		return h.object, l.partsOf(h.object), err
	}
	q, found, err := l.wantEdgeOf(r)
	if !found {
		return 0, parts{}, err
	}
	h, found, err := l.find(&q)
	if !found {
		return 0, parts{}, err
	}
	return h.object, l.partsOf(h.object), nil
}

// partsOf returns the record of a node or an edge, if that exists. Later writes of the transaction leave it alone.
func (l *ledger) partsOf(o object) parts {
	if o == 0 {
		return parts{}
	}
	words, birth, _ := l.peek(o.ref(), 0)
	if l.mode == updating && words != nil && l.txn.Find(o.ref()).Dirty() {
		words = slices.Clone(words)
	}
	if p := living(words); birth == o.birth() && (p.kind() != kindEdge || l.endsExist(p.identity())) {
		return p
	}
	return parts{}
}

// nodeNamed returns the zero handle if there is no such node.
func (l *ledger) nodeNamed(name []byte) (handle, error) {
	q := wantName(nodesByName, kindNode, string(name))
	h, found, err := l.find(&q)
	if !found {
		return handle{}, err
	}
	return h, nil
}

// wantEdgeOf reports false unless both nodes of an edge's row are in the graph.
func (l *ledger) wantEdgeOf(r *row) (q wanted, found bool, err error) {
	fromName, toName, typeName, _ := changeset.SplitEdgeKey(r.Key)
	from, err := l.nodeNamed(fromName)
	if from.object == 0 {
		return q, false, err
	}
	to, err := l.nodeNamed(toName)
	if to.object == 0 {
		return q, false, err
	}
	typ, err := l.g.intern(string(typeName), nil)
	return wantEdge(joinEnds(from.object.ref(), to.object.ref()), typ), err == nil, err
}

func (l *ledger) isLocalOnly(p parts) bool {
	return l.rules.localTypes[p.typ()] || p.kind() == kindEdge && l.hasLocalOnlyEnd(p.identity())
}

func (l *ledger) hasLocalOnlyEnd(ends uint64) bool {
	from, to := splitEnds(ends)
	local := l.rules.localTypes
	return len(local) != 0 && (local[l.nodeAt(from).shape.typ()] || local[l.nodeAt(to).shape.typ()])
}

func (l *ledger) now() lww.Stamp { return lww.Stamp{Time: lww.Now(), Agent: l.g.agentID} }

func (l *ledger) absorbDelete(r *row) error {
	if r.Deleted = r.stamp; r.state&isDue == 0 {
		r.Deleted = l.now()
	}
	// A cursor that has fallen behind finds the row by its mark, and once that is gone by its serial.
	r.object, r.announce = 0, true
	return l.writeDelete(r)
}

func (l *ledger) writeDelete(r *row) error {
	if self := r.view().Entry(changeset.Self); self != nil && r.Kind == changeset.NodeRow {
		_, r.LastType, _ = changeset.SplitIdentity(self.Value.Data)
	}
	return l.write(r, mvreg.Change[changeset.Name, changeset.Cell]{Op: mvreg.Delete})
}

func (l *ledger) absorbIdentity(r *row, p parts) error {
	op, cell := mvreg.Insert, changeset.Cell{Type: uint8(Bytes)}
	if p.kind() == kindNode {
		typ, err := l.g.nameOf(p.typ())
		if err != nil {
			return err
		}
		l.keyBuffer = changeset.Identity(l.keyBuffer[:0], p.identity(), typ[0])
		cell.Data = l.keyBuffer
	}
	if view := r.view(); view.Alive() {
		if self := view.Entry(changeset.Self); self != nil && string(self.Value.Data) == string(cell.Data) {
			return nil
		}
		op = mvreg.Update
	}
	cell.Data, cell.Stamp = l.keep(cell.Data), l.now()
	for n := range p.notes() {
		if n.kind() == noteBorn && op == mvreg.Insert {
			cell.Stamp = n.stamp()
		}
	}
	return l.writeOne(r, op, changeset.Self, cell, false)
}

// difference is a local write or removal that has no dot yet.
type difference struct {
	mvreg.Write[changeset.Name, changeset.Cell]
	deps note // nil if it was made alone
}

func (l *ledger) absorbAttrs(r *row) error {
	p, shown := r.record, r.view().Shown
	l.diffs = l.diffs[:0]
	var unseen []changeset.Entry
	for i := 0; i < p.count() || len(shown) != 0; {
		var entry *changeset.Entry
		at, sym := -1, symbol(0)
		if i < p.count() && (len(shown) == 0 || p.slot(i).symbol() <= symbol(shown[0].Key)) {
			at, sym, i = i, p.slot(i).symbol(), i+1
		}
		if len(shown) != 0 && (at < 0 || sym == symbol(shown[0].Key)) {
			entry, sym, shown = &shown[0], symbol(shown[0].Key), shown[1:]
		}
		placed := entry != nil && entry.Value.Form == changeset.Placed
		if placed && at >= 0 && isPlacedIn(&entry.Value, p.slot(at)) {
			continue
		}
		switch local := r.blocked || l.rules.localAttrs[sym]; {
		case at >= 0 && !local && !l.g.mv && entry != nil && !placed && entry.Value.Stamp.Compare(p.slot(at).stamp()) > 0:
			r.unshown = true // a later write has been waiting in the row
		case at >= 0 && !local:
			if l.g.mv && entry != nil && !placed && !entry.Removed && !entry.Restored && entry.Dot.Site != l.head.site.ID {
				unseen = append(unseen, *entry)
			}
			stamp := p.slot(at).stamp()
			l.differ(p, sym, stamp, changeset.Cell{Form: changeset.Placed, Ref: uint64(stamp.Time)})
		case placed:
			l.differ(p, sym, l.removalStamp(p, sym, entry.Value.Ref), changeset.Cell{})
		case entry != nil && !entry.Removed && !local && entry.Key != changeset.Self:
			r.unshown = true
		}
	}
	if unseen == nil {
		return l.writeDifferences(r)
	}
	// These were waiting in the row, so the agents that have written their attributes did not know of them.
	lineage := slices.Clone(r.view().Vector)
	err := l.writeDifferences(r)
	if err == nil {
		r.view().Keep(unseen, lineage)
	}
	return err
}

// isPlacedIn reports whether an attribute still has a Placed value. A time of 0 is from an earlier boot,
// at whose end everything was absorbed.
func isPlacedIn(cell *changeset.Cell, s slot) bool {
	return !s.pending() && (s.lastTime() == int64(cell.Ref) || s.lastTime() == 0)
}

func (l *ledger) removalStamp(p parts, sym symbol, after uint64) (stamp lww.Stamp) {
	for n := range p.notes() {
		if n.kind() == noteRemoved && n.has(sym) && n.time() > max(stamp.Time, int64(after)) {
			stamp = n.stamp()
		}
	}
	if stamp.Time == 0 {
		return l.now()
	}
	return stamp
}

// differ notes a write, or a removal if the cell is not Placed.
func (l *ledger) differ(p parts, sym symbol, stamp lww.Stamp, cell changeset.Cell) {
	d := difference{}
	for n := range p.notes() {
		if n.time() == stamp.Time && n.kind() != noteRemoved && n.has(sym) {
			d.deps, cell.Decided = n, n.kind() == noteDecided
		}
	}
	cell.Stamp = stamp
	d.Key, d.Value, d.Remove = changeset.Name(sym), cell, cell.Form != changeset.Placed
	l.diffs = append(l.diffs, d)
}

// writeDifferences gives each commit of which something is left a dot, in the order of the commits.
func (l *ledger) writeDifferences(r *row) error {
	if len(l.diffs) > 1 {
		slices.SortStableFunc(l.diffs, func(a, b difference) int {
			return cmp.Or(cmp.Compare(a.Value.Stamp.Time, b.Value.Stamp.Time), cmp.Compare(len(a.deps), len(b.deps)))
		})
	}
	if len(r.Siblings) == 1 && len(l.diffs) > len(r.Siblings[0].Shown) { // most are new, so make room once
		shown := &r.Siblings[0].Shown
		*shown = append(l.decoder.Entries(len(*shown)+len(l.diffs)), *shown...)
	}
	for rest := l.diffs; len(rest) != 0; {
		n, deps := 1, rest[0].deps
		for n < len(rest) && (deps != nil && rest[n].deps != nil && &rest[n].deps[0] == &deps[0] ||
			!l.g.mv && rest[n].Value.Stamp == rest[0].Value.Stamp) {
			n++
		}
		l.writes, l.deps = l.writes[:0], l.deps[:0]
		for i := range n {
			l.writes = append(l.writes, rest[i].Write)
		}
		for i := 0; deps != nil && i < deps.count(); i++ {
			if !l.rules.localAttrs[deps.symbol(i)] {
				l.deps = append(l.deps, changeset.Name(deps.symbol(i)))
			}
		}
		if err := l.write(r, mvreg.Change[changeset.Name, changeset.Cell]{Writes: l.writes, Reads: l.deps}); err != nil {
			return err
		}
		if rest = rest[n:]; n > 1 && !l.g.mv { // they share a dot only to be shorter
			r.eachEntry(func(entry *changeset.Entry) { entry.Deps = nil })
		}
	}
	return nil
}

// lift gives the Placed values of an absorbed row their Data. Those that have become local-only it takes into the row.
func (l *ledger) lift(r *row) (err error) {
	p, next := r.record, 0
	r.eachEntry(func(entry *changeset.Entry) {
		cell, sym := &entry.Value, symbol(entry.Key)
		if cell.Form != changeset.Placed || err != nil {
			return
		}
		found := next < p.count() && p.slot(next).symbol() == sym
		if !found {
			next, found = p.search(sym)
		}
		var f field
		if found {
			f, found = p.field(next)
		}
		if next++; !found {
			err = errMalformed(r.self.ref())
			return
		}
		cell.Data, err = l.bytesOf(f)
		cell.Type = uint8(f.typ())
		if l.rules.localAttrs[sym] {
			cell.Form, r.changed = changeset.Inline, true
		}
	})
	return err
}

// release takes all of an absorbed row's values into it, and parts it from its object.
func (r *row) release() {
	r.eachEntry(func(entry *changeset.Entry) { entry.Value.Form = changeset.Inline })
	r.object, r.record, r.changed = 0, parts{}, true
}
