package graph

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/shm"
)

// Type is the type of an attribute. The numbers are DSR's type codes.
type Type uint8

// The types, each with the Go type that holds it.
const (
	String   Type = iota // string
	Int32                // int32
	Float32              // float32
	Float32s             // []float32
	Bool                 // bool
	Bytes                // []byte
	Uint32               // uint32
	Uint64               // uint64
	Float64              // float64
	Uint64s              // []uint64
	Vec2                 // [2]float32
	Vec3                 // [3]float32
	Vec4                 // [4]float32
	Vec6                 // [6]float32
	typeCount
)

// MaxValueSize is the most bytes in one value.
const MaxValueSize = 256 << 20

var typeNames = [typeCount]string{
	"string", "int32", "float32", "float32s", "bool", "bytes", "uint32", "uint64", "float64", "uint64s",
	"vec2", "vec3", "vec4", "vec6",
}

// unitSizes has the bytes in a value of each type, or for a list in one element.
var unitSizes = [16]uint8{1, 4, 4, 4, 1, 1, 4, 8, 8, 8, 8, 12, 16, 24}

func (t Type) isList() bool { return (1<<String|1<<Float32s|1<<Bytes|1<<Uint64s)>>(t&15)&1 != 0 }

// isShort reports whether a value fits in 32 bits.
func (t Type) isShort() bool { return (1<<Int32|1<<Float32|1<<Bool|1<<Uint32)>>(t&15)&1 != 0 }

// isScalar reports whether a value is one number or truth value.
func (t Type) isScalar() bool {
	return (1<<Int32|1<<Float32|1<<Bool|1<<Uint32|1<<Uint64|1<<Float64)>>(t&15)&1 != 0
}

// allows reports whether a value of this type can have so many bytes.
func (t Type) allows(size int) bool {
	unit := int(unitSizes[t&15])
	return t < typeCount && (size == unit || t.isList() && size&(unit-1) == 0)
}

func (t Type) String() string {
	if t < typeCount {
		return typeNames[t]
	}
	return "type " + strconv.Itoa(int(t))
}

// ParseType returns the type that String names so.
func ParseType(name string) (Type, error) {
	if i := slices.Index(typeNames[:], name); i >= 0 {
		return Type(i), nil
	}
	return 0, fmt.Errorf("%w: type %s is none of %s", ErrInvalid, quote(name), strings.Join(typeNames[:], ", "))
}

// Storable lists the Go types of attributes.
type Storable interface {
	string | int32 | float32 | []float32 | bool | []byte | uint32 | uint64 | float64 | []uint64 |
		[2]float32 | [3]float32 | [4]float32 | [6]float32
}

var zeroValues = [typeCount]any{
	"", int32(0), float32(0), []float32(nil), false, []byte(nil), uint32(0), uint64(0), float64(0), []uint64(nil),
	[2]float32{}, [3]float32{}, [4]float32{}, [6]float32{},
}

func typeOf[T Storable]() Type {
	return Type(slices.IndexFunc(zeroValues[:], func(zero any) bool { _, ok := zero.(T); return ok }))
}

// Value is a value of any Type, for code that learns types at run time. The zero Value is the empty string.
type Value struct {
	typ   Type
	fixed [3]uint64 // the bytes of a value of fixed size, then zeroes
	list  []byte    // the bytes of a string or slice, aligned for its elements
}

// ValueOf wraps a Go value. It shares the memory of a slice until it has been written to the graph.
func ValueOf[T Storable](v T) Value { return makeValue(typeOf[T](), v) }

func makeValue[T any](typ Type, v T) (value Value) {
	if value.typ = typ; !typ.isList() {
		shm.PutFixed(&value.fixed, v)
		return value
	}
	switch list := any(v).(type) {
	case string:
		value.list = shm.StringBytes(list)
	case []byte:
		value.list = list
	case []float32:
		value.list = shm.Cast[byte](list)
	case []uint64:
		value.list = shm.Cast[byte](list)
	}
	return value
}

// as returns the Go value, which shares the memory of a slice. T must be the value's type.
func as[T any](value *Value) (v T) {
	value.store(&v)
	return v
}

// ValueFromBytes copies a value from the form that Bytes returns.
func ValueFromBytes(typ Type, raw []byte) (Value, error) {
	if !typ.allows(len(raw)) || typ == Bool && raw[0] > 1 {
		return Value{}, fmt.Errorf("%w: these %d bytes are no %v", ErrInvalid, len(raw), typ)
	}
	var value Value
	value.copyFrom(typ, raw)
	return value, nil
}

func (v *Value) copyFrom(typ Type, raw []byte) {
	if v.typ, v.fixed, v.list = typ, [3]uint64{}, nil; typ.isList() {
		// Go aligns an allocation of whole 4- or 8-byte units for them.
		v.list = append([]byte(nil), raw...)[:len(raw):len(raw)]
	} else {
		copy(shm.WordBytes(v.fixed[:]), raw)
	}
}

func (v *Value) size() int {
	if v.typ.isList() {
		return len(v.list)
	}
	return int(unitSizes[v.typ&15])
}

func (v *Value) raw() []byte {
	if v.typ.isList() {
		return v.list
	}
	return shm.Cast[byte](v.fixed[:])[:unitSizes[v.typ&15]]
}

// Type returns the value's type.
func (v Value) Type() Type { return v.typ }

// Bytes returns the value's little-endian bytes, which must not be changed.
func (v Value) Bytes() []byte { return v.raw() }

// Equal reports whether two values have the same type and the same bits.
func (v Value) Equal(other Value) bool {
	return v.typ == other.typ && bytes.Equal(v.raw(), other.raw())
}

// Any returns the Go value, whose type is one of Storable.
func (v Value) Any() any { return unwrappers[v.typ](&v) }

func unwrap[T Storable](v *Value) any { return as[T](v) }

var unwrappers = [typeCount]func(*Value) any{
	unwrap[string], unwrap[int32], unwrap[float32], unwrap[[]float32], unwrap[bool], unwrap[[]byte], unwrap[uint32],
	unwrap[uint64], unwrap[float64], unwrap[[]uint64],
	unwrap[[2]float32], unwrap[[3]float32], unwrap[[4]float32], unwrap[[6]float32],
}
