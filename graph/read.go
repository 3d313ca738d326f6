package graph

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// peekInline is the quick way to read a value that is in the record. If anything is unusual it reports false.
func (h handle) peekInline(k *key, use func(field, []byte)) bool {
	w := h.scope.work.Load()
	if w.mode != direct {
		return false
	}
	r, birth, seen := w.seg.Peek(h.object.ref())
	p, ok := record(r).parse()
	if !ok || birth != h.object.birth() || h.shape.kind() == kindEdge && !w.endsExist(h.identity) {
		return false
	}
	i, found := p.search(w.g.symbols.recall(&k.memo))
	if !found {
		return false
	}
	f, ok := p.field(i)
	if !ok || f.typ() != k.typ || f.isBlob() {
		return false
	}
	use(f, f.inline())
	return seen.Unchanged()
}

// readField is read for one attribute.
func (h handle) readField(name string, memo *atomic.Uint64, use func(*work, field) error) error {
	if h.scope == nil {
		return errZeroHandle
	}
	g := h.scope.g
	sym, err := g.symbolOf(name, memo)
	if sym == 0 && g.mv && h.scope.work.Load().mode == updating && len(name) <= MaxNameLength {
		sym, err = g.intern(name, memo) // to name it among the deps
	}
	if err != nil {
		return err
	}
	reads := sym.bit()
	if sym == 0 {
		reads = allAttrs // whichever symbol the name may get before a transaction commits
	}
	return h.read(reads, func(w *work, p parts) (err error) {
		if sym == 0 && w.mode == updating {
			if sym, err = g.symbolOf(name, memo); err != nil {
				return err
			}
		}
		w.noteRead(h.object.ref(), sym)
		i, found := p.search(sym)
		if !found {
			return errNoAttr(name)
		}
		f, ok := p.field(i)
		if !ok {
			return errMalformed(h.object.ref())
		}
		return use(w, f)
	})
}

// readKey is readField for an attribute that must have a key's type.
func (h handle) readKey(k *key, use func(*work, field) error) error {
	if k == nil {
		return errZeroKey
	}
	return h.readField(k.name, &k.memo, func(w *work, f field) error {
		if f.typ() != k.typ {
			return errWrongType(k.name, f.typ(), k.typ)
		}
		return use(w, f)
	})
}

// bytesOf returns a value's bytes in place.
func (w *work) bytesOf(f field) ([]byte, error) {
	if !f.isBlob() {
		return f.inline(), nil
	}
	size := f.bytes()
	if raw := w.seg.Blob(f.blob(), size); raw != nil && size <= MaxValueSize {
		return raw, nil
	}
	return nil, shm.Damaged("a large value lies outside the file")
}

// blobReader makes sure that a large value is copied once, whatever else changes in its record meanwhile.
type blobReader struct {
	pin   shm.Pin
	field field
	raw   []byte
}

// visit passes a value to use at once, or in direct mode pins a large one for finish.
func (b *blobReader) visit(w *work, f field, use func(field, []byte)) (err error) {
	b.pin.Release()
	raw, err := w.bytesOf(f)
	if b.raw = nil; err != nil {
		return err
	}
	if !f.isBlob() || w.mode != direct {
		use(f, raw)
		return nil
	}
	if b.pin, err = w.seg.Pin(f.blob()); err != nil {
		return errWantsView
	}
	b.field, b.raw = f, raw
	return nil
}

func (b *blobReader) finish(err error, use func(field, []byte)) error {
	if err == nil && b.raw != nil {
		use(b.field, b.raw)
	}
	b.pin.Release()
	return err
}

// readBytes calls use with an attribute's bytes, maybe several times. Only the last call counts.
func (h handle) readBytes(k *key, use func(field, []byte)) error {
	if k != nil && h.scope != nil && h.peekInline(k, use) {
		return nil
	}
	var b blobReader
	return b.finish(h.readKey(k, func(w *work, f field) error { return b.visit(w, f, use) }), use)
}

func (h handle) get(k *key, into *Value) error {
	return h.readBytes(k, func(f field, raw []byte) { into.copyFrom(f.typ(), raw) })
}

// Attr returns a copy of one attribute, whatever its type.
func (h handle) Attr(name string) (Attr, error) {
	var b blobReader
	a := Attr{name: name}
	use := func(f field, raw []byte) {
		a.stamp = f.stamp()
		a.value.copyFrom(f.typ(), raw)
	}
	if err := b.finish(h.readField(name, nil, func(w *work, f field) error { return b.visit(w, f, use) }), use); err != nil {
		return Attr{}, err
	}
	return a, nil
}

// namedField is an attribute's position in its record, and its name.
type namedField struct {
	name string
	i    int
}

// eachField visits the attributes of a record by name.
func (w *work) eachField(p parts, visit func(name string, f field) error) error {
	fields := make([]namedField, 0, 32)
	for i := range p.count() {
		name, err := w.g.nameOf(p.slot(i).symbol())
		if err != nil {
			return err
		}
		fields = append(fields, namedField{name[0], i})
	}
	slices.SortFunc(fields, func(a, b namedField) int { return cmp.Compare(a.name, b.name) })
	for _, named := range fields {
		f, ok := p.field(named.i)
		if !ok {
			return errBadAttrs
		}
		if err := visit(named.name, f); err != nil {
			return err
		}
	}
	return nil
}

func (w *work) copyAttrs(p parts) ([]Attr, error) {
	if p.shape&flagBlobs != 0 && w.mode == direct {
		return nil, errWantsView
	}
	attrs, n := make([]Attr, p.count()), 0
	return attrs, w.eachField(p, func(name string, f field) error {
		raw, err := w.bytesOf(f)
		a := &attrs[n]
		a.name, a.stamp, n = name, f.stamp(), n+1
		a.value.copyFrom(f.typ(), raw)
		return err
	})
}

// Attrs returns a copy of every attribute, large values included, as of one instant and by name.
func (h handle) Attrs() (attrs []Attr, err error) {
	err = h.read(allAttrs, func(w *work, p parts) (err error) {
		attrs, err = w.copyAttrs(p)
		return err
	})
	if err != nil {
		return nil, err
	}
	return attrs, nil
}

// List describes every attribute, by name, without copying any value.
func (h handle) List() (infos []AttrInfo, err error) {
	err = h.read(allAttrs, func(w *work, p parts) error {
		infos = make([]AttrInfo, 0, p.count())
		return w.eachField(p, func(name string, f field) error {
			infos = append(infos, AttrInfo{name, f.typ(), f.bytes(), f.stamp()})
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}
