package flat

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/shmgraph/shmgraph/graph"
)

// Writer lays records out back to back. It knows a record by its offset, since growing moves them all.
type Writer struct {
	Data  []byte
	Count int // of the records that are not nested
	// Grow returns Data with at least this capacity, or nil if there is no memory. Without it, Go's memory is used.
	Grow func(data []byte, capacity int) []byte

	held []uint64 // the holds that the records refer to
	scan graph.Scan
}

// Overflow is what a Writer panics with if it cannot grow, so that not every step needs a check.
type Overflow struct{ Err error }

// Extend adds n bytes with any contents, and returns their offset.
func (w *Writer) Extend(n int) int {
	at := len(w.Data)
	if n > cap(w.Data)-at {
		w.grow(at + n)
	}
	w.Data = w.Data[:at+n]
	return at
}

func (w *Writer) grow(size int) {
	const leastCapacity = 1024
	capacity := max(size, 2*cap(w.Data), leastCapacity)
	if w.Grow == nil {
		w.Data = slices.Grow(w.Data, capacity-len(w.Data))
	} else if grown := w.Grow(w.Data, capacity); grown != nil {
		w.Data = grown
	} else {
		panic(Overflow{fmt.Errorf("%w: the process has no memory for a result of %d bytes", graph.ErrFull, size)})
	}
}

// Append adds bytes, a NUL, and zeroes up to a multiple of 8. It returns their offset.
func (w *Writer) Append(data []byte) int {
	padded := len(data)&^7 + 8
	at := w.Extend(padded)
	*(*uint64)(unsafe.Pointer(&w.Data[at+padded-8])) = 0
	copy(w.Data[at:], data)
	return at
}

// Record returns the record at an offset, until the next write.
func (w *Writer) Record(at int) *Record { return (*Record)(unsafe.Pointer(&w.Data[at])) }

// Field returns a field of the record at an offset, until the next write.
func (w *Writer) Field(at, i int) *Field {
	return (*Field)(unsafe.Pointer(&w.Data[at+RecordSize+i*FieldSize]))
}

// Begin starts a record. The caller fills in each field, and then calls End or Nest.
func (w *Writer) Begin(name []byte, fields int) int {
	at := w.Extend(RecordSize + fields*FieldSize)
	nameOffset := w.Append(name) - at
	*w.Record(at) = Record{
		FieldCount: uint32(fields), NameOffset: uint32(nameOffset), NameSize: uint32(len(name)),
		typ: uintptr(unsafe.Pointer(&noType)),
	}
	return at
}

var noType byte

// PutBytes gives a field its string, list or vector.
func (w *Writer) PutBytes(at, i int, data []byte) {
	start := w.Append(data)
	f := w.Field(at, i)
	f.Place, f.Bits = Here, uint64(start-at-RecordSize-i*FieldSize)
}

// PutName fills in a field that has only a name.
func (w *Writer) PutName(at, i int, name *Name) {
	f := w.Field(at, i)
	*f = Field{Place: LeftOut}
	f.SetName(name)
}

// PutAttr fills in a field with a copy of a value.
func (w *Writer) PutAttr(at, i int, a *Attr, author uint32) {
	f := w.Field(at, i)
	*f = Field{Type: a.Type, Author: uint16(author), Size: uint32(a.Size()), Time: a.Time, Bits: a.Bits}
	if f.SetName(a.Name); a.Type == Absent {
		f.Place = LeftOut
	} else if !IsScalar(a.Type) {
		w.PutBytes(at, i, a.Data)
	}
}

// PutHold gives a field a value that is held. The record takes over one reference.
func (w *Writer) PutHold(at, i int, hold uint64) {
	w.held = append(w.held, hold)
	f := w.Field(at, i)
	f.Place, f.Bits = Held, hold
	w.Record(at).Flags |= Holds
}

func (w *Writer) sizeFrom(at int) uint32 {
	if len(w.Data)-at > math.MaxUint32 {
		panic(Overflow{fmt.Errorf("%w: a record cannot take more than 4 GiB", graph.ErrLimit)})
	}
	return uint32(len(w.Data) - at)
}

// End finishes a record.
func (w *Writer) End(at int) {
	r := w.Record(at)
	r.OwnSize = w.sizeFrom(at)
	r.Size = r.OwnSize
	w.Count++
}

// Nest makes a record that has just been ended the last inside the one before it.
func (w *Writer) Nest(outer, inner int) {
	r := w.Record(outer)
	r.Size = w.sizeFrom(outer)
	r.NestedCount++
	r.Flags |= w.Record(inner).Flags & Holds
	w.Count--
}

// Mark is a point between two records.
type Mark struct{ size, count, held int }

// Mark returns the present point.
func (w *Writer) Mark() Mark { return Mark{len(w.Data), w.Count, len(w.held)} }

// Undo takes back what has been written since a mark.
func (w *Writer) Undo(m Mark) {
	for _, hold := range w.held[m.held:] {
		_ = releaseHold(hold) // it is there: the writer has a reference
	}
	w.Data, w.Count, w.held = w.Data[:m.size], m.count, w.held[:m.held]
}

// Scan returns a Scan that is used again, set to copy small values and pin the rest.
func (w *Writer) Scan() *graph.Scan {
	w.scan.CopyUpTo, w.scan.PinRest = SmallValue, true
	return &w.scan
}

// Finish leaves the records and their holds to the caller, and the writer empty.
func (w *Writer) Finish() {
	w.scan.Release()
	w.Data, w.Count, w.held = nil, 0, w.held[:0]
}
