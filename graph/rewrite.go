package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// edit is a change to one attribute. It refers to its Attr by position, so that keeping edits in a reusable
// buffer does not force the caller's values to the heap.
type edit struct {
	symbol symbol
	attr   int32 // or removal
	blob   shm.Addr
}

const removal = -1

// editsFor checks attributes and returns their edits in the order of a record, with the last of each name.
func (w *work) editsFor(attrs []Attr) ([]edit, error) {
	edits, sorted := w.edits[:0], true
	if len(attrs) > MaxAttrs {
		return nil, errTooManyAttrs
	}
	for i := range attrs {
		a := &attrs[i]
		if a.value.typ >= typeCount {
			return nil, errZeroKey
		}
		if err := a.check(); err != nil {
			return nil, err
		}
		sym := w.g.symbols.recall(a.memo)
		if sym == 0 {
			var err error
			if sym, err = w.g.intern(a.name, a.memo); err != nil {
				return nil, err
			}
		}
		sorted = sorted && (i == 0 || edits[i-1].symbol < sym)
		edits = append(edits, edit{sym, int32(i), a.blob})
	}
	if w.edits = edits; !sorted {
		edits = sortEdits(edits)
	}
	return edits, nil
}

func sortEdits(edits []edit) []edit {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.symbol, b.symbol), cmp.Compare(b.attr, a.attr)) })
	return slices.CompactFunc(edits, func(a, b edit) bool { return a.symbol == b.symbol })
}

var errTooManyAttrs = fmt.Errorf("%w: a node or edge has at most %d attributes", ErrLimit, MaxAttrs)

// storeBlobs copies the large values of the edits into the segment.
func (w *work) storeBlobs(edits []edit, attrs []Attr) error {
	for i := range edits {
		if e := &edits[i]; e.attr != removal && e.blob == 0 && len(attrs[e.attr].value.list) > maxInline {
			if e.blob = w.txn.Store(attrs[e.attr].value.list); e.blob == 0 {
				return w.txn.Err()
			}
		}
	}
	return nil
}

// heading is all of a record but its attributes.
type heading struct {
	shape    shape
	identity uint64
	name     []byte
	owner    shm.Holder
}

func (p parts) heading() heading { return heading{p.shape, p.identity(), p.name(), p.owner()} }

// compose returns, in the scratch buffer, a record with the attributes of old after the edits.
// If old is the zero value the object is new, and restored attributes keep their stamps.
func (w *work) compose(h heading, old parts, edits []edit, attrs []Attr) (record, error) {
	count := old.count()
	for _, e := range edits {
		had := false
		if old.words != nil {
			_, had = old.search(e.symbol)
		}
		if had && e.attr == removal {
			count--
		} else if !had && e.attr != removal {
			count++
		}
	}
	if count > MaxAttrs {
		return nil, errTooManyAttrs
	}
	s := h.shape.withCount(count) &^ (flagOwned | flagBlobs | flagNotes)
	if h.owner != 0 {
		s |= flagOwned
	}
	out := slices.Grow(w.scratch[:0], s.valuesStart())[:s.valuesStart()]
	putBytes(out[s.nameStart():s.nameEnd()], h.name)
	if h.owner != 0 {
		out[s.nameEnd()] = uint64(h.owner)
	}
	at := fixedWords
	for i := 0; i < old.count() || len(edits) != 0; {
		var next slot
		if len(edits) == 0 || i < old.count() && old.slot(i).symbol() < edits[0].symbol {
			f, ok := old.field(i)
			if i++; !ok {
				return nil, errBadAttrs
			}
			if next = f.slot; !f.typ().isShort() {
				next.key = next.key&^(1<<32-1) | uint64(len(out))<<sizeBits | uint64(f.size())
				out = append(out, f.stored...)
			}
		} else {
			e, replaced := edits[0], slot{}
			if edits = edits[1:]; i < old.count() && old.slot(i).symbol() == e.symbol {
				replaced = old.slot(i)
				i++
			}
			if e.attr == removal {
				w.removed = true
				continue
			}
			a, stamp := &attrs[e.attr], w.pendingStamp(replaced)
			if w.verbatim {
				stamp = a.stamp
			} else if a.restored && old.words == nil {
				stamp = lww.Stamp{Time: max(min(a.stamp.Time, lww.Now()), 0), Agent: a.stamp.Agent}
			}
			next, out = appendAttr(out, e, &a.value, stamp)
		}
		if at == s.nameStart() {
			return nil, errBadAttrs
		}
		if out[at], out[at+1] = next.key, next.time; next.isBlob() {
			s |= flagBlobs
		}
		at += 2
	}
	if w.scratch = out; at != s.nameStart() || len(out) > shm.MaxRecordWords {
		return nil, errBadAttrs
	}
	out[0], out[1] = uint64(s), h.identity
	return out, nil
}

