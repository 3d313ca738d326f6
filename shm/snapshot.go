package shm

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// epochWord is the number of the present epoch (63 bits) and whether it is still being fenced (1 bit).
//
// Each record carries the epoch in which it was written, and the snapshot of epoch E sees the records of
// epochs up to E. Opening it starts epoch E+1 and fences the writes in flight: each lands, or is made to
// start again. No write of E+1 lands before that is done, and whoever finds a fence unfinished finishes it.
// So every snapshot is one instant, and a writer that meets no snapshot pays one load for all this.
type epochWord uint64

// maxEpoch is what a record's header holds: a million snapshots a second for two years.
const maxEpoch = 1<<(64-sizeBits) - 1

func (e epochWord) number() uint64 { return uint64(e >> 1) }
func (e epochWord) fencing() bool  { return e&1 != 0 }

// snapshotSlot is written by its owner; anybody may revoke it.
type snapshotSlot struct {
	owner atomic.Uint64
	after atomic.Uint64 // the snapshot's epoch plus 1, or 0 for none
}

// settledEpoch returns the present epoch once it is fenced. The caller has no single write in flight.
func (s *Segment) settledEpoch() uint64 {
	for {
		e := epochWord(s.epoch.Load())
		if !e.fencing() {
			return e.number()
		}
		lanes := s.usedLanes()
		for i := range lanes {
			s.fence(&lanes[i])
		}
		failpoint.At("snapshot/fenced")
		s.epoch.CompareAndSwap(uint64(e), uint64(e&^1))
	}
}

// fence makes sure that a write for which the lane has already read the epoch has landed, or never will.
func (s *Segment) fence(lane *sharedLane) {
	if st := status(lane.status.Load()); st.state() == txActive { // Pair 6
		lane.status.CompareAndSwap(uint64(st), uint64(st.next(txActive)))
		failpoint.At("snapshot/nudged")
	}
	busy := laneWord(lane.busy.Load()) // Pair 5
	if busy.state() != laneCritical || busy.ref() == 0 || !s.backed(uint64(busy.ref())+1) {
		return
	}
	// Waiting a moment keeps a stream of snapshots from starving a writer.
	for p := (patience{}); p.wait(spinPatience); {
		if lane.busy.Load() != uint64(busy) {
			return
		}
	}
	word := s.word(uint64(busy.ref()))
	if h := head(word.Load()); h.state() == headRecord {
		word.CompareAndSwap(uint64(h), uint64(h.next(headRecord, uint32(h.addr()))))
		failpoint.At("snapshot/bumped")
	}
}

// advanceEpoch moves from one settled epoch to a later one, unless somebody else has moved on.
func (s *Segment) advanceEpoch(from, to uint64) bool {
	if !s.epoch.CompareAndSwap(from<<1, to<<1|1) { // Pairs 5, 6 and 7
		return false
	}
	failpoint.At("snapshot/advanced")
	s.settledEpoch()
	return true
}

func (s *Segment) usedSnapshots() []snapshotSlot {
	return used(s.snapshots[:], &s.snapshotMark)
}

// snapshotBetween reports whether a snapshot is open that sees what was written in epoch from and
// replaced in epoch until.
func (s *Segment) snapshotBetween(from, until uint64) bool {
	slots := s.usedSnapshots()
	for i := range slots {
		if after := slots[i].after.Load(); after > from && after <= until { // Pair 7
			return true
		}
	}
	return false
}

// oldestSnapshot returns the least slot value in use, or the greatest number if there is none.
func (s *Segment) oldestSnapshot() uint64 {
	oldest, slots := uint64(math.MaxUint64), s.usedSnapshots()
	for i := range slots {
		if after := slots[i].after.Load(); after != 0 {
			oldest = min(oldest, after)
		}
	}
	return oldest
}

// revokeSnapshots frees what is kept for snapshots, so that a writer need not fail for them.
func (s *Segment) revokeSnapshots() {
	if s.collect() != (retained{}) {
		s.revokeUpTo(math.MaxUint64)
	}
}

// maxIdleRetained is how much any snapshot may keep, however small the graph.
const maxIdleRetained = 32 << 20

// collectAndLimit is collect for the janitor. A snapshot needs at most one version of each record, but while it
// is open those that were kept for later snapshots stay as well. So that a paused reader cannot make the segment
// grow for ever, the oldest is revoked when kept records outweigh everything else twice over.
func (s *Segment) collectAndLimit() {
	oldest := s.oldestSnapshot()
	if kept := s.collect().records; kept > maxIdleRetained && kept > s.UsedBytes()/3*2 && oldest <= maxEpoch {
		s.revokeUpTo(oldest)
	}
}

