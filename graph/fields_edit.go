package graph

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Edit lets change read the attributes and alter their values, though not their lengths, and writes those that
// it has altered at one instant, as Set does. If another write comes in between, change runs again, so no
// update is lost. If it returns an error, nothing is written. It must be quick, must not call the graph,
// and has the duties of Read's callback.
//
// Outside a transaction this is one copy and one CAS, unless it alters a value of 32 KiB or more.
func (f *Fields) Edit(s *Selection, o Object, change func() error) error {
	h := handleOf(o)
	if err := s.owns(h); err != nil {
		return err
	}
	w := h.scope.work.Load()
	if w.mode == direct && (w.seg.Flags()&isGuarded == 0 || !s.isGuarded(h)) {
		if done, err := f.editDraft(s, w, h, change); done {
			return err
		}
	}
	return f.editStaged(s, h, change)
}

// editDraft is the quick way, as patchAll is for Set. If it reports false it has done nothing.
func (f *Fields) editDraft(s *Selection, w *work, h handle, change func() error) (done bool, err error) {
	// A writer that keeps losing goes on in a transaction, which can claim the record.
	const maxDrafts = 16
	lane, err := w.seg.Begin(h.object.ref())
	if err != nil {
		return true, err
	}
	f.lane, f.starved = lane, false
	defer f.endDrafts()
	for range maxDrafts {
		var r record
		if r, err = lane.Draft(h.object.birth()); r == nil {
			return err != nil, err
		}
		f.now = lww.Now() // after the draft, so that it is no earlier than that of the edit before
		p, ok := r.parse()
		if !ok || p.kind() != h.shape.kind() || p.kind() == kindEdge && !w.endsExist(h.identity) || !f.show(s, w, p) {
			break
		}
		switch err := change(); {
		case f.starved:
			f.returnBlobs()
			lane.Restock()
			return false, nil
		case err == nil && f.edited != 0:
			stamp := f.nextStamp(w)
			if w.g.mv && !f.renewNote(s, stamp) {
				return false, nil
			}
			if f.publish(w, h, stamp) {
				return true, nil
			}
		case p.shape&flagBlobs == 0 || lane.DraftIsCurrent():
			return true, err
		}
		f.returnBlobs()
	}
	return false, nil
}

func (f *Fields) nextStamp(w *work) lww.Stamp {
	var last uint64
	for rest := f.edited; rest != 0; rest &= rest - 1 {
		last = max(last, f.record.words[f.firstWord(rest)+1])
	}
	return slot{time: last}.stamp().Next(f.now, w.g.agentID)
}

// firstWord returns where in the record the first of these attributes has its slot.
func (f *Fields) firstWord(places uint16) int {
	return fixedWords + 2*int(f.found[bits.TrailingZeros16(places)%MaxSelected].at)
}

// renewNote is that of parts, for the note of an earlier Edit of which this one leaves nothing.
func (f *Fields) renewNote(s *Selection, stamp lww.Stamp) bool {
	deps := s.deps.Load()
	for n := range f.record.notes() {
		if deps == nil || n.kind() != noteDecided || !slices.Equal(n[noteHeaderWords:], (*deps)[noteHeaderWords:]) {
			continue
		}
		rest := f.present &^ f.edited
		for rest != 0 && (slot{time: f.record.words[f.firstWord(rest)+1]}).lastTime() != n.time() {
			rest &= rest - 1
		}
		if rest == 0 {
			n.setStamp(stamp)
			return true
		}
	}
	return false
}

// publish stamps what has been edited in the draft, and swaps that in unless the object has changed.
func (f *Fields) publish(w *work, h handle, stamp lww.Stamp) (done bool) {
	var words [changeWords + MaxSelected]uint64
	n := 0
	for rest := f.edited; rest != 0; rest, n = rest&(rest-1), n+1 {
		at := f.firstWord(rest)
		words[changeWords+n] = uint64(slot{key: f.record.words[at]}.symbol())
		f.record.words.setStamp(at, stamp)
	}
	words[0], words[1], words[2] = uint64(h.object), uint64(changeShape(f.record.shape, Changed, n)), h.identity
	m := words[:changeWords+n]
	if f.swapped == 0 {
		done = f.lane.Publish(stamp.Time, m)
	} else {
		done, f.swapped = f.lane.PublishBlobs(stamp.Time, m, f.swaps[:f.swapped]), 0
	}
	if done && w.seg.AnyAsleep() {
		w.g.wake(m)
	}
	return done
}

// swapBlob lets the draft refer to a copy of one of its blobs.
func (f *Fields) swapBlob(i int, raw []byte) []byte {
	fresh, where := f.lane.DraftBlob(len(raw)), &f.record.words[f.found[i].slot().offset()]
	if fresh == 0 {
		f.starved = true
		return nil
	}
	f.swaps[f.swapped] = shm.BlobSwap{Old: shm.Addr(*where >> 32), Fresh: fresh}
	f.swapped++
	*where = uint64(fresh)<<32 | uint64(len(raw))
	f.edited |= 1 << uint(i)
	return append(f.work.seg.Blob(fresh, len(raw))[:0], raw...)
}

