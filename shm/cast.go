package shm

import "unsafe"

// Element is what a slice in the segment may hold.
type Element interface{ byte | float32 | uint64 }

// Cast views a slice as one of another element type. The memory must be aligned for To.
func Cast[To, From Element](from []From) []To {
	var f From
	var t To
	n := uintptr(len(from)) * unsafe.Sizeof(f) / unsafe.Sizeof(t)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), n)
}

// WordBytes is Cast from words to bytes, small enough to be inlined.
func WordBytes(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// StringBytes views a string as bytes, which must not be changed.
func StringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// valueBytes views the memory of a value. T must hold no pointer if the bytes are to be changed.
func valueBytes[T any](v *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v))
}

// SizeOf returns the bytes that a T takes.
func SizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// ToBits returns a value of at most 8 bytes, without pointers, as the low bytes of a word.
func ToBits[T any](v T) uint64 {
	switch p := unsafe.Pointer(&v); unsafe.Sizeof(v) {
	case 1:
		return uint64(*(*uint8)(p))
	case 4:
		return uint64(*(*uint32)(p))
	default:
		return *(*uint64)(p)
	}
}

// PutFixed stores a value of at most 24 bytes, without pointers, at the start of words.
func PutFixed[T any](words *[3]uint64, v T) {
	if unsafe.Sizeof(v) <= 8 {
		words[0] = ToBits(v)
	} else {
		copy(valueBytes(words), valueBytes(&v)) // as bytes, so that v need not escape when T is a slice
	}
}

// GetFixed undoes PutFixed.
func GetFixed[T any](words *[3]uint64) T { return *(*T)(unsafe.Pointer(words)) }
