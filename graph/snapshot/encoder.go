package snapshot

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

const bufferSize = 256 << 10

// encoder writes the format. After a failed write it writes nothing more, and err has the cause.
type encoder struct {
	out      *bufio.Writer
	checksum *xxhash.Digest
	summary  Summary
	err      error
}

func newEncoder(w io.Writer, version uint32, bootID string) *encoder {
	checksum := xxhash.New()
	e := &encoder{out: bufio.NewWriterSize(io.MultiWriter(w, checksum), bufferSize), checksum: checksum}
	e.bytes([]byte(magic))
	e.uint32(version)
	e.text(bootID)
	return e
}

// node must be followed by as many attributes as it announces.
func (e *encoder) node(id uint64, name, typ string, attrCount int) {
	e.uint8(tagNode)
	e.uint64(id)
	e.text(name)
	e.text(typ)
	e.length(attrCount)
	e.summary.Nodes++
}

// edge must be followed by as many attributes as it announces.
func (e *encoder) edge(from, to uint64, typ string, attrCount int) {
	e.uint8(tagEdge)
	e.uint64(from)
	e.uint64(to)
	e.text(typ)
	e.length(attrCount)
	e.summary.Edges++
}

func (e *encoder) ledger(part []byte) error {
	e.uint8(tagLedger)
	e.length(len(part))
	e.bytes(part)
	return e.err
}

func (e *encoder) attr(a graph.Attr) {
	raw := a.Value().Bytes()
	e.attrHeader(graph.AttrInfo{Name: a.Name(), Type: a.Value().Type(), Size: len(raw), Stamp: a.Stamp()})
	e.bytes(raw)
}

// attrHeader must be followed by info.Size bytes of value.
func (e *encoder) attrHeader(info graph.AttrInfo) {
	e.text(info.Name)
	e.uint8(uint8(info.Type))
	e.stamp(info.Stamp)
	e.length(info.Size)
}

func (e *encoder) finish() (Summary, error) {
	e.uint8(tagEnd)
	e.flush() // the checksum has seen only what has left the buffer
	e.uint64(e.checksum.Sum64())
	e.flush()
	if e.err != nil {
		return Summary{}, e.err
	}
	return e.summary, nil
}

func (e *encoder) stamp(s lww.Stamp) {
	e.uint64(uint64(s.Time)) // two's complement
	e.uint32(s.Agent)
}

func (e *encoder) text(s string) {
	e.length(len(s))
	e.bytes(append(e.out.AvailableBuffer(), s...))
}

func (e *encoder) length(n int) { e.uint32(uint32(n)) } // the graph's limits are far lower

func (e *encoder) uint8(n uint8) { e.bytes(append(e.out.AvailableBuffer(), n)) }

func (e *encoder) uint32(n uint32) {
	e.bytes(binary.LittleEndian.AppendUint32(e.out.AvailableBuffer(), n))
}

func (e *encoder) uint64(n uint64) {
	e.bytes(binary.LittleEndian.AppendUint64(e.out.AvailableBuffer(), n))
}

func (e *encoder) float32s(list []float32) {
	encodeList(e, list, func(raw []byte, f float32) []byte {
		return binary.LittleEndian.AppendUint32(raw, math.Float32bits(f))
	})
}

func (e *encoder) uint64s(list []uint64) { encodeList(e, list, binary.LittleEndian.AppendUint64) }

// encodeList converts a piece at a time, so that a list of any size needs little memory.
func encodeList[E any](e *encoder, list []E, appendElement func([]byte, E) []byte) {
	const pieceLength = 1024
	raw := make([]byte, 0, 8*pieceLength)
	for piece := range slices.Chunk(list, pieceLength) {
		raw = raw[:0]
		for _, element := range piece {
			raw = appendElement(raw, element)
		}
		e.bytes(raw)
	}
}

func (e *encoder) bytes(raw []byte) {
	e.summary.Bytes += int64(len(raw))
	_, e.err = e.out.Write(raw) // a bufio.Writer repeats its first error
}

func (e *encoder) flush() { e.err = e.out.Flush() }
