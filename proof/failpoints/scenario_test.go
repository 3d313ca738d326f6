//go:build failpoints

package failpoints

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

// scenario is one operation of a victim, with what it takes to lead that through some failure points.
type scenario struct {
	name     string
	settings graph.GraphSettings
	// prepare runs in the test, warmUp and act in the victim. Only act is stopped.
	prepare func(*graph.Graph) error
	warmUp  []func(*victim) error
	act     func(*victim) error

	// corpse is another victim, which is killed at corpseAt just before this one acts.
	corpse   string
	corpseAt stop
	// only is the one point to stop at, where a janitor makes passing the others a matter of time.
	only string
	// sleeper has a watcher asleep when the victim acts.
	sleeper bool
	// othersFinish marks an operation that the survivors complete if the victim dies.
	othersFinish bool
	// mayFill marks one that fails with ErrFull if the others take the room.
	mayFill bool

	// peer runs after prepare, and gives the graph a past with another host.
	peer func(g, peer *graph.Graph) error
	// othersDeliver marks an operation whose effect the next exchange with that host has too.
	othersDeliver bool

	rehearsal *rehearsal
}

func scenarioNamed(name string) *scenario {
	all := slices.Concat(operations, ledgerOperations, lifecycles, corpses, []*scenario{forgetting})
	return all[slices.IndexFunc(all, func(s *scenario) bool { return s.name == name })]
}

func (s *scenario) settingsIn(dir string) graph.GraphSettings {
	settings := s.settings
	settings.Name, settings.Dir, settings.MaxSize = "test", dir, cmp.Or(settings.MaxSize, 64<<20)
	return settings
}

// rehearsal is what a scenario does when nobody disturbs it.
type rehearsal struct {
	stops []stop // the first and the last pass of each point
	after state
}

func (s *scenario) rehearse(t testing.TB) *rehearsal {
	if s.rehearsal != nil {
		return s.rehearsal
	}
	var r rehearsal
	var c *child
	scope := &scope{TB: t}
	defer scope.end()
	if slices.Contains(lifecycles, s) {
		c, _ = s.stageLifecycle(scope, stop{})
		c.proceed()
	} else {
		trial := s.stage(scope, stop{})
		c = trial.victim
		c.proceed()
		r.after = trial.withLedger(stateOf(t, trial.g).victimsPart())
	}
	require.Equal(t, succeeded, c.outcome, s.name)
	c.Finish()
	for _, point := range slices.Sorted(maps.Keys(c.hits)) {
		if s.only != "" && point != s.only {
			continue
		}
		if r.stops = append(r.stops, stop{point, 1}); c.hits[point] > 1 {
			r.stops = append(r.stops, stop{point, c.hits[point]})
		}
	}
	s.rehearsal = &r
	return &r
}

// eachStop runs a subtest for every stop of some scenarios, or with -short one for every point.
func eachStop(t *testing.T, scenarios []*scenario, test func(*testing.T, *scenario, stop)) {
	tried := map[string]bool{}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			for _, at := range s.rehearse(t).stops {
				if !testing.Short() || !tried[at.point] {
					tried[at.point] = true
					t.Run(at.String(), func(t *testing.T) { test(t, s, at) })
				}
			}
		})
	}
}

// scope cleans up before its test ends, for a test or benchmark that goes through many graphs.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *scope) end() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
