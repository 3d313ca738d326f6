package graph_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

var (
	keyOwner   = graph.NewKey[string]("owner")
	keyAttempt = graph.NewKey[int32]("attempt")
)

// shared returns a node that two hosts have, as each sees it.
func shared(t *testing.T, attrs ...graph.Attr) (a, b *graph.Graph, onA, onB graph.Node) {
	a, b = twoHosts(t)
	onA = insert(t, a, "task", attrs...)
	exchange(t, a, b)
	return a, b, onA, named(t, b, "task")
}

func TestWritesToDifferentAttributesMergeWithoutConflict(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0), keyLabel.Is(""), keyTotal.Is(0))
	require.NoError(t, errors.Join(keyCount.Set(onA, 1), keyLabel.Set(onB, "b"), keyTotal.Remove(onB)))
	exchange(t, a, b)
	require.Equal(t, " count=1 label=b", spell(must(onA.Attrs())))
	require.Empty(t, conflicts(t, a))
}

func TestAForkIsReportedWithBothSidesUntilItIsResolved(t *testing.T) {
	for name, resolver := range map[string]graph.Resolver{"keep": nil, "take": graph.TakeLost} {
		t.Run(name, func(t *testing.T) {
			a, b, onA, onB := shared(t, keyLabel.Is(""), keyCount.Is(0))
			require.NoError(t, errors.Join(keyLabel.Set(onA, "a"), keyLabel.Set(onB, "b")))
			exchange(t, a, b)
			require.NoError(t, keyCount.Set(onA, 1))
			exchange(t, a, b)

			c := onlyConflict(t, b)
			require.Equal(t, c, onlyConflict(t, a))
			shown, lost := c.Shown[0].Site.Host, c.Lost.Site.Host
			require.ElementsMatch(t, []string{"a", "b"}, []string{shown, lost})
			require.Equal(t, []any{graph.Fork, "task", "thing", " label=" + lost, " label=" + shown, a.AgentID()},
				[]any{c.Kind, c.Name, c.Type, spell(c.Lost.Values), spell(c.Shown[0].Values), c.Lost.Author})
			require.Equal(t, []string{shown, lost}, must(keyLabel.Of(onA).Values()))
			require.Equal(t, []int32{1}, must(keyCount.Of(onA).Values()))

			// Both at once, which must not make a conflict of its own.
			require.NoError(t, errors.Join(a.Resolve(c.ID, resolver), b.Resolve(c.ID, resolver)))
			require.ErrorIs(t, a.Resolve(c.ID, resolver), graph.ErrNotFound)
			exchange(t, a, b)
			require.Empty(t, conflicts(t, b))
			require.Equal(t, []string{map[string]string{"keep": shown, "take": lost}[name]}, must(keyLabel.Of(onB).Values()))
		})
	}
}

func TestAResolverThatFailsSettlesNothing(t *testing.T) {
	a, b, onA, onB := shared(t, keyLabel.Is(""))
	require.NoError(t, errors.Join(keyLabel.Set(onA, "a"), keyLabel.Set(onB, "b")))
	exchange(t, a, b)
	c := onlyConflict(t, a)
	require.ErrorIs(t, a.Resolve(c.ID, func(*graph.Tx, graph.Conflict) error { return assert.AnError }), assert.AnError)
	require.Equal(t, c, onlyConflict(t, a))
	require.NoError(t, keyLabel.Set(onA, "later"))
	require.Empty(t, conflicts(t, a), "a write that knew of both replaces both")
}

func TestAttributesSetTogetherComeFromOneSide(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0), keyTotal.Is(0))
	for i := range int32(3) { // the later ones take the quick way
		require.NoError(t, onA.Set(keyCount.Is(i+1), keyTotal.Is(uint64(i+1))))
	}
	for i := range uint64(5) {
		require.NoError(t, keyTotal.Set(onB, 100+i))
		require.NoError(t, errorOf(b.Merkle()))
	}
	exchange(t, a, b)
	require.Contains(t, []string{" count=3 total=3", " count=0 total=104"}, spell(must(onA.Attrs())))
	onlyConflict(t, a)
}

