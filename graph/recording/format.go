// Package recording records a graph as it changes, and plays that into another.
//
// A recording is a snapshot and then steps, each the difference between two instants of the graph, so no step shows
// half a transaction. The recorder polls: it wakes no writer and holds none up. docs/recording.md gives the format.
package recording

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"
)

var (
	// ErrNotRecording means that the input does not begin as a recording does.
	ErrNotRecording = errors.New("not a shmgraph recording")
	// ErrVersion means that the recording has a format that this build does not know.
	ErrVersion = errors.New("unknown recording version")
	// ErrCorrupt means that the recording was altered, or cut short before the end of its snapshot.
	// A later cut is no error: see Summary.Cut.
	ErrCorrupt = errors.New("corrupt recording")
)

// Summary describes a recording, or as much of it as has been played.
type Summary struct {
	Graph   string
	Started time.Time
	// Duration is the time from the snapshot to the end.
	Duration time.Duration
	// Steps does not count the snapshot.
	Steps int
	Bytes int64
	Gaps  []Gap
	// Cut is set if the file stops without its end mark, as when its recorder was killed or is still at work.
	Cut bool
}

// Gap is a time in which the recorder fell behind, so that changes may be missing. The graph at its end is right.
type Gap struct{ From, To time.Duration }

func (s *Summary) addGap(gap Gap) {
	if last := len(s.Gaps) - 1; last >= 0 && gap.From <= s.Gaps[last].To {
		s.Gaps[last].To = gap.To
	} else {
		s.Gaps = append(s.Gaps, gap)
	}
}

// MaxStep is the most bytes in the snapshot or in one step, before compression. Each is held in memory whole.
const MaxStep = 1<<32 - 1

// Files of version 1 must open for ever: any change to the layout needs a new version beside it.
//
//	file   = magic version:u32 chunk*
//	chunk  = size:u32 sum:u32 headSum:u32 byte*
//	stream = start snapshot (gap | step)* end
//	entry  = tag:u8 time:i64 size:u32 byte*
//
// Integers are little-endian. A chunk's bytes are one Zstandard frame and chunkEnd, and sum is their CRC-32C. The
// headSum is that of the two fields before it, begun with the chunk's number, so that no chunk can go missing or move.
// The chunks' contents, joined, are the stream, each of whose parts is an entry.
const (
	magic   = "SHMGRECD"
	version = 1

	fileHeadSize  = len(magic) + 4
	chunkHeadSize = 12
	entryHeadSize = 13

	maxChunkContent = 4 << 20
	maxChunkSize    = maxChunkContent + 4<<10 // for content that does not compress

	chunkEnd = 0xff // tells a whole chunk from one whose end a power cut has left as zeros

	tagStart = 'R' // its time is Unix ns, and its bytes are the graph's name; later times are ns since then
	tagStep  = 'S' // a changeset
	tagGap   = 'G' // its time is the gap's end, and its 8 bytes are the start
	tagEnd   = '.'
)

// The Life of a row's record.
const (
	alive   = 1
	deleted = 2
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	endian     = binary.LittleEndian
)

func headSum(number uint32, head []byte) uint32 { return crc32.Update(number, castagnoli, head[:8]) }
