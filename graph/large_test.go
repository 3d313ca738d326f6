package graph_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func filled(size int, with byte) []byte { return bytes.Repeat([]byte{with}, size) }

func borrow(t *testing.T, g *graph.Graph, size int, with byte) *graph.Loan[byte] {
	loan, err := graph.Borrow(g, keyImage, size)
	require.NoError(t, err)
	copy(loan.Data, filled(size, with))
	return loan
}

func TestAPinnedValueOutlastsOverwritesDeletionAndClose(t *testing.T) {
	for _, size := range []int{0, 100, 5000, 640 * 480 * 3} {
		a, b := twoAgents(t)
		n := insert(t, a, "camera")
		require.NoError(t, borrow(t, a, size, 1).Publish(n, keyCount.Is(1)))
		require.EqualValues(t, 1, get(t, keyCount, n))
		pinned, err := graph.Pin(keyImage, named(t, b, "camera"))
		require.NoError(t, err)
		require.Equal(t, a.AgentID(), pinned.Stamp.Agent)

		for i := range 40 {
			require.NoError(t, borrow(t, a, size, byte(2+i)).Publish(n))
		}
		require.NoError(t, a.DeleteNode(n))
		require.NoError(t, b.Close())
		insert(t, a, "next", keyImage.Is(filled(size, 99)))
		require.True(t, bytes.Equal(filled(size, 1), pinned.Data))
		require.Less(t, graphtest.Check(t, a).Bytes.Total, int64(12<<20), "replaced values are reused")
		pinned.Release()
		pinned.Release()

		agents, err := a.Agents()
		require.NoError(t, err)
		require.Len(t, agents, 1)
	}
}

func TestTheLargestValuePassesWithoutACopy(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "lidar")
	loan, err := graph.Borrow(g, keyPose, graph.MaxValueSize/4)
	require.NoError(t, err)
	last := &loan.Data[len(loan.Data)-1]
	*last = 7
	require.NoError(t, loan.Publish(n))
	pinned, err := graph.Pin(keyPose, n)
	require.NoError(t, err)
	defer pinned.Release()
	require.Same(t, last, &pinned.Data[len(pinned.Data)-1])
	require.EqualValues(t, 7, *last)
}

func TestALoanIsPublishedAtMostOnce(t *testing.T) {
	g := graphtest.Open(t)
	n, m, text := insert(t, g, "n"), insert(t, g, "m"), insert(t, g, "text", graph.NewKey[string]("image").Is(""))
	loan := borrow(t, g, 5000, 1)
	require.ErrorIs(t, loan.Publish(text), graph.ErrType)
	require.Equal(t, assert.AnError, g.Update(func(tx *graph.Tx) error {
		require.NoError(t, loan.Publish(tx.Node(n)))
		require.ErrorIs(t, loan.Publish(tx.Node(m)), graph.ErrInvalid)
		require.ErrorIs(t, loan.Publish(m), graph.ErrInvalid)
		return assert.AnError
	}))
	require.NoError(t, g.Update(func(tx *graph.Tx) error {
		defer loan.Release()
		return loan.Publish(tx.Node(n))
	}))
	require.ErrorIs(t, loan.Publish(m), graph.ErrInvalid)
	require.NoError(t, borrow(t, g, 5000, 2).Publish(m))
	require.Equal(t, filled(5000, 1), get(t, keyImage, n))

	borrow(t, g, 1<<20, 3).Release()
	require.EqualValues(t, 2*5120, graphtest.Check(t, g).Bytes.Values)
}

func TestAPinFromAViewHasTheValueOfThatView(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyImage.Is(filled(5000, 1)))
	var pinned *graph.Pinned[byte]
	require.NoError(t, g.View(func(tx *graph.Tx) (err error) {
		require.NoError(t, keyImage.Set(n, filled(5000, 2)))
		pinned, err = graph.Pin(keyImage, tx.Node(n))
		return err
	}))
	defer pinned.Release()
	for range 2000 {
		require.NoError(t, borrow(t, g, 5000, 3).Publish(n))
	}
	require.Equal(t, filled(5000, 1), pinned.Data)
}

func TestTooManyPinsAreAnErrorThatSparesCopies(t *testing.T) {
	n := insert(t, graphtest.Open(t), "n", keyImage.Is(filled(5000, 1)))
	for range 1024 {
		pinned, err := graph.Pin(keyImage, n)
		require.NoError(t, err)
		t.Cleanup(pinned.Release)
	}
	require.ErrorIs(t, errorOf(graph.Pin(keyImage, n)), graph.ErrLimit)
	require.Equal(t, filled(5000, 1), get(t, keyImage, n))
}
