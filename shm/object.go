package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Ref names an object: it is the index of its head word. A Ref is reused after its object is deleted;
// Ref and birth together are not.
type Ref uint32

// head is version (32 bits), state (2 bits), and 30 bits that are, by state:
//
//	headFree     nothing
//	headHeld     the Holder that will make an object of it
//	headRecord   the Addr of the current record
//	headPending  the Addr of a transaction's claim, which names the old record and the new
//
// Every change adds 1 to the version, so a CAS that was delayed by a pause fails.
type head uint64

const (
	headFree head = iota << 30
	headHeld
	headRecord
	headPending
)

func (h head) version() uint32 { return uint32(h >> 32) }
func (h head) state() head     { return h & headPending }
func (h head) addr() Addr      { return Addr(h & (1<<30 - 1)) }

func (h head) next(state head, payload uint32) head {
	return head(h.version()+1)<<32 | state | head(payload)
}

// recordHeader starts each record. The payload follows. A record without payload is a tombstone,
// which stands for a deleted object while a snapshot can still see it.
type recordHeader struct {
	tag   tag
	shape uint64 // the epoch of the write (46 bits), and the words of payload (18 bits)
	birth uint32 // the head's version when the object was made
	prev  Addr   // the latest earlier record that was kept for a snapshot
}

const (
	headerWords = 3
	sizeBits    = 18
	// MaxRecordWords is the longest payload.
	MaxRecordWords = 1<<sizeBits - 1
)

func (r *recordHeader) size() uint64  { return r.shape & MaxRecordWords }
func (r *recordHeader) epoch() uint64 { return r.shape >> sizeBits }

func recordAt(base unsafe.Pointer, block Addr) *recordHeader {
	return (*recordHeader)(unsafe.Add(base, block.index()*8))
}

func (s *Segment) record(block Addr) *recordHeader { return recordAt(s.base, block) }

func (r *recordHeader) setTag(t tag) { storeRelease((*atomic.Uint64)(unsafe.Pointer(r)), uint64(t)) } // Pair 3

// Seen is the evidence for an optimistic read.
type Seen struct {
	word  *atomic.Uint64
	value uint64
}

// Unchanged reports whether everything read since s was taken is whole. The zero Seen never changes.
func (s Seen) Unchanged() bool {
	fenceLoads()
	return s.word == nil || s.word.Load() == s.value // Pair 4
}

var damagedWords = []uint64{}

// Peek returns the current record of an object, in place. Until seen proves unchanged, words may be garbage
// of any length. It is nil if the object is absent or the segment has failed, and empty for a damaged record.
func (s *Segment) Peek(ref Ref) (words []uint64, birth uint32, seen Seen) {
	seen = s.Look(ref)
	if start, limit := seen.recordStart()+headerWords, s.limit.Load(); start < limit && s.Usable() {
		r := (*recordHeader)(unsafe.Add(s.base, (start-headerWords)*8))
		if size := r.size(); size-1 < limit-start {
			return wordsAt(s.base, start, size), r.birth, seen
		}
	}
	return s.peekSlow(ref)
}

// Look loads an object's head.
func (s *Segment) Look(ref Ref) (seen Seen) {
	// Past the file it reads the first word, whose magic is no head of a record.
	if uint64(ref) >= s.limit.Load() {
		ref = 0
	}
	seen.word = (*atomic.Uint64)(unsafe.Add(s.base, uint64(ref)*8))
	seen.value = seen.word.Load() // Pair 4
	failpoint.At("read/head-loaded")
	return seen
}

// recordStart is beyond every limit unless the state is headRecord.
func (s Seen) recordStart() uint64 { return uint64(uint32(s.value)-uint32(headRecord)) * 2 }

// Window is the start of a record, with whatever follows it. Its fixed size spares the reader most checks.
type Window struct {
	header recordHeader
	Words  [512]uint64
}

// Window is Peek, after Look, for a reader that wants a few words and can fall back on Peek.
// It may return nil for any object.
func (s *Segment) Window(seen Seen) *Window {
	if start := seen.recordStart(); start+uint64(unsafe.Sizeof(Window{})/8) <= s.limit.Load() {
		return (*Window)(unsafe.Add(s.base, start*8))
	}
	return nil
}

