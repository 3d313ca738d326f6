package graph_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var localRules = []graph.Rule{{Kind: graph.LocalAttr, Attr: "label"}, {Kind: graph.LocalType, Type: "private"}}

func TestWhatIsLocalNeverLeavesTheHostAndIsNotOverwritten(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		require.NoError(t, a.Declare(append(localRules, graph.Rule{Kind: graph.Archived, Type: "private"}, graph.Rule{Kind: graph.Archived, Type: "thing"})...))
		n := insert(t, a, "n", keyLabel.Is("secret"), keyCount.Is(1))
		link(t, a, n, must(a.InsertNode("secret node", "private")))
		p := connect(t, a, b)
		cs := p.next(graph.Limits{})
		require.NotContains(t, string(cs.Data), "secret")
		require.NotContains(t, string(cs.Data), "label")
		p.deliver(cs)

		require.NoError(t, named(t, b, "n").Set(keyLabel.Is("theirs"), keyCount.Is(2)))
		insert(t, b, "secret node", keyCount.Is(3))
		must(b.InsertNode("their own", "private"))
		settle(t, a, b)
		require.Equal(t, " count=2 label=secret", spell(must(n.Attrs())))
		require.Equal(t, "private", named(t, a, "secret node").Type())
		require.Len(t, describe(t, a), 3)
		require.Equal(t, " count=2 label=theirs", spell(must(named(t, b, "n").Attrs())))
		require.Len(t, must(b.Rules()), 2)

		require.NoError(t, a.Revoke(localRules...))
		require.ErrorIs(t, a.Revoke(localRules[0]), graph.ErrNotFound)
		exchange(t, a, b)
		require.Len(t, describe(t, b), 4+len(conflicts(t, b)))
		require.Contains(t, must(keyLabel.Of(n).Values()), "theirs")
	})
}

func TestMakingSomethingLocalKeepsItsLaterValuesHere(t *testing.T) {
	a, b, onA, onB := shared(t, keyLabel.Is("public"))
	p := connect(t, a, b)
	require.NoError(t, errors.Join(a.Declare(localRules...), keyLabel.Set(onA, "secret"), keyCount.Set(onA, 1)))
	p.flush()
	require.NotContains(t, spell(must(onB.Attrs())), "secret")
	require.EqualValues(t, 1, get(t, keyCount, onB))
}

func TestRulesThatMakeNoSenseAreRefused(t *testing.T) {
	g := graphtest.Open(t)
	for _, rule := range []graph.Rule{{}, {Kind: 9, Attr: "a"}, {Kind: graph.LocalAttr}, {Kind: graph.LocalAttr, Type: "t"}, {Kind: graph.HostOwned, Attr: "a"}} {
		require.ErrorIs(t, g.Declare(localRules[0], rule), graph.ErrInvalid)
	}
	require.Empty(t, must(g.Rules()))
}

func TestOnlyItsHostWritesAnOwnedAttribute(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		onA := insert(t, a, "base", keyCount.Is(1), keyTotal.Is(1))
		insert(t, a, "other", keyCount.Is(1))
		exchange(t, a, b)
		onB := named(t, b, "base")
		require.NoError(t, a.Declare(graph.Rule{Kind: graph.HostOwned, Attr: "count", Node: "base", Host: "a"}))

		require.NoError(t, keyCount.Set(onB, 666), "it has not heard of the rule")
		exchange(t, a, b)
		require.EqualValues(t, 1, get(t, keyCount, onB))
		require.Contains(t, must(a.Quarantine())[0].Reason, `"count" of node "base" belongs to host "a"`)

		var fields graph.Fields
		for _, err := range []error{
			keyCount.Set(onB, 2), onB.Set(keyTotal.Is(2), keyCount.Is(2)), keyCount.Remove(onB),
			b.Update(func(tx *graph.Tx) error { return keyCount.Set(tx.Node(onB), 2) }),
			fields.Edit(must(b.Select("count")), onB, func() error { fields.SetInt32(0, 2); return nil }),
		} {
			require.ErrorIs(t, err, graph.ErrNotOwner)
		}
		require.NoError(t, errors.Join(keyCount.Set(onA, 3), keyTotal.Set(onB, 3), keyCount.Set(named(t, b, "other"), 3)))
		exchange(t, a, b)
		require.Equal(t, " count=3 total=3", spell(must(onB.Attrs())))
	})
}

func historyOf(t *testing.T, g *graph.Graph, name string) (versions []string) {
	all, err := g.History(name)
	require.NoError(t, err)
	for _, v := range all {
		versions = append(versions, spell(v.Attrs))
	}
	return versions
}

func TestAnArchivedNodeKeepsEveryVersionOfEveryHost(t *testing.T) {
	a, b, onA, onB := shared(t, keyCount.Is(0))
	require.NoError(t, a.Declare(graph.Rule{Kind: graph.Archived, Type: "thing"}))
	require.NoError(t, errors.Join(keyCount.Set(onA, 1), keyCount.Set(onA, 2), keyCount.Set(onA, 1), keyCount.Set(onA, 3)))
	require.Equal(t, []string{" count=0", " count=1", " count=2", " count=3"}, historyOf(t, a, "task"))
	require.NoError(t, keyCount.Set(onB, 4), "before it knows of the rule")
	exchange(t, a, b)
	require.NoError(t, errors.Join(keyCount.Set(onB, 5), b.DeleteNode(onB), a.Forget()))
	exchange(t, a, b)
	for _, g := range []*graph.Graph{a, b} {
		require.ElementsMatch(t, []string{" count=0", " count=1", " count=2", " count=3", " count=4", " count=5"}, historyOf(t, g, "task"))
	}
	require.Empty(t, historyOf(t, a, "other"))
}

