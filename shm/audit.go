package shm

import (
	"fmt"
	"slices"
)

// Accounts divide the bytes of a segment by use. The others add up to Total.
type Accounts struct {
	Total   int64 // the size of the file
	Tables  int64 // the header and its tables, change rings, and the ends of pages that fit no block
	Records int64 // nodes, edges, names and indexes, with their heads
	Values  int64 // large values
	Kept    int64 // replaced, but left for a view or a pin
	Held    int64 // cached, borrowed or being written by a living agent
	Free    int64
	Leaked  int64 // belonging to nobody
}

// maxProblems is enough to show what is wrong; a ruined file has millions.
const maxProblems = 100

// Findings is what an audit found.
type Findings struct {
	Accounts
	Problems []string
}

// Report notes a problem.
func (f *Findings) Report(format string, args ...any) {
	if !f.Enough() {
		f.Problems = append(f.Problems, fmt.Sprintf(format, args...))
	}
}

// Enough reports whether further looking would add nothing.
func (f *Findings) Enough() bool { return len(f.Problems) >= maxProblems }

type audit struct {
	*Segment
	Findings
	orphans     []orphan
	orphanBytes map[Addr]int64
}

// Audit verifies the pages, blocks and heads and accounts for every byte, while other agents work.
// It changes nothing. What the dead still hold counts as leaked, but is a problem only if no sweep is owed.
func (s *Segment) Audit() (Findings, error) {
	if err := s.Hold(); err != nil {
		return Findings{}, err
	}
	defer s.Drop()
	s.Patrol()
	deaths, owed := s.deaths.Load(), s.SweepOwed()
	a := audit{Segment: s, orphanBytes: map[Addr]int64{}}
	end := s.backedPages()
	a.Total, a.Tables = int64(end)*pageBytes, int64(s.firstPage)*pageBytes
	a.checkTables()
	for page := s.firstPage; page < end && !a.Enough(); page++ {
		a.checkPage(page)
	}
	orphans, _ := s.confirmOrphans(a.orphans, gracePatience)
	for _, o := range orphans {
		a.Held -= a.orphanBytes[o.block]
		a.Leaked += a.orphanBytes[o.block]
	}
	if s.Patrol(); a.Leaked != 0 && !owed && s.deaths.Load() == deaths {
		a.Report("%d bytes belong to nobody", a.Leaked)
	}
	return a.Findings, s.Err()
}

func (a *audit) checkTables() {
	if epoch := epochWord(a.epoch.Load()).number(); epoch > maxEpoch {
		a.Report("the epoch is %d", epoch)
	}
	lanes := a.usedLanes()
	for i := range lanes {
		page := lanes[i].ring.Load()
		if page != 0 && (a.ringOf(&lanes[i]) == nil || a.pageState(uint32(page)) != newPageState(pageRing, uint32(i))) {
			a.Report("lane %d has page %d for its ring, which is not one", i, page)
		}
	}
	for page := a.backedPages(); page < a.maxPages; page++ {
		if a.pageState(page) != 0 && page >= a.backedPages() {
			a.Report("page %d is in use, beyond the end of the file", page)
		}
	}
}

// holding books bytes that an agent holds, as shown by a word that is read again if the agent has gone.
func (a *audit) holding(h Holder, seen Seen, bytes int64) {
	if a.Alive(h) || !seen.Unchanged() {
		a.Held += bytes
	} else {
		a.Leaked += bytes
	}
}

func (a *audit) checkPage(page uint32) {
	state := a.pageState(page)
	seen := Seen{&a.pageTable[page].state, uint64(state)}
	class, small := state.class()
	switch {
	case state == 0:
		a.Free += pageBytes
	case state.kind() == pageRaw:
		a.holding(state.holder(), seen, pageBytes)
	case state.kind() == pageRing && state.detail() < maxLanes:
		a.Tables += pageBytes
	case state.kind() == pageTail && state.detail() < page:
		a.checkTail(page, state.detail(), seen)
	case small && class == headClass:
		a.checkHeads(page)
	case small || state.kind() == pageRun && state.detail() != 0 && a.backed(uint64(page+state.detail())*pageWords):
		a.checkBlocks(page, state)
	default:
		a.Report("page %d has the unknown state %#x", page, uint64(state))
	}
}

