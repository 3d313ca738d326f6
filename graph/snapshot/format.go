// Package snapshot saves a graph to a binary file and restores it, with its ids, stamps and authors.
//
// A snapshot shows one instant, and taking it holds up no writer. Owned nodes go with
// their agent, so neither they nor their edges are saved. docs/files.md gives the format.
package snapshot

import "errors"

// Restore returns these before it touches the graph.
var (
	// ErrNotSnapshot means that the input does not begin as a snapshot does.
	ErrNotSnapshot = errors.New("not a shmgraph snapshot")
	// ErrVersion means that the snapshot has a format that this build does not know.
	ErrVersion = errors.New("unknown snapshot version")
	// ErrCorrupt means that the snapshot was cut short or altered.
	ErrCorrupt = errors.New("corrupt snapshot")
)

// Summary describes a snapshot that was written or restored.
type Summary struct {
	Nodes, Edges int
	Bytes        int64 // the size of the file
}

// Files of every version must open for ever: any change to the layout needs a new version beside them.
// Version 2 adds the ledger. A graph that has none is saved as version 1.
//
//	file   = magic version:u32 bootID:text node* edge* ledger* tagEnd checksum:u64
//	ledger = tagLedger changeset:text
//	node   = tagNode id:u64 name:text type:text attrs
//	edge   = tagEdge from:u64 to:u64 type:text attrs
//	attrs  = count:u32 (name:text type:u8 time:i64 author:u32 value:text)*
//	text   = length:u32 byte*
//
// Integers are little-endian. The checksum is the XXH64 of every byte before it.
const (
	magic         = "SHMGSNAP"
	plainVersion  = 1
	ledgerVersion = 2
	headerSize    = len(magic) + 4
	checksumSize  = 8

	tagNode   = 'N'
	tagEdge   = 'E'
	tagLedger = 'L'
	tagEnd    = '.'
)
