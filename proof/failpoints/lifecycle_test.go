//go:build failpoints

package failpoints

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var transient = graph.GraphSettings{Transient: true}

// lifecycles make, end or lose the segment, so no other agent is attached when they begin.
var lifecycles = []*scenario{
	{name: "creation", act: (*victim).open},
	{name: "transient creation", settings: transient, act: (*victim).open},
	{name: "transient end", settings: transient, warmUp: steps{(*victim).open}, act: closeGraph},
	{name: "transient replacement", settings: transient, corpse: "transient creation", act: (*victim).open},
	{name: "loss of the name", only: "name/loss-published", act: loseName, warmUp: steps{func(v *victim) (err error) {
		v.g, err = graph.Open(v.settings) // with the janitor, whose job it is to notice
		return err
	}}},
}

func loseName(v *victim) error {
	watcher, err := v.g.Watch(graph.Filter{})
	if err = errors.Join(err, os.Remove(v.g.Path())); err != nil {
		return err
	}
	if _, err := watcher.Next(context.Background()); !errors.Is(err, graph.ErrUnlinked) {
		return errors.Join(errors.New("the agent was not told"), err)
	}
	return v.g.Close()
}

func (s *scenario) stageLifecycle(t testing.TB, at stop) (*child, *others) {
	settings := s.settingsIn(graphtest.Dir(t))
	if s.corpse != "" {
		killAfterActing(t, s.corpse, settings.Dir)
	}
	return startVictim(t, s, settings.Dir, at), &others{t: t, settings: settings, wrote: state{}}
}

// moveIn opens whatever graph has the name, or makes one, and works on it.
func (o *others) moveIn() {
	o.call("open", func() (err error) {
		o.g, err = openQuietly(o.settings)
		return err
	})
	o.t.Cleanup(func() { assert.NoError(o.t, o.g.Close()) })
	o.work()
}

// requireOneGraph checks that the name still leads to the others' graph, and that it has so many agents.
func (o *others) requireOneGraph(agents int) {
	attached, err := o.g.Agents()
	require.NoError(o.t, err)
	require.Len(o.t, attached, agents)
	settings := o.settings
	settings.MustExist = true
	g := graphtest.Attach(o.t, settings)
	o.requireIntact(stateOf(o.t, g))
	require.NoError(o.t, g.Close())
	graphtest.Check(o.t, o.g)
}

func TestAnAgentKilledWhileMakingOrEndingAGraphLeavesTheNameUsable(t *testing.T) {
	eachStop(t, lifecycles, func(t *testing.T, s *scenario, at stop) {
		victim, o := s.stageLifecycle(t, at)
		victim.reach(at)
		victim.Kill()
		o.moveIn()
		o.requireOneGraph(1)
	})
}

func TestAnAgentPausedWhileMakingOrEndingAGraphNeverRemovesOrSplitsItsSuccessor(t *testing.T) {
	eachStop(t, lifecycles, func(t *testing.T, s *scenario, at stop) {
		victim, o := s.stageLifecycle(t, at)
		victim.reach(at)
		victim.pause()
		if strings.HasPrefix(at.point, "transient/") || strings.HasPrefix(at.point, "create/") {
			requireNoNameLocked(t, o.settings.Dir)
		}
		o.moveIn()
		victim.resume()
		require.Equal(t, succeeded, victim.outcome)
		// A victim that has had no graph to begin with has opened one, which must be the others'.
		if s.warmUp == nil {
			o.requireOneGraph(2)
		}
		victim.Finish()
		o.requireOneGraph(1)
	})
}

// requireNoNameLocked checks that a creator will not wait for an agent that has no graph yet, or none any more.
func requireNoNameLocked(t *testing.T, dir string) {
	file, err := os.Open(dir)
	require.NoError(t, err)
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	require.NoError(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock))
	require.EqualValues(t, unix.F_UNLCK, lock.Type)
}
