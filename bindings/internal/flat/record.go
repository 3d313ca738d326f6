package flat

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/shmgraph/shmgraph/graph"
)

// Record is shmgraph_record. Its fields, name, values and nested records follow it in memory. Addresses are
// integers here, because a write barrier must never see what C left in a buffer.
type Record struct {
	Size, OwnSize           uint32
	FieldCount, NestedCount uint32
	NameOffset, NameSize    uint32
	typ                     uintptr
	typeSize, TypeKey       uint32
	Object, ID, From, To    uint64
	Time                    int64
	Agent                   uint32
	Kind, Flags             uint16
}

// The flags of a Record.
const (
	IsEdge = 1 << iota
	IsListed
	Holds
)

// Field is shmgraph_field.
type Field struct {
	name          uintptr
	nameSize, Key uint32
	Type          graph.Type
	Place         uint8
	Author        uint16
	Size          uint32
	Time          int64
	Bits          uint64
}

// The places of a Field's value.
const (
	Here = iota
	LeftOut
	Held
)

// The sizes of the two structures.
const (
	RecordSize = int(unsafe.Sizeof(Record{}))
	FieldSize  = int(unsafe.Sizeof(Field{}))
)

// SetType gives the record its type.
func (r *Record) SetType(n *Name) {
	r.typ, r.typeSize, r.TypeKey = n.address(), uint32(len(n.Text)), n.Key
}

// Type returns the record's type.
func (r *Record) Type() string {
	if n := NameByKey(r.TypeKey); n != nil {
		return n.Text
	}
	return ""
}

// Name returns the record's name, in place.
func (r *Record) Name() string {
	return unsafe.String((*byte)(unsafe.Add(unsafe.Pointer(r), r.NameOffset)), r.NameSize)
}

// Fields returns the record's fields, in place.
func (r *Record) Fields() []Field {
	return unsafe.Slice((*Field)(unsafe.Add(unsafe.Pointer(r), RecordSize)), r.FieldCount)
}

// Own returns the record's bytes without the nested records.
func (r *Record) Own() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), r.OwnSize) }

// Nested iterates over the records inside this one.
func (r *Record) Nested() iter.Seq[*Record] {
	return Records(unsafe.Slice((*byte)(unsafe.Pointer(r)), r.Size)[r.OwnSize:])
}

// Records iterates over records that lie back to back. It stops at one that does not fit.
func Records(data []byte) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for rest := data; len(rest) >= RecordSize; {
			r := (*Record)(unsafe.Pointer(&rest[0]))
			if int(r.Size) < RecordSize || int(r.Size) > len(rest) || !yield(r) {
				return
			}
			rest = rest[r.Size:]
		}
	}
}

var errRecord = fmt.Errorf("%w: this is not a record that the library has made", graph.ErrInvalid)

// Check makes sure that a record from the caller points nowhere outside its own bytes.
func (r *Record) Check() error {
	own := uint64(r.OwnSize)
	if uint64(RecordSize)+uint64(r.FieldCount)*uint64(FieldSize) > uint64(r.NameOffset) ||
		uint64(r.NameOffset)+uint64(r.NameSize) >= own || r.OwnSize > r.Size {
		return errRecord
	}
	fields := r.Fields()
	for i := range fields {
		f := &fields[i]
		if NameByKey(f.Key) == nil || f.Type >= typeCount {
			return errRecord
		}
		if f.Place == Here && !IsScalar(f.Type) &&
			(f.Bits > own || uint64(RecordSize+i*FieldSize)+f.Bits+uint64(f.Size) > own || f.Type >= graph.Vec2 && int(f.Size) != unitSizes[f.Type]) {
			return errRecord
		}
	}
	return nil
}

// SetName gives the field its name.
func (f *Field) SetName(n *Name) { f.name, f.nameSize, f.Key = n.address(), uint32(len(n.Text)), n.Key }

// Name returns the field's name.
func (f *Field) Name() *Name { return NameByKey(f.Key) }

// Attr returns the field as an attribute, in place. A string, list or vector that is not Here has no Data.
func (f *Field) Attr() Attr {
	a := Attr{Name: f.Name(), Type: f.Type, Time: f.Time}
	if IsScalar(f.Type) {
		a.Bits = f.Bits
	} else if f.Place == Here {
		a.Data = unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(f), f.Bits)), f.Size)
	}
	return a
}
