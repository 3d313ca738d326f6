package graph_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var (
	tallyList  = graph.NewKey[[]uint64]("tally")
	floatsList = graph.NewKey[[]float32]("floats")
	cursorInt  = graph.NewKey[int32]("cursor")
	besideThem = graph.NewKey[string]("beside")
)

// tallied is a node with lists whose elements all equal its cursor.
type tallied struct {
	g         *graph.Graph
	node      graph.Node
	selection *graph.Selection
}

// eachTally runs a test on lists in the record, in blocks of its size, in larger blocks, and in runs of pages.
func eachTally(t *testing.T, test func(t *testing.T, n tallied)) {
	for _, length := range []int{2, 25, 60, 1000, 9000} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			g := graphtest.Open(t)
			node, err := g.InsertNode("n", "thing", besideThem.Is("untouched"),
				tallyList.Is(make([]uint64, length)), floatsList.Is(make([]float32, length)), cursorInt.Is(0))
			require.NoError(t, err)
			selection, err := g.Select(tallyList.Name(), floatsList.Name(), cursorInt.Name(), "absent")
			require.NoError(t, err)
			test(t, tallied{g, node, selection})
		})
	}
}

func (n tallied) add(node graph.Node, then error) error {
	var f graph.Fields
	return f.Edit(n.selection, node, func() error {
		tally, floats := f.EditUint64s(0), f.EditFloat32s(1)
		for i := range min(len(tally), len(floats)) {
			tally[i]++
			floats[i]++
		}
		cursor, _ := f.Int32(2)
		f.SetInt32(2, cursor+1)
		return then
	})
}

func (n tallied) read(node graph.Node) (cursor int32, err error) {
	var f graph.Fields
	err = f.Read(n.selection, node, func() error {
		cursor, _ = f.Int32(2)
		if len(f.Uint64s(0)) == 0 || slices.ContainsFunc(f.Uint64s(0), func(x uint64) bool { return x != uint64(cursor) }) ||
			slices.ContainsFunc(f.Float32s(1), func(x float32) bool { return x != float32(cursor) }) {
			return errors.New("the attributes disagree")
		}
		return nil
	})
	return cursor, err
}

