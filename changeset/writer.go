package changeset

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/shmgraph/shmgraph/internal/wire"
)

const (
	magic = "SGCS"
	// FormatVersion is the version of the changesets that Writer makes.
	FormatVersion = 1

	frameBytes = 8 // a length and a CRC-32C
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer builds changesets, one after another. The zero Writer is ready once NameOf is set.
type Writer struct {
	// NameOf returns the text of a Name other than Self. The names should be small numbers.
	NameOf func(Name) (string, error)

	encoder Encoder
	names   numbering
	table   []byte // the texts of the names so far
	spelt   int    // how many those are
	rows    []byte
	count   int
}

// numbering numbers names from 1 in the order of their first use.
type numbering struct {
	byName []Name
	used   []Name
}

func (n *numbering) of(name Name) Name {
	if int(name) >= len(n.byName) {
		n.byName = append(n.byName, make([]Name, int(name)+1-len(n.byName))...)
	}
	if n.byName[name] == 0 && name != Self {
		n.used = append(n.used, name)
		n.byName[name] = Name(len(n.used))
	}
	return n.byName[name]
}

// Mark is a Writer's state at one moment.
type Mark struct{ table, names, rows, count int }

// Mark returns the present state.
func (w *Writer) Mark() Mark { return Mark{len(w.table), w.spelt, len(w.rows), w.count} }

// Undo takes back the rows added since a Mark. The zero Mark takes back all.
func (w *Writer) Undo(m Mark) {
	for _, name := range w.names.used[m.names:] {
		w.names.byName[name] = 0
	}
	w.names.used, w.spelt, w.table, w.rows, w.count = w.names.used[:m.names], m.names, w.table[:m.table], w.rows[:m.rows], m.count
}

// Add encodes a row. It fails only if NameOf does, and has then added nothing.
func (w *Writer) Add(row *Row) error {
	before := w.Mark()
	w.encoder.names = &w.names
	w.rows = w.encoder.Append(append(w.rows, make([]byte, frameBytes)...), row)
	sealFrame(w.rows[before.rows:])
	for w.count++; w.spelt < len(w.names.used); w.spelt++ {
		text, err := w.NameOf(w.names.used[w.spelt])
		if err != nil {
			w.Undo(before)
			return err
		}
		w.table = wire.AppendBytes(w.table, text)
	}
	return nil
}

func sealFrame(frame []byte) {
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameBytes))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(frame[frameBytes:], castagnoli))
}

// Rows returns how many rows have been added.
func (w *Writer) Rows() int { return w.count }

// Bytes returns the size of the rows and their names.
func (w *Writer) Bytes() int { return len(w.table) + len(w.rows) }

// Finish appends the changeset to buf, and begins another.
func (w *Writer) Finish(buf []byte, h *Header) []byte {
	buf = append(append(buf, magic...), FormatVersion)
	start := len(buf)
	buf = h.append(append(buf, make([]byte, frameBytes)...))
	buf = append(wire.AppendNumber(wire.AppendNumber(buf, w.count), w.spelt), w.table...)
	sealFrame(buf[start:])
	buf = append(buf, w.rows...)
	const maxIdleBytes = 4 << 20
	if w.Undo(Mark{}); cap(w.rows) > maxIdleBytes {
		w.rows = nil
	}
	return buf
}
