package shm

import (
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Dimensions is the number of ways in which a sleeper can narrow what wakes it.
const Dimensions = 3

// Interest lists, for each dimension, the values that a change is about or that a sleeper cares for.
// They match if they share a value in every dimension. An empty list stands for all values.
type Interest [Dimensions][]uint32

// The topic table is a Bloom filter for each bell, stored across: a bucket has one bit per bell.
// The first buckets are for bells that take every value of a dimension, and then for those that follow agents.
const (
	membersBucket = Dimensions
	fixedBuckets  = Dimensions + 1
)

func buckets(dimension int, value uint32) (a, b uint64) {
	const n = topicBuckets - fixedBuckets
	hash := (uint64(value)<<2 | uint64(dimension)) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>29) * 0xbf58476d1ce4e5b9
	return fixedBuckets + (hash>>32)*n>>32, fixedBuckets + uint64(uint32(hash))*n>>32
}

type bellSlot struct {
	owner  atomic.Uint64
	futex  atomic.Uint32 // a count of sleeps (30 bits) and a state (2 bits)
	ignore atomic.Uint32 // a Holder whose changes need not wake it
	rungAt atomic.Int64  // no later than the first ring since it was armed, or 0
	_      [40]byte
}

const (
	bellArmed   = iota + 1 // 0 is awake
	bellRinging            // a waker may have died before its system call, so the next one makes it too

	// sleepLimit is a last resort. It is the janitor that makes up for a writer who stops before it can ring.
	sleepLimit = time.Minute
	shortSleep = 100 * time.Millisecond
	// stallLimit is longer than a running writer takes from its message to its ring.
	stallLimit = time.Millisecond

	futexWait = 0
	futexWake = 1
)

// Bell lets one goroutine sleep until there is a change that may interest it.
type Bell struct {
	seg   *Segment
	index int
	slot  *bellSlot
	armed uint32
}

// Bell returns a bell, which the caller must Close.
func (s *Segment) Bell(interest Interest, ignoreOwn, members bool) (*Bell, error) {
	if err := s.Hold(); err != nil {
		return nil, err
	}
	index, err := s.takeSlot("sleeping watchers", maxBells, &s.bellMark, func(i int) bool {
		return s.takeOver(&s.bells[i].owner)
	})
	if err != nil {
		s.Drop()
		return nil, err
	}
	failpoint.At("bell/taken")
	b := &Bell{seg: s, index: index, slot: &s.bells[index]}
	s.clearBell(index)
	if ignoreOwn {
		b.slot.ignore.Store(uint32(s.self))
	}
	topics, bit := &s.topics[index/64], uint64(1)<<(index%64)
	if members {
		topics[membersBucket].Or(bit)
	}
	for dimension, values := range interest {
		if len(values) == 0 {
			topics[dimension].Or(bit)
		}
		for _, value := range values {
			first, second := buckets(dimension, value)
			topics[first].Or(bit)
			topics[second].Or(bit)
		}
	}
	return b, nil
}

func (s *Segment) clearBell(index int) {
	bit := uint64(1) << (index % 64)
	s.asleep[index/64].And(^bit)
	s.bells[index].ignore.Store(0)
	for i := range topicBuckets {
		if bucket := &s.topics[index/64][i]; bucket.Load()&bit != 0 {
			bucket.And(^bit)
		}
	}
}

// Close frees the bell.
func (b *Bell) Close() {
	b.Disarm()
	b.slot.owner.Store(0)
	b.seg.Drop()
}

// Arm asks to be woken. The caller must look for changes once more before it sleeps, and Disarm in the end.
func (b *Bell) Arm() {
	b.armed = (b.slot.futex.Load()+4)&^3 | bellArmed
	b.slot.rungAt.Store(0)
	b.slot.futex.Store(b.armed)
	b.seg.asleep[b.index/64].Or(1 << (b.index % 64)) // Pair 12
	failpoint.At("bell/armed")
}

// Disarm spares the writers the cost of waking.
func (b *Bell) Disarm() { b.seg.asleep[b.index/64].And(^uint64(1 << (b.index % 64))) }

// Sleep returns once the bell has rung since Arm, or a writer may have failed to ring it, or for no reason.
func (b *Bell) Sleep() {
	limit := unix.NsecToTimespec(int64(sleepLimit))
	if b.seg.version == 1 || !b.seg.janitor.running.Load() { // see Feed.Skip for the first
		limit = unix.NsecToTimespec(int64(shortSleep))
	}
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.slot.futex)), futexWait, uintptr(b.armed),
		uintptr(unsafe.Pointer(&limit)), 0, 0)
}

// Silent reports whether nobody has rung since Arm.
func (b *Bell) Silent() bool { return b.slot.futex.Load() == b.armed }