func (n tallied) requireCount(t *testing.T, node graph.Node, want int32) {
	t.Helper()
	got, err := n.read(node)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestRacingEditsLoseNothingAndAreNeverSeenInPart(t *testing.T) {
	eachTally(t, func(t *testing.T, n tallied) {
		const writers, edits = 3, 2000
		var group errgroup.Group
		for range writers {
			group.Go(func() (err error) {
				for i := 0; i < edits && err == nil; i++ {
					_, err = n.read(n.node)
					err = errors.Join(err, n.add(n.node, nil))
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		n.requireCount(t, n.node, writers*edits)
		beside, err := besideThem.Get(n.node)
		require.NoError(t, err)
		assert.Equal(t, "untouched", beside)
	})
}

func TestAnEditThatFailsOrPanicsChangesNothing(t *testing.T) {
	eachTally(t, func(t *testing.T, n tallied) {
		refusal := errors.New("refused")
		require.NoError(t, n.add(n.node, nil))
		require.ErrorIs(t, n.add(n.node, refusal), refusal)
		var f graph.Fields
		require.Panics(t, func() {
			_ = f.Edit(n.selection, n.node, func() error { f.EditUint64s(0)[0]++; panic("a bug") })
		})
		require.NoError(t, n.g.Update(func(tx *graph.Tx) error {
			require.ErrorIs(t, n.add(tx.Node(n.node), refusal), refusal)
			return errors.Join(n.add(tx.Node(n.node), nil), n.add(tx.Node(n.node), nil))
		}))
		n.requireCount(t, n.node, 3)
	})
}

func TestEditsLeaveViewsAndPinsAlone(t *testing.T) {
	eachTally(t, func(t *testing.T, n tallied) {
		addSeveral := func() {
			for range 5 {
				require.NoError(t, n.add(n.node, nil))
			}
		}
		addSeveral()
		pinned, err := graph.Pin(tallyList, n.node)
		require.NoError(t, err)
		addSeveral()
		assert.EqualValues(t, 5, pinned.Data[0])
		pinned.Release()
		require.NoError(t, n.g.View(func(tx *graph.Tx) error {
			addSeveral()
			n.requireCount(t, tx.Node(n.node), 10)
			assert.ErrorIs(t, n.add(tx.Node(n.node), nil), graph.ErrReadOnly)
			return nil
		}))
		n.requireCount(t, n.node, 15)
	})
}

func TestAnEditIsStampedAndReportedLikeASet(t *testing.T) {
	eachTally(t, func(t *testing.T, n tallied) {
		require.NoError(t, n.add(n.node, nil))
		before, err := n.node.List()
		require.NoError(t, err)
		w, err := n.g.Watch(graph.Filter{})
		require.NoError(t, err)
		defer w.Close()
		require.NoError(t, n.add(n.node, nil))
		event, err := w.Next(t.Context())
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"tally", "floats", "cursor"}, event.Attrs)
		after, err := n.node.List()
		require.NoError(t, err)
		for i, attr := range after {
			assert.Equal(t, attr.Name != besideThem.Name(), attr.Stamp.Time > before[i].Stamp.Time, attr.Name)
		}
	})
}

func TestFieldsRefuseMisuse(t *testing.T) {
	g := graphtest.Open(t)
	_, err := g.Select("a", "a")
	require.ErrorIs(t, err, graph.ErrInvalid)
	_, err = g.Select(make([]string, graph.MaxSelected+1)...)
	require.ErrorIs(t, err, graph.ErrLimit)
	selection, err := g.Select(floatsList.Name(), "absent")
	require.NoError(t, err)
	node, err := g.InsertNode("n", "thing", floatsList.Is([]float32{1}))
	require.NoError(t, err)

	var f graph.Fields
	require.NoError(t, f.Read(selection, node, func() error {
		assert.Equal(t, []bool{false, true, false, false}, []bool{f.Has(-1), f.Has(0), f.Has(1), f.Has(graph.MaxSelected)})
		assert.Nil(t, f.Uint64s(0), "another type")
		assert.Nil(t, f.EditFloat32s(0), "not in Edit")
		return nil
	}))
	assert.Nil(t, f.Float32s(0), "after the callback")
	nothing := func() error { return nil }
	require.ErrorIs(t, f.Read(nil, node, nothing), graph.ErrInvalid)
	require.ErrorIs(t, f.Edit(selection, graph.Node{}, nothing), graph.ErrInvalid)
	require.NoError(t, g.DeleteNode(node))
	require.ErrorIs(t, f.Edit(selection, node, nothing), graph.ErrNotFound)
}

func TestATransactionDependsOnASelectedAttributeThatIsAbsent(t *testing.T) {
	g := graphtest.Open(t)
	node, err := g.InsertNode("n", "thing")
	require.NoError(t, err)
	selection, err := g.Select(cursorInt.Name())
	require.NoError(t, err)
	var saw []bool
	require.NoError(t, g.Update(func(tx *graph.Tx) error {
		var f graph.Fields
		err := f.Read(selection, tx.Node(node), func() error { saw = append(saw, f.Has(0)); return nil })
		if len(saw) == 1 {
			require.NoError(t, cursorInt.Set(node, 1))
		}
		return errors.Join(err, besideThem.Set(tx.Node(node), "decided"))
	}))
	assert.Equal(t, []bool{false, true}, saw)
}

func TestVersionsEndWithWhatTheyStandFor(t *testing.T) {
	g := graphtest.Open(t)
	insert := func(name string) graph.Node {
		n, err := g.InsertNode(name, "thing")
		require.NoError(t, err)
		return n
	}
	join := func(from, to graph.Node) graph.Edge {
		e, err := g.SetEdge(from, to, "holds")
		require.NoError(t, err)
		return e
	}
	ends := func(versions []graph.Version, change func() error) {
		t.Helper()
		require.Equal(t, -1, g.FirstChanged(versions))
		require.NoError(t, change())
		require.GreaterOrEqual(t, g.FirstChanged(versions), 0)
	}
	// The hub's edges fill several leaves.
	hub := insert("hub")
	var edges []graph.Edge
	for i := range 200 {
		edges = append(edges, join(insert(fmt.Sprint("spoke", i)), hub))
	}
	onlyRead := []graph.Version{hub.Version()}
	join(hub, insert("other"))
	require.Equal(t, -1, g.FirstChanged(onlyRead), "a transaction has claimed it, but left it as it was")
	ends(onlyRead, func() error { return errors.Join(cursorInt.Set(hub, 1), cursorInt.Remove(hub)) })
	ends([]graph.Version{hub.Version(), edges[0].Version()}, func() error { return cursorInt.Set(edges[0], 1) })
	for _, edge := range edges {
		ends(hub.AppendEdgesInVersions(nil), func() error { return g.DeleteEdge(edge) })
	}
	ends(hub.AppendEdgesInVersions(nil), func() error { join(hub, hub); return nil })
	assert.Zero(t, g.FirstChanged(make([]graph.Version, 1)))
	ends([]graph.Version{hub.Version()}, g.Close)
}

// A commit changes what a claimed object shows without a trace that a version could check.
func TestAVersionTakenUnderAClaimHasEnded(t *testing.T) {
	g := graphtest.Open(t)
	node, err := g.InsertNode("n", "thing", cursorInt.Is(0))
	require.NoError(t, err)
	var ended []bool
	require.NoError(t, g.Update(func(tx *graph.Tx) error {
		cursor, err := cursorInt.Get(tx.Node(node))
		// Only a retry claims as it reads.
		if ended = append(ended, g.FirstChanged([]graph.Version{node.Version()}) == 0); len(ended) == 1 {
			require.NoError(t, cursorInt.Set(node, 1))
		}
		return errors.Join(err, cursorInt.Set(tx.Node(node), cursor+1))
	}))
	assert.Equal(t, []bool{false, true}, ended[:2])
}

func TestAnEditsRefusalCountsOnlyIfItsLargeValuesWereWhole(t *testing.T) {
	settings := graphtest.Settings(t)
	g, other := graphtest.Attach(t, settings), graphtest.Attach(t, settings)
	node, err := g.InsertNode("n", "thing", tallyList.Is(make([]uint64, 100)))
	require.NoError(t, err)
	same, err := other.NodeByName("n")
	require.NoError(t, err)
	selection, err := g.Select(tallyList.Name())
	require.NoError(t, err)
	var f graph.Fields
	require.NoError(t, f.Read(selection, node, func() error { return nil }))
	require.NoError(t, f.Edit(selection, node, func() error {
		if len(f.Uint64s(0)) == 100 {
			return errors.Join(tallyList.Set(same, make([]uint64, 101)), errors.New("decided on a value that has been freed"))
		}
		return nil
	}))
}
