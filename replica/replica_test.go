package replica

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func TestChangesGoBothWays(t *testing.T) {
	t.Parallel()
	a, b := newHost(t, "a"), newHost(t, "b")
	room := a.insert("room", label.Is("before the start"))
	b.join(a.join().addr())
	b.insert("base", count.Is(1))
	converge(a, b)
	assert.Equal(t, "before the start", get(b, "room", label))

	_, err := a.SetEdge(room, a.node("base"), "has", count.Is(2))
	require.NoError(t, err)
	require.NoError(t, label.Remove(b.node("room")))
	converge(a, b)
	_, err = b.EdgeByKey(b.node("room"), b.node("base"), "has")
	require.NoError(t, err)
	assert.Empty(t, get(a, "room", label))

	require.NoError(t, b.DeleteNode(b.node("base")))
	converge(a, b)
	assert.Equal(t, 1, a.nodes())
}

func TestChangesAreRelayedThroughAThirdHost(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	c := newHost(t, "c").start(Settings{Peers: []string{b.addr()}})
	a.insert("from a", image.Is(noise(100_000)))
	c.insert("from c")
	converge(a, b, c)
	assert.Equal(t, noise(100_000), get(c, "from a", image))
	assert.Equal(t, 2, a.nodes())
	assert.Len(t, a.replica.Status().Peers, 1)
}

func TestHostsThatNameEachOtherAndThemselvesHaveOneLink(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	address := a.addr()
	a.stop()
	a.start(Settings{Listen: address, Peers: []string{address, b.addr(), b.addr()}})
	a.await("both routes", func() bool {
		routes := a.replica.Status().Routes
		return routes[0].Connected && routes[1].Connected && b.replica.Status().Routes[0].Connected
	})
	a.insert("camera", image.Is(noise(1<<20)))
	converge(a, b)
	assert.Len(t, a.replica.Status().Peers, 1)
	assert.Less(t, a.peer("b").SentBytes, int64(1.1e6))
}

func TestAStaleDecisionIsKeptAndDerivedAgain(t *testing.T) {
	t.Parallel()
	executor := newHost(t, "executor").join()
	link := newCable(t, executor.addr())
	planner := newHost(t, "planner").join(link.addr())
	executor.insert("task", count.Is(2), label.Is("nobody"))
	converge(executor, planner)

	link.setCut(true)
	require.NoError(t, executor.node("task").Set(count.Is(3), label.Is("A in attempt 3")))
	claim := func(tx *graph.Tx) error {
		task, err := tx.NodeByName("task")
		if err != nil {
			return err
		}
		attempt, err := count.Get(task)
		if err != nil {
			return err
		}
		return label.Set(task, fmt.Sprint("B in attempt ", attempt))
	}
	require.NoError(t, planner.Update(claim))
	link.setCut(false)
	converge(executor, planner)
	assert.Equal(t, "A in attempt 3", get(planner, "task", label))

	conflicts, err := planner.Conflicts()
	require.NoError(t, err)
	require.Len(t, conflicts, 1)
	assert.Equal(t, "planner", conflicts[0].Lost.Site.Host)
	require.NoError(t, planner.Resolve(conflicts[0].ID, func(tx *graph.Tx, _ graph.Conflict) error { return claim(tx) }))
	converge(executor, planner)
	assert.Equal(t, "B in attempt 3", get(executor, "task", label))
	conflicts, err = executor.Conflicts()
	require.NoError(t, err)
	assert.Empty(t, conflicts)
}

func TestAHostThatReturnsIsSentOnlyTheLatestOfWhatItLacks(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	for i := range 2000 {
		a.insert(fmt.Sprint("node ", i), count.Is(0))
	}
	// The second heartbeat tells b how far it has come.
	a.await("rest", func() bool { return a.peer("b").InStep && b.peer("a").InStep })
	time.Sleep(2 * beat)
	a.stop()
	for i := range uint64(10_000) {
		require.NoError(t, count.Set(a.node("node 7"), i))
	}
	a.join(b.addr())
	converge(a, b)
	assert.EqualValues(t, 9999, get(b, "node 7", count))
	assert.Less(t, a.peer("b").SentBytes, int64(10_000))
}

