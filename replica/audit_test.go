package replica

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

// hide makes changes that the host's cursor for a peer skips, as a faulty one would. The peer must be cut off meanwhile.
func (h *host) hide(from string, change func()) {
	h.await("the loss of "+from, func() bool { return !h.peer(from).Connected })
	change()
	for cursor := h.running(from).cursor.Load(); ; {
		changes, err := cursor.Export(graph.Limits{})
		require.NoError(h.t, err)
		if cursor.Ack(changes); changes.Data == nil {
			return
		}
	}
}

func (h *host) running(name string) *peer {
	site := h.peer(name).Site
	m := h.replica.mesh.Load()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers[site]
}

// linkedPair returns two hosts that are in step, with so many nodes.
func linkedPair(t testing.TB, nodes int) (a, b *host, link *cable) {
	a = newHost(t, "a").join()
	link = newCable(t, a.addr())
	b = newHost(t, "b").join(link.addr())
	for i := range nodes {
		a.insert(fmt.Sprint("node ", i), count.Is(0))
	}
	converge(a, b)
	a.await("rest", func() bool { return a.peer("b").InStep && b.peer("a").InStep })
	return a, b, link
}

func TestTheMerkleTreesFindWhatACursorMissed(t *testing.T) {
	t.Parallel()
	a, b, link := linkedPair(t, 1000)
	link.setCut(true)
	b.hide("a", func() {
		require.NoError(t, count.Set(b.node("node 1"), 1))
		require.NoError(t, b.DeleteNode(b.node("node 2")))
		b.insert("new")
	})
	link.setCut(false)
	a.await("the repair", func() bool { return agree([]*host{a, b}, (*host).root) })
	assert.EqualValues(t, 1, get(a, "node 1", count))
	_, err := a.NodeByName("node 2")
	assert.ErrorIs(t, err, graph.ErrNotFound)
	assert.Equal(t, 1000, a.nodes())
	assert.Positive(t, a.peer("b").Repaired+b.peer("a").Repaired)
}

// findOne changes a node behind the cursor's back, and returns the bytes that cross the link, both ways and with
// all framing, while one walk finds and mends it.
func findOne(a, b *host, link *cable, value uint64) int64 {
	link.setCut(true)
	b.hide("a", func() { require.NoError(b.t, count.Set(b.node("node 7"), value)) })
	link.setCut(false)
	b.await("the link", func() bool { return b.peer("a").Connected && a.peer("b").Connected })
	before := link.carried.Load()
	require.NoError(b.t, b.running("a").audit(math.MaxInt))
	a.await("the repair", func() bool { return get(a, "node 7", count) == value })
	return link.carried.Load() - before
}

func TestAWalkVisitsOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	a, b, link := linkedPair(t, 5000)
	// The digests of all leaves would be 80 kB. The margin is for the heartbeats of a slow machine.
	assert.Less(t, findOne(a, b, link, 1), int64(30_000))
}

func BenchmarkFindOneAmong100000(b *testing.B) {
	near, far, link := linkedPair(b, 100_000)
	most := int64(0)
	for value := uint64(1); b.Loop(); value++ {
		most = max(most, findOne(near, far, link, value))
	}
	b.ReportMetric(float64(most), "bytes")
}