func (f *Fields) returnBlobs() {
	if f.swapped != 0 {
		f.lane.ReturnBlobs(f.swaps[:f.swapped])
		f.swapped = 0
	}
}

func (f *Fields) endDrafts() {
	f.returnBlobs()
	f.lane.Release()
	f.present, f.lane = 0, nil
}

// staging holds the edits of a transaction until they are set, by position in the selection.
type staging struct {
	values [MaxSelected]Value
	blobs  [MaxSelected]shm.Addr
	inline [MaxSelected][maxInline / 8]uint64
	attrs  [MaxSelected]Attr
}

var idleStaging = sync.Pool{New: func() any { return new(staging) }}

func (f *Fields) editStaged(s *Selection, h handle, change func() error) error {
	if h.scope.work.Load().mode == viewing {
		return ErrReadOnly
	}
	reads, err := s.reads()
	if err != nil {
		return err
	}
	staged, _ := idleStaging.Get().(*staging)
	defer func() {
		idleStaging.Put(staged)
		f.present, f.staging = 0, nil
	}()
	f.staging = staged
	edit := func(w *work) error {
		e, p, err := w.open(h)
		if err != nil {
			return err
		}
		s.noteReads(w, h)
		if e.Reads |= reads; !f.show(s, w, p) {
			if err := s.learnAll(p); err != nil {
				return err
			}
			f.show(s, w, p)
		}
		f.now = lww.Now()
		if err := change(); err != nil {
			return err
		}
		if err := w.txn.Err(); err != nil {
			return err
		}
		attrs := staged.attrs[:0]
		for rest := f.edited; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros16(rest)
			attrs = append(attrs, Attr{name: s.names[i], memo: &s.memos[i], value: staged.values[i], blob: staged.blobs[i]})
		}
		return w.setAttrs(e, p, attrs)
	}
	if h.scope.work.Load().mode == updating {
		return h.scope.write(shm.NeedRoom, edit)
	}
	// Foreign, because a retry stores other blobs than the attempt before.
	return s.g.transact(context.Background(), shm.Policy{Need: shm.NeedReplace, Foreign: true}, edit)
}

// Now returns, within Edit, a reading of lww.Now from after the attributes were read. It saves a second one.
func (f *Fields) Now() int64 { return f.now }

func (f *Fields) isEdited(i int) bool { return f.edited>>uint(i)&1 != 0 }

func (f *Fields) editList(i int, types uint16) []byte {
	raw := f.list(i, types)
	switch {
	case len(raw) == 0 || f.lane == nil && f.staging == nil:
		return nil
	case f.isEdited(i):
	case f.staging != nil:
		return f.stage(i, raw)
	case f.found[i].slot().size() == blobSize:
		return f.swapBlob(i, raw)
	}
	f.edited |= 1 << uint(i)
	return raw
}

// stage returns a copy of a value for the transaction to write.
func (f *Fields) stage(i int, raw []byte) []byte {
	value, blob := &f.staging.values[i], &f.staging.blobs[i]
	*value, *blob = Value{typ: f.found[i].typ}, 0
	switch {
	case !value.typ.isList():
		copy(value.raw(), raw)
	case len(raw) <= maxInline:
		value.list = shm.WordBytes(f.staging.inline[i][:])[:len(raw):len(raw)]
		copy(value.list, raw)
	default:
		if *blob = f.work.txn.Store(raw); *blob == 0 {
			return nil // the transaction is doomed
		}
		value.list = f.work.seg.Blob(*blob, len(raw))
	}
	f.edited |= 1 << uint(i)
	return value.raw()
}

// EditFloat32s is Float32s for a value that is to be altered. It returns nil outside Edit, and if the write
// is bound to fail.
func (f *Fields) EditFloat32s(i int) []float32 { return shm.Cast[float32](f.editList(i, floatTypes)) }

// EditUint64s is EditFloat32s for integers.
func (f *Fields) EditUint64s(i int) []uint64 { return shm.Cast[uint64](f.editList(i, integerTypes)) }

// EditBytes is EditFloat32s for a list of bytes.
func (f *Fields) EditBytes(i int) []byte { return f.editList(i, 1<<Bytes) }

// SetInt32 alters an integer. It reports false outside Edit, and if there is no such integer.
func (f *Fields) SetInt32(i int, v int32) bool {
	value := Value{typ: Int32, fixed: [3]uint64{uint64(uint32(v))}}
	switch _, found := f.short(i, Int32); {
	case found && f.lane != nil:
		f.record.patch(int(f.found[i].at), &value)
	case found && f.staging != nil:
		f.staging.values[i], f.staging.blobs[i] = value, 0
	default:
		return false
	}
	f.found[i].short = uint32(v)
	f.edited |= 1 << uint(i)
	return true
}
