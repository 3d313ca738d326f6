package shm

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// pageEntry describes one page. Only state is trusted; the rest are hints that a crash may leave wrong.
type pageEntry struct {
	state  atomic.Uint64
	free   atomic.Int32  // free blocks
	cursor atomic.Uint32 // where the last search for them ended
}

// pageState is kind (8 bits), detail (24 bits), and the Holder (32 bits) that has the page locked, if any.
//
// Nobody waits for a page's lock: there are other pages. It gives the right to hand out the page's free blocks,
// to free blocks that have no holder, and to change the page's use. The word says all there is to say of
// the page, so a CAS that was delayed is right whenever it succeeds.
type pageState uint64

type pageKind uint8

const (
	pageFree  pageKind = iota
	pageRaw            // the first page of a run that is being taken or given back; detail is its length
	pageTail           // a later page of a run; detail is the first
	pageClass          // equal blocks; detail is the size class
	pageRun            // one block; detail is its length in pages
	pageRing           // a lane's ring; detail is the lane
)

func newPageState(kind pageKind, detail uint32) pageState {
	return pageState(kind)<<56 | pageState(detail)<<32
}

func (p pageState) kind() pageKind              { return pageKind(p >> 56) }
func (p pageState) detail() uint32              { return uint32(p>>32) & (1<<24 - 1) }
func (p pageState) holder() Holder              { return Holder(p) }
func (p pageState) lockedBy(h Holder) pageState { return p&^(1<<32-1) | pageState(h) }

func (s *Segment) pageState(page uint32) pageState {
	return pageState(s.pageTable[page].state.Load()) // Pair 2
}

func (s *Segment) setPage(page uint32, state pageState) {
	storeRelease(&s.pageTable[page].state, uint64(state)) // Pair 2
}

// lockPage locks a page that is in this state, unless a living agent has it.
func (s *Segment) lockPage(page uint32, state pageState) bool {
	if h := state.holder(); h != 0 && s.Alive(h) {
		return false
	}
	if !s.pageTable[page].state.CompareAndSwap(uint64(state), uint64(state.lockedBy(s.self))) {
		return false
	}
	failpoint.At("page/locked")
	return true
}

func (s *Segment) unlockPage(page uint32, state pageState) { s.setPage(page, state.lockedBy(0)) }

// takePages takes a run of n free pages between from and to. Its first page is left raw and locked.
func (s *Segment) takePages(n, from, to uint32) (uint32, bool) {
	for first := from; first+n <= to; {
		length := uint32(0)
		for length < n && s.pageState(first+length) == 0 {
			length++
		}
		if length == n && s.takeRun(first, n) {
			return first, true
		}
		first += length
		if first < to && s.pageState(first).kind() == pageRun {
			first += max(s.pageState(first).detail(), 1)
		} else if length < n {
			first++
		}
	}
	return 0, false
}

func (s *Segment) takeRun(first, n uint32) bool {
	if !s.pageTable[first].state.CompareAndSwap(0, uint64(newPageState(pageRaw, n).lockedBy(s.self))) {
		return false
	}
	failpoint.At("page/first-taken")
	for page := first + 1; page < first+n; page++ {
		if !s.pageTable[page].state.CompareAndSwap(0, uint64(newPageState(pageTail, first))) {
			s.givePages(first, n)
			return false
		}
		failpoint.At("page/tail-taken")
	}
	return true
}

// givePages returns a run to the pool. The caller has its first page locked, or holds its block.
// The first page goes last, so that a sweep can finish the work.
func (s *Segment) givePages(first, n uint32) {
	s.setPage(first, newPageState(pageRaw, n).lockedBy(s.self))
	failpoint.At("page/giving")
	for page := first + 1; page < min(first+n, s.maxPages); page++ {
		if s.pageState(page) == newPageState(pageTail, first) {
			s.setPage(page, 0)
			failpoint.At("page/tail-given")
		}
	}
	s.pageTable[first].state.Store(0)
	failpoint.At("page/given")
	for low := s.lowestFree.Load(); low > uint64(first) && !s.lowestFree.CompareAndSwap(low, uint64(first)); {
		low = s.lowestFree.Load()
	}
}

// takePoolPages is takePages over the pages outside the reserve.
func (s *Segment) takePoolPages(n uint32) (uint32, bool) {
	hint, end := s.lowestFree.Load(), s.backedPages()
	from := max(uint32(min(hint, uint64(end))), s.poolStart(NeedRoom))
	for from < end && s.pageState(from) != 0 {
		from++
	}
	if uint64(from) != hint {
		s.lowestFree.CompareAndSwap(hint, uint64(from))
	}
	return s.takePages(n, from, end)
}

// The hint bitmaps have a bit for each page: one per size class for pages worth taking blocks from,
// and one for pages with blocks that are kept for a snapshot or a pin.
const (
	keptBitmap  = classCount
	bitmapCount = classCount + 1
)

func (s *Segment) hintWord(bitmap int, page uint32) *atomic.Uint64 {
	return &s.bitmaps[uint32(bitmap)*s.bitmapWords+page/64]
}

func (s *Segment) setHint(bitmap int, page uint32) {
	if word := s.hintWord(bitmap, page); word.Load()&(1<<(page%64)) == 0 {
		word.Or(1 << (page % 64))
	}
}

func (s *Segment) clearHint(bitmap int, page uint32) {
	s.hintWord(bitmap, page).And(^uint64(1 << (page % 64)))
}

func (s *Segment) hinted(bitmap int) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		end := s.backedPages()
		for base := uint32(0); base < end; base += 64 {
			for set := s.hintWord(bitmap, base).Load(); set != 0; set &= set - 1 {
				page := base + uint32(bits.TrailingZeros64(set))
				if page >= s.firstPage && page < end && !yield(page) {
					return
				}
			}
		}
	}
}
