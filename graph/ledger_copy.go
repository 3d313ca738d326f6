package graph

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/shm"
)

// HasLedger reports whether the graph has exchanged changes or has had rules, and so has more to save than its
// nodes and edges. It brings that up to date, as far as there is room, for a ReadLedger soon after.
func (g *Graph) HasLedger() bool {
	if g.isLedgerBegun() && g.mv {
		_ = g.absorbAll() // ReadLedger makes up for what is left
	}
	return g.isLedgerBegun()
}

// ReadLedger is for programs that save a graph, in a View. It passes on, in parts, what the nodes and edges do
// not say: rules, versions, and under MV the causes of writes, conflicts and tombstones. It leaves out owned nodes.
func (tx *Tx) ReadLedger(use func(part []byte) error) (err error) {
	w := tx.work.Load()
	if w.mode != viewing {
		return fmt.Errorf("%w: ReadLedger needs a View", ErrInvalid)
	}
	if !tx.g.isLedgerBegun() {
		return nil
	}
	l := tx.g.takeLedger()
	defer tx.g.putLedger(l)
	if err := l.open(w); err != nil {
		return err
	}
	// What has no dot yet gets one from a site that writes nothing else, since this absorbing is not stored.
	l.head.renew(l.head.site.Host)
	header := changeset.Header{Strategy: uint8(tx.g.Strategy()), From: l.head.site, Sites: l.head.otherSites()}
	writer := changeset.Writer{NameOf: tx.g.spell}
	flush := func() error { return use(writer.Finish(nil, &header)) }
	l.snapshot.EachSince(0, func(ref shm.Ref, words []uint64, _ uint32) {
		if stored, isRow := labelOf(words); err == nil && (isRow && (stored.state.kind() > changeset.EdgeRow || tx.g.mv && stored.standsAlone()) ||
			tx.g.mv && livingKind(words) != 0) {
			err = l.copyRow(&writer, ref)
		}
		if err == nil && writer.Bytes() >= defaultBytes {
			err = flush()
		}
	})
	if err == nil && writer.Rows() != 0 {
		err = flush()
	}
	return w.conclude(err)
}

func (l *ledger) copyRow(writer *changeset.Writer, ref shm.Ref) error {
	defer l.discard()
	r, o, err := l.rowAt(ref)
	if r == nil {
		return err
	}
	if r.Kind == changeset.VersionRow {
		// One of a local-only type is saved as such, with no dot.
		if err := l.absorb(r); err != nil {
			return err
		}
		return writer.Add(&r.Row)
	}
	if err := l.absorb(r); err != nil || len(r.Siblings) == 0 || r.Kind <= changeset.EdgeRow && o == r.self && r.object != 0 {
		return err
	}
	owned := r.record.words != nil && r.record.owner() != 0
	if r.record.kind() == kindEdge {
		from, to := r.record.ends()
		owned = l.partsOf(l.nodeAt(from).object).owner() != 0 || l.partsOf(l.nodeAt(to).object).owner() != 0
	}
	if owned || r.blocked && o != r.self {
		return nil
	}
	r.eachEntry(func(entry *changeset.Entry) {
		if entry.Value.Form == changeset.Placed {
			entry.Value.Form, entry.Value.Ref = changeset.Known, 0
		}
	})
	return writer.Add(&r.Row)
}

