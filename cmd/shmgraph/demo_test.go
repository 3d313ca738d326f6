package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/demo"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// startDemo returns once all four agents are at work, with their pids.
func (sh shell) startDemo() (running process, pids []int) {
	sh.t.Helper()
	running = sh.start("demo", "--seconds", "3600")
	for _, pid := range running.await(`base (\d+), camera (\d+), tracker (\d+), planner (\d+)`)[1:] {
		number, err := strconv.Atoi(pid)
		require.NoError(sh.t, err)
		pids = append(pids, number)
	}
	running.await(`planner +sends the robot to \w+_cup_\d`)
	return running, pids
}

func hasEnded(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestDemoEndsByItselfAndLeavesOtherGraphsAlone(t *testing.T) {
	sh := newKitchen(t)
	before := sh.ok("dump")
	result := decode[demo.Result](t, sh.ok("demo", "--seconds", "0.5", "--json"))

	assert.False(t, result.Interrupted)
	assert.Len(t, result.Measurements, 6)
	assert.Len(t, result.PIDs, 4)
	for role, pid := range result.PIDs {
		assert.True(t, hasEnded(pid), role)
	}
	assert.Equal(t, before, sh.ok("dump"))
	sh.ok("destroy")
	sh.requireNoFiles()
}

func TestDemoCollectsCupsUntilInterrupted(t *testing.T) {
	sh := newShell(t)
	running, pids := sh.startDemo()
	running.await(`tracker +deletes ` + running.await(`planner +collects (\w+)`)[1])
	assert.Regexp(t, `\ndemo-\w+ .* 5 +transient\n`, sh.ok("graphs"))

	rest := running.interrupt()
	assert.Regexp(t, `base +writes the robot's pose +\d+ +[\d.]+ .s to write`, rest)
	assert.NotContains(t, rest, "\x1b")
	for _, pid := range pids {
		assert.True(t, hasEnded(pid))
	}
	sh.requireNoFiles()
}

func TestDemoAgentsLeaveWhenTheDemoIsKilled(t *testing.T) {
	sh := newShell(t)
	running, pids := sh.startDemo()
	require.NoError(t, running.cmd.Process.Kill())
	for _, pid := range pids {
		require.Eventually(t, func() bool { return hasEnded(pid) }, patience, 10*time.Millisecond)
	}
	sh.requireNoFiles()
}

func TestDemoReportsAnAgentThatDies(t *testing.T) {
	sh := newShell(t)
	running, pids := sh.startDemo()
	require.NoError(t, syscall.Kill(pids[1], syscall.SIGKILL))
	rest, status := running.end()
	assert.Equal(t, 1, status)
	assert.Contains(t, rest, "agent camera ended (signal: killed)")
	sh.requireNoFiles()
}

func TestDemoRedrawsWithinATerminalsWidth(t *testing.T) {
	shown := newShell(t).onTerminal("demo", "--seconds", "0.5")
	assert.Contains(t, shown, "\x1b[17F")
	assert.Contains(t, shown, "none lost")
	for line := range strings.SplitSeq(regexp.MustCompile("\x1b\\[\\d*[a-zA-Z]").ReplaceAllString(shown, ""), "\n") {
		if !strings.Contains(line, "  graph  ") { // printed once, so its path may wrap
			assert.Less(t, utf8.RuneCountInString(line), 80, line)
		}
	}
}

// everything has each node and edge with all but its stamps, and so is exact where a dump rounds.
func everything(t *testing.T, g *graph.Graph) map[string]graph.Value {
	all := map[string]graph.Value{}
	add := func(o graph.Object, name string) {
		attrs, err := o.Attrs()
		require.NoError(t, err)
		all[name] = graph.ValueOf(o.Type())
		for _, attr := range attrs {
			all[name+" "+attr.Name()] = attr.Value()
		}
	}
	for node, err := range g.Nodes() {
		require.NoError(t, err)
		add(node, fmt.Sprint(node.Name(), " ", node.ID()))
	}
	for edge, err := range g.Edges() {
		require.NoError(t, err)
		add(edge, fmt.Sprint(edge.From().Name(), " ", edge.Type(), " ", edge.To().Name()))
	}
	return all
}

func TestReplayingTheDemoEndsInTheRecordedGraph(t *testing.T) {
	sh, into := newShell(t), newShell(t)
	file := filepath.Join(t.TempDir(), "demo.recording")
	running := sh.start("demo", "--seconds", "3600", "--record", file)
	sh.settings.Name = running.await(`(demo-\w+)\.shmgraph`)[1]
	recorded := sh.attach() // which keeps the demo's graph as the demo leaves it
	running.await(`tracker +deletes`)
	running.interrupt()

	into.ok("replay", file, "--speed", "max")
	replayed := into.attach()
	want, got := everything(t, recorded), everything(t, replayed)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	for name, value := range want {
		assert.True(t, value.Equal(got[name]), name)
	}

	// The last depth image, at the pose of its time, shows the floor and nothing beyond the walls.
	room, roomErr := replayed.NodeByName("room")
	eye, eyeErr := replayed.NodeByName("camera")
	frame, err := camera.Read(replayed, eye)
	require.NoError(t, errors.Join(roomErr, eyeErr, err))
	defer frame.Release()
	cloud, fit, err := frame.Depth.AppendCloudIn(nil, rt.New(replayed), room, eye, camera.CloudOptions{Step: 4})
	require.NoError(t, err)
	onFloor := 0
	for p := range slices.Chunk(cloud, 3) {
		require.True(t, fit.Clamped() || math.Abs(float64(p[0])) < 4.01 && math.Abs(float64(p[1])) < 3.01, p)
		if math.Abs(float64(p[2])) < 0.001 {
			onFloor++
		}
	}
	assert.Greater(t, onFloor, 100)
}
