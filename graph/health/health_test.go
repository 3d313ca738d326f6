package health_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/health"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

const patience, glance = time.Minute, 5 * time.Millisecond

var counter = graph.NewKey[uint64]("counter")

func sample(t *testing.T, m *health.Monitor, name string) health.Agent {
	t.Helper()
	agents, err := m.Sample()
	require.NoError(t, err)
	i := slices.IndexFunc(agents, func(a health.Agent) bool { return a.Name == name })
	require.NotEqual(t, -1, i, "no agent %s", name)
	return agents[i]
}

func attachAs(t *testing.T, settings graph.GraphSettings, name string, id uint32) *graph.Graph {
	settings.AgentName, settings.AgentID = name, id
	return graphtest.Attach(t, settings)
}

func write(t *testing.T, node graph.Node, times uint64) {
	for i := range times {
		require.NoError(t, counter.Set(node, i))
	}
}

func TestWritesAreCountedByAgent(t *testing.T) {
	settings := graphtest.Settings(t)
	m, writer := health.NewMonitor(attachAs(t, settings, "reader", 0)), attachAs(t, settings, "writer", 0)
	before := time.Now()
	node, err := writer.InsertNode("node", "thing", counter.Is(0))
	require.NoError(t, err)
	first := sample(t, m, "writer")
	assert.Zero(t, first.Writes)
	assert.WithinRange(t, first.LastWrite, before.Add(-time.Second), time.Now())

	write(t, node, 700)
	require.NoError(t, writer.Update(func(tx *graph.Tx) error { return tx.Node(node).Set(counter.Is(1)) }))
	require.NoError(t, writer.Update(func(tx *graph.Tx) error { _, err := counter.Get(tx.Node(node)); return err }))
	second := sample(t, m, "writer")
	assert.EqualValues(t, 701, second.Writes)
	assert.GreaterOrEqual(t, second.WriteRate, 701/time.Since(before).Seconds())
	assert.Zero(t, sample(t, m, "writer").WriteRate)

	write(t, node, 50_000) // many laps of a ring
	assert.InEpsilon(t, 50_701, sample(t, m, "writer").Writes, 0.01)
	reader := sample(t, m, "reader")
	assert.Zero(t, reader.Writes)
	assert.Zero(t, reader.LastWrite)
}

func TestAnAgentInheritsNoWritesWithItsID(t *testing.T) {
	settings := graphtest.Settings(t)
	m, earlier := health.NewMonitor(graphtest.Attach(t, settings)), attachAs(t, settings, "writer", 7)
	sample(t, m, "writer")
	node, err := earlier.InsertNode("node", "thing")
	require.NoError(t, err)
	write(t, node, 5000)
	require.NoError(t, earlier.Close())

	node, err = attachAs(t, settings, "writer", 7).NodeByName("node")
	require.NoError(t, err)
	write(t, node, 3)
	assert.EqualValues(t, 3, sample(t, m, "writer").Writes)
}

var child = proctest.Register("child", childRole)

// childRole publishes its node and holds 64 MiB. It answers each line, after obeying it if it is an order,
// with whether it can see the process of the agent that has that name.
func childRole(args []string) error {
	g, err := graph.Open(graph.GraphSettings{Name: "test", Dir: args[0], AgentName: args[1]})
	if err != nil {
		return err
	}
	if _, err := health.Publish(g, health.NodeOptions{Name: args[1]}); err != nil {
		return err
	}
	ballast := slices.Repeat([]byte{1}, 64<<20)
	defer runtime.KeepAlive(ballast)
	proctest.Say("ready")
	for line, ok := proctest.Hear(); ok; line, ok = proctest.Hear() {
		switch line {
		case "spin":
			spin(100 * time.Millisecond)
		case "become nobody":
			if err := syscall.Setuid(65534); err != nil {
				proctest.Say("this needs privileges:", err)
				continue
			}
		}
		agents, err := health.NewMonitor(g).Sample()
		if err != nil {
			return err
		}
		proctest.Say(slices.ContainsFunc(agents, func(a health.Agent) bool { return a.Name == line && a.Process != nil }))
	}
	return g.Close()
}

func spin(cpu time.Duration) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for end := used() + cpu; used() < end; {
		runtime.Gosched()
	}
}

func TestProcessesAreMeasuredEvenWhenStopped(t *testing.T) {
	settings := graphtest.Settings(t)
	m := health.NewMonitor(graphtest.Attach(t, settings))
	p := proctest.Start(t, child, settings.Dir, "busy")
	p.Read()
	start, before := time.Now(), sample(t, m, "busy").Process
	require.NotNil(t, before)
	assert.Equal(t, p.Cmd.Process.Pid, before.PID)
	assert.Greater(t, before.Memory, int64(64<<20))
	assert.False(t, before.Stopped)

	p.Send("spin")
	p.Read()
	after := sample(t, m, "busy").Process
	assert.GreaterOrEqual(t, after.CPUTime-before.CPUTime, 80*time.Millisecond)
	assert.GreaterOrEqual(t, after.CPUPercent, 100*0.08/time.Since(start).Seconds())

	p.Signal(syscall.SIGSTOP)
	assert.Eventually(t, func() bool {
		now := sample(t, m, "busy").Process
		return now.Stopped && now.CPUPercent == 0
	}, patience, glance)
}

var nothing = proctest.Register("nothing", func([]string) error { return nil })

