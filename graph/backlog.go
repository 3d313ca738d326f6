package graph

import (
	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
)

// The lanes of a cursor.
const (
	smallLane = iota
	largeLane
)

// bundle is objects and rows that must travel together, because commits have changed them together.
// Since only the latest state of each is sent, commits that share one are in one bundle.
type bundle struct {
	members []object
	first   [1]object // room for the usual case
	into    *bundle   // that it has been merged into
	round   uint64    // of the backlog, when it began
	since   int64
	lane    int
	taken   bool // by an export that is being prepared
}

// backlog is what a cursor still has to send, in the order in which it began to wait.
type backlog struct {
	pending map[object]*bundle
	queues  [changeset.Lanes][]*bundle // with some that have since been merged, moved or sent

	// A bundle is open until it is acknowledged. The round ends when none of those that it began with is.
	round      uint64
	open, owed int
}

func (b *backlog) bundleOf(o object) *bundle {
	found := b.pending[o]
	if found == nil || found.into == nil {
		return found
	}
	for found.into != nil {
		if found.into.into != nil {
			found.into = found.into.into
		}
		found = found.into
	}
	b.pending[o] = found
	return found
}

// add notes that these have changed together.
func (b *backlog) add(members ...object) {
	var joint *bundle
	for _, o := range members {
		joint = b.merge(joint, b.bundleOf(o))
	}
	if joint == nil && len(members) != 0 {
		joint = &bundle{round: b.round, since: lww.Now()}
		joint.members, b.queues[smallLane] = joint.first[:0], append(b.queues[smallLane], joint)
		b.open++
	}
	for _, o := range members {
		if b.pending[o] == nil {
			b.pending[o], joint.members = joint, append(joint.members, o)
		}
	}
}

// merge returns the older of two bundles, which then has all of both. Either may be nil.
func (b *backlog) merge(older, newer *bundle) *bundle {
	if older == nil || newer == nil || older == newer {
		if older == nil {
			return newer
		}
		return older
	}
	if newer.since < older.since {
		older, newer = newer, older
	}
	if len(newer.members) > len(older.members) {
		older.members, newer.members = newer.members, older.members
	}
	b.absorb(older, newer)
	return older
}

// extend adds objects, with all that they wait with, after the members of a bundle.
func (b *backlog) extend(into *bundle, members ...object) {
	for _, o := range members {
		if other := b.bundleOf(o); other == nil {
			b.pending[o], into.members = into, append(into.members, o)
		} else if other != into && !other.taken {
			b.absorb(into, other)
		}
	}
}

func (b *backlog) absorb(into, other *bundle) {
	into.members, other.members, other.into = append(into.members, other.members...), nil, into
	into.round, other.round = min(into.round, other.round), max(into.round, other.round)
	into.since = min(into.since, other.since)
	b.close(other)
}

// close ends a bundle that has been acknowledged, or needs no sending.
func (b *backlog) close(done *bundle) {
	if b.open--; done.round < b.round {
		b.owed--
	}
}

func (b *backlog) beginRound() { b.round, b.owed = b.round+1, b.open }

func (c *bundle) waitsIn(lane int) bool { return c.into == nil && c.lane == lane }

// sent is the lane of a bundle that has left the queues.
const sent = -1

// front returns the bundle that has waited longest in a lane, or nil.
func (b *backlog) front(lane int) *bundle {
	for queue := &b.queues[lane]; len(*queue) != 0; *queue = (*queue)[1:] {
		if first := (*queue)[0]; first.waitsIn(lane) {
			return first
		}
		(*queue)[0] = nil
	}
	return nil
}

func (b *backlog) remove(taken *bundle) {
	taken.lane = sent
	for _, o := range taken.members {
		delete(b.pending, o)
	}
}

func (b *backlog) moveToLargeLane(large *bundle) {
	large.lane, b.queues[largeLane] = largeLane, append(b.queues[largeLane], large)
}

// restore puts bundles that were sent back at the front of the small lane.
func (b *backlog) restore(lost []*bundle) {
	front := make([]*bundle, 0, len(lost)+len(b.queues[smallLane]))
	for _, old := range lost {
		again := &bundle{round: old.round, since: old.since}
		b.extend(again, old.members...)
		front = append(front, again)
	}
	b.queues[smallLane] = append(front, b.queues[smallLane]...)
}

// drop closes all that waits.
func (b *backlog) drop() {
	for lane := range b.queues {
		for first := b.front(lane); first != nil; first = b.front(lane) {
			b.remove(first)
			b.close(first)
		}
	}
}
