package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

func newKey(sh shell) string {
	key := filepath.Join(sh.t.TempDir(), "robot.key")
	sh.ok("keygen", key)
	return key
}

// newSite returns a shell whose graph has the strategy mv.
func newSite(t *testing.T, host string) (shell, *graph.Graph) {
	sh := newShell(t)
	sh.settings.Strategy, sh.settings.Host = graph.MVRegister, host
	return sh, sh.attach()
}

// exchange gives each of two graphs the other's changes.
func exchange(t *testing.T, a, b *graph.Graph) {
	for _, pair := range [][2]*graph.Graph{{a, b}, {b, a}} {
		cursor, err := pair[0].Changes(nil)
		require.NoError(t, err)
		changes, err := cursor.Export(graph.Limits{})
		require.NoError(t, err)
		if changes.Data != nil {
			_, err = pair[1].Apply(changes.Data)
			require.NoError(t, err)
		}
		require.NoError(t, cursor.Close())
	}
}

// awaitOutput runs a command until its output matches.
func (sh shell) awaitOutput(pattern string, args ...string) {
	sh.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		stdout, stderr, _ := sh.run(args...)
		if regexp.MustCompile(pattern).MatchString(stdout) {
			return
		}
		require.True(sh.t, time.Now().Before(deadline), "%q: %s%s", args, stdout, stderr)
	}
}

func TestSyncJoinsTwoHostsAndTellsWhatHappens(t *testing.T) {
	robot, gpu := newShell(t), newShell(t)
	key := newKey(robot)
	first := robot.start("sync", "--key", key, "--listen", "127.0.0.1:0", "--host", "robot")
	address := first.await(`Host robot syncs graph test, and listens on (\S+)\. `)[1]
	joining := []string{"sync", "--key", key, "--peer", address, "--host", "gpu\x1b[2J"}
	second := gpu.start(joining...)
	first.await(`peer "gpu\\x1b\[2J": connected`)
	robot.ok("node", "add", "base", "robot", "speed=0.5")
	gpu.awaitOutput(`^0.5\n`, "get", "base", "speed")
	gpu.awaitOutput(`server \S+: connected\nno conflicts\n\nPEER +PENDING +LAG.*\nrobot +0 .* in step\n`, "sync", "status")
	assert.Contains(t, robot.fails(1, "sync", "--key", key, "--listen", "127.0.0.1:0"), "One sync serves")

	gpu.ok("forget")
	gpu.awaitOutput(`^0.5\n`, "get", "base", "speed")

	second.interrupt()
	first.await(`peer .*: lost`)
	assert.Contains(t, gpu.ok("sync", "status"), "No sync runs")
	robot.ok("set", "base", "speed", "1")
	gpu.ok("set", "base", "speed", "2")
	second = gpu.start(joining...)
	first.await(`1 conflict; see`)
	assert.EqualValues(t, 1, decode[object](t, robot.ok("sync", "status", "--json"))["conflicts"])

	stranger := newShell(t).start("sync", "--key", newKey(robot), "--peer", address)
	stranger.await(`server .*: it has another key`)
	first.await(`refused \d+ connections? without the key`)
	for _, p := range []process{stranger, second, first} {
		p.interrupt()
	}
}

func TestSyncAndKeygenExplainMistakes(t *testing.T) {
	sh := newShell(t)
	key := newKey(sh)
	assert.Contains(t, sh.fails(1, "keygen", key), "never replaced")
	for line, want := range map[string]string{
		"--listen 127.0.0.1:0":                           "missing --key",
		"--key KEY":                                      "missing --listen",
		"--key KEY --listen 4747":                        "HOST:PORT",
		"--key KEY --listen 127.0.0.1:0 --hub":           "no URL",
		"--key KEY --nats 127.0.0.1:1 --nats-cert a.pem": "go together",
		"--key KEY --nats 127.0.0.1:1 --nats-creds none": "no such file",
	} {
		assert.Contains(t, sh.fails(2, strings.Fields("sync "+strings.Replace(line, "KEY", key, 1))...), want)
	}
	assert.Contains(t, sh.fails(1, "sync", "--key", kitchen, "--listen", "127.0.0.1:0"), "not a valid key")
	sh.requireNoFiles()

	sh.settings.Strategy = graph.LWW
	sh.attach()
	require.NoError(t, os.Chmod(key, 0o644))
	assert.Regexp(t, `(?s)every user can read.*SHMGRAPH_STRATEGY=mv shmgraph restore`, sh.fails(1, "sync", "--key", key, "--listen", "127.0.0.1:0"))
}

