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
	// turnPatience is how long a goroutine waits for one of its agent's lanes or snapshots. It is reached only if
	// the callbacks that have them are all stuck, as when each waits for yet another.
	turnPatience = 10 * time.Second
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

// wait lets a moment pass for another process, or reports false once limit has gone by since its first call.
func (p *patience) wait(limit time.Duration) bool {
	if !p.lasts(limit) {
		return false
	}
	if p.waited > spinPatience {
		// time.Sleep can take a millisecond. A signal only ends the nap early.
		nap := unix.NsecToTimespec(int64(max(napLength, min(p.waited/4, time.Millisecond))))
		_ = unix.Nanosleep(&nap, nil)
	}
	return true
}

// yield is wait for another goroutine of this process, which may need this one's thread.
func (p *patience) yield(limit time.Duration) bool {
	if !p.lasts(limit) {
		return false
	}
	if p.waited > spinPatience {
		time.Sleep(min(p.waited/4, limit/100))
	}
	return true
}

func (p *patience) lasts(limit time.Duration) bool {
	failpoint.At("wait")
	if p.turns++; failpoint.Scheduled() {
		return p.turns <= scheduledTurns
	}
	now := Now()
	if p.turns == 1 {
		p.start = now
	}
	p.waited = time.Duration(now - p.start)
	return p.waited < limit
}
