package shm

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// Any change to this file, to a packed word elsewhere in the package or to the records of package graph
// changes the format: it needs a new FormatVersion and a migration.

const (
	// FormatVersion is the version of the segments that this build makes.
	// Version 2 adds the flags, and the ledger of package graph. A segment keeps its version for life.
	FormatVersion = 2
	magic         = 0x68706172676d6873 // "shmgraph"

	// MinSize leaves room for the tables, the reserve and a page of each common size class.
	MinSize = 8 << 20
	// MaxSize is what the 30 address bits of a head word reach.
	MaxSize = 16 << 30
	// MaxAgentID is the most that the 12 author bits of a stamp hold. It is DSR's limit too.
	MaxAgentID = 1<<agentBits - 1
	// Roots is the number of objects that the header can name.
	Roots = 16
	// Counters is the number of shared counters kept for the layer above.
	Counters = 2

	pageBytes = 64 << 10 // the largest page of any arm64 kernel, so that page borders suit mmap
	pageWords = pageBytes / 8
	pageAddrs = pageBytes / 16

	agentBits    = 12
	maxLanes     = 2048
	maxSnapshots = 1024
	maxPins      = 16384
	maxBells     = 1024
	topicBuckets = 2048
)

// identity never changes once the file has a name.
type identity struct {
	magic     uint64
	version   uint32
	tableSize uint32 // makes builds with different layouts refuse each other
	pageLimit uint32
	strategy  uint16
	transient uint16
	site      [16]byte
	roots     [Roots]Ref
	checksum  uint64
}

// line is a word with a cache line to itself, so that writing it slows no reader of its neighbours.
type line struct {
	atomic.Uint64
	_ [56]byte
}

// header is the start of the file.
type header struct {
	identity
	_ [120 - unsafe.Sizeof(identity{})]byte

	// Read by every operation and hardly ever written.
	flags        atomic.Uint64 // for the layer above
	health       atomic.Uint64 // healthy, until an agent sees that the file has lost its name
	boot         atomic.Uint64 // hash of the boot id whose clock the stamps are on
	pages        atomic.Uint64 // pages that have memory behind them
	members      atomic.Uint64 // joins and leaves so far, or membersEnded
	laneMark     atomic.Uint64 // high-water marks of the tables below
	snapshotMark atomic.Uint64
	pinMark      atomic.Uint64
	bellMark     atomic.Uint64

	epoch      line // see snapshot.go
	lowestFree line // hint: no free page lies below
	counters   [Counters]line
	asleep     [maxBells / 64]atomic.Uint64

	deaths     atomic.Uint64 // a sweep is owed while swept is below it
	swept      atomic.Uint64
	lastPatrol atomic.Int64
	nextAgent  atomic.Uint64
}

const (
	healthy      = 1
	membersEnded = 1 << 63
)

// tables is the part of the file whose size is fixed. The page table and the hint bitmaps follow it.
type tables struct {
	header
	_         [pageBytes/2 - unsafe.Sizeof(header{})]byte
	agents    [MaxAgentID + 1]atomic.Uint64
	agentInfo [MaxAgentID + 1]agentInfo
	bells     [maxBells]bellSlot
	topics    [maxBells / 64][topicBuckets]atomic.Uint64

	lanes     [maxLanes]sharedLane // starts a page: an agent unmaps all from here on before it leaves
	snapshots [maxSnapshots]snapshotSlot
	pins      [maxPins]atomic.Uint64
}

// geometry places what depends on the size of the segment.
type geometry struct {
	maxPages    uint32
	bitmapWords uint32
	firstPage   uint32 // the first page after the tables, where the reserve begins
}

func geometryOf(maxPages uint32) geometry {
	g := geometry{maxPages: maxPages, bitmapWords: (maxPages + 63) / 64}
	end := g.bitmapsOffset() + uintptr(g.bitmapWords)*8*bitmapCount
	g.firstPage = uint32((end + pageBytes - 1) / pageBytes)
	return g
}

func (g geometry) bitmapsOffset() uintptr {
	return unsafe.Sizeof(tables{}) + uintptr(g.maxPages)*unsafe.Sizeof(pageEntry{})
}

// minPages is the size of a new file.
func (g geometry) minPages() uint32 { return roundToChunk(g.firstPage + reservePages + 1) }

func (id *identity) sum() uint64 {
	return xxhash.Sum64(valueBytes(id)[:unsafe.Offsetof(id.checksum)])
}

func (id *identity) validate() error {
	switch {
	case id.magic != magic:
		return fmt.Errorf("%w: it is not a shmgraph segment", ErrRefused)
	case id.version == 0 || id.version > FormatVersion:
		return fmt.Errorf("%w: it has format version %d, and this build reads up to version %d", ErrRefused, id.version, FormatVersion)
	case id.checksum != id.sum():
		return Damaged("the header fails its checksum")
	case uintptr(id.tableSize) != unsafe.Sizeof(tables{}):
		return fmt.Errorf("%w: it was made by a build with another layout", ErrRefused)
	case id.pageLimit < MinSize/pageBytes || id.pageLimit > MaxSize/pageBytes || id.pageLimit%chunkPages != 0:
		return Damaged("the header gives a size of %d pages", id.pageLimit)
	}
	return nil
}

// raise makes word at least v.
func raise(word *atomic.Uint64, v uint64) {
	for old := word.Load(); old < v && !word.CompareAndSwap(old, v); {
		old = word.Load()
	}
}

// used returns the part of a table below its high-water mark.
func used[T any](table []T, mark *atomic.Uint64) []T {
	return table[:min(mark.Load(), uint64(len(table)))]
}
