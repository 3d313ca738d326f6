package shm

import (
	"time"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// status is a count (62 bits) and the state (2 bits) of a lane's transaction. Every change adds to the count.
//
// An active transaction can be aborted by anybody, and that is all that crash recovery needs. The owner makes
// the status idle only when no head is pending on it, so whoever finds a head still pending after reading
// the status has read that of the right transaction.
type status uint64

const (
	txIdle status = iota
	txActive
	txCommitted
	txAborted
)

func (st status) state() status            { return st & 3 }
func (st status) next(state status) status { return (st+4)&^3 | state }

func (lane *sharedLane) abort() {
	for st := status(lane.status.Load()); st.state() == txActive; st = status(lane.status.Load()) {
		lane.status.CompareAndSwap(uint64(st), uint64(st.next(txAborted)))
	}
}

func (l *Lane) endTransaction() {
	storeRelease(&l.shared.status, uint64(status(l.shared.status.Load()).next(txIdle)))
}

// A claim is two words in a block of its transaction: the old record's Addr and the new one's, which are equal
// for an object that is only read; and the Holder and the lane. claimView is a reading of one.
type claimView struct {
	before, after Addr
	holder        Holder
	lane          *sharedLane
	status        status
}

// readClaim reads the claim of a pending head. The result means something only if the head is then unchanged.
func (s *Segment) readClaim(h head) (c claimView, ok bool) {
	at := h.addr().index()
	if !s.backed(at + 2) {
		return c, false
	}
	who := s.word(at + 1).Load()
	c.holder, c.lane = Holder(who>>32), &s.lanes[who%maxLanes]
	c.status = status(c.lane.status.Load()) // Pair 13; before the blocks, which are final once it says committed
	failpoint.At("claim/status-read")
	blocks := s.word(at).Load()
	c.before, c.after = Addr(blocks>>32), Addr(blocks)
	return c, c.status.state() != txIdle && c.before|c.after < 1<<30
}

func (c claimView) outcome() Addr {
	if c.status.state() == txCommitted {
		return c.after
	}
	return c.before
}

// abort aborts the claim's transaction, unless its status has changed since it was read.
func (c claimView) abort() {
	c.lane.status.CompareAndSwap(uint64(c.status), uint64(c.status.next(txAborted)))
}

// settle replaces a pending head by the outcome of its decided transaction. The blocks stay the owner's.
func (s *Segment) settle(ref Ref, h head, c claimView) {
	failpoint.At("claim/settling")
	if block := c.outcome(); block == 0 {
		s.freeHead(ref, h)
	} else {
		s.word(uint64(ref)).CompareAndSwap(uint64(h), uint64(h.next(headRecord, uint32(block))))
	}
}

// noPriority is the age of a writer that holds no claim.
const noPriority = 0

// dislodge returns once a head no longer has this pending value. It waits for the transaction, within a cap,
// and then aborts it. A transaction that has run since earlier does not wait for a later one that has itself
// had to wait, which is what breaks deadlocks.
func (s *Segment) dislodge(ref Ref, h head, since uint64) error {
	seen := Seen{s.word(uint64(ref)), uint64(h)}
	var progress uint64
	for p, extra := (patience{}), time.Duration(0); ; {
		c, ok := s.readClaim(h)
		if !seen.Unchanged() {
			return nil
		}
		if !ok {
			return Damaged("object %d is claimed by no transaction", ref)
		}
		if c.status.state() != txActive {
			s.settle(ref, h, c)
			continue
		}
		if latest := c.lane.progress.Load(); latest != progress {
			progress, extra = latest, p.waited
		}
		limit := min(claimPatience+extra, progressPatience)
		if since != noPriority && c.lane.since.Load() > since {
			limit = spinPatience
		}
		wait := p.wait
		if c.holder == s.self {
			wait = p.yield
		}
		if !wait(limit) {
			failpoint.At("claim/aborting")
			c.abort()
			failpoint.At("claim/aborted")
		}
	}
}

// settleClaims aborts and settles every claim that doomed picks.
func (s *Segment) settleClaims(doomed func(claimView) bool) {
	s.eachHead(func(ref Ref, h head) { s.settleIf(ref, h, doomed) })
}

func (s *Segment) settleIf(ref Ref, h head, doomed func(claimView) bool) {
	for h.state() == headPending {
		c, ok := s.readClaim(h)
		if !(Seen{s.word(uint64(ref)), uint64(h)}).Unchanged() || !ok || !doomed(c) {
			return
		}
		if c.status.state() == txActive {
			c.abort()
		} else {
			s.settle(ref, h, c)
		}
	}
}
