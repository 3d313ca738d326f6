package shm

import (
	"time"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// patrolPeriod is how long a death or the loss of the file's name can go unnoticed.
const patrolPeriod = 200 * time.Millisecond

// janitor is the goroutine with which each agent does its share of the upkeep, in place of a daemon.
type janitor struct{ quit, done chan struct{} }

// StartJanitor begins the upkeep. It calls chores after each round, for the upkeep of the layer above.
func (s *Segment) StartJanitor(chores func()) {
	if failpoint.Scheduled() {
		return
	}
	s.janitor = janitor{quit: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(s.janitor.done)
		// An agent that only looks and leaves is spared the work.
		timer := time.NewTimer(patrolPeriod / 100)
		defer timer.Stop()
		for {
			select {
			case <-s.janitor.quit:
				return
			case <-timer.C:
			}
			if s.checkName(); !s.usable() {
				return
			}
			if s.takePatrolTurn() {
				s.Reclaim()
			}
			chores()
			timer.Reset(patrolPeriod)
		}
	}()
}

// takePatrolTurn spreads the patrols over the agents, so that their cost does not grow with its square.
func (s *Segment) takePatrolTurn() bool {
	last, now := s.lastPatrol.Load(), Now()
	return uint64(now-last) >= uint64(patrolPeriod/2) && s.lastPatrol.CompareAndSwap(last, now)
}

func (j janitor) stop() {
	if j.quit != nil {
		close(j.quit)
		<-j.done
	}
}
