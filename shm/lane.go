package shm

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// sharedLane is what other agents see of a lane. The first cache line is written on every write, by the
// owner, and read only by those who meet its work in progress; the second hardly changes.
type sharedLane struct {
	busy     atomic.Uint64 // a laneWord
	status   atomic.Uint64 // of the lane's transaction; others may abort or nudge it
	since    atomic.Uint64 // when that transaction first ran: the older one wins
	latest   atomic.Uint64 // the slotWord of the last finished message
	progress atomic.Uint64 // see Tx.ShowProgress
	_        [24]byte

	owner atomic.Uint64 // a Holder
	ring  atomic.Uint64 // the ring's first page; set once
	_     [48]byte
}

// laneWord is a count of uses (31 bits), the Ref that a single write is after (31 bits) and a state (2 bits).
type laneWord uint64

const (
	laneParked laneWord = iota // its agent has left
	laneIdle
	laneTaken
	// laneCritical: blocks that are tagged as published but that no head leads to may be this lane's.
	laneCritical
)

func (w laneWord) state() laneWord { return w & 3 }
func (w laneWord) ref() Ref        { return Ref(w >> 2 & (1<<31 - 1)) }

func (w laneWord) next(state laneWord, ref Ref) laneWord {
	return (w>>33+1)<<33 | laneWord(ref)<<2 | state
}

const (
	// lanesPerAgent bounds the writes that one agent has in progress; further goroutines wait their turn.
	lanesPerAgent = 64
	// lanesForCallbacks leaves some for the writes that a transaction's callback may itself be waiting for.
	lanesForCallbacks = 48
)

// Lane is one goroutine's means to write: a cache of blocks, a ring to announce changes in, and the status
// of a transaction. A lane outlives its agent and passes to the next that needs one.
type Lane struct {
	seg       *Segment
	shared    *sharedLane
	busy      laneWord
	held      tag
	poolStart Addr
	index     uint32
	ring      *ring
	position  uint64
	announced slotWord
	draft     draft
	redrafts  int
	lacking   int  // the class that a draft has found no block of, or headClass
	claims    Addr // the block for a transaction's first claims
	cache     [classCount][]uint32
}

func (l *Lane) tryAcquire(state laneWord, ref Ref) bool {
	w := l.shared.busy.Load()
	next := laneWord(w).next(state, ref)
	// Pair 5: this CAS is also the fence between announcing ref and reading the epoch.
	if w&3 != uint64(laneIdle) || !l.shared.busy.CompareAndSwap(w, uint64(next)) {
		return false
	}
	l.noteAcquired()
	l.busy = next
	return true
}

// Release ends the use of a lane.
func (l *Lane) Release() {
	idle := l.busy&^3 | laneIdle
	l.noteReleased()
	storeRelease(&l.shared.busy, uint64(idle))
	runtime.KeepAlive(l)
}

func (l *Lane) setBusy(state laneWord) {
	l.busy = l.busy.next(state, 0)
	storeRelease(&l.shared.busy, uint64(l.busy))
}

// reenter begins a new critical section for a single write.
func (l *Lane) reenter(ref Ref) {
	l.busy = l.busy.next(laneCritical, ref)
	l.shared.busy.Swap(uint64(l.busy)) // Pair 5
}

// acquire takes one of the agent's first so many lanes.
func (s *Segment) acquire(state laneWord, ref Ref, among uint32) (*Lane, error) {
	l := s.myLanes[0].Load()
	if n := s.laneCount.Load(); n > 1 {
		// Goroutines have different stacks, so they tend to keep to different lanes.
		stack := uint32(uintptr(unsafe.Pointer(&ref))>>11) * 0x9e3779b1
		l = s.myLanes[uint64(stack)*uint64(min(n, among))>>32%lanesPerAgent].Load()
	}
	if l != nil && s.Usable() && l.tryAcquire(state, ref) {
		return l, nil
	}
	return s.acquireSlow(state, ref, among)
}