func TestTwoHostsThatCountTheSameStepAreToldOfIt(t *testing.T) {
	a, b, _, _ := shared(t, keyCount.Is(2))
	for _, g := range []*graph.Graph{a, b} {
		require.NoError(t, g.Update(func(tx *graph.Tx) error {
			task := named(t, tx, "task")
			return keyCount.Set(task, get(t, keyCount, task)+1)
		}))
	}
	exchange(t, a, b)
	require.Equal(t, graph.Stale, onlyConflict(t, a).Kind)
}

func TestAClaimOnAStaleAttemptIsNeverShownAndItsAuthorDecidesAgain(t *testing.T) {
	claim := func(who string) func(*graph.Tx) error {
		return func(tx *graph.Tx) error {
			task := named(t, tx, "task")
			return keyOwner.Set(task, fmt.Sprint(who, " for attempt ", get(t, keyAttempt, task)))
		}
	}
	for _, plannerIsBusy := range []bool{false, true} {
		executor, planner, onExecutor, onPlanner := shared(t, keyAttempt.Is(2), keyOwner.Is(""), keyCount.Is(0))
		for i := 0; plannerIsBusy && i < 50; i++ { // which gives it the higher dots
			require.NoError(t, errors.Join(keyCount.Set(onPlanner, int32(i)), errorOf(planner.Merkle())))
		}
		require.NoError(t, errors.Join(keyAttempt.Set(onExecutor, 3), executor.Update(claim("A")), planner.Update(claim("B"))))
		exchange(t, executor, planner)
		require.Equal(t, "A for attempt 3", get(t, keyOwner, onPlanner))
		c := onlyConflict(t, planner)
		require.Equal(t, []any{graph.Stale, "b", " owner=B for attempt 2", []string{"attempt", "owner"}},
			[]any{c.Kind, c.Lost.Site.Host, spell(c.Lost.Values), c.Lost.Read})

		ctx, cancel := context.WithCancel(t.Context())
		bystander := make(chan error)
		go func() {
			bystander <- executor.Rederive(ctx, func(*graph.Tx, graph.Conflict) error { return errors.New("it did not lose") })
		}()
		require.ErrorIs(t, planner.Rederive(ctx, func(tx *graph.Tx, _ graph.Conflict) error {
			defer cancel()
			return claim("B")(tx)
		}), context.Canceled)
		require.ErrorIs(t, <-bystander, context.Canceled)
		exchange(t, executor, planner)
		require.Equal(t, "B for attempt 3", get(t, keyOwner, onExecutor))
		require.Empty(t, conflicts(t, executor))
	}
}

func TestAReadTiesOnlyTheAttributeThatWasRead(t *testing.T) {
	var attrs []graph.Attr
	for i := range 130 { // so that several share each bit of a read set
		attrs = append(attrs, graph.NewAttr(fmt.Sprint("a", i), graph.ValueOf(int32(0))))
	}
	a, b, _, onB := shared(t, attrs...)
	require.NoError(t, a.Update(func(tx *graph.Tx) error {
		task := named(t, tx, "task")
		_, _ = task.Attr("absent")
		return errors.Join(errorOf(task.Attr("a0")), keyCount.Set(task, 1))
	}))
	require.NoError(t, onB.Set(attrs[1:]...))
	exchange(t, a, b)
	require.Empty(t, conflicts(t, a))
}

