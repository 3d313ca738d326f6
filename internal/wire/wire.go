// Package wire reads and writes the numbers and byte strings that changesets and ledger rows are made of.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed is the error of a Reader that has met the end too early, or a number out of range.
var ErrMalformed = errors.New("the data is cut short or malformed")

// AppendNumber adds an unsigned LEB128 number.
func AppendNumber[N ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](buf []byte, n N) []byte {
	if uint64(n) < 0x80 {
		return append(buf, byte(n))
	}
	return binary.AppendUvarint(buf, uint64(n))
}

// AppendWord adds 8 little-endian bytes.
func AppendWord[N ~uint64](buf []byte, n N) []byte {
	return binary.LittleEndian.AppendUint64(buf, uint64(n))
}

// AppendBytes adds a length and that many bytes.
func AppendBytes[S ~string | ~[]byte](buf []byte, s S) []byte {
	return append(AppendNumber(buf, len(s)), s...)
}

// Reader undoes the Append functions. After its first failure every call returns zero.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader reads data in place.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Fail makes the reader fail.
func (r *Reader) Fail() { r.at, r.failed = len(r.data), true }

// Left returns how many bytes have not been read.
func (r *Reader) Left() int { return len(r.data) - r.at }

// Err returns ErrMalformed if the reader has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// End is Err for a reader that must have read everything.
func (r *Reader) End() error {
	if r.Left() != 0 {
		r.Fail()
	}
	return r.Err()
}

// Number reads what AppendNumber wrote.
func (r *Reader) Number() uint64 {
	if at := r.at; at < len(r.data) && r.data[at] < 0x80 {
		r.at++
		return uint64(r.data[at])
	}
	return r.longNumber()
}

func (r *Reader) longNumber() uint64 {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.at += size
	return n
}

// UpTo reads a number that must not be above most.
func (r *Reader) UpTo(most int) int {
	n := r.Number()
	if n > uint64(most) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Count reads the number of items that follow, each of at least so many bytes. So the input bounds any allocation.
func (r *Reader) Count(itemBytes int) int { return r.UpTo(r.Left() / itemBytes) }

// Take returns the next n bytes, in place.
func (r *Reader) Take(n int) []byte {
	if n > r.Left() {
		r.Fail()
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

// Word reads what AppendWord wrote.
func (r *Reader) Word() uint64 {
	if raw := r.Take(8); len(raw) == 8 {
		return binary.LittleEndian.Uint64(raw)
	}
	return 0
}

// Bytes reads what AppendBytes wrote, in place.
func (r *Reader) Bytes() []byte { return r.Take(r.Count(1)) }
