package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// The segment's flags. None is raised before the first.
const (
	isLedgerBegun = 1 << iota
	isGuarded     // a rule about writes has been declared
	hasRenumbered // a handle may have an id that its node no longer has
)

// journal is what one attempt at a transaction keeps for the ledger's sake.
type journal struct {
	flags      uint64 // the segment's, when the attempt began
	verbatim   bool   // the ledger is writing: it gives the stamps, and its rows tell the whole change
	strict     bool   // any change to what was read is a conflict
	settling   bool   // a resolver is running
	renumbered bool

	reads       []attrRead
	readsSorted bool
	symbols     []symbol
	keyBuffer   []byte
	announced   []*shm.Entry // rows that cursors must hear of
	marked      []*shm.Entry // rows that the commit's stamp goes in
}

func (j *journal) beginJournal(flags uint64) {
	j.flags, j.verbatim, j.strict, j.settling, j.renumbered, j.readsSorted = flags, false, false, false, false, false
	j.reads, j.announced, j.marked = j.reads[:0], j.announced[:0], j.marked[:0]
}

// prepare does, at the end of a transaction's body, what a graph with a ledger needs beside it.
func (w *work) prepare() (err error) {
	var rules *ruleSet
	for _, e := range w.txn.Entries() {
		before, after := living(e.Base), living(e.Words)
		switch {
		case !e.Dirty() || before.words == nil && after.words == nil:
			continue
		case after.words == nil && !w.verbatim && !w.clearing:
			err = w.markDeleted(e, before)
		}
		if err == nil && w.flags&isGuarded != 0 && rules == nil {
			rules, err = w.g.currentRules()
		}
		if err == nil && rules != nil && !w.verbatim {
			err = rules.checkOwners(w.g, before, after)
		}
		if err == nil && rules != nil {
			err = w.archiveChange(rules, before, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markDeleted leaves word of a delete in the object's row, if it has one. Nothing else would tell of it.
func (w *work) markDeleted(e *shm.Entry, p parts) error {
	key, err := w.appendKey(w.keyBuffer[:0], p)
	if w.keyBuffer = key; err != nil {
		return err
	}
	row, _, err := w.findRow(key)
	if err != nil || row == 0 {
		return err
	}
	if entry := w.txn.Find(row.ref()); object(entry.Words[objectWord]) == newObject(e.Ref, e.Birth) {
		w.markRow(entry)
	}
	return nil
}

func (w *work) markRow(e *shm.Entry) {
	w.txn.Edit(e, len(e.Words))[0] |= uint64(isDue) << 32
	w.announced, w.marked = append(w.announced, e), append(w.marked, e)
}

func (w *work) stampMarks(stamp lww.Stamp) {
	for _, e := range w.marked {
		l, _ := labelOf(e.Words)
		l.stamp = stamp
		l.put(e.Words)
	}
}

// In the change to a row, these stand in place of the type.
const (
	rowChanged    symbol = maxSymbol - iota
	rowTellsAll          // the changes to nodes and edges in this message are those of its rows
	rowConflicted        // the same, and the row has a conflict
)

// describeRows tells cursors of rows. The identity is the site, if any, that is known to have the row as it is now.
func (w *work) describeRows() {
	for _, e := range w.announced {
		l, kept := labelOf(e.Words)
		typ := rowChanged
		switch {
		case l.state&isDue != 0:
			l.source = 0
		case w.verbatim && l.state&isConflicted != 0:
			typ = rowConflicted
		case w.verbatim:
			typ = rowTellsAll
		}
		if kept && len(w.message) <= shm.MaxMessageWords {
			w.message = append(w.message,
				uint64(newObject(e.Ref, e.Birth)), uint64(changeShape(newShape(kindRow, typ, 0), Changed, 0)), uint64(l.source))
		}
	}
	w.announced = slices.Delete(w.announced, 0, len(w.announced))
}