func (s *Segment) revokeUpTo(last uint64) {
	slots := s.usedSnapshots()
	for i := range slots {
		if after := slots[i].after.Load(); after != 0 && after <= last {
			slots[i].after.CompareAndSwap(after, 0) // Pair 8
		}
	}
	failpoint.At("snapshot/revoked")
	s.collect()
}

// Snapshot reads every object as it was at one instant. It holds up no writer.
type Snapshot struct {
	seg   *Segment
	slot  *snapshotSlot
	epoch uint64
}

// snapshotsPerAgent keeps one agent, which may then be paused, from taking the whole table.
const snapshotsPerAgent = 128

func (s *Segment) awaitSnapshotTurn() error {
	for p := (patience{}); s.snapshotCount.Add(1) > snapshotsPerAgent; {
		if s.snapshotCount.Add(-1); !p.yield(turnPatience) {
			return fmt.Errorf("%w: this agent has %d views open", ErrLimit, snapshotsPerAgent)
		}
	}
	if err := s.Hold(); err != nil {
		s.snapshotCount.Add(-1)
		return err
	}
	return nil
}

func (s *Segment) endSnapshotTurn() {
	s.snapshotCount.Add(-1)
	s.Drop()
}

// Snapshot opens a snapshot, which the caller must Close.
func (s *Segment) Snapshot() (Snapshot, error) {
	if err := s.awaitSnapshotTurn(); err != nil {
		return Snapshot{}, err
	}
	index, err := s.takeSlot("open views", maxSnapshots, &s.snapshotMark, func(i int) bool {
		return s.takeOver(&s.snapshots[i].owner)
	})
	if err != nil {
		s.endSnapshotTurn()
		return Snapshot{}, err
	}
	failpoint.At("snapshot/slot-taken")
	v := Snapshot{seg: s, slot: &s.snapshots[index]}
	for {
		if v.epoch = s.settledEpoch(); v.epoch >= maxEpoch {
			v.Close()
			return Snapshot{}, fmt.Errorf("%w: the graph has used up its views; save it and restore it into a new one", ErrLimit)
		}
		storeRelease(&v.slot.after, v.epoch+1) // Pair 7
		failpoint.At("snapshot/proposed")
		if s.advanceEpoch(v.epoch, v.epoch+1) {
			return v, nil
		}
	}
}

// Close ends the snapshot.
func (v *Snapshot) Close() {
	v.slot.clear()
	v.slot = nil
	v.seg.endSnapshotTurn()
}

func (slot *snapshotSlot) clear() {
	storeRelease(&slot.after, 0)
	failpoint.At("snapshot/closed")
	storeRelease(&slot.owner, 0)
}

// Epoch returns the last epoch whose writes the snapshot sees.
func (v *Snapshot) Epoch() uint64 { return v.epoch }

func (v *Snapshot) seen() Seen { return Seen{&v.slot.after, v.epoch + 1} } // Pair 8

// Err returns why the snapshot can no longer be read, or nil.
func (v *Snapshot) Err() error {
	if err := v.seg.Err(); err != nil || v.seen().Unchanged() {
		return err
	}
	return ErrRevoked
}

// Peek is Segment.Peek at the snapshot's instant. Only revocation changes what it returns.
func (v *Snapshot) Peek(ref Ref) (words []uint64, birth uint32, seen Seen) {
	_, words, header := v.find(ref)
	if v.Err() != nil {
		return nil, 0, Seen{}
	}
	return words, header.birth, v.seen()
}

// EachSince visits the objects whose records were written in an epoch or later, and returns how many it looked at.
func (v *Snapshot) EachSince(epoch uint64, visit func(ref Ref, words []uint64, birth uint32)) (all int) {
	v.seg.EachRef(func(ref Ref) {
		all++
		if _, words, header := v.find(ref); len(words) != 0 && header.epoch() >= epoch {
			visit(ref, words, header.birth)
		}
	})
	return all
}

func (v *Snapshot) find(ref Ref) (block Addr, words []uint64, header recordHeader) {
	for {
		var seen Seen
		block, seen = v.seg.current(ref)
		failpoint.At("snapshot/head-loaded")
		if words, header = v.seg.payload(block); seen.Unchanged() {
			break
		}
	}
	// Each record on the way was replaced after the snapshot was opened, so it is still kept.
	for steps := v.seg.limit.Load() / headerWords; header.epoch() > v.epoch; steps-- {
		failpoint.At("snapshot/walking")
		if steps == 0 || !v.seen().Unchanged() {
			return damagedAddr, damagedWords, recordHeader{}
		}
		block = header.prev
		words, header = v.seg.payload(block)
	}
	return block, words, header
}
