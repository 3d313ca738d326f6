package graph_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestTheZeroSettingsComeFromTheEnvironment(t *testing.T) {
	t.Setenv("SHMGRAPH_STRATEGY", "")
	settings := graphtest.Settings(t)
	t.Setenv("SHMGRAPH_DIR", settings.Dir)
	t.Setenv("SHMGRAPH_NAME", settings.Name)
	g := graphtest.Attach(t, graph.GraphSettings{})
	require.Equal(t, filepath.Join(settings.Dir, "test.shmgraph"), g.Path())
	require.Equal(t, graph.LWW, g.Strategy())
	info, err := os.Stat(g.Path())
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestBadSettingsAreRefusedAndMakeNothing(t *testing.T) {
	dir := t.TempDir()
	for _, settings := range []graph.GraphSettings{
		{Name: "a/b"}, {Name: ".."}, {Name: "line\nbreak"}, {Name: strings.Repeat("n", 201)}, {AgentID: 4096},
		{MaxSize: 1 << 20}, {MaxSize: 17 << 30}, {MaxSize: -1}, {Strategy: 9}, {AgentName: strings.Repeat("n", 113)},
		{Group: "no group has this name"},
	} {
		settings.Dir = dir
		require.ErrorIs(t, errorOf(graph.Open(settings)), graph.ErrInvalid, "%+v", settings)
	}
	require.ErrorIs(t, errorOf(graph.Open(graph.GraphSettings{Dir: dir, MustExist: true})), graph.ErrNoGraph)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestAnAgentIDIsFreeOnlyWhileNobodyHasIt(t *testing.T) {
	settings := graphtest.Settings(t)
	automatic := graphtest.Attach(t, settings)
	settings.AgentID, settings.AgentName = 7, "planner"
	first := graphtest.Attach(t, settings)
	require.ErrorIs(t, errorOf(graph.Open(settings)), graph.ErrInUse)

	agents, err := automatic.Agents()
	require.NoError(t, err)
	require.Len(t, agents, 2)
	require.Equal(t, graph.Agent{ID: 7, Name: "planner", PID: os.Getpid(), Since: agents[0].Since}, agents[0])
	require.Equal(t, automatic.AgentID(), agents[1].ID)

	require.NoError(t, first.Close())
	require.EqualValues(t, 7, graphtest.Attach(t, settings).AgentID())
}

func TestGraphsOfOneHostAreApartThoughTheyShareKeys(t *testing.T) {
	settings := graphtest.Settings(t)
	one := graphtest.Attach(t, settings)
	settings.Name = "other"
	other := graphtest.Attach(t, settings)
	// The keys get different symbols in the two.
	a := insert(t, one, "n", keyCount.Is(1), keyTotal.Is(2))
	b := insert(t, other, "n", keyTotal.Is(20), keyCount.Is(10))
	for range 2 {
		require.EqualValues(t, 1, get(t, keyCount, a))
		require.EqualValues(t, 10, get(t, keyCount, b))
	}
	require.ErrorIs(t, errorOf(one.SetEdge(a, b, "has")), graph.ErrInvalid)
	require.ErrorIs(t, one.DeleteNode(b), graph.ErrInvalid)

	graphs, err := graph.List(settings.Dir)
	require.NoError(t, err)
	require.Len(t, graphs, 2)
	require.Equal(t, graph.Info{Name: "other", Path: other.Path(), Bytes: graphs[0].Bytes, Agents: 1}, graphs[0])

	require.ErrorIs(t, graph.Destroy(settings, false), graph.ErrInUse)
	require.NoError(t, graph.Destroy(settings, true))
	require.ErrorIs(t, keyCount.Set(b, 1), graph.ErrUnlinked)
	require.ErrorIs(t, errorOf(keyCount.Get(b)), graph.ErrUnlinked)
	require.ErrorIs(t, graph.Destroy(settings, false), graph.ErrNoGraph)
}

func TestPopulateFillsANewGraphOrLeavesNone(t *testing.T) {
	settings, refusal := graphtest.Settings(t), errors.New("no")
	existing := settings
	existing.MustExist = true
	settings.Populate = func(g *graph.Graph) error {
		insert(t, g, "root")
		require.ErrorIs(t, errorOf(graph.Open(existing)), graph.ErrNoGraph)
		return refusal
	}
	require.Equal(t, refusal, errorOf(graph.Open(settings)))
	require.ErrorIs(t, errorOf(graph.Open(existing)), graph.ErrNoGraph)

	refusal = nil
	graphtest.Attach(t, settings)
	named(t, graphtest.Attach(t, settings), "root")
}

func TestPopulateIsDiscardedWhenAnotherAgentIsFirst(t *testing.T) {
	plain := graphtest.Settings(t)
	settings := plain
	var given *graph.Graph
	settings.Populate = func(g *graph.Graph) error {
		given = g
		insert(t, g, "late")
		insert(t, graphtest.Attach(t, plain), "first")
		return nil
	}
	g := graphtest.Attach(t, settings)
	require.NotSame(t, given, g)
	require.Equal(t, model{"first": {"thing", map[string]string{}}}, readModel(t, g))
	require.ErrorIs(t, errorOf(given.NodeByName("late")), graph.ErrClosed)
}

func TestEveryCallFailsAfterClose(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(1), keyImage.Is(make([]byte, 1000)))
	e := link(t, g, n, n)
	w, err := g.Watch(graph.Filter{})
	require.NoError(t, err)
	require.NoError(t, g.Close())

	nothing := func(*graph.Tx) error { return nil }
	failures := []error{
		keyCount.Set(n, 2), errorOf(keyCount.Get(n)), n.Set(keyLabel.Is("x")), n.Remove("count"), errorOf(n.Copy()),
		errorOf(e.Copy()), errorOf(g.NodeByName("n")), errorOf(g.NodeByID(n.ID())), errorOf(g.EdgeByKey(n, n, "has")),
		errorOf(g.InsertNode("m", "thing")), g.DeleteNode(n), g.Update(nothing), g.View(nothing), errorOf(g.Stat()),
		errorOf(g.Check()), errorOf(g.Agents()), errorOf(g.Watch(graph.Filter{})), errorOf(graph.Pin(keyImage, n)),
		errorOf(graph.Borrow(g, keyImage, 1000)), errorOf(w.Next(t.Context())),
	}
	for _, err := range g.NodesByType("thing") {
		failures = append(failures, err)
	}
	for _, err := range n.EdgesOut() {
		failures = append(failures, err)
	}
	require.Len(t, failures, 22)
	for i, err := range failures {
		require.ErrorIs(t, err, graph.ErrClosed, "call %d", i)
	}
}

func TestASegmentThatWasMovedInUseOpensUnderItsNewName(t *testing.T) {
	before, after := graphtest.Settings(t), graphtest.Settings(t)
	g := graphtest.Attach(t, before)
	n := insert(t, g, "n", keyCount.Is(1))
	require.NoError(t, os.Rename(g.Path(), filepath.Join(after.Dir, filepath.Base(g.Path()))))
	require.Eventually(t, func() bool { return errors.Is(keyCount.Set(n, 1), graph.ErrUnlinked) }, time.Minute, time.Millisecond)
	require.ErrorIs(t, errorOf(graph.Open(after)), graph.ErrInUse)
	require.NoError(t, g.Close())
	require.EqualValues(t, 1, get(t, keyCount, named(t, graphtest.Attach(t, after), "n")))
}
