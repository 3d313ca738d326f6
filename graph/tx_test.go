package graph_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestUpdateRunsAgainOnlyIfWhatItReadHasChanged(t *testing.T) {
	readCount := func(_ *graph.Tx, n graph.Node) { _, _ = keyCount.Get(n) }
	for name, c := range map[string]struct {
		read    func(*graph.Tx, graph.Node)
		meddle  func(*graph.Graph, graph.Node) error
		retried bool
	}{
		"the attribute":     {readCount, func(_ *graph.Graph, n graph.Node) error { return keyCount.Set(n, 9) }, true},
		"its removal":       {readCount, func(_ *graph.Graph, n graph.Node) error { return keyCount.Remove(n) }, true},
		"another attribute": {readCount, func(_ *graph.Graph, n graph.Node) error { return keyLabel.Set(n, "theirs") }, false},
		"one only written":  {readCount, func(_ *graph.Graph, n graph.Node) error { return keyTotal.Set(n, 9) }, false},
		"an absent attribute": {
			func(_ *graph.Tx, n graph.Node) { _, _ = n.Attr("never seen") },
			func(_ *graph.Graph, n graph.Node) error { return graph.NewKey[bool]("never seen").Set(n, true) }, true,
		},
		"an absent name": {
			func(tx *graph.Tx, _ graph.Node) { _, _ = tx.NodeByName("new") },
			func(g *graph.Graph, _ graph.Node) error { return errorOf(g.InsertNode("new", "thing")) }, true,
		},
		"an empty type": {
			func(tx *graph.Tx, _ graph.Node) { collect(t, tx.NodesByType("rare")) },
			func(g *graph.Graph, _ graph.Node) error { return errorOf(g.InsertNode("new", "rare")) }, true,
		},
		"a node's edges": {
			func(_ *graph.Tx, n graph.Node) { collect(t, n.EdgesIn()) },
			func(g *graph.Graph, n graph.Node) error { return errorOf(g.SetEdge(n, n, "has")) }, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := twoAgents(t)
			n, runs := insert(t, a, "n", keyCount.Is(1), keyTotal.Is(1)), 0
			var theirs model
			require.NoError(t, a.Update(func(tx *graph.Tx) error {
				c.read(tx, tx.Node(n))
				err := keyTotal.Set(tx.Node(n), 2)
				if runs++; runs == 1 {
					require.NoError(t, c.meddle(b, named(t, b, "n")))
					theirs = readModel(t, b)
				}
				return err
			}))
			require.Equal(t, c.retried, runs > 1)
			theirs["n"].attrs["total"] = flat(graph.ValueOf[uint64](2))
			require.Equal(t, theirs, readModel(t, b))
		})
	}
}

func TestACallbackNeverSeesAStateThatDidNotExist(t *testing.T) {
	a, b := twoAgents(t)
	x, y := insert(t, a, "x", keyCount.Is(0)), insert(t, a, "y", keyCount.Is(0))
	first := true
	require.NoError(t, a.Update(func(tx *graph.Tx) error {
		early := get(t, keyCount, tx.Node(x))
		if first {
			require.NoError(t, b.Update(func(tx *graph.Tx) error {
				require.NoError(t, keyCount.Set(named(t, tx, "x"), 1))
				return keyCount.Set(named(t, tx, "y"), 1)
			}))
		}
		late, err := keyCount.Get(tx.Node(y))
		if first {
			first = false
			require.ErrorIs(t, err, graph.ErrConflict)
			return nil // even a callback that passes over the error is run again
		}
		require.Equal(t, [2]int32{1, 1}, [2]int32{early, late})
		return err
	}))
}

func TestAnUpdateThatFailsOrPanicsLeavesNothing(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(1))
	before := readModel(t, g)
	var leaked graph.Node
	write := func(tx *graph.Tx) {
		leaked = insert(t, tx, "m", keyImage.Is(make([]byte, 100_000)))
		link(t, tx, leaked, n)
		require.NoError(t, keyCount.Set(tx.Node(n), 2))
		require.EqualValues(t, 1, get(t, keyCount, n))
	}
	require.Equal(t, assert.AnError, g.Update(func(tx *graph.Tx) error { write(tx); return assert.AnError }))
	require.Panics(t, func() { _ = g.Update(func(tx *graph.Tx) error { write(tx); panic("callback") }) })
	require.Equal(t, before, readModel(t, g))
	insert(t, g, "m")
	require.ErrorIs(t, errorOf(leaked.Copy()), graph.ErrNotFound)
}

func TestHandlesOutliveTheirTransaction(t *testing.T) {
	g := graphtest.Open(t)
	var n graph.Node
	require.NoError(t, g.Update(func(tx *graph.Tx) error { n = insert(t, tx, "n"); return nil }))
	require.NoError(t, keyCount.Set(n, 1))
	require.NoError(t, g.View(func(tx *graph.Tx) error {
		n = named(t, tx, "n")
		require.ErrorIs(t, keyCount.Set(n, 2), graph.ErrReadOnly)
		require.ErrorIs(t, errorOf(tx.InsertNode("m", "thing")), graph.ErrReadOnly)
		return nil
	}))
	require.NoError(t, keyCount.Set(n, 3))
	require.EqualValues(t, 3, get(t, keyCount, named(t, g, "n")))
}

