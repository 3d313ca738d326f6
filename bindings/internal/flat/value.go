package flat

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/shm"
)

const (
	typeCount = graph.Vec6 + 1
	// Untouched is the type of an attribute that a draft leaves as it is in its base.
	Untouched graph.Type = 254
	// Absent is the type of an attribute that is to be removed.
	Absent graph.Type = 255
)

// unitSizes has the bytes in a value of each type, or for a string or list in one element.
var unitSizes = [typeCount]int{1, 4, 4, 4, 1, 1, 4, 8, 8, 8, 8, 12, 16, 24}

// IsScalar reports whether values of a type are numbers or bools.
func IsScalar(t graph.Type) bool {
	const scalars = 1<<graph.Int32 | 1<<graph.Float32 | 1<<graph.Bool | 1<<graph.Uint32 | 1<<graph.Uint64 | 1<<graph.Float64
	return uint32(scalars)>>t&1 != 0
}

// IsList reports whether a type is one of those that can be pinned and borrowed.
func IsList(t graph.Type) bool { return t == graph.Bytes || t == graph.Float32s || t == graph.Uint64s }

// CheckSize refuses a size that a string, list or vector cannot have.
func CheckSize(name *Name, t graph.Type, size uint64) error {
	if size > graph.MaxValueSize {
		return fmt.Errorf("%w: attribute %.200q has more than %d bytes", graph.ErrLimit, name.Text, graph.MaxValueSize)
	}
	if unit := uint64(unitSizes[t]); size%unit != 0 || t >= graph.Vec2 && size != unit {
		return fmt.Errorf("%w: attribute %.200q: %d bytes are no %v", graph.ErrInvalid, name.Text, size, t)
	}
	return nil
}

// Attr is a named value that has been checked. Its Data is borrowed.
type Attr struct {
	Name *Name
	Type graph.Type
	Bits uint64 // of a number or bool, with zeroes above it
	Data []byte // of any other type
	Time int64
}

// Parse checks a value as C gives it: `bits` is the union of shmgraph_value.
func (a *Attr) Parse(typ, size uint32, bits uint64) error {
	a.Type, a.Bits, a.Data = graph.Type(typ), 0, nil
	switch {
	case typ == uint32(Absent) || typ == uint32(Untouched):
	case typ >= uint32(typeCount):
		return fmt.Errorf("%w: attribute %.200q has the unknown type %d", graph.ErrInvalid, a.Name.Text, typ)
	case a.Type == graph.Bool:
		a.Bits = min(bits&0xff, 1)
	case IsScalar(a.Type):
		a.Bits = bits & (math.MaxUint64 >> (64 - 8*unitSizes[typ]))
	case bits == 0 && size != 0:
		return fmt.Errorf("%w: the data of attribute %.200q is NULL", graph.ErrInvalid, a.Name.Text)
	default:
		if err := CheckSize(a.Name, a.Type, uint64(size)); err != nil {
			return err
		}
		if address := bits; size != 0 {
			a.Data = unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
		}
	}
	return nil
}

// Size returns the bytes in the value.
func (a *Attr) Size() int {
	if IsScalar(a.Type) {
		return unitSizes[a.Type]
	}
	return len(a.Data)
}

// Equal reports whether two values have the same type and the same bits.
func (a *Attr) Equal(other *Attr) bool {
	return a.Type == other.Type && a.Bits == other.Bits && bytes.Equal(a.Data, other.Data)
}

// FromGraph converts an attribute that the graph has given.
func FromGraph(attr graph.Attr) (Attr, error) {
	name, err := NameOf(attr.Name())
	a := Attr{Name: name, Type: attr.Value().Type(), Data: attr.Value().Bytes(), Time: attr.Stamp().Time}
	if IsScalar(a.Type) {
		var bits [1]uint64
		copy(shm.WordBytes(bits[:]), a.Data)
		a.Bits, a.Data = bits[0], nil
	}
	return a, err
}

