package shm

import (
	"math/bits"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Addr is the offset of a block in units of 16 bytes. Zero is none.
type Addr uint32

func (a Addr) index() uint64 { return uint64(a) * 2 }
func (a Addr) page() uint32  { return uint32(a) / pageAddrs }

// Size classes go up by 16 bytes to 512, then by quarters of a doubling to half a page. Larger blocks are
// runs of pages. Class 0 is for head words; its pages are never put to another use.
const (
	headClass     = 0
	fineClasses   = 32
	classCount    = fineClasses + 6*4 + 1
	maxClassWords = pageWords / 2
)

var classWords = func() (words [classCount]uint32) {
	words[headClass] = 1
	for class := 1; class < classCount; class++ {
		if coarse := class - fineClasses - 1; coarse < 0 {
			words[class] = uint32(class) * 2
		} else {
			words[class] = uint32(5+coarse%4) << (4 + coarse/4)
		}
	}
	return words
}()

// classOf returns the smallest class that holds this many words, at most maxClassWords.
func classOf(words uint64) int {
	if words <= 2*fineClasses {
		return int(words+1) / 2
	}
	shift := bits.Len64(words-1) - 3
	return fineClasses + 1 + (shift-4)*4 + int((words-1)>>shift) - 4
}

func capacity(class int) int32 { return int32(pageWords / classWords[class]) }

func (p pageState) class() (int, bool) {
	return int(p.detail()), p.kind() == pageClass && p.detail() < classCount
}

// tag is the first word of a block. Its top 3 bits give the kind, and the rest is:
//
//	tagFree    nothing
//	tagHeld    the Holder that alone may use the block
//	tagRecord  the object's Ref (31 bits) and the serial (30 bits): the head's version when it was published
//	tagBlob    the same, of the object that refers to the blob
//	tagKept*   the epoch at which it was replaced
//
// Every change of hands is one store to this word, so a crash leaves no block in between. Nobody ever swaps
// it with a CAS, since its page may be put to another use.
type tag uint64

const (
	tagFree tag = iota << 61
	tagHeld
	tagRecord
	tagBlob
	tagKeptRecord
	tagKeptBlob

	tagKinds   tag = 7 << 61
	serialMask     = 1<<30 - 1
)

func publishedTag(kind tag, ref Ref, version uint32) tag {
	return kind | tag(ref)<<30 | tag(version&serialMask)
}

func (t tag) kind() tag      { return t & tagKinds }
func (t tag) holder() Holder { return Holder(t & holderMask) }
func (t tag) ref() Ref       { return Ref(t >> 30 & (1<<31 - 1)) }
func (t tag) until() uint64  { return uint64(t &^ tagKinds) }
func (t tag) serial() uint32 { return uint32(t & serialMask) }

// isRecordOf guards whoever is about to replace, and so free, a block that a damaged head may have led to.
func (t tag) isRecordOf(ref Ref) bool { return t>>30 == tagRecord>>30|tag(ref) }

func (s *Segment) tagOf(block Addr) tag     { return tag(s.word(block.index()).Load()) } // Pair 3
func (s *Segment) setTag(block Addr, t tag) { s.record(block).setTag(t) }
func (s *Segment) heldTag() tag             { return tagHeld | tag(s.self) }

// blocksOf returns the first block of a page, the distance between blocks, and their number.
func blocksOf(page uint32, state pageState) (first, step Addr, count int32) {
	if class, ok := state.class(); ok && class != headClass {
		return Addr(page * pageAddrs), Addr(classWords[class] / 2), capacity(class)
	}
	if state.kind() == pageRun {
		return Addr(page * pageAddrs), Addr(state.detail() * pageAddrs), 1
	}
	return 0, 0, 0
}

// free gives up a block that the caller holds.
func (s *Segment) free(block Addr) {
	page := block.page()
	state := s.pageState(page)
	class, ok := state.class()
	s.setTag(block, tagFree)
	failpoint.At("free/tagged")
	if ok && s.noteFree(class, page, 1) < capacity(class) {
		return
	}
	s.tidyPage(page)
}

// noteFree counts blocks as freed, or taken if n is negative, and returns how many the page seems to have.
func (s *Segment) noteFree(class int, page uint32, n int32) int32 {
	free := s.pageTable[page].free.Add(n)
	failpoint.At("free/counted")
	if worthTaking(class, free) {
		s.setHint(class, page)
	}
	return free
}

// worthTaking bounds the search for a page's free blocks at eight tags for each one found.
func worthTaking(class int, free int32) bool { return free > 0 && free >= capacity(class)/8 }

// takeBlocks appends free blocks of a page of this class to the cache, until that is full.
// For the head class they are the indexes of head words.
func (s *Segment) takeBlocks(class int, page uint32, cache []uint32) []uint32 {
	state := s.pageState(page)
	if has, ok := state.class(); !ok || has != class {
		s.clearHint(class, page)
		return cache
	}
	if !s.lockPage(page, state) {
		return cache
	}
	entry, count, had := &s.pageTable[page], uint32(capacity(class)), len(cache)
	hinted, at := entry.free.Load(), entry.cursor.Load()%count
	for left := count; left > 0 && len(cache) < cap(cache); left-- {
		index := uint64(page)*pageWords + uint64(at*classWords[class])
		if word := s.word(index); class == headClass {
			if s.holdHead(word) {
				cache = append(cache, uint32(index))
			}
		} else if tag(word.Load()) == tagFree {
			storeRelease(word, uint64(s.heldTag()))
			cache = append(cache, uint32(index/2))
			failpoint.At("alloc/block-held")
		}
		if at++; at == count {
			at = 0
		}
	}
	entry.cursor.Store(at)
	taken := int32(len(cache) - had)
	if len(cache) < cap(cache) {
		taken = hinted // the page has no more, whatever the hint said
	}
	if hinted <= taken {
		s.clearHint(class, page)
	}
	s.noteFree(class, page, -taken)
	s.unlockPage(page, state)
	return cache
}

func (s *Segment) holdHead(word *atomic.Uint64) bool {
	h := head(word.Load())
	if h.state() != headFree {
		return false
	}
	// Only the holder of the page's lock changes a free head.
	storeRelease(word, uint64(h.next(headHeld, uint32(s.self))))
	failpoint.At("alloc/head-held")
	return true
}

// formatPage turns a raw page into free blocks of one class.
func (s *Segment) formatPage(page uint32, class int) {
	words := s.words(uint64(page)*pageWords, pageWords)
	for at := uint32(0); at < pageWords; at += classWords[class] {
		words[at] = 0
	}
	s.pageTable[page].free.Store(capacity(class))
	s.pageTable[page].cursor.Store(0)
	failpoint.At("page/cleared")
	s.setPage(page, newPageState(pageClass, uint32(class)))
	failpoint.At("page/formatted")
	s.setHint(class, page)
}
