package shm

import (
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Need says how much of the reserve a write may use when the segment is full. The reserve is the first
// pages after the tables. It keeps a full graph working, and above all able to shrink.
type Need uint8

// The needs, from the least pressing.
const (
	NeedRoom    Need = iota // the write adds data: none of the reserve
	NeedReplace             // it frees as much as it takes: half
	NeedDelete              // it frees more: all

	reservePages = 24

	// A lane caches this much of each class, so that an idle or paused agent ties up little.
	cacheBytes     = 4096
	maxCacheBlocks = 64

	// Up to this many pages a sweep is so quick that it goes before growing the file.
	quickSweepPages = 256
)

func (s *Segment) poolStart(need Need) uint32 {
	return s.firstPage + reservePages - uint32(need)*reservePages/2
}

// alloc returns a block of this many words, held by this agent. The lane must not be in a critical section.
func (l *Lane) alloc(words uint64, need Need) (Addr, error) {
	if words > maxClassWords {
		return l.allocRun(uint32((words+pageWords-1)/pageWords), need)
	}
	block, err := l.pop(classOf(words), need)
	return Addr(block), err
}

func (l *Lane) pop(class int, need Need) (uint32, error) {
	if len(l.cache[class]) == 0 {
		if err := l.refill(class, need); err != nil {
			return 0, err
		}
	}
	cache := l.cache[class]
	l.cache[class] = cache[:len(cache)-1]
	return cache[len(cache)-1], nil
}

// recycle takes back a block that was allocated for this many words, and that no reader is entitled to.
func (l *Lane) recycle(block Addr, words uint64) {
	if words <= maxClassWords && block >= l.poolStart {
		if cache := &l.cache[classOf(words)]; len(*cache) < cap(*cache) {
			l.seg.setTag(block, l.held)
			*cache = append(*cache, uint32(block))
			return
		}
	}
	l.seg.free(block)
}

// recycleHead takes back a head that this agent holds.
func (l *Lane) recycleHead(ref Ref) {
	if cache := &l.cache[headClass]; len(*cache) < cap(*cache) {
		*cache = append(*cache, uint32(ref))
		return
	}
	l.seg.freeHead(ref, head(l.seg.word(uint64(ref)).Load()))
}

// flush gives back everything that the lane caches.
func (l *Lane) flush() {
	for class, cache := range l.cache {
		for _, block := range cache {
			if class == headClass {
				l.seg.freeHead(Ref(block), head(l.seg.word(uint64(block)).Load()))
			} else {
				l.seg.free(Addr(block))
			}
		}
		l.cache[class] = cache[:0]
	}
}

// refill puts at least one block in the empty cache of a class.
func (l *Lane) refill(class int, need Need) error {
	s := l.seg
	if l.cache[class] == nil {
		l.cache[class] = make([]uint32, 0, min(max(cacheBytes/8/classWords[class], 2), maxCacheBlocks))
	}
	takeFrom := func(pageClass int, page uint32, most int) bool {
		taken := s.takeBlocks(pageClass, page, l.cache[class][:0:most])
		slices.Reverse(taken) // so that they are popped in address order
		l.cache[class] = l.cache[class][:len(taken)]
		return len(taken) > 0
	}
	batch := max(cap(l.cache[class])/2, 1) // the other half is for blocks that come back
	return l.find(1, need, func(from uint32) bool {
		if from == anyPoolPage {
			for page := range s.hinted(class) {
				if page >= s.poolStart(NeedRoom) && takeFrom(class, page, batch) {
					return true
				}
			}
			for {
				page, ok := s.takePoolPages(1)
				if !ok {
					return false
				}
				if s.formatPage(page, class); takeFrom(class, page, batch) {
					return true
				}
			}
		}
		// Memory is short: take one block at a time, of this class or failing that of a larger one.
		for _, larger := range []bool{false, true} {
			for page := s.backedPages() - 1; page >= from; page-- {
				has, ok := s.pageState(page).class()
				fits := has == class || larger && has > class && class != headClass
				if ok && fits && s.pageTable[page].free.Load() > 0 && takeFrom(has, page, 1) {
					return true
				}
			}
			if page, ok := s.takePages(1, from, s.backedPages()); ok {
				if s.formatPage(page, class); takeFrom(class, page, 1) {
					return true
				}
			}
		}
		return false
	})
}

func (l *Lane) allocRun(n uint32, need Need) (Addr, error) {
	first, err := l.rawRun(n, need)
	if err != nil {
		return 0, err
	}
	block := Addr(first * pageAddrs)
	l.seg.setTag(block, l.held)
	failpoint.At("alloc/run-held")
	l.seg.setPage(first, newPageState(pageRun, n))
	failpoint.At("alloc/run-ready")
	return block, nil
}

func (l *Lane) rawRun(n uint32, need Need) (first uint32, err error) {
	err = l.find(n, need, func(from uint32) (ok bool) {
		if from == anyPoolPage {
			first, ok = l.seg.takePoolPages(n)
		} else {
			first, ok = l.seg.takePages(n, from, l.seg.backedPages())
		}
		return ok
	})
	return first, err
}

// anyPoolPage asks for the quick search, which trusts the hints and keeps out of the reserve.
const anyPoolPage = 0

// find calls try, with ever more costly remedies between, until it gets memory. A fresh run of this many
// pages satisfies it. Other than anyPoolPage, its argument is the first page of a search that trusts no hint.
func (l *Lane) find(pages uint32, need Need, try func(from uint32) bool) error {
	s := l.seg
	if try(anyPoolPage) {
		return nil
	}
	if s.collectIfWorthwhile() && try(anyPoolPage) {
		return nil
	}
	if s.SweepOwed() && s.backedPages() <= quickSweepPages {
		s.quickSweep()
	}
	var err error
	for err == nil {
		size := s.backedPages()
		if try(anyPoolPage) {
			return nil
		}
		if err = s.Err(); err == nil {
			err = s.grow(size, pages)
		}
	}
	if !errors.Is(err, ErrFull) {
		return err
	}
	pool := s.poolStart(NeedRoom)
	for _, remedy := range []func(){func() {}, l.scrape, s.revokeSnapshots} {
		if remedy(); try(pool) {
			return nil
		}
	}
	if need != NeedRoom && try(s.poolStart(need)) {
		return nil
	}
	return err
}

// scrape frees what this agent caches, what dead ones held and what no reader needs any more.
func (l *Lane) scrape() {
	s := l.seg
	l.flush()
	for i := range s.laneCount.Load() {
		if other := s.myLanes[i].Load(); other.tryAcquire(laneTaken, 0) {
			other.flush()
			other.Release()
		}
	}
	s.Patrol()
	if s.SweepOwed() {
		s.quickSweep()
	}
	s.collect()
}
