// Package protocol holds the messages that hosts exchange, and their encoding.
//
// A host says [Hello] on each of its buses. To send to a peer it opens a pipe with [Open]. On the small and the
// large lane the peer answers [Welcome], and then takes [Piece] after piece, which it confirms with [Ack]. On the
// audit lane it gives an [Answer] for the root of its Merkle tree, and one more for each [Ask]. A [Refusal] ends any pipe.
package protocol

import (
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

// Version changes with any change to the messages. Every version's Hello starts with it, and then the host's name.
const Version = 1

// Limits on what a message may claim.
const (
	MaxHost       = 255
	MaxBatchBytes = 16 << 30 // the largest segment
	MaxBranch     = 16
	Radix         = 16
)

// Lane is what a pipe is for.
type Lane uint8

// The lanes.
const (
	Small Lane = iota
	Large
	Audit
	Lanes // how many there are
)

// Class returns the connection that the lane's pipes use.
func (l Lane) Class() bus.Class {
	if l == Small {
		return bus.Prompt
	}
	return bus.Bulk
}

// Hello says that a host is on the bus.
type Hello struct {
	Host    string
	Site    mvreg.SiteID
	Run     uint64 // differs each time that the replica starts
	Stay    bus.Nonce
	Hub     bool // every host on the bus should link with this one
	Leaving bool
}

// Open asks a host to accept a pipe.
type Open struct {
	From Hello
	Lane Lane
	Pipe bus.Nonce
}

// Welcome tells a sender where to start.
type Welcome struct {
	Position  []byte // from graph.Position
	HeldBatch uint64 // the batch of which an earlier pipe delivered only HeldBytes, or 0
	HeldBytes int
}

// Piece is a run of a batch's bytes. A batch is a list of parts: a changeset and its large values.
type Piece struct {
	Batch     uint64
	Offset    int
	Sizes     []int // of the parts; only at offset 0
	Heartbeat bool
	Urgent    bool // acknowledge at once
	Data      []byte
}

// Ack confirms the first so many pieces on the pipe. A batch was applied if its last piece is confirmed.
type Ack struct{ Pieces uint64 }

// Refusal says why the receiver has given up the pipe.
type Refusal struct {
	Reason string
	Rows   []string // the keys of the rows that it needs whole
}

// Ask asks what lies under these branches of the Merkle tree, and for the rows with these keys.
type Ask struct{ Branches, Rows []string }

// Answer has one Subtree for each branch that was asked for.
type Answer struct{ Subtrees []Subtree }

// Subtree has the digests of a branch's leaves if they are few, and otherwise those of its Radix children.
type Subtree struct {
	Leaves  bool
	Digests [][16]byte
}
