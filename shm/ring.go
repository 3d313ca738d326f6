package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// A ring holds a lane's latest messages. Only the lane's owner writes it, and it never waits for a reader.
// A message is the epoch and author, the time, the head that a single write is trying to install, and the caller's
// words, in as many slots as it needs.
type ring [ringSlots]slot

// slot is one cache line, so that a short message costs a polling reader one miss.
type slot struct {
	word    atomic.Uint64 // a slotWord
	payload [slotWords]uint64
}

const (
	ringPages   = 2
	ringSlots   = ringPages * pageBytes / 64
	slotWords   = 7
	prefixWords = 3

	// MaxMessageWords keeps a message to a third of the ring. Readers treat a longer one as a gap.
	MaxMessageWords = ringSlots / 3 * slotWords
)

// slotWord is the position (48 bits), the caller's words in the message (13 bits) and a state (3 bits).
// Positions count slots from the ring's creation, so a reader can tell a later lap from its own.
type slotWord uint64

const (
	slotBlank       slotWord = iota // being written, or a later slot of a message
	slotSingle                      // announced; the object's head tells whether it has landed
	slotTransaction                 // announced; the lane's status tells
	slotDone
	slotCancelled
)

func newSlotWord(position uint64, words int, state slotWord) slotWord {
	return slotWord(position)<<16 | slotWord(words)<<3 | state
}

func (w slotWord) position() uint64 { return uint64(w >> 16) }
func (w slotWord) words() int       { return int(w >> 3 & (1<<13 - 1)) }
func (w slotWord) state() slotWord  { return w & 7 }

func (w slotWord) withState(state slotWord) slotWord { return w&^7 | state }

func slotsFor(words int) uint64 { return uint64(prefixWords+words+slotWords-1) / slotWords }

func (s *Segment) ringOf(lane *sharedLane) *ring {
	page := lane.ring.Load() // Pair 9
	if page < uint64(s.firstPage) || page >= uint64(s.maxPages) || !s.backed((page+ringPages)*pageWords) {
		return nil
	}
	return (*ring)(unsafe.Add(s.base, page*pageBytes))
}

// timeAt returns the time of the message that begins at a position, and false if the ring has none there.
func (r *ring) timeAt(position uint64) (int64, bool) {
	first := &r[position%ringSlots]
	w := slotWord(first.word.Load()) // Pair 11
	time := int64(first.payload[1])
	if fenceLoads(); w.position() != position || w.state() == slotBlank || first.word.Load() != uint64(w) { // Pair 10
		return 0, false
	}
	return time, true
}

func (l *Lane) makeRing() error {
	s, state := l.seg, newPageState(pageRing, l.index)
	// An earlier owner may have died just before it could record the ring.
	page, end := s.firstPage, s.backedPages()
	for page < end && s.pageState(page) != state {
		page++
	}
	if page == end {
		var err error
		if page, err = l.rawRun(ringPages, NeedReplace); err != nil {
			return err
		}
		clear(s.words(uint64(page)*pageWords, ringPages*pageWords))
		s.setPage(page, state)
		failpoint.At("lane/ring-made")
	}
	l.shared.ring.Store(uint64(page)) // Pair 9
	if l.ring = s.ringOf(l.shared); l.ring == nil {
		return Damaged("the ring of lane %d lies outside the file", l.index)
	}
	return nil
}

// position returns where the lane's next message goes, or where its unfinished one is.
func (lane *sharedLane) position() uint64 {
	if latest := slotWord(lane.latest.Load()); latest != 0 {
		return latest.position() + slotsFor(latest.words())
	}
	return 0
}

// announce writes a message whose change is about to be tried.
func (l *Lane) announce(state slotWord, epoch uint64, time int64, intended head, message []uint64) {
	first, word := &l.ring[l.position%ringSlots], newSlotWord(l.position, len(message), state)
	l.announced = word
	storeFirst(&first.word, uint64(word.withState(slotBlank))) // Pair 10
	first.payload[0], first.payload[1] = epoch<<agentBits|uint64(l.held.holder().ID()), uint64(time)
	first.payload[2] = uint64(intended)
	if len(message) == 4 {
		// A loop or a call would cost a single write of one attribute a tenth of its time.
		first.payload[3], first.payload[4], first.payload[5], first.payload[6] = message[0], message[1], message[2], message[3]
	} else {
		l.copyMessage(first, message)
	}
	failpoint.At("ring/written")
	storeRelease(&first.word, uint64(word)) // Pair 11
}

func (l *Lane) copyMessage(first *slot, message []uint64) {
	rest := message[copy(first.payload[prefixWords:], message):]
	for position := l.position + 1; len(rest) != 0; position++ {
		next := &l.ring[position%ringSlots]
		storeFirst(&next.word, uint64(newSlotWord(position, 0, slotBlank)))
		rest = rest[copy(next.payload[:], rest):]
	}
}

// redate changes the epoch of the announced message of a transaction that has not yet committed.
func (l *Lane) redate(epoch uint64) {
	l.ring[l.position%ringSlots].payload[0] = epoch<<agentBits | uint64(l.seg.self.ID())
}

func (l *Lane) finishMessage(state slotWord) {
	word := l.announced.withState(state)
	storeRelease(&l.ring[l.position%ringSlots].word, uint64(word)) // Pair 11
	failpoint.At("ring/marked")
	storeRelease(&l.shared.latest, uint64(word))
	l.position += slotsFor(word.words())
}

// recoverRing finishes the last message of an earlier owner, whose transaction, if any, is decided.
func (l *Lane) recoverRing() {
	if l.ring == nil {
		return
	}
	w := slotWord(l.ring[l.position%ringSlots].word.Load())
	if w.position() != l.position || w.state() == slotBlank {
		return
	}
	state := l.seg.outcome(l.shared, &l.ring[l.position%ringSlots], w)
	if state != slotDone {
		state = slotCancelled
	}
	l.announced = w
	l.finishMessage(state)
}

// outcome returns slotDone or slotCancelled if the fate of an announced message can be told, and else
// its present state. The caller must check that the slot still holds w.
func (s *Segment) outcome(lane *sharedLane, first *slot, w slotWord) slotWord {
	switch w.state() {
	case slotTransaction:
		switch status(lane.status.Load()).state() {
		case txCommitted:
			return slotDone
		case txAborted:
			return slotCancelled
		}
	case slotSingle:
		intended := head(first.payload[2])
		block, seen := s.current(Ref(first.payload[prefixWords] >> 32))
		if head(seen.value) == intended {
			return slotDone
		}
		if head(seen.value).version() == intended.version()-1 {
			break
		}
		_, header := s.payload(block)
		later := (header.tag.serial() - intended.version()) & serialMask
		// Once the object has changed again there is no telling, and one message too many does no harm.
		if !seen.Unchanged() || later == 0 && block == intended.addr() || later != 0 && later < serialMask/2 {
			return slotDone
		}
		return slotCancelled
	}
	return w.state()
}