// RestoreLedger takes the parts from ReadLedger, in the Update that has inserted their nodes and edges with
// RestoredAttr. It always adds the rules and versions. The rest is for an MV graph that has exchanged no node:
// that then carries on where the saved one was, under its own site id. In any other the inserts count as new writes.
func (tx *Tx) RestoreLedger(parts [][]byte) error {
	w, g := tx.work.Load(), tx.g
	if w.mode != updating {
		return fmt.Errorf("%w: RestoreLedger needs an Update", ErrInvalid)
	}
	if len(parts) == 0 {
		return nil
	}
	if err := g.beginLedger(); err != nil {
		return err
	}
	l := g.takeLedger()
	defer g.putLedger(l)
	w.strict, w.txn.Policy.Need = true, shm.NeedRoom
	err := l.open(w)
	isFresh := g.mv
	if err == nil {
		err = w.scan(rowsByKey, everyKey, func(key uint64) bool {
			words, _, _ := w.peek(shm.Ref(key), 0)
			stored, _ := labelOf(words)
			isFresh = isFresh && stored.state.kind() > changeset.EdgeRow
			return isFresh
		})
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		err = l.restorePart(parts[i], isFresh)
	}
	for i := 0; i < len(l.rows) && err == nil; i++ {
		if r := l.rows[i]; r.Kind == changeset.EdgeRow && r.object == 0 && r.view().Alive() {
			err = l.noticeOrphan(r)
		}
	}
	if err == nil {
		l.seal()
		err = l.store()
	}
	if err != nil {
		w.txn.Fail(err)
	}
	return w.conclude(err)
}

func (l *ledger) restorePart(part []byte, isFresh bool) error {
	in := new(arrival) // its rows stay in use until they are stored
	if err := in.reader.Open(part); err != nil {
		return fmt.Errorf("%w: ledger: %w", ErrInvalid, err)
	}
	header := &in.reader.Header
	if err := in.read(validator{g: l.g, saved: true}); err != nil {
		return err
	}
	if len(in.refused) != 0 {
		return fmt.Errorf("%w: ledger: %s", ErrInvalid, in.refused[0].Reason)
	}
	for _, site := range append(header.Sites, header.From) {
		l.headChanged = l.head.meet(site) || l.headChanged
	}
	j := joiner{ledger: l}
	for i := range in.rows {
		var err error
		switch saved := &in.rows[i]; {
		case saved.Kind == localRulesRow:
			err = l.restoreLocalRules(saved)
		case saved.Kind == changeset.VersionRow && len(saved.Siblings[0].Vector) == 0:
			err = l.archive(&ruleSet{}, saved.Key[sha256.Size:], saved.Siblings[0].Shown)
		case saved.Kind > changeset.EdgeRow:
			_, err = j.join(saved, 0)
		case isFresh:
			err = l.restoreRow(saved)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *ledger) restoreLocalRules(saved *changeset.Row) error {
	rules, err := l.g.rulesIn(nil, saved)
	for i := 0; i < len(rules) && err == nil; i++ {
		err = l.changeRule(rules[i], false)
	}
	return err
}

var errLedgerMismatch = errors.New("the ledger does not match the nodes and edges")

func (l *ledger) restoreRow(saved *changeset.Row) error {
	r, err := l.rowFor(appendRowKey(nil, saved.Kind, saved.Key))
	if err != nil {
		return err
	}
	o, p, err := l.objectOf(r)
	r.Siblings, r.Deleted, r.LastType, r.announce, r.absorbed = saved.Siblings, saved.Deleted, saved.LastType, true, true
	r.touch()
	view := *r.view()
	r.eachEntry(func(entry *changeset.Entry) {
		if entry.Value.Form != changeset.Known {
			return
		}
		i, found := p.search(symbol(entry.Key))
		if shown := view.Entry(entry.Key); !found || p.slot(i).pending() || shown == nil || shown.Dot != entry.Dot {
			err = fmt.Errorf("%w: %w", ErrInvalid, errLedgerMismatch)
			return
		}
		entry.Value.Form, entry.Value.Ref, r.object = changeset.Placed, uint64(p.slot(i).stamp().Time), o
	})
	if err != nil || o == 0 || r.object == 0 && slices.ContainsFunc(view.Shown, isValue) || !view.Alive() {
		return err
	}
	r.object, r.record = o, p
	return l.lift(r)
}

func isValue(e changeset.Entry) bool { return e.Key != changeset.Self && !e.Removed }
