package graph

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// The ledger is the graph as other sites know it: a row for each node and edge, holding its mvreg.Siblings.
// It is lazy. Agents write records as under LWW and leave the rows alone. Whoever exports or applies changes first
// absorbs into a row what has happened to its record, and afterwards shows in the record what has happened to
// the row. A value that is shown is only in the record: the row names it by its stamp.

// exchange is an agent's own state of the ledger's use.
type exchange struct {
	settled, begun atomic.Bool
	// turn spares the agent's exports and applies from making each other retry. Correctness does not need it.
	turn     sync.Mutex
	idle     sync.Pool // of *ledger
	senders  senders
	absorbed atomic.Pointer[absorbedUpTo]
}

// ledger is one visit to the ledger, in a view or a transaction. It changes rows in memory until they are stored.
type ledger struct {
	*work
	head        head
	headChanged bool
	rules       *ruleSet
	opened      int64

	rows    []*row // beyond its length lie rows to reuse
	byHash  map[uint64]*row
	decoder changeset.Decoder
	encoder changeset.Encoder
	text    []byte // keys and bodies, which stay where they are
	diffs   []difference
	writes  []mvreg.Write[changeset.Name, changeset.Cell]
	deps    []changeset.Name
	attrs   []Attr

	versions []changeset.Row // to archive once the rows are stored, since those may have the same
}

// row is a row in memory. Once it is absorbed, its Placed values have their Data.
type row struct {
	changeset.Row
	label
	key    []byte
	self   object // 0 until it is first stored
	stored label
	body   []byte // as it is to be stored
	next   *row   // with the same hash

	record parts            // of its object
	merged changeset.Record // the view, if it has several siblings and a vector
	origin int              // which row of a changeset has changed it, from 1

	absorbed bool
	changed  bool // it must be stored
	announce bool // and cursors must be told
	unshown  bool // the graph lacks something that the row has
	replaced bool // its object is of an earlier life
	blocked  bool // a local-only object has its key
	taken    bool // into a changeset
}

// view returns what agents are to see. It is valid until the row changes.
func (r *row) view() *changeset.Record {
	if len(r.Siblings) == 1 {
		return &r.Siblings[0]
	}
	if r.merged.Vector == nil {
		r.merged = r.Siblings.View()
	}
	return &r.merged
}

// touch notes that the siblings have changed.
func (r *row) touch() { r.merged, r.changed = changeset.Record{}, true }

// isNew reports whether storing the row would add one.
func (r *row) isNew() bool { return r.changed && r.self == 0 }

// weight is about how many bytes an absorbed row and its object take.
func (r *row) weight() int {
	const perRecord, perEntry = 128, 32
	bytes := min(len(r.Siblings), 1) * perRecord
	r.visitEntries(func(entry *changeset.Entry) { bytes += perEntry + len(entry.Value.Data) })
	return bytes
}

// eachEntry is visitEntries for a visit that changes them.
func (r *row) eachEntry(visit func(*changeset.Entry)) {
	r.visitEntries(visit)
	r.merged = changeset.Record{}
}

func (r *row) visitEntries(visit func(*changeset.Entry)) {
	for i := range r.Siblings {
		for _, entries := range [...][]changeset.Entry{r.Siblings[i].Shown, r.Siblings[i].Kept} {
			for j := range entries {
				visit(&entries[j])
			}
		}
	}
}

// beginLedger makes the graph keep what a ledger needs, from now on.
func (g *Graph) beginLedger() error {
	if g.exchange.begun.Load() {
		return nil
	}
	if err := g.settleSite(); err != nil {
		return err
	}
	if !g.isLedgerBegun() {
		if err := g.transact(context.Background(), shm.Policy{}, (*work).makeRuleRows); err != nil {
			return err
		}
		g.seg.RaiseFlags(isLedgerBegun)
	}
	g.exchange.begun.Store(true)
	return nil
}

func (g *Graph) isLedgerBegun() bool { return g.seg.Flags()&isLedgerBegun != 0 }

func (g *Graph) takeLedger() *ledger {
	if l, ok := g.exchange.idle.Get().(*ledger); ok {
		return l
	}
	return &ledger{byHash: map[uint64]*row{}}
}

func (g *Graph) putLedger(l *ledger) {
	const maxIdleRows, maxIdleText = 1 << 14, 4 << 20
	if l.work = nil; cap(l.rows) <= maxIdleRows && cap(l.text) <= maxIdleText {
		g.exchange.idle.Put(l)
	}
}

// open begins a visit, or another attempt at it.
func (l *ledger) open(w *work) (err error) {
	l.work, l.headChanged, l.opened = w, false, lww.Now()
	l.discard()
	// A later change of the rules changes the head too, and so makes a transaction run again.
	if l.head, err = w.readHead(); err == nil {
		l.rules, err = w.g.currentRules()
	}
	return err
}

// discard forgets the rows in memory.
func (l *ledger) discard() {
	for _, r := range l.rows {
		delete(l.byHash, r.hash)
	}
	l.rows, l.text, l.versions = l.rows[:0], l.text[:0], nil
	l.decoder.Reset()
}

