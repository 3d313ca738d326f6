// Package changeset is the encoding of changes to a graph: a header and rows, each row the state of one node or edge.
// It knows nothing of shared memory, and checks only the syntax of what it reads. docs/files.md gives the format.
//
// Agents do not need it: graph.Cursor and Graph.Apply make and take changesets.
package changeset

import (
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// Name is the number of an attribute's name. Writer and Reader translate between their callers' numberings.
type Name uint32

// MaxName is the highest Name in a stored row.
const MaxName = 1<<20 - 1

// Self is the Name of the entry that stands for the node or edge itself. See Identity.
const Self Name = 0

// The records of package mvreg, as rows hold them.
type (
	Siblings = mvreg.Siblings[Name, Cell]
	Record   = mvreg.Record[Name, Cell]
	Entry    = mvreg.Entry[Name, Cell]
)

// Form says where the bytes of a value are.
type Form uint8

const (
	// Inline values are in the row.
	Inline Form = iota
	// Placed values are in the graph, under the time in Ref. Only a stored row has them: Writer makes them Inline.
	Placed
	// Hashed values travel apart. Ref is the position of their hash in Header.Large.
	Hashed
	// Known values are left out, since the receiver is thought to have that very write.
	Known

	// A stored row has no use for the last two, and their codes stand there for Placed values whose Ref goes without saying.
	placedAtStamp = Hashed
	placedAsLast  = Known
)

// Cell is a value with its origin. Entries that have one dot share Stamp and Decided.
type Cell struct {
	Stamp   lww.Stamp // of the commit, on the writer's host
	Data    []byte
	Ref     uint64
	Size    uint32 // of a value that is Hashed or Known
	Type    uint8  // a graph.Type
	Form    Form
	Decided bool // the write depended on something that it had read
}

// Kind says what a row is about.
type Kind uint8

// The kinds of row, each with its Key.
const (
	NodeRow    Kind = iota + 1 // the name
	EdgeRow                    // see EdgeKey
	VersionRow                 // the SHA-256 of an archived version, and its node's name
	RulesRow                   // nothing
)

// Row is what a site has of one node or edge. Under LWW it has one record, which may leave entries out.
type Row struct {
	Kind     Kind
	Key      []byte
	Siblings Siblings
	// Deleted and LastType are the stamp of the latest delete and the type that the node had then.
	// They are encoded only beside a record that is not alive.
	Deleted  lww.Stamp
	LastType []byte
}

// EdgeKey appends the Key of an edge, given the names of its nodes.
func EdgeKey[S ~string | ~[]byte](buf []byte, from, to S, typ string) []byte {
	return append(wire.AppendBytes(wire.AppendBytes(buf, from), to), typ...)
}

// SplitEdgeKey undoes EdgeKey.
func SplitEdgeKey(key []byte) (from, to, typ []byte, err error) {
	r := wire.NewReader(key)
	from, to = r.Bytes(), r.Bytes()
	typ = r.Take(r.Left())
	return from, to, typ, r.Err()
}

// Identity appends the value of a node's Self entry. That of an edge is empty.
func Identity(buf []byte, id uint64, typ string) []byte {
	return append(wire.AppendWord(buf, id), typ...)
}

// SplitIdentity undoes Identity.
func SplitIdentity(value []byte) (id uint64, typ []byte, err error) {
	r := wire.NewReader(value)
	id = r.Word()
	typ = r.Take(r.Left())
	return id, typ, r.Err()
}

// The bits of an entry's first byte, above its Form.
const (
	isRemoved = 4 << iota
	isRestored
	hasLineage
	isDecided
	sharesWrite // the number of an earlier write with deps follows, in place of the dot, stamp and deps;
	// or the number of those writes, for the dot and stamp of the entry before
)

// maxAuthor is the highest agent id.
const maxAuthor = 1<<12 - 1