func (s *Segment) acquireSlow(state laneWord, ref Ref, among uint32) (*Lane, error) {
	var p patience
	var refused error
	for {
		if err := s.Err(); err != nil {
			return nil, err
		}
		n := min(s.laneCount.Load(), among)
		for i := range n {
			if l := s.myLanes[i].Load(); l.tryAcquire(state, ref) {
				return l, nil
			}
		}
		if refused == nil && n < among && s.addingLane.CompareAndSwap(false, true) {
			refused = s.addLane(n)
			s.addingLane.Store(false)
			if refused != nil && n == 0 {
				return nil, refused
			}
			continue
		}
		if !p.yield(turnPatience) {
			if refused == nil {
				refused = fmt.Errorf("%w: this agent has %d writes and transactions in progress", ErrLimit, n)
			}
			return nil, refused
		}
	}
}

// addLane gives an agent that has n lanes another.
func (s *Segment) addLane(n uint32) error {
	if err := s.Hold(); err != nil {
		return err
	}
	defer s.Drop()
	if s.laneCount.Load() != n {
		return nil
	}
	take := func(i int) bool { return s.takeOver(&s.lanes[i].owner) }
	// A new ring costs memory for good, so an old one is preferred, even if its agent has only just died.
	index := s.takeLaneWithRing()
	if index < 0 {
		s.Patrol()
		index = s.takeLaneWithRing()
	}
	var err error
	if index < 0 {
		if index, err = s.takeSlot("writers", maxLanes, &s.laneMark, take); err != nil {
			return err
		}
	}
	failpoint.At("lane/taken")
	l := s.recoverLane(index)
	if l.ring == nil {
		if err := l.makeRing(); err != nil {
			l.shared.owner.Store(0)
			return err
		}
	}
	l.setBusy(laneIdle)
	s.myLanes[n].Store(l)
	s.laneCount.Store(n + 1)
	return nil
}

func (s *Segment) usedLanes() []sharedLane { return used(s.lanes[:], &s.laneMark) }

func (s *Segment) takeLaneWithRing() int {
	lanes := s.usedLanes()
	for i := range lanes {
		if lanes[i].ring.Load() != 0 && s.takeOver(&lanes[i].owner) {
			return i
		}
	}
	return -1
}

// recoverLane ends whatever the last owner of a lane left unfinished. This agent has taken the lane over.
func (s *Segment) recoverLane(index int) *Lane {
	shared := &s.lanes[index]
	l := &Lane{
		seg: s, shared: shared, index: uint32(index), held: s.heldTag(), busy: laneWord(shared.busy.Load()),
		poolStart: Addr(s.poolStart(NeedRoom) * pageAddrs), ring: s.ringOf(shared), position: shared.position(),
	}
	interrupted := status(shared.status.Load()).state() != txIdle
	if interrupted {
		shared.abort()
		s.settleClaims(func(c claimView) bool { return c.lane == shared })
		failpoint.At("lane/claims-settled")
	}
	l.recoverRing()
	if interrupted {
		l.endTransaction()
	}
	if l.busy.state() != laneParked {
		s.WakeAll() // in case it died just before it would have
	}
	l.setBusy(laneParked)
	failpoint.At("lane/recovered")
	return l
}

// parkLanes waits for this agent's writes in progress, and gives back what its lanes cache.
func (s *Segment) parkLanes() {
	for i := range s.laneCount.Load() {
		l := s.myLanes[i].Load()
		for p := (patience{}); !l.tryAcquire(laneTaken, 0); {
			if !p.yield(turnPatience) {
				s.deaths.Add(1) // only damage keeps a lane so long; leave it to a sweep
				return
			}
		}
		if l.claims != 0 {
			s.free(l.claims)
		}
		l.flush()
		l.setBusy(laneParked)
	}
}

// awaitGrace reports whether every critical section that is open now has ended within the limit.
func (s *Segment) awaitGrace(limit time.Duration) bool {
	var p patience
	lanes := s.usedLanes()
	for i := range lanes {
		lane := &lanes[i]
		busy := lane.busy.Load()
		for laneWord(busy).state() == laneCritical && lane.busy.Load() == busy && s.Alive(Holder(lane.owner.Load())) {
			if !s.Usable() || !p.wait(limit) {
				return false
			}
		}
	}
	return true
}