func TestConflictsAreListedWatchedAndResolved(t *testing.T) {
	robot, robotGraph := newSite(t, "robot")
	gpu, gpuGraph := newSite(t, "gpu")
	robot.ok("node", "add", "task", "job", "owner=nobody")
	robot.ok("node", "add", "cup", "thing")
	robot.ok("edge", "add", "task", "cup", "needs", "weight=0")
	exchange(t, robotGraph, gpuGraph)
	assert.Equal(t, "[]\n", robot.ok("conflicts", "--json"))
	watcher := robot.start("conflicts", "--watch")
	watcher.await("Watching")

	robot.ok("set", "task", "owner", "arm")
	gpu.ok("set", "task", "owner", "planner")
	exchange(t, robotGraph, gpuGraph)
	id := watcher.await(`^(\d+)  fork  task \(job\)$`)[1]
	watcher.interrupt()
	listing := gpu.ok("conflicts")
	assert.Regexp(t, `robot +agent \d+ +owner="arm"`, listing)
	lost := regexp.MustCompile(`lost .*owner="(\w+)"`).FindStringSubmatch(listing)[1]
	assert.Contains(t, gpu.fails(1, "resolve", id, "owner:int32=1"), "type")
	gpu.ok("resolve", id, "--take", "lost", "attempt=4")
	assert.Contains(t, gpu.fails(1, "resolve", id), "not open")
	exchange(t, robotGraph, gpuGraph)
	assert.Equal(t, lost+"\n4\n", robot.ok("get", "task", "owner")+robot.ok("get", "task", "attempt"))
	assert.Empty(t, robot.ok("conflicts"))

	robot.ok("node", "rm", "cup")
	gpu.ok("set", "cup", "colour", "red")
	gpu.ok("edge", "set", "task", "cup", "needs", "weight", "2")
	exchange(t, robotGraph, gpuGraph)
	assert.Regexp(t, `overtaken  cup \(thing\)\n  shown +robot +agent \d+ +deleted\n  lost +gpu .*colour="red"`, robot.ok("conflicts"))
	assert.Equal(t, "cup", decode[[]object](t, robot.ok("conflicts", "--json"))[1]["to"])
	assert.Equal(t, "Resolved 2 conflicts.\n", robot.ok("resolve", "--all", "--take", "lost"))
	assert.Equal(t, "2\n", robot.ok("edge", "get", "task", "cup", "needs", "weight"))

	for _, line := range []string{"resolve", "resolve 1 --all", "resolve cup", "resolve 1 --take both"} {
		robot.fails(2, strings.Fields(line)...)
	}
}

func TestTheQuarantineIsListedAndCleared(t *testing.T) {
	sh, g := newSite(t, "robot")
	_, err := g.Apply([]byte("no changeset"))
	require.ErrorIs(t, err, graph.ErrInvalid)
	assert.Regexp(t, `FROM +BYTES +REASON\n- +12 `, sh.ok("conflicts", "quarantine"))
	assert.Contains(t, sh.ok("sync", "status"), "1 in quarantine")
	sh.ok("conflicts", "quarantine", "--clear")
	assert.Equal(t, "[]\n", sh.ok("conflicts", "quarantine", "--json"))
}

func TestRulesAndHistory(t *testing.T) {
	robot, robotGraph := newSite(t, "robot")
	gpu, gpuGraph := newSite(t, "gpu")
	robot.ok("node", "add", "base", "robot")
	rules := []string{"local-attr depth", "local-type scratch", "host-owned speed robot base", "archived job"}
	for _, rule := range rules {
		robot.ok(strings.Fields("rules add " + rule)...)
	}
	assert.Equal(t, strings.Join(rules, "\n")+"\n", robot.ok("rules"))
	robot.ok("node", "add", "task", "job", "owner=arm", "depth=1")
	exchange(t, robotGraph, gpuGraph)
	assert.Len(t, decode[[]object](t, gpu.ok("rules", "--json")), 2)
	gpu.fails(1, "get", "task", "depth")
	assert.Contains(t, gpu.fails(1, "set", "base", "speed", "1"), "robot")

	gpu.ok("set", "task", "owner", "planner")
	gpu.ok("node", "rm", "task")
	exchange(t, robotGraph, gpuGraph)
	assert.Regexp(t, `\n[0-9a-f]{12} .* robot +job +owner="arm"\n[0-9a-f]{12} .* gpu +job +owner="planner"\n$`, robot.ok("history", "task"))
	assert.Equal(t, "[]\n", robot.ok("history", "base", "--json"))
	robot.fails(1, "history", "absent")

	robot.ok("rules", "rm", "archived", "job")
	assert.Contains(t, robot.fails(1, "rules", "rm", "archived", "job"), "lists the rules")
	for _, args := range [][]string{{"secret", "x"}, {"host-owned", "speed"}, {"host-owned", "speed", "robot", ""}, {"archived", "a", "b"}} {
		robot.fails(2, append([]string{"rules", "add"}, args...)...)
	}
}

func TestForgetRefusesToLoseWhatNoPeerHas(t *testing.T) {
	sh, _ := newSite(t, "robot")
	sh.ok("node", "add", "base", "robot")
	assert.Contains(t, sh.fails(1, "forget"), "--force")
	sh.ok("get", "base")
	sh.ok("forget", "--force")
	sh.fails(1, "get", "base")
}