func TestAnUpdateThatCannotWinGivesUp(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(0))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	undermine := func(tx *graph.Tx) error {
		v, _ := keyCount.Get(tx.Node(n))
		require.NoError(t, keyCount.Set(n, v+1))
		return keyTotal.Set(tx.Node(n), 1)
	}
	require.ErrorIs(t, g.Update(undermine), graph.ErrConflict)
	require.ErrorIs(t, g.UpdateContext(ctx, func(tx *graph.Tx) error { cancel(); return undermine(tx) }), context.Canceled)
	require.ErrorIs(t, errorOf(keyTotal.Get(n)), graph.ErrNotFound)
}

func TestGoroutinesOfOneAgentLoseNoUpdate(t *testing.T) {
	const goroutines, each = 100, 100
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(0))
	var group sync.WaitGroup
	for i := range goroutines {
		group.Go(func() {
			own := graph.NewKey[int32](fmt.Sprint("own", i))
			for j := range int32(each) {
				assert.NoError(t, own.Set(n, j))
				assert.NoError(t, g.Update(func(tx *graph.Tx) error {
					v, _ := keyCount.Get(tx.Node(n))
					return keyCount.Set(tx.Node(n), v+1)
				}))
				got, _ := own.Get(n)
				assert.Equal(t, j, got)
			}
		})
	}
	group.Wait()
	require.EqualValues(t, goroutines*each, get(t, keyCount, n))
}

func TestDeletingAHubTakesItsEdgesAtOneInstant(t *testing.T) {
	a, b := twoAgents(t)
	hub := insert(t, a, "hub")
	for i := range 3000 {
		spoke := insert(t, a, fmt.Sprint(i))
		link(t, a, hub, spoke)
		link(t, a, spoke, hub)
	}
	var group sync.WaitGroup
	group.Go(func() { assert.NoError(t, a.DeleteNode(hub)) })
	for edges := -1; edges != 0; {
		stats, err := b.Stat()
		require.NoError(t, err)
		edges = stats.Edges
		require.Contains(t, [][2]int{{3001, 6000}, {3000, 0}}, [2]int{stats.Nodes, edges})
	}
	group.Wait()
}

func TestAStalledViewCannotMakeTheSegmentGrowForEver(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, string(filled(30_000, 'n')), keyCount.Is(0))
	require.ErrorIs(t, g.View(func(stalled *graph.Tx) error {
		for range 2000 { // 64 MiB of records, each needed by a view that has ended
			require.NoError(t, g.View(func(*graph.Tx) error { return keyCount.Set(n, 1) }))
		}
		require.Eventually(t, func() bool { return errorOf(keyCount.Get(stalled.Node(n))) != nil }, time.Minute, time.Millisecond)
		return nil
	}), graph.ErrRevoked)
}

func TestALargeUpdateGetsPastASteadyWriter(t *testing.T) {
	a, b := twoAgents(t)
	hot := insert(t, a, "hot", keyCount.Is(0))
	ctx, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	group.Go(func() {
		for n := named(t, b, "hot"); ctx.Err() == nil; time.Sleep(100 * time.Microsecond) {
			assert.NoError(t, keyCount.Set(n, 1))
		}
	})
	other := insert(t, a, "other", keyCount.Is(0))
	work := func(tx *graph.Tx) error {
		_, err := keyCount.Get(tx.Node(hot))
		for start := time.Now(); err == nil && time.Since(start) < 20*time.Millisecond; {
			_, err = keyCount.Get(tx.Node(other))
		}
		return errors.Join(err, keyTotal.Set(tx.Node(hot), 1))
	}
	// On a busy machine it is often descheduled for long enough to count as paused.
	require.Eventually(t, func() bool { return a.Update(work) == nil }, 2*time.Minute, time.Millisecond)
}

func TestCallbacksCannotTakeEveryMeansToWrite(t *testing.T) {
	g := graphtest.Open(t)
	var group sync.WaitGroup
	for i := range 200 {
		n := insert(t, g, fmt.Sprint(i))
		group.Go(func() {
			assert.NoError(t, g.Update(func(tx *graph.Tx) error {
				err := keyImage.Set(tx.Node(n), filled(1000, 1)) // takes a lane
				time.Sleep(50 * time.Millisecond)
				return errors.Join(err, graph.NewKey[bool](fmt.Sprint("new name ", i)).Set(tx.Node(n), true)) // needs another
			}))
		})
	}
	group.Wait()
}

func TestManyViewsWaitTheirTurnAndLeaveSomeForOtherAgents(t *testing.T) {
	a, b := twoAgents(t)
	var group sync.WaitGroup
	var open atomic.Int32
	done := make(chan struct{})
	for range 2000 {
		group.Go(func() {
			assert.NoError(t, a.View(func(*graph.Tx) error { open.Add(1); <-done; return nil }))
		})
	}
	require.Eventually(t, func() bool { return open.Load() >= 128 }, time.Minute, time.Millisecond)
	time.Sleep(50 * time.Millisecond) // gives the rest a chance to take more
	assert.NoError(t, b.View(func(*graph.Tx) error { return nil }))
	close(done)
	group.Wait()
}
