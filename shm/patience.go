package shm

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

const (
	// claimPatience is how long a writer lets a transaction keep an object before it aborts it. It is the
	// longest that a paused agent delays another, and about the longest that a contended callback may run.
	claimPatience = 3 * time.Millisecond
	// progressPatience is the cap for a transaction that has been aborted before and is seen to be at work.
	progressPatience = 250 * time.Millisecond
	// spinPatience outlasts the commit of a small transaction that is running on another core.
	spinPatience = 5 * time.Microsecond

	napLength = 20 * time.Microsecond
	// scheduledTurns stands in for time under a test's scheduler.
	scheduledTurns = 3
)

// patience is one capped wait for another agent.
type patience struct {
	start  int64
	waited time.Duration
	turns  int
}

// wait lets a moment pass, or reports false once limit has gone by since its first call.
func (p *patience) wait(limit time.Duration) bool {
	failpoint.At("wait")
	if p.turns++; failpoint.Scheduled() {
		return p.turns <= scheduledTurns
	}
	now := Now()
	if p.turns == 1 {
		p.start = now
	}
	if p.waited = time.Duration(now - p.start); p.waited >= limit {
		return false
	}
	if p.waited > spinPatience {
		// time.Sleep can take a millisecond. A signal only ends the nap early.
		nap := unix.NsecToTimespec(int64(max(napLength, min(p.waited/4, time.Millisecond))))
		_ = unix.Nanosleep(&nap, nil)
	}
	return true
}
