package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// content is a whole snapshot, verified: ids, names and edges are unique, and every edge has its ends.
type content struct {
	nodes  []graph.NodeCopy
	edges  []graph.EdgeCopy
	ledger [][]byte
	size   int64
}

// decode reads a snapshot to its end. Stamps made in a boot other than bootID get time 0.
func decode(r io.Reader, bootID string) (*content, error) {
	file, err := readVerified(r)
	if err != nil {
		return nil, err
	}
	d := decoder{rest: file[headerSize : len(file)-checksumSize]}
	d.isSameBoot = d.text() == bootID
	c := d.records()
	if d.err == nil {
		d.err = c.checkConsistent()
	}
	if d.err != nil {
		return nil, fmt.Errorf("%w: %v", ErrCorrupt, d.err) //nolint:errorlint // the graph's errors here are about the file
	}
	c.size = int64(len(file))
	return c, nil
}

// readVerified looks at the header first, so that other input is refused without being read.
func readVerified(r io.Reader) ([]byte, error) {
	header, err := io.ReadAll(io.LimitReader(r, int64(headerSize)))
	if err != nil {
		return nil, err
	}
	if err := checkHeader(header); err != nil {
		return nil, err
	}
	file, err := io.ReadAll(io.MultiReader(bytes.NewReader(header), r))
	if err != nil {
		return nil, err
	}
	end := len(file) - checksumSize
	if end < headerSize || xxhash.Sum64(file[:end]) != binary.LittleEndian.Uint64(file[end:]) {
		return nil, fmt.Errorf("%w: the checksum does not match, so its %d bytes are incomplete or altered", ErrCorrupt, len(file))
	}
	return file, nil
}

func checkHeader(header []byte) error {
	switch {
	case len(header) == 0:
		return fmt.Errorf("%w: the file is empty", ErrNotSnapshot)
	case !bytes.HasPrefix(header, []byte(magic)):
		return fmt.Errorf("%w: it does not begin with %q", ErrNotSnapshot, magic)
	case len(header) < headerSize:
		return fmt.Errorf("%w: it ends within its header", ErrCorrupt)
	}
	if found := binary.LittleEndian.Uint32(header[len(magic):]); found != plainVersion && found != ledgerVersion {
		return fmt.Errorf("%w: the file says %d, and this build reads up to %d", ErrVersion, found, ledgerVersion)
	}
	return nil
}

func (c *content) checkConsistent() error {
	ids := make(map[uint64]bool, len(c.nodes))
	names := make(map[string]bool, len(c.nodes))
	for _, n := range c.nodes {
		if ids[n.ID] || names[n.Name] {
			return fmt.Errorf("node %.80q (id %d) repeats an id or a name", n.Name, n.ID)
		}
		ids[n.ID], names[n.Name] = true, true
	}
	type edgeKey struct {
		from, to uint64
		typ      string
	}
	keys := make(map[edgeKey]bool, len(c.edges))
	for _, e := range c.edges {
		key := edgeKey{e.From, e.To, e.Type}
		if keys[key] || !ids[e.From] || !ids[e.To] {
			return fmt.Errorf("edge %.80q from %d to %d is repeated or lacks an end", e.Type, e.From, e.To)
		}
		keys[key] = true
	}
	return nil
}

// decoder trusts no length, since a checksum shows only that a file is as its writer made it.
// After the first failure it yields zeros, and err has the cause.
type decoder struct {
	rest       []byte
	isSameBoot bool
	err        error
}

func (d *decoder) records() *content {
	var c content
	tag := d.uint8()
	for ; tag == tagNode; tag = d.uint8() {
		c.nodes = append(c.nodes, graph.NodeCopy{ID: d.uint64(), Name: d.text(), Type: d.text(), Attrs: d.attrs()})
	}
	for ; tag == tagEdge; tag = d.uint8() {
		c.edges = append(c.edges, graph.EdgeCopy{From: d.uint64(), To: d.uint64(), Type: d.text(), Attrs: d.attrs()})
	}
	for ; tag == tagLedger; tag = d.uint8() {
		c.ledger = append(c.ledger, d.take(d.uint32()))
	}
	switch {
	case tag != tagEnd:
		d.fail(fmt.Errorf("unexpected record tag %#x", tag))
	case len(d.rest) > 0:
		d.fail(errors.New("data after the last record"))
	}
	return &c
}

func (d *decoder) attrs() []graph.Attr {
	count := d.uint32()
	if count > graph.MaxAttrs {
		d.fail(fmt.Errorf("a record with %d attributes", count))
		return nil
	}
	attrs := make([]graph.Attr, 0, count)
	for range count {
		name, typ, stamp := d.text(), graph.Type(d.uint8()), d.stamp()
		value, err := graph.ValueFromBytes(typ, d.take(d.uint32()))
		if err != nil {
			d.fail(fmt.Errorf("attribute %.80q: %w", name, err))
		}
		if d.err != nil {
			return nil
		}
		attrs = append(attrs, graph.RestoredAttr(name, value, stamp))
	}
	return attrs
}

func (d *decoder) stamp() lww.Stamp {
	stamp := lww.Stamp{Time: int64(d.uint64()), Agent: d.uint32()} // two's complement
	if !d.isSameBoot {
		stamp.Time = 0 // the monotonic clock has restarted since
	}
	return stamp
}

func (d *decoder) text() string   { return string(d.take(d.uint32())) }
func (d *decoder) uint8() uint8   { return d.fixed(1)[0] }
func (d *decoder) uint32() uint32 { return binary.LittleEndian.Uint32(d.fixed(4)) }
func (d *decoder) uint64() uint64 { return binary.LittleEndian.Uint64(d.fixed(8)) }

func (d *decoder) fixed(size uint32) []byte {
	if taken := d.take(size); d.err == nil {
		return taken
	}
	return make([]byte, size)
}

func (d *decoder) take(size uint32) []byte {
	if int64(size) > int64(len(d.rest)) {
		d.fail(errors.New("a record runs past the end"))
		return nil
	}
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.rest = nil
}
