package snapshot_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var (
	balance = graph.NewKey[int32]("balance")
	image   = graph.NewKey[[]byte]("image")
)

// golden is a file of version 1. It must never be made again: users have files like it.
func golden(t testing.TB) []byte { return readFile(t, "testdata/version1.snapshot") }

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	return file
}

// sealed appends the checksum, as a faulty writer would.
func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint64(slices.Clone(body), xxhash.Sum64(body))
}

func unsealed(file []byte) []byte { return file[:len(file)-8] }

func written(t testing.TB, g *graph.Graph) []byte {
	t.Helper()
	var file bytes.Buffer
	summary, err := snapshot.Write(&file, g)
	require.NoError(t, err)
	require.EqualValues(t, file.Len(), summary.Bytes)
	return file.Bytes()
}

func restored(t testing.TB, file []byte) *graph.Graph {
	t.Helper()
	g := graphtest.Open(t)
	_, err := snapshot.Restore(g, bytes.NewReader(file), false)
	require.NoError(t, err)
	return g
}

func insert(t testing.TB, g *graph.Graph, name string, attrs ...graph.Attr) graph.Node {
	t.Helper()
	n, err := g.InsertNode(name, "thing", attrs...)
	require.NoError(t, err)
	return n
}

// listing has a sorted line for each node, edge and attribute, stamps included.
func listing(t testing.TB, g *graph.Graph) []string {
	t.Helper()
	var lines []string
	list := func(head string, attrs []graph.Attr, err error) {
		require.NoError(t, err)
		lines = append(lines, head)
		for _, a := range attrs {
			shown := a.Value().Any()
			if raw := a.Value().Bytes(); len(raw) > 100 {
				shown = xxhash.Sum64(raw)
			}
			lines = append(lines, fmt.Sprintf("%s: %s %s = %v by %d at %d", head, a.Value().Type(), a.Name(), shown, a.Stamp().Agent, a.Stamp().Time))
		}
	}
	for n, err := range g.Nodes() {
		require.NoError(t, err)
		c, err := n.Copy()
		list(fmt.Sprintf("node %d %s %s", c.ID, c.Name, c.Type), c.Attrs, err)
	}
	for e, err := range g.Edges() {
		require.NoError(t, err)
		c, err := e.Copy()
		list(fmt.Sprintf("edge %d %d %s", c.From, c.To, c.Type), c.Attrs, err)
	}
	slices.Sort(lines)
	return lines
}

// writerFunc lets a test act while a snapshot is being streamed.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
