package shm

import (
	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// A commit goes:
//
//	1. claim     every object read or written: head -> claim{old, old}
//	2. stage     copy the new records to blocks and tag them: head -> claim{old, new}
//	3. announce  the message in the ring
//	4. decide    date the new records, then swap the status from active to committed
//	5. settle    head -> new; keep or recycle the old records and blobs; make the status idle
//
// Readers take old until step 4 and new after it. Before step 4 anybody may abort the transaction, and after
// it anybody may settle its heads; neither touches its blocks.

// claimBlockWords holds a tag and 255 claims.
const claimBlockWords = 512

func (t *Tx) commit() {
	t.leaveSnapshot()
	if !t.takeLane() {
		return
	}
	t.claiming = true
	for _, e := range t.entries {
		if e.claim == 0 && (e.Base != nil || e.Words != nil) && !t.claim(e) {
			return
		}
	}
	failpoint.At("tx/all-claimed")
	time, message := t.schema.Seal()
	if t.err != nil {
		return
	}
	if len(message) > MaxMessageWords {
		message = gapMessage
	}
	if t.activate(); !t.stage() {
		return
	}
	l := t.lane
	l.announce(slotTransaction, 0, time, 0, message)
	failpoint.At("tx/announced")
	epoch, committed := t.decide()
	if !committed {
		l.finishMessage(slotCancelled)
		t.Retry()
		return
	}
	failpoint.At("tx/committed")
	l.finishMessage(slotDone)
	t.settle(epoch)
	t.schema.Committed()
}

func (t *Tx) activate() {
	if !t.active {
		shared := t.lane.shared
		storeRelease(&shared.since, t.since)
		storeRelease(&shared.status, uint64(status(shared.status.Load()).next(txActive)))
		t.active = true
		failpoint.At("tx/active")
	}
}

// claim makes an entry's head pending on this transaction, with the entry up to date.
func (t *Tx) claim(e *Entry) bool {
	if !t.takeLane() || t.nextClaim == t.claimsEnd && !t.moreClaims() {
		return false
	}
	t.activate()
	t.ShowProgress()
	s, l, claim := t.seg, t.lane, t.nextClaim
	word := s.word(uint64(e.Ref))
	for {
		if e.head != 0 {
			if e.Base != nil && !e.header.tag.isRecordOf(e.Ref) {
				t.doom(Damaged("object %d leads to a block that is not its record", e.Ref))
				return false
			}
			words := s.words(claim.index(), 2)
			words[0], words[1] = uint64(e.block)<<32|uint64(e.block), uint64(s.self)<<32|uint64(l.index)
			pending := e.head.next(headPending, uint32(claim))
			if word.CompareAndSwap(uint64(e.head), uint64(pending)) { // Pairs 4 and 6
				e.claim, e.pending = claim, pending
				t.nextClaim++
				failpoint.At("tx/claimed")
				return true
			}
		}
		if h := head(word.Load()); h.state() == headPending {
			storeRelease(&l.shared.since, t.age())
			t.doom(s.dislodge(e.Ref, h, t.since))
		}
		if e.Base == nil {
			t.doom(Damaged("head %d was taken from its holder", e.Ref))
		}
		if t.Validate() != nil || !t.refresh(e) {
			return false
		}
	}
}

func (t *Tx) moreClaims() bool {
	l := t.lane
	block := l.claims
	if block == 0 || t.claimsEnd != 0 {
		var err error
		// Claims are given back, so they may come from any part of the reserve that the work itself may use.
		if block, err = l.alloc(claimBlockWords, max(t.Policy.Need, NeedReplace)); err != nil {
			t.doom(err)
			return false
		}
		if l.claims == 0 {
			l.claims = block
		} else {
			t.claimBlocks = append(t.claimBlocks, block)
		}
	}
	t.nextClaim, t.claimsEnd = block+1, block+claimBlockWords/2
	return true
}

func (t *Tx) stage() bool {
	s, l := t.seg, t.lane
	for _, e := range t.entries {
		if !e.dirty || e.claim == 0 {
			continue
		}
		need := t.Policy.Need
		if len(e.Words) <= len(e.Base) && len(t.entries) <= maxRevalidated {
			need = max(need, NeedReplace)
		}
		block, err := l.alloc(headerWords+uint64(len(e.Words)), need)
		if err != nil {
			t.doom(err)
			return false
		}
		t.ShowProgress()
		e.fresh = block
		s.record(block).birth = e.Birth
		copy(s.words(block.index()+headerWords, uint64(len(e.Words))), e.Words)
		failpoint.At("tx/copied")
	}
	l.setBusy(laneCritical)
	for _, e := range t.entries {
		if e.fresh == 0 {
			continue
		}
		t.ShowProgress()
		// The claim has used up this version, so the tag never recurs.
		s.setTag(e.fresh, publishedTag(tagRecord, e.Ref, e.pending.version()))
		if hasBlobs(e.Words) {
			t.stageBlobs(e)
		}
		failpoint.At("tx/tagged")
		storeRelease(s.word(e.claim.index()), uint64(e.block)<<32|uint64(e.fresh))
		failpoint.At("tx/staged")
	}
	return true
}

// decide commits unless the transaction has been aborted, and returns the epoch of its records.
//
// A snapshot that opens meanwhile makes it date them again. So that a stream of snapshots cannot starve
// a large transaction, it then dates them ahead, and moves the epoch there when it is ready.
func (t *Tx) decide() (epoch uint64, committed bool) {
	s, shared := t.seg, t.lane.shared
	for lead := uint64(0); ; lead = 2*lead + uint64(len(t.entries))/16 {
		epoch = s.settledEpoch() + lead
		t.date(epoch, lead != 0)
		for now := epoch - lead; now < epoch; now = s.settledEpoch() {
			s.advanceEpoch(now, epoch)
		}
		st := status(shared.status.Load())
		if st.state() != txActive {
			return 0, false
		}
		if epochWord(s.epoch.Load()) == epochWord(epoch<<1) { // Pair 6
			failpoint.At("tx/dated")
			if shared.status.CompareAndSwap(uint64(st), uint64(st.next(txCommitted))) { // Pairs 12 and 13
				return epoch, true
			}
		}
	}
}

func (t *Tx) date(epoch uint64, keepAll bool) {
	s := t.seg
	for _, e := range t.entries {
		if e.fresh == 0 {
			continue
		}
		t.ShowProgress()
		written := e.header.epoch()
		e.keep = e.block != 0 && written != epoch && (keepAll || s.snapshotBetween(written, epoch))
		r := s.record(e.fresh)
		if r.shape, r.prev = epoch<<sizeBits|uint64(len(e.Words)), e.header.prev; e.keep {
			r.prev = e.block
		}
	}
	for _, b := range t.blobs {
		if b.staged {
			s.record(b.block).shape = epoch << sizeBits
		}
	}
	t.lane.redate(epoch)
}

func (t *Tx) settle(epoch uint64) {
	s, l := t.seg, t.lane
	for _, e := range t.entries {
		switch {
		case e.claim == 0:
			l.recycleHead(e.Ref) // made and deleted
			continue
		case !e.dirty:
			t.unclaim(e, headRecord, uint32(e.block))
			continue
		case e.Words != nil:
			t.unclaim(e, headRecord, uint32(e.fresh))
		case !s.snapshotBetween(0, epoch) && t.unclaim(e, headHeld, uint32(s.self)):
			l.recycleHead(e.Ref)
			l.recycle(e.fresh, headerWords)
		default:
			t.unclaim(e, headRecord, uint32(e.fresh))
			s.setHint(keptBitmap, e.fresh.page())
		}
		if e.block != 0 {
			if hasBlobs(e.Base) {
				t.retireBlobs(e, epoch)
			}
			l.retire(e.block, uint64(len(e.Base)), e.keep, epoch)
			failpoint.At("tx/retired")
		}
	}
	t.dropBlobs()
	t.deactivate()
	t.reset()
}

// unclaim settles an entry's head, and reports whether nobody else had.
func (t *Tx) unclaim(e *Entry, state head, payload uint32) bool {
	first := t.seg.word(uint64(e.Ref)).CompareAndSwap(uint64(e.pending), uint64(e.pending.next(state, payload)))
	failpoint.At("tx/unclaimed")
	return first
}

// withdraw takes back all that an aborted attempt has put in the segment.
func (t *Tx) withdraw() {
	s, l := t.seg, t.lane
	for _, e := range t.entries {
		if e.Base == nil {
			if e.claim == 0 || t.unclaim(e, headHeld, uint32(s.self)) {
				l.recycleHead(e.Ref)
			}
		} else if e.claim != 0 {
			t.unclaim(e, headRecord, uint32(e.block))
		}
		if e.fresh != 0 {
			l.recycle(e.fresh, headerWords+uint64(len(e.Words)))
		}
	}
	for i := range t.blobs {
		if b := &t.blobs[i]; b.staged {
			s.setTag(b.block, l.held)
			b.staged = false
		}
	}
	t.deactivate()
}

func (t *Tx) deactivate() {
	if t.active {
		t.lane.endTransaction()
		t.lane.setBusy(laneTaken)
		failpoint.At("tx/ended")
	}
	for _, block := range t.claimBlocks {
		t.lane.recycle(block, claimBlockWords)
	}
	t.active, t.nextClaim, t.claimsEnd, t.claimBlocks = false, 0, 0, t.claimBlocks[:0]
}
