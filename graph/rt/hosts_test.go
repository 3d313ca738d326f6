package rt_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func newHost(t *testing.T, name string) world {
	settings := graphtest.Settings(t)
	settings.Strategy, settings.Host = graph.MVRegister, name
	g := graphtest.Attach(t, settings)
	return world{rt.New(g), t, g, insertNode(t, g, "root")}
}

func (w world) node(name string) graph.Node {
	n, err := w.g.NodeByName(name)
	require.NoError(w.t, err)
	return n
}

func (w world) sendTo(other world) {
	cursor, err := w.g.Changes(nil)
	require.NoError(w.t, err)
	defer cursor.Close()
	for rows := 1; rows != 0; rows, _ = cursor.Pending() {
		changes, err := cursor.Export(graph.Limits{})
		require.NoError(w.t, err)
		if changes.Data != nil {
			_, err = other.g.Apply(changes.Data)
			require.NoError(w.t, err)
			cursor.Ack(changes)
		}
	}
}

func exchange(a, b world) {
	a.sendTo(b)
	b.sendTo(a)
}

// kitchens are two hosts that agree on a table, a shelf and a cup.
func kitchens(t *testing.T) (a, b world) {
	a, b = newHost(t, "a"), newHost(t, "b")
	a.insert(a.root, "table", along(10))
	a.insert(a.root, "shelf", along(20))
	a.insert(a.root, "cup", alongAt(1, 100))
	exchange(a, b)
	for _, w := range []world{a, b} {
		require.InDelta(t, 1, w.x(w.root, w.node("cup")), 0)
	}
	return a, b
}

func TestHostsAgreeOnAChildThatBothHaveMoved(t *testing.T) {
	a, b := kitchens(t)
	a.set(a.node("table"), a.node("cup"), along(2))
	b.set(b.node("shelf"), b.node("cup"), along(3))
	exchange(a, b)
	x := a.x(a.root, a.node("cup"))
	assert.Contains(t, []float64{12, 23}, x)
	assert.InDelta(t, x, b.x(b.root, b.node("cup")), 0)
}

func TestALoopBetweenHostsIsAnError(t *testing.T) {
	a, b := kitchens(t)
	a.set(a.node("table"), a.node("shelf"), along(2))
	b.set(b.node("shelf"), b.node("table"), along(3))
	exchange(a, b)
	require.ErrorIs(t, a.failure(a.root, a.node("table")), rt.ErrCycle)
	require.ErrorIs(t, b.failure(b.root, b.node("table")), rt.ErrCycle)
}

func TestAHistoryComesWholeFromOneHost(t *testing.T) {
	for writes := 1; writes <= 4; writes++ {
		a, b := kitchens(t)
		moving := alongAt(2, 200)
		moving.Velocity = &rt.Twist{Linear: rt.Vector{1}}
		a.set(a.root, a.node("cup"), moving)
		for i := range writes {
			b.set(b.root, b.node("cup"), alongAt(3, int64(300+i)))
			if writes > 2 {
				b.sendTo(newHost(t, "c")) // so that these count as several writes
			}
		}
		rivals := [][]rt.Pose{a.history(a.node("cup")), b.history(b.node("cup"))}
		exchange(a, b)
		assert.Contains(t, rivals, a.history(a.node("cup")))
		assert.Equal(t, a.history(a.node("cup")), b.history(b.node("cup")))
	}
}

// Hosts that insert one name settle on one id, so a handle may be older than its node's id.
func TestHandlesOutliveAChangeOfID(t *testing.T) {
	a, b := newHost(t, "a"), newHost(t, "b")
	var bases, arms []graph.Node
	for _, w := range []world{a, b} {
		bases = append(bases, w.insert(w.root, "base", along(1)))
		arms = append(arms, w.insert(bases[len(bases)-1], "arm", along(1)))
	}
	require.NotEqual(t, bases[0].ID(), bases[1].ID())
	exchange(a, b)
	for i, w := range []world{a, b} {
		require.ErrorIs(t, w.SetPose(arms[i], bases[i], along(0)), rt.ErrCycle)
		w.set(w.root, bases[i], along(2))
		w.set(bases[i], arms[i], along(3))
		assert.InDelta(t, 5, w.x(w.root, arms[i]), 0)
		w.requireConsistent()
		if !raceDetector {
			assert.Zero(t, testing.AllocsPerRun(100, func() { _ = w.SetPose(bases[i], arms[i], along(3)) }))
		}
	}
}

func TestHostsAgreeOnAParentWhoseIDHasChanged(t *testing.T) {
	for round := range 6 { // each host in turn has the write that wins; whose ids stay is chance
		a, b := newHost(t, "a"), newHost(t, "b")
		for _, w := range []world{a, b} {
			w.insert(w.root, "table", along(10))
			w.insert(w.root, "shelf", along(20))
		}
		a.insert(a.node("table"), "cup", along(2))
		b.insert(b.node("shelf"), "cup", along(3))
		busy := []world{a, b}[round%2]
		for range 3 {
			busy.sendTo(newHost(t, "c"))
			require.NoError(t, parentID.Set(busy.node("cup"), get(t, parentID, busy.node("cup"))))
		}
		exchange(a, b)
		x := a.x(a.root, a.node("cup"))
		assert.Contains(t, []float64{12, 23}, x)
		assert.InDelta(t, x, b.x(b.root, b.node("cup")), 0)
	}
}
