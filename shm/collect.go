package shm

import "github.com/shmgraph/shmgraph/internal/failpoint"

// keep leaves a replaced record or blob for whoever later finds that no snapshot or pin needs it.
func (s *Segment) keep(block Addr, kind tag, until uint64) {
	s.setTag(block, kind|tag(until))
	failpoint.At("keep/tagged")
	s.setHint(keptBitmap, block.page())
}

// retained is what is kept for snapshots, in bytes.
type retained struct{ records, blobs int64 }

// collect frees the kept blocks that nobody needs, and returns what snapshots still do.
func (s *Segment) collect() (total retained) {
	for page := range s.hinted(keptBitmap) {
		_, kept := s.tryTidyPage(page, nil)
		total.records, total.blobs = total.records+kept.records, total.blobs+kept.blobs
	}
	return total
}

// collectIfWorthwhile is collect for a writer that is waiting for memory: it leaves most of a large job to
// the janitor, and does not search small blocks again while the snapshot that they are kept for is open.
func (s *Segment) collectIfWorthwhile() (tried bool) {
	const mostPages = 64
	oldest, pages := s.oldestSnapshot(), 0
	unchanged := s.collectedAt.Swap(oldest) == oldest && oldest <= maxEpoch
	for page := range s.hinted(keptBitmap) {
		if s.pageState(page).kind() == pageClass {
			if pages++; unchanged || pages > mostPages {
				continue
			}
		}
		s.tidyPage(page)
		tried = true
	}
	return tried
}

func (s *Segment) tidyPage(page uint32) { s.tryTidyPage(page, nil) }

// tryTidyPage frees what is no longer needed in one page, and the page itself if nothing is left. It shows every
// other block to inspect, if given, which reports whether to free that too. It is not done if another agent has
// the page locked. It also returns what snapshots need here.
func (s *Segment) tryTidyPage(page uint32, inspect func(Addr, tag) bool) (done bool, needed retained) {
	s.clearHint(keptBitmap, page)
	state := s.pageState(page)
	block, step, count := blocksOf(page, state)
	if count == 0 {
		return true, retained{}
	}
	if !s.lockPage(page, state) {
		s.setHint(keptBitmap, page)
		return false, needed
	}
	hinted, free, kept := s.pageTable[page].free.Load(), int32(0), false
	for range count {
		t := s.tagOf(block)
		switch need := s.neededBy(block, t); {
		case t == tagFree:
			free++
		case need == byNobody || need == byOwner && inspect != nil && inspect(block, t):
			s.setTag(block, tagFree)
			failpoint.At("tidy/freed")
			free++
		case need == bySnapshot && t.kind() == tagKeptBlob:
			kept, needed.blobs = true, needed.blobs+int64(step)*16
		case need == bySnapshot:
			kept, needed.records = true, needed.records+int64(step)*16
		case need == byPin:
			kept = true
		}
		block += step
	}
	class, small := state.class()
	if free == count {
		if small {
			s.givePages(page, 1)
		} else {
			s.givePages(page, state.detail())
		}
		return true, retained{}
	}
	if kept {
		s.setHint(keptBitmap, page)
	}
	if small {
		s.noteFree(class, page, free-hinted)
	}
	s.unlockPage(page, state)
	return true, needed
}

type neededBy uint8

const (
	byOwner neededBy = iota // the block is not one of those that anybody may free
	bySnapshot
	byPin
	byNobody
)

// neededBy tells why a block of a locked page must stay. It frees the head of a tombstone that need not.
func (s *Segment) neededBy(block Addr, t tag) neededBy {
	switch t.kind() {
	case tagKeptRecord:
		// An older snapshot has no use for the record, but may have to step through it.
		if s.snapshotBetween(0, t.until()) {
			return bySnapshot
		}
		return byNobody
	case tagKeptBlob:
		// Snapshots first: a reader pins a blob before it closes the snapshot in which it found it.
		if s.snapshotBetween(s.record(block).epoch(), t.until()) {
			return bySnapshot
		}
		if s.pinned(block) {
			return byPin
		}
		return byNobody
	case tagRecord:
		if s.backed(block.index()+headerWords) && s.record(block).size() == 0 {
			return s.tombstoneNeededBy(block, t.ref())
		}
	}
	return byOwner
}

func (s *Segment) tombstoneNeededBy(block Addr, ref Ref) neededBy {
	current, seen := s.current(ref)
	h := head(seen.value)
	words, header := s.payload(current)
	switch {
	case current != block || words != nil || h.state() != headRecord:
		return byOwner // its transaction has not settled it, and will set the hint
	case s.snapshotBetween(0, header.epoch()):
		return bySnapshot
	case s.freeHead(ref, h):
		return byNobody
	default:
		return byPin // a fence has bumped the head; look again later
	}
}
