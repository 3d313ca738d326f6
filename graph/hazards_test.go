package graph_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// pairOnTwoHosts makes the nodes x and y, with a count of 0, and a pipe that has carried them.
func pairOnTwoHosts(t *testing.T, a, b *graph.Graph) (x, y graph.Node, p *pipe) {
	x, y, p = insert(t, a, "x", keyCount.Is(0)), insert(t, a, "y", keyCount.Is(0)), connect(t, a, b)
	p.flush()
	return x, y, p
}

func setBoth(g *graph.Graph, x, y graph.Node, count int32, onY ...graph.Attr) error {
	return g.Update(func(tx *graph.Tx) error {
		return errors.Join(keyCount.Set(tx.Node(x), count), tx.Node(y).Set(append(onY, keyCount.Is(count))...))
	})
}

func requireCountsAgree(t *testing.T, g *graph.Graph) {
	t.Helper()
	require.Equal(t, get(t, keyCount, named(t, g, "x")), get(t, keyCount, named(t, g, "y")), "half of a commit is shown")
}

func TestTheSmallLaneDoesNotOvertakeHalfOfALargeCommit(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		x, y, p := pairOnTwoHosts(t, a, b)
		require.NoError(t, setBoth(a, x, y, 1, keyImage.Is(filled(100_000, 1))))
		slow := p.next(graph.Limits{})
		require.NotEmpty(t, slow.Large)
		require.NoError(t, keyTotal.Set(x, 1))
		if cs := must(p.Export(graph.Limits{})); cs.Data != nil {
			p.deliver(cs)
		}
		requireCountsAgree(t, b)
		p.deliver(slow)
		p.flush()
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestTheLargeLaneDoesNotOvertakeHalfOfASmallCommit(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		x, y, p := pairOnTwoHosts(t, a, b)
		require.NoError(t, setBoth(a, x, y, 1))
		slow := p.next(graph.Limits{})
		require.NoError(t, keyImage.Set(y, filled(100_000, 1)))
		if cs := p.next(graph.Limits{}); cs.Data != nil {
			p.deliver(cs)
		}
		requireCountsAgree(t, b)
		p.deliver(slow)
		p.flush()
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestAWriteToWhatHasBecomeLocalChangesNothingElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		rule graph.Rule
		act  func(*graph.Graph, graph.Node) error
	}{
		"attribute": {localRules[0], func(_ *graph.Graph, n graph.Node) error { return keyLabel.Set(n, "mine") }},
		"type":      {graph.Rule{Kind: graph.LocalType, Type: "thing"}, func(_ *graph.Graph, n graph.Node) error { return keyLabel.Set(n, "mine") }},
		"delete":    {graph.Rule{Kind: graph.LocalType, Type: "thing"}, (*graph.Graph).DeleteNode},
	} {
		t.Run(name, func(t *testing.T) {
			underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
				insert(t, b, "n", keyLabel.Is("theirs"))
				exchange(t, a, b)
				want := describe(t, b)
				require.NoError(t, errors.Join(a.Declare(c.rule), c.act(a, named(t, a, "n"))))
				settle(t, a, b)
				require.Equal(t, want, describe(t, b))
			})
		})
	}
}

func TestAValueThatStopsBeingLocalDoesNotSilentlyReplaceOneThatItsHostNeverShowed(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	require.NoError(t, errors.Join(a.Declare(localRules[0]), keyLabel.Set(onA, "mine"), keyLabel.Set(onB, "theirs")))
	settle(t, a, b)
	require.NoError(t, a.Revoke(localRules[0]))
	exchange(t, a, b)
	require.ElementsMatch(t, []string{"mine", "theirs"}, must(keyLabel.Of(onB).Values()))
}