var errBadAttrs = shm.Damaged("a record has malformed attributes")

// appendAttr returns the slot of a new attribute, and appends its value unless that is short.
func appendAttr(out record, e edit, v *Value, stamp lww.Stamp) (slot, record) {
	s, start := slot{uint64(e.symbol)<<44 | uint64(stamp.Agent)<<32, uint64(stamp.Time)<<4 | uint64(v.typ)}, len(out)
	switch size := v.size(); {
	case v.typ.isShort():
		s.key |= uint64(uint32(v.fixed[0]))
	case e.blob != 0:
		s.key |= uint64(start)<<sizeBits | blobSize
		out = append(out, uint64(e.blob)<<32|uint64(size))
	default:
		s.key |= uint64(start)<<sizeBits | uint64(size)
		out = slices.Grow(out, wordsFor(size))[:start+wordsFor(size)]
		putValue(out[start:], v)
	}
	return s, out
}

// pendingStamp is for a write that replaces an attribute, or the zero slot, until it is committed.
func (w *work) pendingStamp(replaced slot) lww.Stamp {
	return lww.Stamp{Time: uncommitted | replaced.lastTime(), Agent: w.g.agentID}
}

// rewrite gives an entry another heading and edits its attributes. On an error it has changed nothing.
func (w *work) rewrite(e *shm.Entry, h heading, old parts, edits []edit, attrs []Attr) error {
	words, err := w.compose(h, old, edits, attrs)
	if err == nil {
		copy(w.txn.Edit(e, len(words)), words)
	}
	return err
}

// create makes an object.
func (w *work) create(h heading, attrs []Attr) (*shm.Entry, error) {
	edits, err := w.editsFor(attrs)
	if err == nil {
		err = w.storeBlobs(edits, attrs)
	}
	if err != nil {
		return nil, err
	}
	return w.createEdited(h, edits, attrs)
}

func (w *work) createEdited(h heading, edits []edit, attrs []Attr) (*shm.Entry, error) {
	words, err := w.compose(h, parts{}, edits, attrs)
	if err != nil {
		return nil, err
	}
	e := w.txn.Create(len(words))
	if e == nil {
		return nil, w.txn.Err()
	}
	copy(e.Words, words)
	p, _ := record(e.Words).parse()
	return e, w.link(e.Ref, p)
}

// setAttrs writes attributes in a transaction. On an error it has changed nothing.
func (w *work) setAttrs(e *shm.Entry, p parts, attrs []Attr) error {
	edits, err := w.editsFor(attrs)
	if err != nil || len(edits) == 0 {
		return err
	}
	inPlace := true
	for _, edit := range edits {
		i, found := p.search(edit.symbol)
		v := &attrs[edit.attr].value
		if found && p.slot(i).typ() != v.typ {
			e.Reads |= edit.symbol.bit()
			return errWrongType(attrs[edit.attr].name, p.slot(i).typ(), v.typ)
		}
		inPlace = inPlace && found && p.fits(p.slot(i), v)
	}
	if !inPlace {
		if err := w.storeBlobs(edits, attrs); err != nil {
			return err
		}
		return w.rewrite(e, p.heading(), p, edits, attrs)
	}
	p.words = w.txn.Edit(e, len(p.words))
	for _, edit := range edits {
		i, _ := p.search(edit.symbol)
		p.patch(i, &attrs[edit.attr].value)
		p.setStamp(i, w.pendingStamp(p.slot(i)))
	}
	return nil
}