// Has reports whether the window is on a record of an object with this birth, and that is longer than so many words.
func (w *Window) Has(birth uint32, words uint64) bool {
	return w.header.birth == birth && w.header.size() > words
}

func (s *Segment) peekSlow(ref Ref) (words []uint64, birth uint32, seen Seen) {
	if !s.Usable() {
		return nil, 0, Seen{}
	}
	block, seen := s.current(ref)
	words, header := s.payload(block)
	return words, header.birth, seen
}

// Glimpse is the start of a record.
type Glimpse struct {
	First, Second uint64
	Birth         uint32
	Whole         bool // if not, only Peek can tell
}

// Glimpses looks at several objects, whose Refs are the low halves of keys. Their cache misses overlap.
func (s *Segment) Glimpses(keys []uint64, into []Glimpse) {
	base, limit := s.base, s.limit.Load()
	if !s.Usable() {
		limit = 0
	}
	for i, key := range keys {
		g := &into[i]
		if uint64(Ref(key)) >= limit {
			g.Whole = false
			continue
		}
		word := wordAt(base, uint64(Ref(key)))
		h := head(word.Load()) // Pair 4
		failpoint.At("list/head-loaded")
		if h.state() != headRecord || h.addr().index()+headerWords+2 > limit {
			g.Whole = false
			continue
		}
		r := (*struct {
			recordHeader
			first, second uint64
		})(unsafe.Pointer(recordAt(base, h.addr())))
		g.First, g.Second, g.Birth = r.first, r.second, r.birth
		size := r.size()
		fenceLoads()
		g.Whole = word.Load() == uint64(h) && size >= 2
	}
}

// damagedAddr is an address that is never backed.
const damagedAddr = ^Addr(0)

// current returns the block of an object's committed record, or 0 if it has none.
func (s *Segment) current(ref Ref) (Addr, Seen) {
	if !s.backed(uint64(ref) + 1) {
		return damagedAddr, Seen{}
	}
	word := s.word(uint64(ref))
	h := head(word.Load()) // Pair 4
	seen := Seen{word, uint64(h)}
	switch h.state() {
	case headRecord:
		return h.addr(), seen
	case headPending:
		c, ok := s.readClaim(h)
		if !ok {
			return damagedAddr, seen
		}
		return c.outcome(), seen
	default:
		return 0, seen
	}
}

// payload returns a record's words, nil for none or a tombstone, and a copy of its header.
func (s *Segment) payload(block Addr) ([]uint64, recordHeader) {
	if block == 0 {
		return nil, recordHeader{}
	}
	start := block.index() + headerWords
	if !s.backed(start) {
		return damagedWords, recordHeader{}
	}
	header := *s.record(block)
	switch size := header.size(); {
	case size == 0:
		return nil, header
	case s.backed(start + size):
		return s.words(start, size), header
	default:
		return damagedWords, header
	}
}

// freeHead frees a head that has this value, and reports whether it had.
func (s *Segment) freeHead(ref Ref, h head) bool {
	if !s.word(uint64(ref)).CompareAndSwap(uint64(h), uint64(h.next(headFree, 0))) {
		return false
	}
	failpoint.At("free/head")
	s.noteFree(headClass, uint32(ref/pageWords), 1)
	return true
}

// eachHead visits every head word in use.
func (s *Segment) eachHead(visit func(Ref, head)) {
	for page, end := s.firstPage, s.backedPages(); page < end; page++ {
		if class, ok := s.pageState(page).class(); !ok || class != headClass {
			continue
		}
		for ref := Ref(page * pageWords); ref < Ref(page*pageWords)+pageWords; ref++ {
			if h := head(s.word(uint64(ref)).Load()); h.state() != headFree {
				visit(ref, h)
			}
		}
	}
}

// EachRef visits every Ref that may be an object, now or in an open snapshot.
func (s *Segment) EachRef(visit func(Ref)) {
	s.eachHead(func(ref Ref, h head) {
		if h.state() != headHeld {
			visit(ref)
		}
	})
}
