package shm

// Activity is what one agent has been seen to write.
type Activity struct {
	Writes uint64
	Last   int64 // the time of the latest, or 0
}

// Tally counts each agent's writes by looking at the rings, so writers keep no count. It writes nothing to the
// segment, and is not safe for concurrent use.
type Tally struct {
	seg       *Segment
	positions []uint64 // of each lane, at the last look
	byHolder  map[Holder]*Activity
}

// Tally returns a tally whose counts begin with its first Read.
func (s *Segment) Tally() *Tally { return &Tally{seg: s} }

// Read returns the activity of each of the agents, in their order.
func (t *Tally) Read(agents []Agent) []Activity {
	first, before := t.byHolder == nil, t.byHolder
	t.byHolder = make(map[Holder]*Activity, len(agents))
	authors := make(map[uint32]author, len(agents))
	for _, agent := range agents {
		activity := before[agent.Holder]
		if activity == nil {
			activity = new(Activity)
		}
		t.byHolder[agent.Holder], authors[agent.Holder.ID()] = activity, author{activity, agent.Since}
	}
	lanes := t.seg.usedLanes()
	t.positions = append(t.positions, make([]uint64, max(len(lanes)-len(t.positions), 0))...)
	for i := range lanes {
		owner, known := authors[Holder(lanes[i].owner.Load()).ID()]
		if ring := t.seg.ringOf(&lanes[i]); ring != nil && known {
			t.positions[i] = owner.count(&lanes[i], ring, t.positions[i])
		}
	}
	activities := make([]Activity, len(agents))
	for i, agent := range agents {
		if first {
			t.byHolder[agent.Holder].Writes = 0
		}
		activities[i] = *t.byHolder[agent.Holder]
	}
	return activities
}

// author is a living agent. What is older than since in its lanes is their earlier owners'.
type author struct {
	*Activity
	since int64
}

// count adds the lane's writes from a position on, and returns where they end. What the ring no longer holds
// is taken to have been like what it does.
func (a author) count(lane *sharedLane, r *ring, start uint64) (end uint64) {
	const tries = 4 // a reader that is preempted may find that a fast writer has overwritten all
	for range tries {
		if end = lane.position(); end <= start {
			return end
		}
		writes, slots, whole := a.scanBack(r, start, end)
		if whole {
			a.Writes += writes
			return end
		}
		if slots != 0 {
			a.Writes += uint64(float64(writes) * float64(end-start) / float64(slots))
			return end
		}
	}
	return start
}

// scanBack counts the agent's writes from the newest, and tells how many slots it read and whether those were all.
func (a author) scanBack(r *ring, start, end uint64) (writes, slots uint64, whole bool) {
	for position := end; position > start; position-- {
		s := &r[(position-1)%ringSlots]
		word := slotWord(s.word.Load()) // Pair 11
		time := int64(s.payload[1])
		fenceLoads()
		if word.position() != position-1 || slotWord(s.word.Load()) != word { // Pair 10
			return writes, end - position, false
		}
		if word.state() != slotDone || word.words() == 0 {
			continue
		}
		if time < a.since {
			break
		}
		writes, a.Last = writes+1, max(a.Last, time)
	}
	return writes, end - start, true
}
