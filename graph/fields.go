package graph

import "github.com/shmgraph/shmgraph/shm"

// Fields shows the selected attributes of one node or edge in place, to the callback of its Read or Edit.
// That costs one look-up for all of them, copies no list and allocates nothing:
//
//	var f graph.Fields
//	err := f.Read(selection, edge, func() error {
//		last = lastOf(f.Float32s(0))
//		return nil
//	})
//
// Its methods take a position in the Selection, and treat an attribute of another type as absent. The slices
// that they return are shared memory: keep none past the callback, and write only to those from an Edit method.
type Fields struct {
	work    *work
	record  parts
	found   [MaxSelected]located // where present
	present uint16
	edited  uint16
	now     int64
	staging *staging // in a transaction, where the edits go

	lane    *shm.Lane // while record is its draft, which is edited in place
	starved bool      // the lane had no block for a blob
	swapped uint8
	swaps   [MaxSelected]shm.BlobSwap
}

// located is one reading of an attribute's slot.
type located struct {
	short uint32 // the value if it is short, else its offset and size
	at    uint16 // the slot's position in the record
	typ   Type
}

func (l *located) slot() slot { return slot{key: uint64(l.short)} }

// Read calls use until the attributes have been of one instant throughout the call, and returns what that call
// returned. The calls before it may see garbage of any length, which changes under them: use must not trust
// an index that it reads, and must have no effect that a later call does not overwrite.
func (f *Fields) Read(s *Selection, o Object, use func() error) (err error) {
	h := handleOf(o)
	if err := s.owns(h); err != nil {
		return err
	}
	var reads uint64
	if h.scope.work.Load().mode == updating {
		if reads, err = s.reads(); err != nil {
			return err
		}
	}
	err = h.read(reads, func(w *work, p parts) error {
		if reads != 0 {
			s.noteReads(w, h)
		}
		if !f.show(s, w, p) {
			if w.mode == direct {
				return errWantsView // garbage has symbols that are not worth learning
			}
			if err := s.learnAll(p); err != nil {
				return err
			}
			f.show(s, w, p)
		}
		return use()
	})
	f.present = 0
	return err
}

// show finds the selected attributes in a record. It reports false if the selection must first learn its symbols.
func (f *Fields) show(s *Selection, w *work, p parts) bool {
	places, slots := *s.places.Load(), p.slots()
	var present uint16
	for i := 1; i < len(slots); i += 2 {
		next := slot{slots[i-1], slots[i]}
		sym := next.symbol()
		if int(sym) >= len(places) || places[sym] == 0 {
			return false
		}
		if place := places[sym] - 1; place < MaxSelected {
			l := &f.found[place]
			l.short, l.at, l.typ, present = uint32(next.key), uint16(i>>1), next.typ(), present|1<<place
		}
	}
	f.work, f.record = w, p
	f.present, f.edited = present, 0
	return true
}

// Has reports whether an attribute is there, whatever its type.
func (f *Fields) Has(i int) bool {
	return uint(i) < MaxSelected && f.present>>(i&(MaxSelected-1))&1 != 0
}

// Present returns Has for every attribute: bit i for position i.
func (f *Fields) Present() uint16 { return f.present }

// list returns the bytes of an attribute that has one of a set of types, none of which is short.
func (f *Fields) list(i int, types uint16) []byte {
	if !f.Has(i) || types>>(f.found[i].typ&15)&1 == 0 {
		return nil
	}
	s := f.found[i].slot()
	start, size := s.offset(), s.size()
	switch {
	case f.staging != nil && f.isEdited(i):
		return f.staging.values[i].raw()
	case start < f.record.valuesStart():
		return nil
	case size == blobSize:
		return f.blob(start)
	case start+wordsFor(size) > len(f.record.words):
		return nil
	}
	return shm.WordBytes(f.record.words)[8*start:][:size:size]
}

func (f *Fields) blob(at int) []byte {
	if at >= len(f.record.words) {
		return nil
	}
	where := f.record.words[at]
	if size := int(uint32(where)); size > maxInline && size <= MaxValueSize {
		return f.work.seg.Blob(shm.Addr(where>>32), size)
	}
	return nil // garbage, or damage that Check reports
}

const (
	floatTypes   = 1<<Float32s | 1<<Vec2 | 1<<Vec3 | 1<<Vec4 | 1<<Vec6
	integerTypes = 1<<Uint64s | 1<<Uint64
)

// Bytes returns a list of bytes, or nil.
func (f *Fields) Bytes(i int) []byte { return f.list(i, 1<<Bytes) }

// Float32s returns a list or an array of floats, or nil.
func (f *Fields) Float32s(i int) []float32 { return shm.Cast[float32](f.list(i, floatTypes)) }

// Uint64s returns a list of integers, or a uint64 as a list of one, or nil.
func (f *Fields) Uint64s(i int) []uint64 { return shm.Cast[uint64](f.list(i, integerTypes)) }

func (f *Fields) short(i int, typ Type) (bits uint32, found bool) {
	if f.Has(i) && f.found[i].typ == typ {
		return f.found[i].short, true
	}
	return 0, false
}

// Int32 returns an integer.
func (f *Fields) Int32(i int) (v int32, found bool) {
	bits, found := f.short(i, Int32)
	return int32(bits), found
}

// Bool returns a truth value.
func (f *Fields) Bool(i int) (v, found bool) {
	bits, found := f.short(i, Bool)
	return bits != 0, found
}
