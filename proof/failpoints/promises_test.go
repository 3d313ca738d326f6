//go:build failpoints

package failpoints

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestAKilledAgentHurtsNobodyAndItsOperationIsAllOrNothing(t *testing.T) {
	eachStop(t, slices.Concat(operations, ledgerOperations), func(t *testing.T, s *scenario, at stop) {
		tr := s.stage(t, at)
		tr.victim.reach(at)
		tr.victim.Kill()
		atDeath := tr.observeStopped()
		if s.othersFinish {
			atDeath = s.rehearsal.after
		}
		// In some trials the sweep is the first to meet what the victim has left, and in the rest the others are.
		if at.nth > 1 || s.othersFinish {
			tr.reclaim()
		}
		tr.work()
		tr.reclaim()
		require.Equal(t, atDeath, tr.observe(), "the operation's fate has changed since the victim died")
		tr.requireHostsConvergeOn(atDeath)
		tr.requireAllReclaimed()
	})
}

func TestAPausedAgentHoldsUpNobodyAndThenCompletesItsOperation(t *testing.T) {
	eachStop(t, slices.Concat(operations, ledgerOperations), func(t *testing.T, s *scenario, at stop) {
		tr := s.stage(t, at)
		tr.victim.reach(at)
		tr.victim.pause()
		atPause := tr.observeStopped()
		tr.checkBesidePaused()
		tr.work()
		require.Equal(t, atPause, tr.observe(), "the operation's fate has changed while the victim was paused")

		tr.victim.resume()
		if s.mayFill && tr.victim.outcome == full {
			require.Equal(t, tr.before, tr.observe())
		} else {
			require.Equal(t, succeeded, tr.victim.outcome)
			require.Equal(t, s.rehearsal.after, tr.observe())
			tr.requireHostsConvergeOn(s.rehearsal.after)
		}
		tr.finishVictim()
	})
}

func TestAPausedAgentHarmsNothingWhenItsNodesAreGoneAndTheirMemoryReused(t *testing.T) {
	eachStop(t, slices.Concat(operations, ledgerOperations), func(t *testing.T, s *scenario, at stop) {
		tr := s.stage(t, at)
		tr.victim.reach(at)
		tr.victim.pause()
		// Not observed first: that takes a view, which would spare the victim some of its surprises.
		tr.deleteVictimsNodes()
		tr.insertFillers(0)
		tr.work()

		tr.victim.resume()
		allowed := []string{succeeded, notFound}
		if s.mayFill {
			allowed = append(allowed, full)
		}
		require.Contains(t, allowed, tr.victim.outcome)
		if left := tr.observe().without(isOfLedger); len(left) != 0 {
			inserted := s.rehearsal.after.without(func(key string) bool { return tr.before[key] != "" || isOfLedger(key) })
			require.Equal(t, inserted, left, "only an insert can have outlived the deletes")
		}
		tr.requireHostsConvergeOn(tr.observe())
		tr.finishVictim()
	})
}

// finishVictim pays any sweep that is owed before the victim leaves, so that none can hide what it leaks.
func (tr *trial) finishVictim() {
	graphtest.Check(tr.t, tr.g)
	tr.victim.Finish()
	tr.requireAllReclaimed()
}
