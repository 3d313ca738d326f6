package rt_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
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
