package snapshot_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestValuesStampsAndAuthorsSurvive(t *testing.T) {
	attrs := []graph.Attr{balance.Is(1), graph.NewKey[string]("text").Is(strings.Repeat("\xff", 100_000))}
	random := rand.NewChaCha8([32]byte{})
	for _, typ := range []graph.Type{graph.Bytes, graph.Float32s, graph.Uint64s} {
		raw := make([]byte, 300_008)
		_, _ = random.Read(raw)
		value, err := graph.ValueFromBytes(typ, raw)
		require.NoError(t, err)
		attrs = append(attrs, graph.NewAttr(typ.String(), value))
	}
	settings := graphtest.Settings(t)
	g, other := graphtest.Attach(t, settings), graphtest.Attach(t, settings)
	_, err := g.SetEdge(insert(t, g, "large", attrs...), insert(t, g, "small", balance.Is(2)), "has", attrs...)
	require.NoError(t, err)
	insert(t, other, "by another agent", balance.Is(3))

	assert.Equal(t, listing(t, g), listing(t, restored(t, written(t, g))))
}

func TestLargeListsAreNotCopied(t *testing.T) {
	const size = 8 << 20
	g := graphtest.Open(t)
	insert(t, g, "camera", image.Is(make([]byte, size)), graph.NewKey[[]float32]("cloud").Is(make([]float32, size/4)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	summary, err := snapshot.Write(io.Discard, g)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Greater(t, summary.Bytes, int64(2*size))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/4))
}

func TestOwnedNodesAndTheirEdgesAreLeftOut(t *testing.T) {
	g := graphtest.Open(t)
	room := insert(t, g, "room")
	want := listing(t, g)
	agent := insert(t, g, "agent", balance.Is(1))
	require.NoError(t, agent.Own())
	for _, ends := range [][2]graph.Node{{room, agent}, {agent, room}, {agent, agent}} {
		_, err := g.SetEdge(ends[0], ends[1], "near")
		require.NoError(t, err)
	}
	assert.Equal(t, want, listing(t, restored(t, written(t, g))))
}

func TestChangesDuringTheWriteAreNotInTheSnapshot(t *testing.T) {
	g := graphtest.Open(t)
	var nodes []graph.Node
	for i := range 4 {
		nodes = append(nodes, insert(t, g, fmt.Sprint(i), image.Is(bytes.Repeat([]byte{1}, 1<<20))))
	}
	want := listing(t, g)

	var file bytes.Buffer
	_, err := snapshot.Write(writerFunc(func(p []byte) (int, error) {
		if file.Len() == 0 {
			for _, n := range nodes {
				require.NoError(t, image.Set(n, bytes.Repeat([]byte{2}, 1<<20)))
			}
			require.NoError(t, g.DeleteNode(nodes[1]))
			_, err := g.SetEdge(nodes[0], insert(t, g, "late"), "has")
			require.NoError(t, err)
		}
		return file.Write(p)
	}), g)
	require.NoError(t, err)
	assert.Equal(t, want, listing(t, restored(t, file.Bytes())))
}

const accounts = 200

// transfer keeps the sum of all balances at 0. It makes the payee anew, so the structure changes too.
func transfer(tx *graph.Tx) error {
	first := rand.N(accounts)
	payer, err := tx.NodeByName(fmt.Sprint(first))
	if err != nil {
		return err
	}
	payeeName := fmt.Sprint((first + 1 + rand.N(accounts-1)) % accounts)
	payee, err := tx.NodeByName(payeeName)
	if err != nil {
		return err
	}
	payerHas, err := balance.Get(payer)
	if err != nil {
		return err
	}
	payeeHas, err := balance.Get(payee)
	if err != nil {
		return err
	}
	if err := tx.DeleteNode(payee); err != nil {
		return err
	}
	if payee, err = tx.InsertNode(payeeName, "thing", balance.Is(payeeHas+1)); err != nil {
		return err
	}
	if _, err := tx.SetEdge(payer, payee, "paid"); err != nil {
		return err
	}
	return balance.Set(payer, payerHas-1)
}

// requireBalanced checks the invariant of transfer at one instant.
func requireBalanced(t *testing.T, g *graph.Graph) {
	t.Helper()
	var count, sum int32
	require.NoError(t, g.View(func(tx *graph.Tx) error {
		for n, err := range tx.Nodes() {
			require.NoError(t, err)
			has, err := balance.Get(n)
			require.NoError(t, err)
			count, sum = count+1, sum+has
		}
		return nil
	}))
	require.EqualValues(t, accounts, count)
	require.Zero(t, sum)
}

// openBank returns two agents of one graph of accounts.
func openBank(t *testing.T) (g, other *graph.Graph) {
	t.Helper()
	settings := graphtest.Settings(t)
	g = graphtest.Attach(t, settings)
	for i := range accounts {
		insert(t, g, fmt.Sprint(i), balance.Is(0))
	}
	return g, graphtest.Attach(t, settings)
}

// keepRunning repeats work in the background until the test ends.
func keepRunning(t *testing.T, work func() error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if err := work(); err != nil && !assert.ErrorIs(t, err, graph.ErrConflict) {
				return
			}
		}
	})
	t.Cleanup(func() { stop(); running.Wait() })
}

func TestSnapshotUnderLoadIsConsistent(t *testing.T) {
	g, other := openBank(t)
	for _, agent := range []*graph.Graph{g, g, other} {
		keepRunning(t, func() error { return agent.Update(transfer) })
	}
	target := graphtest.Open(t)
	for distinct := map[string]bool{}; len(distinct) < 30 && !t.Failed(); {
		file := written(t, g)
		distinct[string(file)] = true
		_, err := snapshot.Restore(target, bytes.NewReader(file), true)
		require.NoError(t, err)
		requireBalanced(t, target)
	}
}

func TestReplaceIsSeenWholeOrNotAtAll(t *testing.T) {
	g, other := openBank(t)
	file := written(t, g)
	replaced := make(chan struct{}, 10)
	keepRunning(t, func() error {
		if err := g.Update(transfer); err != nil {
			return err
		}
		_, err := snapshot.Restore(g, bytes.NewReader(file), true)
		select {
		case replaced <- struct{}{}:
		default:
		}
		return err
	})
	for len(replaced) < cap(replaced) && !t.Failed() {
		requireBalanced(t, other)
	}
}

func BenchmarkSnapshot(b *testing.B) {
	tree, camera := graphtest.Open(b), graphtest.Open(b)
	insert(b, camera, "camera", image.Is(make([]byte, 100<<20)))
	var nodes []graph.Node
	pose := graph.NewKey[[6]float32]("pose").Is([6]float32{})
	for i := range 100_000 {
		nodes = append(nodes, insert(b, tree, fmt.Sprint("node", i), balance.Is(1), pose))
		_, err := tree.SetEdge(nodes[i/8], nodes[i], "RT", pose)
		require.NoError(b, err)
	}
	for name, g := range map[string]*graph.Graph{"100000 nodes": tree, "100 MiB image": camera} {
		file := written(b, g)
		b.Run("Write/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				_, err := snapshot.Write(io.Discard, g)
				require.NoError(b, err)
			}
		})
		b.Run("Restore/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				restored(b, file)
			}
		})
	}
}