// checkTail books a later page of a run as its first page would be.
func (a *audit) checkTail(page, first uint32, seen Seen) {
	state := a.pageState(first)
	switch covered := page-first < state.detail(); {
	case state.kind() == pageRing && page-first < ringPages:
		a.Tables += pageBytes
	case state.kind() == pageRaw && covered:
		a.holding(state.holder(), Seen{&a.pageTable[first].state, uint64(state)}, pageBytes)
	case state.kind() == pageRun && covered:
		*a.accountOf(Addr(first * pageAddrs)) += pageBytes
	case a.persists(func() bool { return seen.Unchanged() && a.pageState(first) == state }):
		a.Report("page %d belongs to a run at page %d that does not reach it", page, first)
	default:
		a.Held += pageBytes
	}
}

// persists reports whether something that a run's being given back and taken again could mimic stays true.
func (a *audit) persists(holds func() bool) bool {
	for p := (patience{}); holds(); {
		if !p.wait(claimPatience) {
			return true
		}
	}
	return false
}

func (a *audit) accountOf(block Addr) *int64 {
	switch t := a.tagOf(block); t.kind() {
	case tagFree:
		return &a.Free
	case tagRecord:
		return &a.Records
	case tagBlob:
		return &a.Values
	case tagKeptRecord, tagKeptBlob:
		return &a.Kept
	default:
		if t.kind() == tagHeld && !a.Alive(t.holder()) && a.tagOf(block) == t {
			return &a.Leaked
		}
		return &a.Held
	}
}

func (a *audit) checkBlocks(page uint32, state pageState) {
	// The lock keeps the page from being put to another use under the walk.
	for p := (patience{}); !a.lockPage(page, state); {
		now := a.pageState(page)
		if now.lockedBy(0) != state.lockedBy(0) || !p.wait(claimPatience) {
			a.Held += pageBytes
			return
		}
		state = now
	}
	defer a.unlockPage(page, state)
	block, step, count := blocksOf(page, state)
	bytes := min(int64(step)*16, pageBytes)
	a.Tables += pageBytes - bytes*int64(count)
	for tail := page + 1; state.kind() == pageRun && tail < page+state.detail(); tail++ {
		if a.pageState(tail) != newPageState(pageTail, page) {
			a.Report("the run at page %d has lost page %d", page, tail)
		}
	}
	for range count {
		switch t := a.tagOf(block); {
		case t.kind() > tagKeptBlob || t.kind() == tagFree && t != tagFree:
			a.Report("the block at byte %d has the unknown tag %#x", block.index()*8, uint64(t))
		case a.isOrphan(block, t):
			a.orphans, a.orphanBytes[block] = append(a.orphans, orphan{block, t}), bytes
			a.Held += bytes
		default:
			*a.accountOf(block) += bytes
		}
		block += step
	}
}

func (a *audit) checkHeads(page uint32) {
	for ref := Ref(page * pageWords); ref < Ref(page*pageWords)+pageWords; ref++ {
		word := a.word(uint64(ref))
		switch h := head(word.Load()); h.state() {
		case headFree:
			a.Free += 8
		case headHeld:
			a.holding(Holder(h.addr()), Seen{word, uint64(h)}, 8)
		default:
			a.Records += 8
			block, seen := a.current(ref)
			if problem := a.checkRecord(ref, block); problem != "" && seen.Unchanged() {
				a.Report("object %d %s", ref, problem)
			}
		}
	}
}

// blockWords returns the size of the block that starts at an address, or 0 if none does.
func (s *Segment) blockWords(block Addr) uint64 {
	if block.page() < s.firstPage || block.page() >= s.backedPages() {
		return 0
	}
	first, step, count := blocksOf(block.page(), s.pageState(block.page()))
	if step == 0 || (block-first)%step != 0 || (block-first)/step >= Addr(count) {
		return 0
	}
	return step.index()
}

func (a *audit) checkRecord(ref Ref, block Addr) (problem string) {
	if block == 0 {
		return ""
	}
	words, header := a.payload(block)
	switch {
	case a.blockWords(block) < headerWords+header.size():
		return "leads to no block that could hold its record"
	case !header.tag.isRecordOf(ref):
		return "leads to a block that is not its record"
	case header.epoch() > epochWord(a.epoch.Load()).number():
		return "was written in an epoch that has not come"
	}
	blobs := a.blobsOf(words, nil)
	if slices.ContainsFunc(blobs, func(blob Addr) bool { return a.blockWords(blob) == 0 || !a.isBlobOf(ref, blob) }) {
		return "refers to a large value that is not its own"
	}
	return ""
}

// BlobFits reports whether a blob's block holds this many bytes.
func (s *Segment) BlobFits(block Addr, length int) bool {
	return s.blockWords(block) >= blobWords(length)
}
