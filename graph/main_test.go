package graph_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

var (
	keyCount = graph.NewKey[int32]("count")
	keyTotal = graph.NewKey[uint64]("total")
	keyLabel = graph.NewKey[string]("label")
	keyPose  = graph.NewKey[[]float32]("pose")
	keyImage = graph.NewKey[[]byte]("image")
)

// twoAgents opens a new graph twice.
func twoAgents(t *testing.T) (a, b *graph.Graph) {
	settings := graphtest.Settings(t)
	return graphtest.Attach(t, settings), graphtest.Attach(t, settings)
}

func insert(t testing.TB, g api, name string, attrs ...graph.Attr) graph.Node {
	t.Helper()
	n, err := g.InsertNode(name, "thing", attrs...)
	require.NoError(t, err)
	return n
}

func link(t testing.TB, g api, from, to graph.Node, attrs ...graph.Attr) graph.Edge {
	t.Helper()
	e, err := g.SetEdge(from, to, "has", attrs...)
	require.NoError(t, err)
	return e
}

func named(t testing.TB, g api, name string) graph.Node {
	t.Helper()
	n, err := g.NodeByName(name)
	require.NoError(t, err)
	return n
}

func get[T any](t testing.TB, k graph.Key[T], o graph.Object) T {
	t.Helper()
	v, err := k.Get(o)
	require.NoError(t, err)
	return v
}

func errorOf[T any](_ T, err error) error { return err }
