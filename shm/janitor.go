package shm

import (
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// patrolPeriod is how long a death, the loss of the file's name or a ring that is owed can go unnoticed.
const patrolPeriod = 200 * time.Millisecond

// janitor is the goroutine with which each agent does its share of the upkeep, in place of a daemon.
type janitor struct {
	ticker  ticker
	done    chan struct{}
	running atomic.Bool
}

// StartJanitor begins the upkeep. It calls chores after each round, for the upkeep of the layer above.
func (s *Segment) StartJanitor(chores func()) (err error) {
	if failpoint.Scheduled() {
		return nil
	}
	// An agent that only looks and leaves is spared the work.
	if s.janitor.ticker, err = newTicker(patrolPeriod/100, patrolPeriod); err != nil {
		return err
	}
	s.janitor.done = make(chan struct{})
	s.janitor.running.Store(true)
	go func() {
		defer close(s.janitor.done)
		defer s.eachOwnSleeper((*bellSlot).ring)
		defer s.janitor.running.Store(false)
		for members := s.Members(); s.janitor.ticker.wait(); {
			if s.checkName(); !s.Usable() {
				return
			}
			if now := s.Members(); s.AnyAsleep() && (now != members || s.mayOweRing()) {
				members = now
				s.eachOwnSleeper((*bellSlot).nudge)
			}
			if s.takePatrolTurn() {
				s.Reclaim()
			}
			chores()
		}
	}()
	return nil
}

// takePatrolTurn spreads the patrols over the agents, so that their cost does not grow with its square.
func (s *Segment) takePatrolTurn() bool {
	last, now := s.lastPatrol.Load(), Now()
	return uint64(now-last) >= uint64(patrolPeriod/2) && s.lastPatrol.CompareAndSwap(last, now)
}

func (j *janitor) stop() {
	if j.done != nil {
		_ = j.ticker.file.Close() // it holds no data
		<-j.done
	}
}
