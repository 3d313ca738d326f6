package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Set writes attributes, all at one instant, and adds those that are missing. It leaves the others alone.
// An attribute keeps its type until it is removed. If a name is given twice, the last counts.
func (h handle) Set(attrs ...Attr) error {
	if n := len(attrs); n > 0 && n <= maxPatches && h.scope != nil {
		var patches [maxPatches]patch
		symbols, usual := &h.scope.g.symbols, true
		for i := range attrs {
			sym := symbols.recall(attrs[i].memo)
			if sym == 0 {
				sym, _ = h.scope.g.symbolOf(attrs[i].name, attrs[i].memo) // the transaction meets any error again
			}
			usual = usual && !slices.ContainsFunc(patches[:i], func(p patch) bool { return p.symbol == sym })
			patches[i] = patch{sym, &attrs[i].value}
		}
		if usual {
			if done, err := h.patchAll(patches[:n]); done {
				return err
			}
		}
	}
	return h.change(shm.NeedRoom, func(w *work, e *shm.Entry, p parts) error { return w.setAttrs(e, p, attrs) })
}

// patch is a write that may fit in place of the value that it replaces.
type patch struct {
	symbol symbol
	value  *Value
}

// maxPatches is the most attributes that are written without a transaction.
const maxPatches = 16

// patchScalar is patchAll for one value of at most 8 bytes, which is most writes.
func (h handle) patchScalar(k *key, bits uint64) (done bool, err error) {
	w := h.scope.work.Load()
	if w.mode != direct {
		return w.mode == updating && w.patchOwnCopy(h, k, bits), nil
	}
	if w.seg.Flags()&isGuarded != 0 && w.g.guards(h, w.g.symbols.recall(&k.memo)) {
		return false, nil
	}
	lane, err := w.seg.Begin(h.object.ref())
	if err != nil {
		return true, err
	}
	for sym := w.g.symbols.recall(&k.memo); !done; {
		now := lww.Now()
		var r record
		if r, err = lane.Draft(h.object.birth()); r == nil || h.shape.kind() == kindEdge && !w.endsExist(h.identity) {
			break
		}
		at := r.patchScalar(sym, k.typ, bits)
		if at == 0 {
			break
		}
		stamp := lww.Stamp{Time: int64(r[at+1] >> 4)}.Next(now, w.g.agentID)
		r.setStamp(at, stamp)
		m := [...]uint64{uint64(h.object), uint64(changeShape(h.shape, Changed, 1)), h.identity, uint64(sym)}
		if done = lane.Publish(stamp.Time, m[:]); done && w.seg.AnyAsleep() && h.mayWake(w.seg, sym) {
			w.g.wake(m[:])
		}
	}
	lane.Release()
	return done || err != nil, err
}

// patchOwnCopy is patchScalar in a transaction that has already read the node.
func (w *work) patchOwnCopy(h handle, k *key, bits uint64) bool {
	e := w.txn.Find(h.object.ref())
	if e == nil || e.Birth != h.object.birth() || h.shape.kind() != kindNode || w.txn.Err() != nil {
		return false
	}
	sym := w.g.symbols.recall(&k.memo)
	if at := record(e.Words).locate(sym); at == 0 || (slot{e.Words[at], e.Words[at+1]}).typ() != k.typ {
		return false
	}
	w.txn.Policy.Need = min(w.txn.Policy.Need, shm.NeedReplace)
	r := record(w.txn.Edit(e, len(e.Words)))
	at := r.patchScalar(sym, k.typ, bits)
	if at != 0 {
		r.setStamp(at, w.pendingStamp(slot{time: r[at+1]}))
	}
	return at != 0
}

// patchAll is the quick way to write: one copy and one CAS, with no transaction. It reports false, having done
// nothing, unless every attribute is there and every value fits, but for one short list.
func (h handle) patchAll(patches []patch) (done bool, err error) {
	w := h.scope.work.Load()
	if w.mode != direct ||
		w.seg.Flags()&isGuarded != 0 && slices.ContainsFunc(patches, func(p patch) bool { return w.g.guards(h, p.symbol) }) {
		return false, nil
	}
	lane, err := w.seg.Begin(h.object.ref())
	if err != nil {
		return true, err
	}
	var words [changeWords + maxPatches]uint64
	var positions [maxPatches]uint16
	for !done {
		var r record
		if r, err = lane.Draft(h.object.birth()); r == nil {
			break
		}
		p, ok := r.parse()
		if !ok || p.kind() != kindNode && (p.kind() != kindEdge || !w.endsExist(h.identity)) {
			break
		}
		stamp, resized := lww.Stamp{Time: lww.Now(), Agent: w.g.agentID}, false
		for n, patch := range patches {
			i, found := p.search(patch.symbol)
			if found && !resized && !p.fits(p.slot(i), patch.value) {
				p, resized = p.makeRoom(lane, i, patch.value), true
			}
			if !found || !p.fits(p.slot(i), patch.value) {
				lane.Restock()
				lane.Release()
				return false, nil
			}
			p.patch(i, patch.value)
			stamp = p.slot(i).stamp().Next(stamp.Time, stamp.Agent)
			positions[n], words[changeWords+n] = uint16(i), uint64(patch.symbol)
		}
		for _, i := range positions[:len(patches)] {
			p.setStamp(int(i), stamp)
		}
		if w.g.mv && len(patches) > 1 && !p.renewNote(words[changeWords:][:len(patches)], stamp) {
			break
		}
		words[0], words[1], words[2] = uint64(h.object), uint64(changeShape(p.shape, Changed, len(patches))), h.identity
		m := words[:changeWords+len(patches)]
		if done = lane.Publish(stamp.Time, m); done && w.seg.AnyAsleep() {
			w.g.wake(m)
		}
	}
	lane.Release()
	return done || err != nil, err
}

// makeRoom resizes a lane's draft so that a short list fits in place of another. If it cannot, it changes nothing.
func (p parts) makeRoom(lane *shm.Lane, i int, v *Value) parts {
	f, ok := p.field(i)
	if !ok || f.typ() != v.typ || f.isBlob() || v.size() > maxInline {
		return p
	}
	start, growth := f.offset(), wordsFor(v.size())-len(f.stored)
	words := record(lane.Resize(len(p.words) + growth))
	if words == nil {
		return p
	}
	end := start + len(f.stored)
	if copy(words[end+growth:], p.words[end:]); &words[0] != &p.words[0] {
		copy(words, p.words[:start])
	}
	p.words = words
	words[fixedWords+2*i] = f.key&^blobSize | uint64(v.size())
	for later := i + 1; later < p.count(); later++ {
		if !p.slot(later).typ().isShort() {
			words[fixedWords+2*later] += uint64(growth << sizeBits)
		}
	}
	return p
}

// Remove takes attributes away, all at one instant. If one of them is not there it fails with ErrNotFound.
func (h handle) Remove(names ...string) error {
	return h.change(shm.NeedDelete, func(w *work, e *shm.Entry, p parts) error {
		edits := make([]edit, len(names))
		for i, name := range names {
			sym, err := w.g.symbolOf(name, nil)
			if err != nil {
				return err
			}
			if _, found := p.search(sym); !found {
				e.Reads = allAttrs
				return errNoAttr(name)
			}
			e.Reads |= sym.bit()
			edits[i] = edit{symbol: sym, attr: removal}
		}
		if len(edits) == 0 {
			return nil
		}
		return w.rewrite(e, p.heading(), p, sortEdits(edits), nil)
	})
}