func TestAFastAttributeSendsItsLatestValueOverASlowLink(t *testing.T) {
	t.Parallel()
	a := newHost(t, "a").join()
	link := newCable(t, a.addr())
	b := newHost(t, "b").join(link.addr())
	base := a.insert("base", count.Is(0))
	converge(a, b)
	link.bytesPerSecond.Store(50_000)
	written := uint64(0)
	for start := time.Now(); time.Since(start) < time.Second || written < 50_000; {
		written++
		require.NoError(t, count.Set(base, written))
	}
	before := link.carried.Load()
	b.await("the last value", func() bool { return get(b, "base", count) == written })
	assert.Less(t, link.carried.Load()-before, int64(30_000), "bytes that were queued")
}

func TestALargeValueSurvivesCutsAndLetsSmallChangesPass(t *testing.T) {
	t.Parallel()
	const size = 3 << 20
	a := newHost(t, "a").join()
	link := newCable(t, a.addr())
	b := newHost(t, "b").join(link.addr())
	base := a.insert("base", count.Is(0))
	converge(a, b)

	link.bytesPerSecond.Store(1e6)
	a.insert("camera", image.Is(noise(size)))
	a.await("the first part", func() bool { return link.carried.Load() > size/30 })
	require.NoError(t, count.Set(base, 1))
	b.await("the small change", func() bool { return get(b, "base", count) == 1 })
	assert.Empty(t, get(b, "camera", image), "the small change has waited for the large one")

	a.await("half of it", func() bool { return link.carried.Load() > size/2 })
	link.setCut(true)
	link.bytesPerSecond.Store(0)
	link.setCut(false)
	converge(a, b)
	assert.True(t, bytes.Equal(noise(size), get(b, "camera", image)))
	assert.Less(t, link.carried.Load(), int64(size*5/4), "it has begun again")
}

func TestAFullHostSaysSoAndCatchesUpOnceItHasRoom(t *testing.T) {
	t.Parallel()
	a := newHost(t, "a").join()
	b := newHost(t, "b", func(s *graph.GraphSettings) { s.MaxSize = 16 << 20 })
	require.NoError(t, b.Declare(graph.Rule{Kind: graph.LocalType, Type: "ballast"}))
	ballast, err := b.InsertNode("ballast", "ballast", image.Is(make([]byte, 8<<20)))
	require.NoError(t, err)
	b.join(a.addr())

	a.insert("camera", image.Is(noise(6<<20)))
	a.await("the refusal", func() bool { return a.peer("b").Error != "" })
	assert.Contains(t, a.peer("b").Error, "full")
	assert.Positive(t, a.peer("b").Pending)
	a.insert("base", count.Is(1))
	b.await("a change that fits", func() bool { return get(b, "base", count) == 1 })

	require.NoError(t, b.DeleteNode(ballast))
	b.await("the large value", func() bool { return len(get(b, "camera", image)) == 6<<20 })
	a.await("no error", func() bool { return a.peer("b").Error == "" })
}

func TestAHostThatForgetsIsFilledAgain(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	a.insert("from a")
	b.insert("from b")
	converge(a, b)
	before := b.replica.Status().Site

	require.NoError(t, b.Forget())
	b.await("a new site", func() bool { return b.replica.Status().Site != before })
	b.insert("later")
	converge(a, b)
	assert.Equal(t, 3, b.nodes())
	a.await("the old site to go", func() bool { return len(a.replica.Status().Peers) == 1 })
}

func TestAReplicaEndsWithItsGraph(t *testing.T) {
	t.Parallel()
	h := newHost(t, "a")
	r, err := Start(h.Graph, Settings{Key: testKey, Listen: loopback})
	require.NoError(t, err)
	require.NoError(t, h.Close())
	<-r.Done()
	assert.ErrorIs(t, r.Close(), graph.ErrClosed)
	assert.False(t, r.Status().Running)
}