func TestForgetClearsOneHostAndItsPeersFillItAgain(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		fillSample(t, a)
		exchange(t, a, b)
		want, site, out, in := describe(t, b), must(a.Site()), connect(t, a, b), connect(t, b, a)
		beat := must(in.Heartbeat())
		require.NoError(t, a.Forget())
		require.Empty(t, describe(t, a))
		require.NotEqual(t, site.ID, must(a.Site()).ID)
		require.ErrorIs(t, errorOf(out.Export(graph.Limits{})), graph.ErrSiteChanged)
		require.ErrorIs(t, errorOf(a.Apply(beat.Data)), graph.ErrSiteChanged)
		exchange(t, a, b)
		require.Equal(t, want, describe(t, a))
	})
}

// A graph goes back to an old state, and writes before it meets its peer. Were a dot used again,
// the peer would take that write for one that it has, or the new write would replace one that it never saw.
func TestAGraphThatGoesBackInTimeReusesNoDot(t *testing.T) {
	for name, save := range map[string]func(*graph.Graph) (restore func() *graph.Graph){
		"snapshot": func(g *graph.Graph) func() *graph.Graph {
			var file bytes.Buffer
			must(snapshot.Write(&file, g))
			return func() *graph.Graph {
				restored := newSite(t, graph.MVRegister, "a")
				must(snapshot.Restore(restored, &file, false))
				return restored
			}
		},
		"copy of the segment": func(g *graph.Graph) func() *graph.Graph {
			raw := must(os.ReadFile(g.Path()))
			return func() *graph.Graph {
				settings := graphtest.Settings(t)
				require.NoError(t, os.WriteFile(filepath.Join(settings.Dir, filepath.Base(g.Path())), raw, 0o600))
				return graphtest.Attach(t, settings)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, onA, onB := shared(t, keyCount.Is(0), keyTotal.Is(0), keyLabel.Is("old"), keyImage.Is(filled(50_000, 1)))
			require.NoError(t, a.Declare(localRules[1], graph.Rule{Kind: graph.Archived, Type: "private"}))
			must(a.InsertNode("mine", "private", keyCount.Is(1)))
			doomed := insert(t, a, "doomed")
			require.NoError(t, errors.Join(keyOwner.Set(onA, "a"), keyOwner.Set(onB, "b")))
			settle(t, a, b)
			fork, restore := onlyConflict(t, a), save(a)

			require.NoError(t, errors.Join(keyCount.Set(onA, 1), keyLabel.Set(onA, "new"), a.DeleteNode(doomed)))
			settle(t, a, b)
			a = restore()
			require.Equal(t, fork, onlyConflict(t, a))
			require.Len(t, must(a.Rules()), 2)
			require.Len(t, must(a.History("mine")), 1)
			require.NoError(t, named(t, a, "task").Set(keyCount.Is(2)))
			require.NoError(t, keyTotal.Set(named(t, a, "task"), 2))
			settle(t, a, b)
			for _, g := range []*graph.Graph{a, b} {
				task := named(t, g, "task")
				require.ElementsMatch(t, []int32{1, 2}, must(keyCount.Of(task).Values()))
				require.Equal(t, []any{"new", uint64(2)}, []any{get(t, keyLabel, task), get(t, keyTotal, task)})
				require.Len(t, conflicts(t, g), 2)
				require.ErrorIs(t, errorOf(g.NodeByName("doomed")), graph.ErrNotFound)
			}
			require.ErrorIs(t, errorOf(b.NodeByName("mine")), graph.ErrNotFound)
		})
	}
}

func TestASnapshotConvertsAGraphAndKeepsItsRules(t *testing.T) {
	g := newSite(t, graph.LWW, "a")
	fillSample(t, g)
	require.NoError(t, g.Declare(localRules...))
	want := describe(t, g)
	for _, strategy := range []graph.Strategy{graph.MVRegister, graph.MVRegister, graph.LWW} {
		var file bytes.Buffer
		must(snapshot.Write(&file, g))
		g = newSite(t, strategy, "a")
		must(snapshot.Restore(g, &file, false))
		require.Equal(t, want, describe(t, g))
		require.Equal(t, localRules, must(g.Rules()))
	}
}

func TestAMemoIsSharedByTheAgentsOfOneHost(t *testing.T) {
	a, b := twoAgents(t)
	for _, data := range [][]byte{[]byte("short"), filled(100_000, 1), nil} {
		require.NoError(t, a.SetMemo("status", data))
		require.Equal(t, data, must(b.Memo("status")))
	}
	require.ErrorIs(t, a.SetMemo("status", make([]byte, graph.MaxMemoSize+1)), graph.ErrLimit)
}
