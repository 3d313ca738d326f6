package graph

import (
	"iter"
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// note is what the ledger will need to know of a commit, and the stamps of the attributes do not say.
// A record's notes follow its values, and its last word counts their words. A write of one attribute needs none.
//
//	word 0   time (60 bits), noteKind (4)
//	word 1   author (32), the number of symbols (32)
//	then     the symbols, ascending, three to a word
type note []uint64

type noteKind uint64

const (
	noteBorn    noteKind = iota // the insert, with its deps
	noteWritten                 // the attributes that were written together
	noteDecided                 // the same, with those that were read
	noteRemoved                 // the attributes that were removed

	noteHeaderWords = 2
	// maxRemovalNotes bounds a record whose attributes come and go. A removal that has lost its note is still
	// noticed, without its stamp and deps.
	maxRemovalNotes = 32
)

func (n note) kind() noteKind { return noteKind(n[0] & 15) }
func (n note) time() int64    { return int64(n[0] >> 4) }
func (n note) count() int     { return min(int(uint32(n[1])), 3*(len(n)-noteHeaderWords)) }
func (n note) size() int      { return noteHeaderWords + (int(uint32(n[1]))+2)/3 }
func (n note) symbol(i int) symbol {
	return symbol(n[noteHeaderWords+i/3] >> (i % 3 * symbolBits) & maxSymbol)
}

func (n note) stamp() lww.Stamp {
	return lww.Stamp{Time: n.time(), Agent: uint32(n[1] >> 32 & shm.MaxAgentID)}
}

func (n note) setStamp(stamp lww.Stamp) {
	n[0], n[1] = uint64(stamp.Time)<<4|n[0]&15, uint64(stamp.Agent)<<32|uint64(n.count())
}

func (n note) has(sym symbol) bool {
	low, high := 0, n.count()
	for low < high {
		if middle := (low + high) / 2; n.symbol(middle) < sym {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low < n.count() && n.symbol(low) == sym
}

func appendNote(words []uint64, k noteKind, stamp lww.Stamp, symbols []symbol) []uint64 {
	words = append(words, uint64(stamp.Time)<<4|uint64(k), uint64(stamp.Agent)<<32|uint64(len(symbols)))
	for i, sym := range symbols {
		if i%3 == 0 {
			words = append(words, 0)
		}
		words[len(words)-1] |= uint64(sym) << (i % 3 * symbolBits)
	}
	return words
}

// notesStart returns where the values end.
func (p parts) notesStart() int {
	if end := len(p.words) - 1; p.shape&flagNotes != 0 && end >= p.valuesStart() {
		if words := p.words[end]; words <= uint64(end-p.valuesStart()) {
			return end - int(words)
		}
	}
	return len(p.words)
}

// notes goes from the oldest to the latest, but for those that renewNote has changed.
func (p parts) notes() iter.Seq[note] {
	return func(yield func(note) bool) {
		for rest := note(p.words[p.notesStart():]); len(rest) > noteHeaderWords; {
			size := rest.size()
			if size >= len(rest) || !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func (p parts) hasSoundNotes() bool {
	words := 0
	for n := range p.notes() {
		if words += len(n); n.kind() > noteRemoved {
			return false
		}
	}
	return p.shape&flagNotes == 0 || words != 0 && p.notesStart()+words+1 == len(p.words)
}

// renewNote gives a new stamp to the note of an earlier write of just these attributes. It reports whether there
// was one, as there is in a control loop.
func (p parts) renewNote(symbols []uint64, stamp lww.Stamp) bool {
	for n := range p.notes() {
		if n.kind() == noteWritten && n.count() == len(symbols) &&
			!slices.ContainsFunc(symbols, func(sym uint64) bool { return !n.has(symbol(sym)) }) {
			n.setStamp(stamp)
			return true
		}
	}
	return false
}

// attrRead is an attribute that a transaction has read.
type attrRead struct {
	ref    shm.Ref
	symbol symbol
}

func (w *work) noteRead(ref shm.Ref, sym symbol) {
	if w.g.mv && w.mode == updating && sym != 0 {
		w.reads = append(w.reads, attrRead{ref, sym})
	}
}

// appendReads adds the attributes of an object that the transaction has read. The read set has every one, but only
// as a bit that others share; the list of reads is exact, but has only those that were asked for by name.
func (w *work) appendReads(symbols []symbol, e *shm.Entry, written uint64) []symbol {
	if !w.readsSorted {
		slices.SortFunc(w.reads, func(a, b attrRead) int { return int(a.ref) - int(b.ref) })
		w.readsSorted = true
	}
	unnamed := e.Reads &^ written
	i, _ := slices.BinarySearchFunc(w.reads, e.Ref, func(r attrRead, ref shm.Ref) int { return int(r.ref) - int(ref) })
	for ; i < len(w.reads) && w.reads[i].ref == e.Ref; i++ {
		symbols, unnamed = append(symbols, w.reads[i].symbol), unnamed&^w.reads[i].symbol.bit()
	}
	if e.Reads == allAttrs {
		unnamed = allAttrs
	}
	for base, i := living(e.Base), 0; unnamed != 0 && i < base.count(); i++ {
		if sym := base.slot(i).symbol(); unnamed&sym.bit() != 0 {
			symbols = append(symbols, sym)
		}
	}
	return symbols
}

// takeNotes brings the notes of an object up to date with a commit, whose writes are still pending.
func (w *work) takeNotes(e *shm.Entry, stamp lww.Stamp) {
	p, base, symbols := living(e.Words), living(e.Base), w.symbols[:0]
	if w.removed {
		pairAttrs(base, p, func(sym symbol, _, j int) bool {
			if j < 0 {
				symbols = append(symbols, sym)
			}
			return true
		})
	}
	removals, removedBits := len(symbols), uint64(0)
	for _, sym := range symbols {
		removedBits |= sym.bit()
	}
	symbols = append(symbols, symbols...)
	for i := 0; w.g.mv && i < p.count(); i++ {
		if p.slot(i).pending() {
			symbols = append(symbols, p.slot(i).symbol())
		}
	}
	writes := len(symbols) - removals
	if w.g.mv && writes != 0 && e.Base != nil && e.Reads != 0 {
		symbols = w.appendReads(symbols, e, removedBits)
	}
	w.symbols = symbols
	removed, deps, k := symbols[:removals], symbols[removals:], noteWritten
	if e.Base == nil {
		k = noteBorn
	} else if len(deps) > writes && !w.settling {
		k = noteDecided
	}
	needed := k == noteBorn || w.g.mv && len(deps) > 1
	if !needed && removals == 0 && p.shape&flagNotes == base.shape&flagNotes {
		return
	}
	notes := appendStandingNotes(w.scratch[:0], base, p)
	if removals != 0 {
		notes = appendNote(notes, noteRemoved, stamp, removed)
	}
	if needed {
		slices.Sort(deps)
		notes = appendNote(notes, k, stamp, slices.Compact(deps))
	}
	w.scratch = notes
	start := p.notesStart()
	if len(notes) == 0 || start+len(notes) >= shm.MaxRecordWords {
		w.txn.Edit(e, start)[0] &^= uint64(flagNotes)
		return
	}
	words := w.txn.Edit(e, start+len(notes)+1)
	copy(words[start:], notes)
	words[0], words[len(words)-1] = words[0]|uint64(flagNotes), uint64(len(notes))
}

// appendStandingNotes adds those notes of base that still say something about the record after it.
func appendStandingNotes(words []uint64, base, after parts) []uint64 {
	removals, lastRemoval := 0, int64(-1)
	for n := range base.notes() {
		if n.kind() == noteRemoved {
			removals++
		}
	}
	for n := range base.notes() {
		stands := n.kind() != noteRemoved && n.time() == lastRemoval // the deps of a removal come right after it
		for i := 0; i < n.count() && !stands; i++ {
			at, found := after.search(n.symbol(i))
			if n.kind() == noteRemoved {
				stands = !found && removals <= maxRemovalNotes
			} else {
				stands = found && after.slot(at).stamp().Time == n.time()
			}
		}
		if n.kind() == noteRemoved {
			if removals--; stands {
				lastRemoval = n.time()
			}
		}
		if stands {
			words = append(words, n...)
		} else if n.kind() == noteBorn {
			words = appendNote(words, noteBorn, n.stamp(), nil)
		}
	}
	return words
}