func TestAnEdgeThatWaitsForItsNodesIsNotSilentlyReplaced(t *testing.T) {
	a, b := twoHosts(t)
	x, y, p := insert(t, a, "x"), insert(t, a, "y"), connect(t, a, b)
	p.next(graph.Limits{}) // which is lost
	link(t, a, x, y, keyCount.Is(1))
	p.deliver(p.next(graph.Limits{}))
	edge := link(t, b, insert(t, b, "x"), insert(t, b, "y"), keyCount.Is(2))
	exchange(t, a, b)
	require.ElementsMatch(t, []int32{1, 2}, must(keyCount.Of(edge).Values()))
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools outlast one
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestACursorKeepsNothingOfLargeValuesThatAreGone(t *testing.T) {
	const rounds, size = 40, 1 << 20
	a, b := twoHosts(t)
	out, in, before := connect(t, a, b), connect(t, b, a), liveHeap()
	for i := range rounds {
		insert(t, a, fmt.Sprint("job", i), keyImage.Is(filled(size, 1)))
		out.flush()
		require.NoError(t, b.DeleteNode(named(t, b, fmt.Sprint("job", i))))
		in.flush()
	}
	out.flush()
	require.Less(t, liveHeap()-before, int64(rounds*size/4))
}

func TestANodeThatIsInsertedAgainHasTheValuesThatLostToItsDelete(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	require.NoError(t, errors.Join(keyCount.Set(onA, 1), b.DeleteNode(onB)))
	exchange(t, a, b)
	require.Equal(t, []int32{1}, must(keyCount.Of(insert(t, b, "task")).Values()))
}

func TestACursorSendsWhatWasWrittenUnderALocalRuleThatItNeverSaw(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		insert(t, a, "n", keyLabel.Is("public"))
		p := connect(t, a, b)
		p.flush()
		require.NoError(t, errors.Join(a.Declare(localRules...), a.Revoke(localRules...)))
		p.flush()
		require.True(t, p.beat().InStep)
	})
}

func TestAWriteJustBeforeSomethingBecomesLocalRemovesNothingElsewhere(t *testing.T) {
	a, b, onA, onB := shared(t, keyLabel.Is("first"))
	require.NoError(t, errors.Join(keyLabel.Set(onA, "second"), a.Declare(localRules...), keyLabel.Set(onA, "secret")))
	settle(t, a, b)
	require.Equal(t, "second", get(t, keyLabel, onB))
}

func TestAPositionClaimsNothingThatHasNotBeenApplied(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *pipe, *graph.Changeset){
		"acknowledged by mistake": func(_ *testing.T, p *pipe, cs *graph.Changeset) { p.Ack(cs) },
		"quarantined": func(t *testing.T, p *pipe, cs *graph.Changeset) {
			cs.Data = rewrite(t, cs.Data, func(_ *changeset.Header, rows []changeset.Row) []changeset.Row {
				rows[0].Siblings = nil
				return rows
			})
			require.Equal(t, 1, p.deliver(cs).Quarantined)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := twoHosts(t)
			insert(t, a, "lost")
			p := connect(t, a, b)
			lose(t, p, p.next(graph.Limits{}))
			insert(t, a, "later")
			p.flush()
			p.flush()
			connect(t, a, b).flush()
			require.Equal(t, describe(t, a), describe(t, b))
		})
	}
}

func TestASegmentThatIsOverwrittenByItsOldSelfBecomesANewSite(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.Strategy = graph.MVRegister
	a, b := graphtest.Attach(t, settings), newSite(t, graph.MVRegister, "b")
	n := insert(t, a, "n", keyCount.Is(0))
	exchange(t, a, b)
	path, site, old := a.Path(), must(a.Site()), must(os.ReadFile(a.Path()))
	require.NoError(t, keyCount.Set(n, 1))
	exchange(t, a, b)
	require.NoError(t, errors.Join(a.Close(), os.WriteFile(path, old, 0o600)))

	a = graphtest.Attach(t, settings)
	require.Equal(t, site, must(a.Site()), "nothing tells yet")
	require.NoError(t, keyCount.Set(named(t, a, "n"), 2))
	connect(t, a, b).flush()
	require.ElementsMatch(t, []int32{1, 2}, must(keyCount.Of(named(t, b, "n")).Values()))
}

func TestANodeCanBeInsertedAgainWhenOnlyOtherHostsHaveItsTombstone(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		n := insert(t, a, "n")
		exchange(t, a, b)
		require.NoError(t, a.DeleteNode(n))
		exchange(t, a, b)
		buryMany(t, a, "mayfly")
		p := &pipe{t: t, from: a, to: b, Cursor: must(a.ChangesFromNow())}
		insert(t, a, "n", keyCount.Is(1))
		p.flush()
		require.EqualValues(t, 1, get(t, keyCount, named(t, b, "n")))
	})
}
