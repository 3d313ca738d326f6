package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

func (sh shell) watch(args ...string) process {
	sh.t.Helper()
	watcher := sh.start(append([]string{"watch"}, args...)...)
	require.Contains(sh.t, watcher.next(), "Watching")
	return watcher
}

func TestWatchPrintsEachChangeAtOnce(t *testing.T) {
	sh := newKitchen(t)
	g := sh.attach()
	watcher := sh.watch()

	base, err := g.NodeByName("base")
	require.NoError(t, err)
	require.NoError(t, graph.NewKey[float32]("speed").Set(base, 2))
	assert.Regexp(t, `^[\d:.]+ +changed +base \(robot\) +speed=2 +by tester \(agent \d+\)$`, watcher.next())
	sh.ok("unset", "base", "speed")
	assert.Contains(t, watcher.next(), "speed=<gone>")
	sh.ok("node", "add", "plate", "dish", "clean=true")
	assert.Regexp(t, `inserted +plate \(dish\) +clean=true`, watcher.next())
	sh.ok("edge", "add", "cup", "plate", "on")
	assert.Regexp(t, `inserted +cup -> plate \(on\)`, watcher.next())
	sh.ok("edge", "rm", "cup", "plate", "on")
	assert.Regexp(t, `deleted +cup -> plate \(on\)`, watcher.next())
	sh.ok("node", "rm", "plate")
	assert.Regexp(t, `deleted +plate \(dish\)`, watcher.next())
	assert.Empty(t, watcher.interrupt())
}

func TestWatchFilters(t *testing.T) {
	sh := newKitchen(t)
	watchers := []process{
		sh.watch("--json", "-n", "1", "base"),
		sh.watch("--json", "-n", "1", "--type", "robot"),
		sh.watch("--json", "-n", "1", "--attr", "speed"),
	}
	sh.ok("set", "cup", "full", "true")
	sh.ok("set", "base", "speed", "-1")
	for _, watcher := range watchers {
		rest, status := watcher.end()
		assert.Zero(t, status)
		event := decode[struct {
			Event      string
			Node       object
			Attributes map[string]object
		}](t, rest)
		assert.Equal(t, "changed", event.Event)
		assert.Equal(t, object{"id": "102", "name": "base", "type": "robot"}, event.Node)
		assert.EqualValues(t, -1, event.Attributes["speed"]["value"])
	}
}

func TestWatchCanBeginWithWhatExists(t *testing.T) {
	assert.Regexp(t, `inserted +base \(robot\) .*\(listed\)\n$`, newKitchen(t).ok("watch", "--existing", "--type", "robot", "--count", "1"))
}

func TestWatchSeesAnAgentJoinAndDie(t *testing.T) {
	sh := newKitchen(t)
	watcher, victim := sh.watch("--agents"), sh.watch()
	agent := watcher.await(`joined +(shmgraph \(agent \d+\))$`)[1]
	require.NoError(t, victim.cmd.Process.Kill())
	assert.Equal(t, agent, watcher.await(`left +(.*)`)[1])
}

func TestWatchEndsWhenItsGraphIsDestroyed(t *testing.T) {
	sh := newKitchen(t)
	watcher := sh.watch()
	assert.Contains(t, sh.fails(1, "destroy"), "--force")
	sh.ok("destroy", "--force")
	rest, status := watcher.end()
	assert.Equal(t, 1, status)
	assert.Contains(t, rest, "was destroyed")
}
