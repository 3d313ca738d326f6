package changeset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/shmgraph/shmgraph/internal/wire"
)

var (
	// ErrMalformed is returned for a changeset or row that is cut short, or that no Writer could have made.
	ErrMalformed = wire.ErrMalformed
	// ErrChecksum is returned for a header or row whose bytes have changed.
	ErrChecksum = errors.New("the data fails its checksum")
	// ErrFormat is returned for what is not a changeset, or is one of a later format.
	ErrFormat = errors.New("not a changeset that this build reads")
)

// Reader reads changesets in place, one after another. The zero Reader is ready.
type Reader struct {
	Header Header
	// Names has the text of each attribute name. Unless Rename is called, Name n in a row is Names[n-1].
	Names [][]byte

	frames  [][]byte
	decoder Decoder
}

// Open begins a changeset, and ends the life of the last one's rows. It checks all but the insides of the rows,
// so that one bad row spoils no other.
func (r *Reader) Open(data []byte) error {
	r.Header, r.Names, r.frames = Header{}, r.Names[:0], r.frames[:0]
	r.decoder.Reset()
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(rest) == 0 {
		return ErrFormat
	}
	if rest[0] != FormatVersion {
		return fmt.Errorf("%w: it has format version %d", ErrFormat, rest[0])
	}
	frames := wire.NewReader(rest[1:])
	head, err := unframe(takeFrame(&frames))
	if err != nil {
		return err
	}
	in := wire.NewReader(head)
	header, rows := readHeader(&in), in.UpTo(frames.Left()/frameBytes)
	r.decoder.names = append(r.decoder.names[:0], Self)
	for i := range in.Count(1) {
		r.Names, r.decoder.names = append(r.Names, in.Bytes()), append(r.decoder.names, Name(i+1))
	}
	for range rows {
		r.frames = append(r.frames, takeFrame(&frames))
	}
	if in.End() != nil || frames.End() != nil {
		r.Names, r.frames = r.Names[:0], r.frames[:0]
		return ErrMalformed
	}
	r.Header = header
	return nil
}

// takeFrame returns a checksum followed by what it covers, or fails the reader.
func takeFrame(in *wire.Reader) []byte {
	if length := in.Take(4); length != nil {
		return in.Take(4 + int(binary.LittleEndian.Uint32(length)))
	}
	return nil
}

func unframe(frame []byte) ([]byte, error) {
	switch {
	case frame == nil:
		return nil, ErrMalformed
	case binary.LittleEndian.Uint32(frame) != crc32.Checksum(frame[4:], castagnoli):
		return nil, ErrChecksum
	}
	return frame[4:], nil
}

// Rename makes the rows call Names[i] by the caller's own number.
func (r *Reader) Rename(i int, name Name) { r.decoder.names[i+1] = name }

// Rows returns how many rows the changeset has.
func (r *Reader) Rows() int { return len(r.frames) }

// Raw returns the bytes of a row.
func (r *Reader) Raw(i int) []byte { return r.frames[i][4:] }

// Row decodes a row, which may be of a Kind that the caller does not know.
func (r *Reader) Row(i int, row *Row) error {
	data, err := unframe(r.frames[i])
	if err != nil {
		return err
	}
	return r.decoder.Decode(data, row)
}
