package shm

import (
	"cmp"
	"slices"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Message is what a writer sent with one committed change.
type Message struct {
	Epoch  uint64
	Time   int64
	Author uint32
	Words  []uint64

	record Addr // that a single write has made
}

// Prefetch starts fetching what a single write has changed, for a reader who is about to look.
// Otherwise the head and each line of the record would be missed one after another.
func (s *Segment) Prefetch(m *Message) {
	if m.record != 0 && len(m.Words) != 0 {
		prefetchObject(uintptr(s.base)+uintptr(m.Words[0]>>32)*8, uintptr(s.base)+uintptr(m.record)*16)
	}
}

// Feed reads the rings of all lanes and merges them by time. It writes nothing to the segment.
// It is not safe for concurrent use.
type Feed struct {
	seg     *Segment
	cursors []cursor
	queue   []Message
	ready   int  // how many at the front of queue the last Read returned
	idle    bool // the last Read found nothing
	partial bool
	arena   []uint64
	spare   []uint64
}

type cursor struct {
	ring     *ring
	position uint64
	stalled  bool // the message here has already been waited for
}

// unfinishedSpins outlasts the moment between announcing and finishing a single write.
const unfinishedSpins = 512

// Feed returns a feed that begins now.
func (s *Segment) Feed() *Feed {
	f := &Feed{seg: s}
	f.Restart()
	return f
}

// Restart skips to the present. Changes that are under way will be reported.
func (f *Feed) Restart() {
	f.queue, f.arena, f.ready = f.queue[:0], f.arena[:0], 0
	lanes := f.lanes()
	for i := range lanes {
		// Never backwards: a gap whose writer is stuck before finishing the message would be met for ever.
		f.cursors[i] = cursor{position: max(f.cursors[i].position, lanes[i].position())}
	}
}

// lanes returns the lanes in use, each with a cursor.
func (f *Feed) lanes() []sharedLane {
	lanes := f.seg.usedLanes()
	for len(f.cursors) < len(lanes) {
		f.cursors = append(f.cursors, cursor{})
	}
	return lanes
}

// Skip passes over what cannot interest a bell that has stayed armed since before the last Read, so that unrelated
// writes do not lap a sleeper. A writer rings before it reads the clock for its lane's next message. So of the
// messages from before the first ring, only the latest of each lane is in doubt.
func (f *Feed) Skip(b *Bell) {
	const worthSkipping = 64
	lanes := f.lanes()
	for i := range lanes {
		c, latest := &f.cursors[i], slotWord(lanes[i].latest.Load()).position()
		if latest <= c.position {
			continue
		}
		if b.Silent() {
			c.position, c.stalled = latest, false
			continue
		}
		// A segment of version 1 may have writers that do not date their rings.
		r := f.seg.ringOf(&lanes[i])
		if latest-c.position < worthSkipping || r == nil || f.seg.version == 1 {
			continue
		}
		for at, rungAt := latest, b.slot.rungAt.Load(); at > c.position && latest-at < ringSlots; at-- {
			if time, found := r.timeAt(at); found && time < rungAt {
				c.position, c.stalled = at, false
			}
		}
	}
}

// Read returns the messages that have come, which stay valid until the next call. A message comes after every
// one whose change it could have seen, provided that its time is later. After a gap the caller must Restart.
func (f *Feed) Read() (messages []Message, gap bool) {
	f.dropReturned()
	// A reader that has caught up is most likely waiting for one message. Looking for a second in the same
	// ring would cost it another cache miss, and the message can depend only on the other rings.
	if f.partial = f.idle; f.idle {
		lane, whole := f.gather(noLane, 1)
		if whole && len(f.queue) == 1 {
			_, whole = f.gather(lane, ringSlots)
		}
		if f.idle = len(f.queue) == 0; !whole {
			return nil, true
		}
		if len(f.queue) <= 1 {
			f.ready, f.partial = len(f.queue), !f.idle
			return f.queue, false
		}
		f.partial = false
	}
	if _, whole := f.gather(noLane, ringSlots); !whole {
		return nil, true
	}
	if f.idle = len(f.queue) == 0; f.idle {
		return nil, false
	}
	// What the messages in hand depend on was committed before they were, so one more look finds all of it.
	// Of the rest, only what is no later than they are can be handed on yet.
	horizon := f.queue[0].Time
	for i := range f.queue {
		horizon = max(horizon, f.queue[i].Time)
	}
	if _, whole := f.gather(noLane, ringSlots); !whole {
		return nil, true
	}
	if f.ready = len(f.queue); f.ready > 1 {
		slices.SortStableFunc(f.queue, func(a, b Message) int { return cmp.Compare(a.Time, b.Time) })
		for f.queue[f.ready-1].Time > horizon {
			f.ready--
		}
	}
	return f.queue[:f.ready], false
}

// Partial reports whether the last Read may have left out messages that had come before it began.
func (f *Feed) Partial() bool { return f.partial }

func (f *Feed) dropReturned() {
	if f.ready == 0 {
		return
	}
	f.queue = f.queue[:copy(f.queue, f.queue[f.ready:])]
	f.ready, f.arena, f.spare = 0, f.spare[:0], f.arena
	for i := range f.queue {
		start := len(f.arena)
		f.arena = append(f.arena, f.queue[i].Words...)
		f.queue[i].Words = f.arena[start:]
	}
}

const noLane = -1

// gather appends to the queue the decided messages of every ring but one, up to so many from each.
// It returns the last lane that had any, and false at a gap.
func (f *Feed) gather(except, most int) (lane int, whole bool) {
	lanes := f.lanes()
	for i := range lanes {
		c := &f.cursors[i]
		if c.ring == nil {
			c.ring = f.seg.ringOf(&lanes[i])
		}
		if c.ring == nil || i == except {
			continue
		}
		// At most one lap, so that a fast writer cannot keep the reader here.
		for had, end := len(f.queue), c.position+ringSlots; c.position < end && len(f.queue)-had < most; {
			w := slotWord(c.ring[c.position%ringSlots].word.Load()) // Pair 11
			// A slot that is ahead of its own writer is damaged, and as good as blank until it is written again.
			if w.position() > c.position && lanes[i].position() > c.position {
				return lane, false
			}
			if w.position() != c.position || w.state() == slotBlank {
				break
			}
			more, whole := f.take(&lanes[i], c, w)
			if !whole {
				return lane, false
			}
			if len(f.queue) > had {
				lane = i
			}
			if !more {
				break
			}
		}
	}
	return lane, true
}

// take handles the message at the cursor. It reports whether to look further, and false for whole at a gap.
func (f *Feed) take(lane *sharedLane, c *cursor, w slotWord) (more, whole bool) {
	first, state := &c.ring[c.position%ringSlots], w.state()
	if state < slotDone {
		if !c.stalled { // the reader is right behind the writer, so let the record come while the head does
			f.seg.Prefetch(&Message{record: head(first.payload[2]).addr(), Words: first.payload[prefixWords:]})
		}
		// Asking the head is quicker than waiting for the mark, which has to take this line back first.
		if state = f.seg.outcome(lane, first, w); state != slotDone {
			for spins := 0; !c.stalled && spins < unfinishedSpins && first.word.Load() == uint64(w); {
				spins++
			}
			c.stalled = true
		}
	}
	failpoint.At("feed/decided")
	start := len(f.arena)
	if state == slotDone {
		for i := range slotsFor(w.words()) {
			f.arena = append(f.arena, c.ring[(c.position+i)%ringSlots].payload[:]...)
		}
	}
	// The writer blanks this slot before it overwrites any that follows.
	fenceLoads()
	if now := slotWord(first.word.Load()); now != w && now != w.withState(state) { // Pair 10
		f.arena = f.arena[:start]
		return true, true
	}
	if state < slotDone {
		return false, true
	}
	c.position, c.stalled = c.position+slotsFor(w.words()), false
	if state != slotDone {
		return true, true
	}
	words := f.arena[start:]
	f.queue = append(f.queue, Message{
		Epoch: words[0] >> agentBits, Author: uint32(words[0] & MaxAgentID), Time: int64(words[1]),
		Words: words[prefixWords : prefixWords+w.words()], record: head(words[2]).addr(),
	})
	return true, w.words() != tooLong
}

// tooLong is the length of the message that stands in for one above MaxMessageWords.
const tooLong = 1

// gapMessage makes every reader list the graph again. Ordinary messages are empty or have at least two words.
var gapMessage = make([]uint64, tooLong)