func startContained(t *testing.T, role string, args ...string) *proctest.Process {
	trial, cmd := proctest.Command(t, nothing), proctest.Command(t, role, args...)
	cmd.SysProcAttr.Cloneflags, cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWPID, syscall.CLONE_NEWNS
	trial.SysProcAttr = cmd.SysProcAttr
	if err := trial.Run(); err != nil {
		t.Skip("this needs privileges:", err)
	}
	return proctest.Run(t, cmd)
}

// container is a child that has a /proc of its own.
var container = proctest.Register("container", func(args []string) error {
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		proctest.Say("this needs privileges:", err)
		return nil
	}
	return childRole(args)
})

func TestProcessesAreToldApartAcrossPIDNamespaces(t *testing.T) {
	settings := graphtest.Settings(t)
	m := health.NewMonitor(attachAs(t, settings, "host", 0))
	contained := map[string]*proctest.Process{}
	for _, name := range []string{"one", "two"} {
		contained[name] = startContained(t, container, settings.Dir, name)
		if answer := contained[name].Read(); answer != "ready" {
			t.Skip(answer)
		}
	}
	for name, p := range contained {
		agent := sample(t, m, name)
		assert.Equal(t, 1, agent.PID)
		require.NotNil(t, agent.Process)
		assert.Equal(t, p.Cmd.Process.Pid, agent.Process.PID)
	}
	for name, seen := range map[string]bool{"one": true, "two": false, "host": false} {
		contained["one"].Send(name)
		assert.Equal(t, strconv.FormatBool(seen), contained["one"].Read(), name)
	}
}

func TestAnotherUsersProcessIsSeenFromTheHostAlone(t *testing.T) {
	settings := graphtest.Settings(t)
	if filepath.Dir(settings.Dir) != "/dev/shm" {
		t.Skip("another user cannot reach the graph's directory")
	}
	attachAs(t, settings, "privileged", 0)
	require.NoError(t, os.Chmod(settings.Dir, 0o755))
	p := proctest.Start(t, child, settings.Dir, "observer")
	p.Read()
	p.Send("become nobody")
	if answer := p.Read(); answer != "false" {
		t.Skip(answer)
	}
	namespace, err := os.Readlink("/proc/self/ns/pid")
	require.NoError(t, err)
	p.Send("privileged")
	assert.Equal(t, strconv.FormatBool(namespace == "pid:[4026531836]"), p.Read())
}

func value(t *testing.T, node graph.Node, name string) any {
	t.Helper()
	attr, err := node.Attr(name)
	require.NoError(t, err)
	return attr.Value().Any()
}

func parentsOf(g *graph.Graph, name string) (parents []string) {
	if node, err := g.NodeByName(name); err == nil {
		for edge, err := range node.EdgesIn() {
			if err == nil {
				parents = append(parents, edge.From().Name()+" "+edge.Type())
			}
		}
	}
	return parents
}

func TestTheNodeIsDSRsAndFollowsTheGraph(t *testing.T) {
	g := attachAs(t, graphtest.Settings(t), "planner", 12)
	_, err := g.InsertNode("planner 12", "agent", graph.NewKey[int32]("agent_id").Is(12)) // as from an old file
	require.NoError(t, err)
	p, err := health.Publish(g, health.NodeOptions{Description: "plans", Period: glance})
	require.NoError(t, err)
	node, err := g.NodeByName("planner 12")
	require.NoError(t, err)
	for name, want := range map[string]any{
		"agent_id": uint32(12), "agent_name": "planner 12", "agent_description": "plans", "agent_pid": uint32(os.Getpid()),
	} {
		assert.Equal(t, want, value(t, node, name))
	}
	if !proctest.Emulated() { // qemu makes up a process's own /proc entry, with no memory in it
		assert.Greater(t, value(t, node, "memory_usage"), uint32(1000))
	}
	first := value(t, node, "timestamp_agent")
	assert.Eventually(t, func() bool { return value(t, node, "timestamp_agent") != first }, patience, glance)

	for _, name := range []string{"root", "mind"} {
		parent, err := g.InsertNode(name, name)
		require.NoError(t, err)
		require.Eventually(t, func() bool { return fmt.Sprint(parentsOf(g, "planner 12")) == "["+name+" has]" }, patience, glance)
		assert.Equal(t, parent.ID(), value(t, node, "parent"))
	}
	require.NoError(t, g.DeleteNode(node))
	require.Eventually(t, func() bool { return parentsOf(g, "planner 12") != nil }, patience, glance)

	require.NoError(t, p.Close())
	_, err = g.NodeByName("planner 12")
	assert.ErrorIs(t, err, graph.ErrNotFound)
	assert.NoError(t, p.Close())
}

func TestHostsGiveTheirAgentsNodesOfTheirOwn(t *testing.T) {
	for _, host := range []string{"left", "right"} {
		settings := graphtest.Settings(t)
		settings.Strategy, settings.Host = graph.MVRegister, host
		g := attachAs(t, settings, "camera", 0)
		p, err := health.Publish(g, health.NodeOptions{})
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("camera ", g.AgentID(), " on ", host), p.Name())
	}
}

func TestTheNodeGoesWithItsAgentAndTakesNoOthersName(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	_, err := g.InsertNode("cup", "cup")
	require.NoError(t, err)
	p := proctest.Start(t, child, settings.Dir, "doomed")
	p.Read()
	for _, name := range []string{"cup", "doomed"} {
		_, err = health.Publish(g, health.NodeOptions{Name: name})
		assert.ErrorIs(t, err, graph.ErrExists)
	}
	p.Kill()
	assert.Eventually(t, func() bool { _, err := g.NodeByName("doomed"); return err != nil }, patience, glance)
}