// ToGraph returns the attribute as the graph takes it, without copying a string or list.
func (a *Attr) ToGraph() graph.Attr {
	switch n, t := a.Name, a.Type; t {
	case graph.String:
		return KeyOf[string](n, t).Is(unsafe.String(unsafe.SliceData(a.Data), len(a.Data)))
	case graph.Int32:
		return KeyOf[int32](n, t).Is(int32(a.Bits))
	case graph.Float32:
		return KeyOf[float32](n, t).Is(math.Float32frombits(uint32(a.Bits)))
	case graph.Float32s:
		return KeyOf[[]float32](n, t).Is(shm.Cast[float32](a.Data))
	case graph.Bool:
		return KeyOf[bool](n, t).Is(a.Bits != 0)
	case graph.Bytes:
		return KeyOf[[]byte](n, t).Is(a.Data)
	case graph.Uint32:
		return KeyOf[uint32](n, t).Is(uint32(a.Bits))
	case graph.Uint64:
		return KeyOf[uint64](n, t).Is(a.Bits)
	case graph.Float64:
		return KeyOf[float64](n, t).Is(math.Float64frombits(a.Bits))
	case graph.Uint64s:
		return KeyOf[[]uint64](n, t).Is(shm.Cast[uint64](a.Data))
	case graph.Vec2:
		return KeyOf[[2]float32](n, t).Is([2]float32(shm.Cast[float32](a.Data)))
	case graph.Vec3:
		return KeyOf[[3]float32](n, t).Is([3]float32(shm.Cast[float32](a.Data)))
	case graph.Vec4:
		return KeyOf[[4]float32](n, t).Is([4]float32(shm.Cast[float32](a.Data)))
	default:
		return KeyOf[[6]float32](n, t).Is([6]float32(shm.Cast[float32](a.Data)))
	}
}

// Set writes one attribute, by the graph's quickest way for its type.
func (o *Object) Set(a *Attr) error {
	switch n, t := a.Name, a.Type; t {
	case graph.Int32:
		return KeyOf[int32](n, t).Set(o.Any(), int32(a.Bits))
	case graph.Float32:
		return KeyOf[float32](n, t).Set(o.Any(), math.Float32frombits(uint32(a.Bits)))
	case graph.Bool:
		return KeyOf[bool](n, t).Set(o.Any(), a.Bits != 0)
	case graph.Uint32:
		return KeyOf[uint32](n, t).Set(o.Any(), uint32(a.Bits))
	case graph.Uint64:
		return KeyOf[uint64](n, t).Set(o.Any(), a.Bits)
	case graph.Float64:
		return KeyOf[float64](n, t).Set(o.Any(), math.Float64frombits(a.Bits))
	default:
		return o.SetAll(a.ToGraph())
	}
}

// GuessScalar reads an attribute if it is a number or bool of the type that the name had last time.
// It returns Absent, with no error, if the guess is wrong.
func (o *Object) GuessScalar(n *Name) (t graph.Type, size int, bits uint64, err error) {
	switch t = graph.Type(n.lastType.Load()); t {
	case graph.Int32:
		bits, err = getBits[int32](o, n, t)
	case graph.Float32:
		bits, err = getBits[float32](o, n, t)
	case graph.Bool:
		bits, err = getBits[bool](o, n, t)
	case graph.Uint32:
		bits, err = getBits[uint32](o, n, t)
	case graph.Uint64:
		bits, err = getBits[uint64](o, n, t)
	case graph.Float64:
		bits, err = getBits[float64](o, n, t)
	default:
		return Absent, 0, 0, nil
	}
	if err != nil && errors.Is(err, graph.ErrType) {
		return Absent, 0, 0, nil
	}
	return t, unitSizes[t], bits, err
}

func getBits[T graph.Storable](o *Object, n *Name, t graph.Type) (uint64, error) {
	v, err := KeyOf[T](n, t).Get(o.Any())
	return shm.ToBits(v), err
}

// NoteType tells GuessScalar the type that an attribute was found to have.
func (n *Name) NoteType(t graph.Type) {
	if n.OfferType(t); n.lastType.Load() != uint32(t) {
		n.lastType.Store(uint32(t))
	}
}

// LastType returns the type that was last noted.
func (n *Name) LastType() graph.Type { return graph.Type(n.lastType.Load()) }
