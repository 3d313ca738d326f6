package rt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

func insertNode(t testing.TB, g *graph.Graph, name string, attrs ...graph.Attr) graph.Node {
	t.Helper()
	n, err := g.InsertNode(name, "frame", attrs...)
	require.NoError(t, err)
	return n
}

func insertFrame(t testing.TB, tree *rt.Tree, parent graph.Node, name string, pose rt.Pose) graph.Node {
	t.Helper()
	n, err := tree.Insert(parent, name, "frame", pose)
	require.NoError(t, err)
	return n
}

// world is a graph with one frame.
type world struct {
	*rt.Tree
	t    *testing.T
	g    *graph.Graph
	root graph.Node
}

func newWorld(t *testing.T) world {
	g := graphtest.Open(t)
	return world{rt.New(g), t, g, insertNode(t, g, "root")}
}

var (
	translation = graph.NewKey[[]float32]("rt_translation")
	rotation    = graph.NewKey[[]float32]("rt_rotation_euler_xyz")
	timestamps  = graph.NewKey[[]uint64]("rt_timestamps")
	head        = graph.NewKey[int32]("rt_head_index")
	parentID    = graph.NewKey[uint64]("parent")
	level       = graph.NewKey[int32]("level")
)

func along(x float64) rt.Pose { return rt.Pose{Translation: rt.Vector{x}} }

func alongAt(x float64, ms int64) rt.Pose {
	return rt.Pose{Translation: rt.Vector{x}, Time: time.UnixMilli(ms)}
}

func (w world) insert(parent graph.Node, name string, pose rt.Pose) graph.Node {
	w.t.Helper()
	return insertFrame(w.t, w.Tree, parent, name, pose)
}

func (w world) set(parent, child graph.Node, poses ...rt.Pose) {
	w.t.Helper()
	for _, pose := range poses {
		require.NoError(w.t, w.SetPose(parent, child, pose))
	}
}

// join writes an edge as a file or another host would, with none of the tree's checks.
func (w world) join(parent, child graph.Node, x float32) graph.Edge {
	w.t.Helper()
	edge, err := w.g.SetEdge(parent, child, rt.EdgeType, translation.Is([]float32{x, 0, 0}), rotation.Is(make([]float32, 3)))
	require.NoError(w.t, err)
	return edge
}

func (w world) edge(parent, child graph.Node) graph.Edge {
	w.t.Helper()
	edge, err := w.g.EdgeByKey(parent, child, rt.EdgeType)
	require.NoError(w.t, err)
	return edge
}

// x returns where dest sees orig on its x axis.
func (w world) x(dest, orig graph.Node) float64 {
	w.t.Helper()
	m, err := w.Transform(dest, orig)
	require.NoError(w.t, err)
	return m[0][3]
}

func (w world) failure(dest, orig graph.Node) error {
	_, err := w.Transform(dest, orig)
	return err
}

func (w world) requireConsistent() {
	w.t.Helper()
	problems, err := w.Check()
	require.NoError(w.t, err)
	require.Empty(w.t, problems)
}

func get[T any](t *testing.T, key graph.Key[T], o graph.Object) T {
	t.Helper()
	v, err := key.Get(o)
	require.NoError(t, err)
	return v
}

func requireNear(t require.TestingT, want, got rt.Matrix, delta float64) {
	for i := range want {
		require.InDeltaSlice(t, want[i][:], got[i][:], delta, "row %d of %v", i, got)
	}
}
