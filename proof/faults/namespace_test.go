package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// unprivileged begins the answer of a child that may not do what its test needs.
const unprivileged = "this needs privileges:"

func readOrSkip(t *testing.T, p *proctest.Process) string {
	t.Helper()
	answer := p.Read()
	if strings.HasPrefix(answer, unprivileged) {
		t.Skip(answer)
	}
	return answer
}

var nothing = proctest.Register("nothing", func([]string) error { return nil })

// runOrSkip starts a command, unless the test may not start one in such namespaces.
func runOrSkip(t *testing.T, cmd *exec.Cmd) *proctest.Process {
	t.Helper()
	trial := proctest.Command(t, nothing)
	trial.SysProcAttr = cmd.SysProcAttr
	if err := trial.Run(); err != nil {
		t.Skip(unprivileged, err)
	}
	return proctest.Run(t, cmd)
}

func TestLivenessIsRightAcrossPIDNamespaces(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	w := watch(t, g, graph.Filter{Agents: true})
	contained := map[string]*proctest.Process{}
	for _, name := range []string{"paused", "killed"} {
		settings.AgentName = name
		cmd := command(t, idler, settings, 0)
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
		contained[name] = ready(t, runOrSkip(t, cmd))
		expectEvents(t, w, "joined "+name)
	}
	pause(t, contained["paused"])
	kill(t, contained["killed"])
	expectEvents(t, w, "left killed")

	// Both had the pid 1, which is alive in every namespace, and neither could see this agent's.
	agents, err := g.Agents()
	require.NoError(t, err)
	pids := map[string]int{}
	for _, a := range agents {
		pids[a.Name] = a.PID
	}
	assert.Equal(t, map[string]int{filepath.Base(os.Args[0]): os.Getpid(), "paused": 1}, pids)
}

// shiftClockOfChildren gives the processes that the test starts from now on a time namespace.
func shiftClockOfChildren(t *testing.T, shift time.Duration) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	err := unix.Unshare(unix.CLONE_NEWTIME)
	if err == nil {
		offsets := fmt.Appendf(nil, "monotonic %d 123456789", shift/time.Second)
		err = os.WriteFile(fmt.Sprintf("/proc/%d/timens_offsets", unix.Gettid()), offsets, 0)
	}
	if err != nil {
		t.Skip(unprivileged, err)
	}
}

func TestStampsKeepTheirOrderAcrossTimeNamespaces(t *testing.T) {
	for name, shift := range map[string]time.Duration{"ahead": 1000 * time.Hour, "behind": -time.Duration(lww.Now() / 2)} {
		t.Run(name, func(t *testing.T) {
			settings := graphtest.Settings(t)
			g := graphtest.Attach(t, settings)
			shiftClockOfChildren(t, shift)
			p := ready(t, runOrSkip(t, command(t, prober, settings, 0)))

			// Each write is to an attribute of its own, so only the clocks can put them in order.
			before := insert(t, g, "before", count.Is(0))
			p.Send()
			require.Equal(t, "<nil>", p.Read())
			after := insert(t, g, "after", count.Is(0))
			var times []int64
			for _, node := range []graph.Node{before, find(t, g, "probe"), after} {
				stamp, err := count.Stamp(node)
				require.NoError(t, err)
				times = append(times, stamp.Time)
			}
			assert.IsIncreasing(t, append(times, lww.Now()))
		})
	}
}