func TestWhatLosesToADeleteIsKept(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	require.NoError(t, errors.Join(a.DeleteNode(onA), keyCount.Set(onB, 5)))
	link(t, b, insert(t, b, "room"), onB, keyLabel.Is("in"))
	exchange(t, a, b)
	require.ErrorIs(t, errorOf(keyCount.Get(onB)), graph.ErrNotFound)
	all := conflicts(t, a)
	require.Len(t, all, 2)
	edge, node := all[0], all[1]
	require.Equal(t, []any{graph.Orphaned, "room", "task", " label=in"}, []any{edge.Kind, edge.Name, edge.To, spell(edge.Lost.Values)})
	require.Equal(t, []any{graph.Overtaken, "a", " count=5"}, []any{node.Kind, node.Shown[0].Site.Host, spell(node.Lost.Values)})

	require.ErrorIs(t, a.Resolve(edge.ID, graph.TakeLost), graph.ErrNotFound)
	require.NoError(t, a.Resolve(node.ID, graph.TakeLost))
	exchange(t, a, b)
	require.Empty(t, conflicts(t, b))
	require.Equal(t, "in", get(t, keyLabel, must(b.EdgeByKey(named(t, b, "room"), named(t, b, "task"), "has"))))
}

func TestHostsThatInsertOneNameHaveOneNodeWithOneID(t *testing.T) {
	a, b := twoHosts(t)
	var nodes []graph.Node
	var watchers []*graph.Watcher
	for _, g := range []*graph.Graph{a, b} {
		nodes = append(nodes, insert(t, g, "robot", keyCount.Is(1)))
		watchers = append(watchers, must(g.Watch(graph.Filter{})))
	}
	require.NotEqual(t, nodes[0].ID(), nodes[1].ID())
	exchange(t, a, b)
	require.Empty(t, conflicts(t, a))
	require.Equal(t, nodes[0].ID(), nodes[1].ID(), "the handles stay good")
	require.Equal(t, "robot", must(a.NodeByID(nodes[1].ID())).Name())
	require.Subset(t, append(heard(t, watchers[0]), heard(t, watchers[1])...), []string{"deleted robot [count]", "inserted robot [count]"})
}

func TestHostsThatGiveOneIDToTwoNamesKeepBothNodes(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		must(a.InsertNodeWithID(7, "y", "thing"))
		must(b.InsertNodeWithID(7, "x", "thing"))
		exchange(t, a, b)
		require.Equal(t, "x", must(a.NodeByID(7)).Name())
		require.Len(t, describe(t, b), 2)
	})
}

func TestOneNameWithTwoTypesIsAConflict(t *testing.T) {
	a, b := twoHosts(t)
	link(t, a, must(a.InsertNode("n", "a")), insert(t, a, "room"))
	must(b.InsertNode("n", "b"))
	exchange(t, a, b)
	c := onlyConflict(t, a)
	require.Equal(t, []any{graph.Retyped, c.Lost.Site.Host}, []any{c.Kind, c.Lost.Type})
	require.NoError(t, a.Resolve(c.ID, graph.TakeLost))
	exchange(t, a, b)
	require.Equal(t, c.Lost.Type, named(t, b, "n").Type())
	require.Len(t, describe(t, b), 3)
}

func TestResolveAllSettlesConflictsAsTheyAppear(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- a.ResolveAll(ctx, func(tx *graph.Tx, c graph.Conflict) error {
			defer cancel()
			return keyCount.Set(named(t, tx, c.Name), c.Lost.Values[0].Value().Any().(int32)+c.Shown[0].Values[0].Value().Any().(int32))
		})
	}()
	require.NoError(t, errors.Join(keyCount.Set(onA, 1), keyCount.Set(onB, 2)))
	connect(t, b, a).flush()
	require.ErrorIs(t, <-ended, context.Canceled)
	exchange(t, a, b)
	require.EqualValues(t, 3, get(t, keyCount, onB))
}

func TestATransactionSeesEveryValueThatItsWriteWillReplace(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	for i := range int32(5) { // so that this side wins, and nothing shown changes
		require.NoError(t, errors.Join(keyCount.Set(onA, i), errorOf(a.Merkle())))
	}
	require.NoError(t, keyCount.Set(onB, 100))
	var seen [][]int32
	require.NoError(t, a.Update(func(tx *graph.Tx) error {
		count := keyCount.Of(tx.Node(onA))
		values, err := count.Values()
		if seen = append(seen, values); len(seen) == 1 {
			connect(t, b, a).flush()
		}
		return errors.Join(err, count.Set(7))
	}))
	require.Equal(t, [][]int32{{4}, {4, 100}}, seen)
}
