//go:build failpoints

package failpoints

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// never bounds a wait for something that takes milliseconds, so that a failure is not a hang.
const never = time.Minute

// trial is one graph with a victim that is about to act, and the other agents.
type trial struct {
	others
	scenario *scenario
	victim   *child
	mirror   *mirror
	before   state
	woken    chan error // of the scenario's sleeper
	// In a scenario with a peer, the other agents exchange changes with a third host.
	peer, witness *graph.Graph
}

func (s *scenario) stage(t testing.TB, at stop) *trial {
	settings := s.settingsIn(graphtest.Dir(t))
	settings.AgentID = 0
	g, err := openQuietly(settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	require.NoError(t, populate(g))
	if s.prepare != nil {
		require.NoError(t, s.prepare(g))
	}
	tr := &trial{others: others{t: t, g: g, settings: settings}, scenario: s}
	if s.peer != nil {
		tr.peer, tr.witness = tr.addHost("peer"), tr.addHost("witness")
		require.NoError(t, s.peer(g, tr.peer))
	}
	tr.mirror = newMirror(t, g)
	tr.victim = startVictim(t, s, settings.Dir, at)
	if s.corpse != "" {
		corpse := startVictim(t, scenarioNamed(s.corpse), settings.Dir, s.corpseAt)
		require.True(t, corpse.proceed())
		corpse.Kill()
	}
	// A view would fence the corpse's write, which is the victim's job.
	now := tr.mirror.catchUp(t)
	tr.before, tr.wrote = tr.withLedger(now.victimsPart()), now.othersPart()
	if s.sleeper {
		tr.addSleeper()
	}
	return tr
}

func (tr *trial) addSleeper() {
	watcher, err := tr.g.Watch(graph.Filter{})
	require.NoError(tr.t, err)
	armed := make(chan struct{})
	signal := sync.OnceFunc(func() { close(armed) })
	failpoint.SetHook(func(point string) {
		if point == "bell/armed" {
			signal()
		}
	})
	defer failpoint.SetHook(nil)
	tr.woken = make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), never)
		defer cancel()
		_, err := watcher.Next(ctx)
		tr.woken <- errors.Join(err, ctx.Err()) // the end of ctx would wake it too
	}()
	<-armed
}

// observe returns the victim's part of the graph, having checked the others' part and the watcher's copy.
func (tr *trial) observe() state {
	watched := tr.mirror.catchUp(tr.t)
	now := stateOf(tr.t, tr.g)
	require.Equal(tr.t, now, watched, "the watcher's copy")
	tr.requireIntact(now)
	return tr.withLedger(now.victimsPart())
}

// observeStopped requires the victim's operation to be wholly there or wholly absent.
func (tr *trial) observeStopped() state {
	now := tr.observe()
	if maps.Equal(now, tr.before) {
		return now
	}
	require.Equal(tr.t, tr.scenario.rehearsal.after, now, "neither this nor the state before, %v", tr.before)
	if tr.woken != nil {
		require.NoError(tr.t, <-tr.woken, "a sleeping watcher must hear of the change with no help from anybody")
	}
	return now
}

// checkBesidePaused checks the graph, and sweeps it after a death, while the victim is stopped.
func (tr *trial) checkBesidePaused() {
	check := func() {
		// Waiting for the victim in turns and not in time only gives up sooner.
		failpoint.SetScheduled(true)
		defer failpoint.SetScheduled(false)
		report, err := tr.g.Check()
		require.NoError(tr.t, err, "%q", report.Problems)
	}
	check()
	killAfterActing(tr.t, "idler", tr.settings.Dir)
	check()
}

// reclaim is for when all agents but the test's own have gone.
func (tr *trial) reclaim() {
	graphtest.Check(tr.t, tr.g)
	tr.mirror.catchUp(tr.t)
	require.Equal(tr.t, map[uint32]bool{tr.g.AgentID(): true}, tr.mirror.agents, "the agents that the watcher knows of")
}

// requireAllReclaimed is for when the victim has gone. What it held must be free, not just accounted for.
func (tr *trial) requireAllReclaimed() {
	tr.reclaim()
	require.NoError(tr.t, tr.g.Close())

	// With a sweep owed, Check also frees what no reader needs any more.
	killAfterActing(tr.t, "idler", tr.settings.Dir)
	g, err := openQuietly(tr.settings)
	require.NoError(tr.t, err)
	defer func() { assert.NoError(tr.t, g.Close()) }()
	bytes := graphtest.Check(tr.t, g).Bytes
	require.Zero(tr.t, bytes.Kept, "bytes kept for views and pins that have ended")
}