// readLedger runs fn in a view. It keeps nothing of what fn absorbs.
func (g *Graph) readLedger(fn func(*ledger) error) error {
	l := g.takeLedger()
	defer g.putLedger(l)
	return g.viewLedger(l, fn)
}

func (g *Graph) viewLedger(l *ledger, fn func(*ledger) error) error {
	return g.viewUntilDone(func(view *scope) error {
		err := l.open(view.work.Load())
		if err == nil {
			err = fn(l)
		}
		return l.conclude(err)
	})
}

// updateLedger runs fn in a transaction, and stores the rows that it has changed.
func (g *Graph) updateLedger(fn func(*ledger) error) error {
	if err := g.beginLedger(); err != nil {
		return err
	}
	l := g.takeLedger()
	defer g.putLedger(l)
	g.exchange.turn.Lock()
	defer g.exchange.turn.Unlock()
	return g.transact(context.Background(), shm.Policy{Foreign: true}, func(w *work) error {
		w.verbatim, w.strict = true, true
		err := l.open(w)
		if err == nil {
			err = fn(l)
		}
		if err == nil {
			l.seal()
			err = l.store()
		}
		return err
	})
}

// keep copies bytes to where they last for the visit.
func (l *ledger) keep(raw []byte) []byte {
	start := len(l.text)
	l.text = append(l.text, raw...)
	return slices.Clip(l.text[start:])
}

// rowFor returns the row that has a key, which is empty if the ledger has none.
func (l *ledger) rowFor(key []byte) (*row, error) {
	hash := hashKey(key)
	for r := l.byHash[hash]; r != nil; r = r.next {
		if bytes.Equal(r.key, key) {
			return r, nil
		}
	}
	self, words, err := l.findRow(key)
	if err != nil {
		return nil, err
	}
	if self != 0 {
		return l.decode(self, words)
	}
	r := l.spareRow()
	r.key, r.hash, r.state = l.keep(key), hash, state(key[0]&15)
	r.Kind, r.Key = changeset.Kind(key[0]), r.key[1:]
	return l.add(r), nil
}

// rowAt returns the row that has a Ref, or the row of the node or edge that has it. It returns nil for all else.
func (l *ledger) rowAt(ref shm.Ref) (*row, object, error) {
	words, birth, _ := l.peek(ref, 0)
	o := newObject(ref, birth)
	if stored, ok := labelOf(words); ok && stored.state.kind() < memoRow {
		for r := l.byHash[stored.hash]; r != nil; r = r.next {
			if r.self == o {
				return r, o, nil
			}
		}
		r, err := l.decode(o, words)
		return r, o, err
	}
	p := living(words)
	if p.words == nil || p.kind() == kindEdge && !l.endsExist(p.identity()) {
		return nil, 0, nil
	}
	key, err := l.appendKey(l.keyBuffer[:0], p)
	if l.keyBuffer = key; err != nil {
		return nil, 0, err
	}
	r, err := l.rowFor(key)
	return r, o, err
}

func (l *ledger) spareRow() *row {
	n := len(l.rows)
	if n == cap(l.rows) || l.rows[:n+1][n] == nil {
		l.rows = append(l.rows, new(row))[:n]
	}
	r := l.rows[:n+1][n]
	*r = row{}
	return r
}

func (l *ledger) add(r *row) *row {
	l.rows, r.next = l.rows[:len(l.rows)+1], l.byHash[r.hash]
	l.byHash[r.hash] = r
	return r
}

func (l *ledger) decode(self object, words record) (*row, error) {
	r := l.spareRow()
	stored, body, ok := l.bodyOf(words)
	if !ok || l.decoder.Decode(body, &r.Row) != nil || r.Kind != stored.state.kind() {
		return nil, errMalformed(self.ref())
	}
	start := len(l.text)
	l.text = appendRowKey(l.text, r.Kind, r.Key)
	r.self, r.label, r.stored, r.key = self, stored, stored, slices.Clip(l.text[start:])
	r.Key = r.key[1:]
	return l.add(r), nil
}

// write gives a local change to a row its dot.
func (l *ledger) write(r *row, change mvreg.Change[changeset.Name, changeset.Cell]) error {
	if len(r.Siblings) == 0 && r.Kind <= changeset.EdgeRow {
		// Another site may still have the tombstone that this one has collected.
		r.Siblings = changeset.Siblings{{Life: l.head.lastLife}}
	}
	change.After = max(l.head.counter, r.view().Life)
	dot, err := r.Siblings.Apply(l.head.site.ID, change)
	if err != nil {
		return shm.Damaged("the ledger has a row that cannot be written: %v", err)
	}
	l.noteWrite(r, dot)
	return nil
}

func (l *ledger) noteWrite(r *row, dot mvreg.Dot) {
	l.head.counter, r.source = dot.Counter, 0
	r.touch()
}

// writeOne is write for one entry.
func (l *ledger) writeOne(r *row, op mvreg.Op, name changeset.Name, cell changeset.Cell, remove bool) error {
	l.writes = append(l.writes[:0], mvreg.Write[changeset.Name, changeset.Cell]{Key: name, Value: cell, Remove: remove})
	return l.write(r, mvreg.Change[changeset.Name, changeset.Cell]{Op: op, Writes: l.writes})
}
