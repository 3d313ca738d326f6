package shm

import (
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// A sweep frees what dead agents held. Any number of agents may sweep at once, and one may die or pause at
// any step: each is a CAS, or a store under a page's lock, and each can be repeated.
//
//	1. settle the claims of the dead, and free their heads, lanes, snapshots, pins and bells
//	2. free the blocks that they held, and finish giving back the pages that they were taking or giving
//	3. free the orphans: blocks tagged as published that no head leads to

// gracePatience is how long a sweep in the background waits for a writer in the middle of a write.
// Past it, the orphans are left to a later sweep.
const gracePatience = 50 * time.Millisecond

// SweepOwed reports whether an agent has died since the last whole sweep began.
func (s *Segment) SweepOwed() bool { return s.swept.Load() < s.deaths.Load() }

// Reclaim looks for dead agents, and frees what they held and what no reader needs any more.
func (s *Segment) Reclaim() {
	// A sweep that this agent has under way is waited for, so that the caller finds the work done.
	s.sweeping.Lock()
	if s.Patrol(); s.SweepOwed() {
		s.sweep(gracePatience)
	}
	s.sweeping.Unlock()
	s.collectAndLimit()
}

// quickSweep is for a writer that is waiting for memory, and waits for nobody.
func (s *Segment) quickSweep() {
	if s.sweeping.TryLock() {
		defer s.sweeping.Unlock()
		s.sweep(spinPatience)
	}
}

// census is the agent table as it was when a sweep began.
type census [MaxAgentID + 1]uint64

// wasDead reports whether an agent had ended by then. One that came later had not.
func (c *census) wasDead(h Holder) bool {
	word := c[h.ID()]
	lives := (uint32(word) - uint32(h)) & holderMask
	return word != uint64(h)|slotLive && lives < holderMask/2
}

// orphan is a block that may have been left between a head and a holder.
type orphan struct {
	block Addr
	tag   tag
}

func (s *Segment) sweep(grace time.Duration) {
	deaths, c := s.deaths.Load(), new(census)
	for id := range c {
		c[id] = s.agents[id].Load()
	}
	failpoint.At("sweep/begun")
	s.eachHead(func(ref Ref, h head) {
		if h.state() == headHeld && c.wasDead(Holder(h.addr())) {
			s.freeHead(ref, h)
		}
		s.settleIf(ref, h, func(claim claimView) bool { return c.wasDead(claim.holder) })
	})
	failpoint.At("sweep/heads-done")
	s.sweepTables()
	failpoint.At("sweep/tables-done")

	var orphans []orphan
	inspect := func(block Addr, t tag) bool {
		if s.isOrphan(block, t) {
			orphans = append(orphans, orphan{block, t})
		}
		return t.kind() == tagHeld && c.wasDead(t.holder())
	}
	complete := true
	for page := s.firstPage; page < s.backedPages() && s.Usable(); page++ {
		complete = s.sweepPage(page, inspect) && complete
	}
	s.lowestFree.Store(0)
	failpoint.At("sweep/pages-done")
	if s.freeOrphans(orphans, grace) && complete && s.Usable() {
		raise(&s.swept, deaths)
	}
}

func (s *Segment) sweepTables() {
	lanes := s.usedLanes()
	for i := range lanes {
		if lane := &lanes[i]; lane.owner.Load() != 0 && s.takeOver(&lane.owner) {
			s.recoverLane(i)
			lane.owner.Store(0)
		}
	}
	snapshots := s.usedSnapshots()
	for i := range snapshots {
		if slot := &snapshots[i]; slot.owner.Load() != 0 && s.takeOver(&slot.owner) {
			slot.clear()
		}
	}
	pins := used(s.pins[:], &s.pinMark)
	for i := range pins {
		if pin := pins[i].Load(); pin != 0 && !s.Alive(Holder(pin>>32)) {
			pins[i].CompareAndSwap(pin, 0)
		}
	}
	bells := used(s.bells[:], &s.bellMark)
	for i := range bells {
		if slot := &bells[i]; slot.owner.Load() != 0 && s.takeOver(&slot.owner) {
			s.clearBell(i)
			slot.owner.Store(0)
		}
	}
}

// sweepPage reports false if a living agent kept the page locked.
func (s *Segment) sweepPage(page uint32, inspect func(Addr, tag) bool) bool {
	for p := (patience{}); ; {
		state := s.pageState(page)
		done := true
		if class, ok := state.class(); ok && class == headClass {
			done = s.recountHeads(page, state)
		} else if state.kind() != pageRaw {
			done, _ = s.tryTidyPage(page, inspect)
		} else if s.lockPage(page, state) {
			s.givePages(page, state.detail())
		}
		if done || !p.wait(10*spinPatience) {
			return done
		}
	}
}

func (s *Segment) recountHeads(page uint32, state pageState) bool {
	if !s.lockPage(page, state) {
		return false
	}
	free := -s.pageTable[page].free.Load()
	for i := range uint64(pageWords) {
		if head(s.word(uint64(page)*pageWords+i).Load()).state() == headFree {
			free++
		}
	}
	s.noteFree(headClass, page, free)
	s.unlockPage(page, state)
	return true
}

// isOrphan reports whether a block is tagged as published although, at one instant, no head led to it.
func (s *Segment) isOrphan(block Addr, t tag) bool {
	if t.kind() != tagRecord && t.kind() != tagBlob {
		return false
	}
	leadsTo := func(record Addr) bool {
		if t.kind() == tagRecord {
			return record == block
		}
		words, _ := s.payload(record)
		return slices.Contains(s.blobsOf(words, nil), block)
	}
	// An object that keeps changing under this look is taken to refer to the block.
	for range 1000 {
		current, seen := s.current(t.ref())
		reached := leadsTo(current)
		if h := head(seen.value); h.state() == headPending {
			c, _ := s.readClaim(h)
			reached = leadsTo(c.before) || leadsTo(c.after)
		}
		if seen.Unchanged() {
			return !reached
		}
	}
	return false
}

// confirmOrphans returns those that no living writer has in hand, and false if a paused one prevents telling.
//
// A writer tags a block just before it swaps it in, and tags the old one just after. After one grace period
// a block has been swapped in or never will be, so it is out for good if no head leads to it then. After
// a second, whoever swapped it out has tagged it or is dead. A published tag never recurs.
func (s *Segment) confirmOrphans(orphans []orphan, grace time.Duration) ([]orphan, bool) {
	if len(orphans) == 0 {
		return nil, true
	}
	if !s.awaitGrace(grace) {
		return nil, false
	}
	failpoint.At("sweep/first-grace")
	orphans = slices.DeleteFunc(orphans, func(o orphan) bool { return !s.isOrphan(o.block, o.tag) })
	if !s.awaitGrace(grace) {
		return nil, false
	}
	failpoint.At("sweep/second-grace")
	return slices.DeleteFunc(orphans, func(o orphan) bool { return s.tagOf(o.block) != o.tag }), true
}

func (s *Segment) freeOrphans(orphans []orphan, grace time.Duration) bool {
	orphans, complete := s.confirmOrphans(orphans, grace)
	for _, o := range orphans {
		// A snapshot or a pin may still need it.
		kind := tagKeptRecord
		if o.tag.kind() == tagBlob {
			kind = tagKeptBlob
		}
		complete = s.sweepPage(o.block.page(), func(block Addr, t tag) bool {
			if block == o.block && t == o.tag {
				s.keep(block, kind, epochWord(s.epoch.Load()).number())
			}
			return false
		}) && complete
		s.tidyPage(o.block.page())
	}
	return complete
}
