package recording_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

const patience = time.Minute

var count = graph.NewKey[uint64]("count")

func attr[T graph.Storable](name string, v T) graph.Attr {
	return graph.NewAttr(name, graph.ValueOf(v))
}

func insert(t testing.TB, g *graph.Graph, id uint64, name, typ string, attrs ...graph.Attr) graph.Node {
	t.Helper()
	node, err := g.InsertNodeWithID(id, name, typ, attrs...)
	require.NoError(t, err)
	return node
}

func link(t testing.TB, g *graph.Graph, from, to graph.Node, typ string, attrs ...graph.Attr) graph.Edge {
	t.Helper()
	edge, err := g.SetEdge(from, to, typ, attrs...)
	require.NoError(t, err)
	return edge
}

// contents has a line for each node and edge, with all but its stamps.
func contents(t require.TestingT, g *graph.Graph) (lines []string) {
	add := func(o graph.Object, line string) {
		attrs, err := o.Attrs()
		require.NoError(t, err)
		for _, a := range attrs {
			shown := a.Value().Any()
			if len(a.Value().Bytes()) > 64 {
				shown = xxhash.Sum64(a.Value().Bytes())
			}
			line += fmt.Sprintf(" %s:%v=%v", a.Name(), a.Value().Type(), shown)
		}
		lines = append(lines, line)
	}
	for node, err := range g.Nodes() {
		require.NoError(t, err)
		add(node, fmt.Sprint(node.ID(), " ", node.Name(), " ", node.Type()))
	}
	for edge, err := range g.Edges() {
		require.NoError(t, err)
		add(edge, fmt.Sprint(edge.From().Name(), ">", edge.To().Name(), " ", edge.Type()))
	}
	slices.Sort(lines)
	return lines
}

// record returns the recording of g while work runs.
func record(t require.TestingT, g *graph.Graph, options recording.Options, work func()) ([]byte, recording.Summary) {
	var file bytes.Buffer
	recorder, err := recording.Start(g, &file, options)
	require.NoError(t, err)
	defer recorder.Stop() //nolint:errcheck // for when work fails
	work()
	summary, err := recorder.Stop()
	require.NoError(t, err)
	return file.Bytes(), summary
}

func begin(t require.TestingT, file []byte, g *graph.Graph, mode recording.Mode) *recording.Player {
	player, err := recording.Open(bytes.NewReader(file))
	require.NoError(t, err)
	require.NoError(t, player.Begin(g, mode))
	return player
}

func replayed(t *testing.T, file []byte) []string {
	g := graphtest.Open(t)
	require.NoError(t, begin(t, file, g, recording.IntoEmpty).Play(t.Context(), g, recording.End, recording.FullSpeed))
	return contents(t, g)
}