// Ring wakes the sleeper. It may be called from any goroutine, even after Close.
func (b *Bell) Ring() { b.slot.ring() }

func (slot *bellSlot) ring() {
	word := slot.futex.Load()
	ringing := word&^3 | bellRinging
	if word&3 == bellArmed {
		slot.rungAt.CompareAndSwap(0, Now())
	}
	if word != ringing && (word&3 != bellArmed || !slot.futex.CompareAndSwap(word, ringing)) {
		return
	}
	failpoint.At("bell/ringing")
	slot.nudge()
	slot.futex.CompareAndSwap(ringing, word&^3)
}

// nudge makes a sleeper look, and leaves its bell silent.
func (slot *bellSlot) nudge() {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&slot.futex)), futexWake, 1)
}

func (s *Segment) eachOwnSleeper(visit func(*bellSlot)) {
	for word := range s.usedBellWords() {
		for sleepers := s.asleep[word].Load(); sleepers != 0; sleepers &= sleepers - 1 {
			if slot := &s.bells[word*64+bits.TrailingZeros64(sleepers)]; slot.owner.Load() == uint64(s.self) {
				visit(slot)
			}
		}
	}
}

// mayOweRing reports whether a writer may have stopped between a change and the ring for it. It has its lane
// until then, and whoever takes over the lane of a dead one rings every bell.
func (s *Segment) mayOweRing() bool {
	lanes, long := s.usedLanes(), Now()-int64(stallLimit)
	for i := range lanes {
		lane := &lanes[i]
		if r := s.ringOf(lane); r != nil && laneWord(lane.busy.Load()).state() >= laneTaken {
			// A message that is still unfinished is later than the last finished one.
			if sent, _ := r.timeAt(slotWord(lane.latest.Load()).position()); sent < long || sent > Now() {
				return true
			}
		}
	}
	return false
}

func (s *Segment) usedBellWords() int { return int(min(s.bellMark.Load(), maxBells)+63) / 64 }

// AnyAsleep reports whether Wake may have anybody to consider.
func (s *Segment) AnyAsleep() bool {
	return s.asleep[0].Load() != 0 || s.bellMark.Load() > 64 // Pair 12
}

// interested returns which of 64 bells may care for a value of a dimension.
func (s *Segment) interested(word, dimension int, value uint32) uint64 {
	first, second := buckets(dimension, value)
	topics := &s.topics[word]
	return topics[dimension].Load() | topics[first].Load()&topics[second].Load()
}

// MayWake reports whether Wake could wake anybody for a change with one value in each dimension, the first of
// which has two. It spares most writes the cost of making an Interest.
func (s *Segment) MayWake(first, also, second, third uint32) bool {
	for word := range s.usedBellWords() {
		sleepers := s.asleep[word].Load() // Pair 12
		if among := s.interested(word, 0, first); first == also {
			sleepers &= among
		} else {
			sleepers &= among | s.interested(word, 0, also)
		}
		if sleepers != 0 && sleepers&s.interested(word, 1, second)&s.interested(word, 2, third) != 0 {
			return true
		}
	}
	return false
}

// Wake wakes the sleepers whom a committed change of this agent may interest.
// Those who ignore the agent's own changes are woken only if evenOwn is set.
// The caller must still have the lane that sent the message.
func (s *Segment) Wake(about *Interest, evenOwn bool) {
	author := s.self
	if evenOwn {
		author = 0
	}
	failpoint.At("bell/waking")
	for word := range s.usedBellWords() {
		sleepers := s.asleep[word].Load() // Pair 12
		for dimension := 0; dimension < Dimensions && sleepers != 0; dimension++ {
			var among uint64
			for _, value := range about[dimension] {
				among |= s.interested(word, dimension, value)
			}
			if len(about[dimension]) != 0 {
				sleepers &= among
			}
		}
		s.ringBells(word, sleepers, author)
	}
}

func (s *Segment) ringBells(word int, sleepers uint64, author Holder) {
	for ; sleepers != 0; sleepers &= sleepers - 1 {
		if slot := &s.bells[word*64+bits.TrailingZeros64(sleepers)]; author == 0 || slot.ignore.Load() != uint32(author) {
			slot.ring()
		}
	}
}

// WakeAll wakes every sleeper.
func (s *Segment) WakeAll() {
	for word := range s.usedBellWords() {
		s.ringBells(word, s.asleep[word].Load(), 0)
	}
}

func (s *Segment) wakeForMembers() {
	for word := range s.usedBellWords() {
		s.ringBells(word, s.asleep[word].Load()&s.topics[word][membersBucket].Load(), 0)
	}
}
