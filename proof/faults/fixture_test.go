package faults

import (
	"context"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// hangLimit tells what will never happen from what is slow.
const hangLimit = 2 * time.Minute

var (
	count = graph.NewKey[uint64]("count")
	label = graph.NewKey[string]("label")
	image = graph.NewKey[[]byte]("image")
)

func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func nameOf(kind string, i int) string { return kind + " " + strconv.Itoa(i) }

// orders are what a child is started with.
type orders struct {
	graph.GraphSettings
	N int // for the role to interpret
}

func role(name string, run func(orders) error) string {
	return proctest.Register(name, func(args []string) error {
		var o orders
		if err := gob.NewDecoder(hex.NewDecoder(strings.NewReader(args[0]))).Decode(&o); err != nil {
			return err
		}
		return run(o)
	})
}

// agentRole is a role that runs attached, and stays so until its input ends.
func agentRole(name string, run func(g *graph.Graph, n int) error) string {
	return role(name, func(o orders) error { return runAgent(o, run) })
}

func runAgent(o orders, run func(g *graph.Graph, n int) error) error {
	g, err := graph.Open(o.GraphSettings)
	if err != nil {
		return err
	}
	if err := run(g, o.N); err != nil {
		return err
	}
	awaitEnd()
	return g.Close()
}

func awaitEnd() {
	for open := true; open; {
		_, open = proctest.Hear()
	}
}

// untilTold repeats a step until the test says something or closes the child's input.
func untilTold(step func(round uint64) error) (err error) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		proctest.Hear()
	}()
	for round := uint64(1); err == nil && ctx.Err() == nil; round++ {
		err = step(round)
	}
	return err
}

// announce tells the test when a child has come so far without an error.
func announce(err error) error {
	if err == nil {
		proctest.Say("ready")
	}
	return err
}

var idler = agentRole("idler", func(*graph.Graph, int) error { return announce(nil) })

func command(t *testing.T, role string, settings graph.GraphSettings, n int) *exec.Cmd {
	t.Helper()
	var text strings.Builder
	require.NoError(t, gob.NewEncoder(hex.NewEncoder(&text)).Encode(orders{settings, n}))
	return proctest.Command(t, role, text.String())
}

func start(t *testing.T, role string, settings graph.GraphSettings, n int) *proctest.Process {
	t.Helper()
	return proctest.Run(t, command(t, role, settings, n))
}

func ready(t *testing.T, p *proctest.Process) *proctest.Process {
	t.Helper()
	require.Equal(t, "ready", p.Read())
	return p
}

// crew is several children in one role, numbered from 0.
type crew []*proctest.Process

func startCrew(t *testing.T, role string, settings graph.GraphSettings, size int) (c crew) {
	t.Helper()
	for i := range size {
		c = append(c, start(t, role, settings, i))
	}
	for _, p := range c {
		ready(t, p)
	}
	return c
}

func (c crew) send(words ...any) {
	for _, p := range c {
		p.Send(words...)
	}
}

func (c crew) finish() {
	for _, p := range c {
		p.Finish()
	}
}

// kill ends a child, which must not have failed by itself.
func kill(t *testing.T, p *proctest.Process) {
	t.Helper()
	p.Kill()
	require.False(t, p.Cmd.ProcessState.Exited(), "the child had already failed")
}

func insert(t testing.TB, g *graph.Graph, name string, attrs ...graph.Attr) graph.Node {
	t.Helper()
	node, err := g.InsertNode(name, "thing", attrs...)
	require.NoError(t, err)
	return node
}

func find(t testing.TB, g *graph.Graph, name string) graph.Node {
	t.Helper()
	node, err := g.NodeByName(name)
	require.NoError(t, err)
	return node
}

func get[T any](t testing.TB, key graph.Key[T], o graph.Object) T {
	t.Helper()
	value, err := key.Get(o)
	require.NoError(t, err)
	return value
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func watch(t *testing.T, g *graph.Graph, filter graph.Filter) *graph.Watcher {
	t.Helper()
	w, err := g.Watch(filter)
	require.NoError(t, err)
	return w // it closes with its graph
}

func nextEvent(t *testing.T, w *graph.Watcher) (graph.Event, error) {
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	return w.Next(ctx)
}

// expectEvents requires the next events to be these, each given as its kind and its name or else its type.
func expectEvents(t *testing.T, w *graph.Watcher, expected ...string) {
	t.Helper()
	for _, text := range expected {
		event, err := nextEvent(t, w)
		require.NoError(t, err, "waiting for %q", text)
		if event.IsEdge {
			event.Name = event.Type
		}
		require.Equal(t, text, fmt.Sprint(event.Kind, " ", event.Name))
	}
}

// pause stops a child, and returns when it has stopped.
func pause(t *testing.T, p *proctest.Process) {
	t.Helper()
	p.Signal(unix.SIGSTOP)
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, p.Cmd.Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
	require.NoError(t, err)
}
