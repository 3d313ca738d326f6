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
	selection *Selection
	work      *work
	record    parts
	at        [MaxSelected]uint16 // positions in the record, where present
	present   uint16
	edited    uint16
	blobs     bool     // one of those present is a blob
	drafting  bool     // record is a private copy, to be edited in place
	staging   *staging // in a transaction, where the edits go
	now       int64
}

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
	for i := 0; 2*i < len(slots); i++ {
		sym := slot{key: slots[2*i]}.symbol()
		if int(sym) >= len(places) || places[sym] == 0 {
			return false
		}
		if place := places[sym] - 1; place < MaxSelected {
			f.at[place], present = uint16(i), present|1<<place
		}
	}
	f.selection, f.work, f.record = s, w, p
	f.present, f.edited, f.blobs = present, 0, false
	for place := 0; p.shape&flagBlobs != 0 && present>>place != 0; place++ {
		f.blobs = f.blobs || f.Has(place) && f.slot(place).isBlob()
	}
	return true
}

// Has reports whether an attribute is there, whatever its type.
func (f *Fields) Has(i int) bool { return f.present>>uint(i)&1 != 0 }

// Present returns Has for every attribute: bit i for position i.
func (f *Fields) Present() uint16 { return f.present }

func (f *Fields) slot(i int) slot { return f.record.slot(int(f.at[i])) }

// list returns the bytes of an attribute that has one of a set of types, none of which is short.
func (f *Fields) list(i int, types uint16) []byte {
	if !f.Has(i) {
		return nil
	}
	s := f.slot(i)
	start, size := s.offset(), s.size()
	switch {
	case types>>s.typ()&1 == 0:
		return nil
	case f.staging != nil && f.isEdited(i):
		return f.staging.values[i].raw()
	case size == blobSize:
		return f.blob(i)
	case start < f.record.valuesStart() || start+wordsFor(size) > len(f.record.words):
		return nil
	}
	return shm.WordBytes(f.record.words[start:])[:size]
}

func (f *Fields) blob(i int) []byte {
	field, ok := f.record.field(int(f.at[i]))
	if !ok {
		return nil
	}
	raw, _ := f.work.bytesOf(field) // garbage, or damage that Check reports
	return raw
}

const floatTypes = 1<<Float32s | 1<<Vec2 | 1<<Vec3 | 1<<Vec4 | 1<<Vec6

// Float32s returns a list or an array of floats, or nil.
func (f *Fields) Float32s(i int) []float32 { return shm.Cast[float32](f.list(i, floatTypes)) }

// Uint64s returns a list of integers, or nil.
func (f *Fields) Uint64s(i int) []uint64 { return shm.Cast[uint64](f.list(i, 1<<Uint64s)) }

func (f *Fields) short(i int, typ Type) (bits uint32, found bool) {
	if !f.Has(i) {
		return 0, false
	}
	s := f.slot(i)
	if s.typ() != typ {
		return 0, false
	}
	if f.staging != nil && f.isEdited(i) {
		return uint32(f.staging.values[i].fixed[0]), true
	}
	return uint32(s.key), true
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
