package graph_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var writeSegment = flag.String("write-segment", "", "store a segment of the present format in this file")

func fillSample(t *testing.T, g *graph.Graph) {
	root, err := g.InsertNodeWithID(1, "root", "root", keyImage.Is(filled(40_000, 7)), keyLabel.Is(string(filled(500, 'x'))))
	require.NoError(t, err)
	for i := range 100 {
		raw := filled([]int{3, 4, 4, 12, 1, 5, 4, 8, 8, 16, 8, 12, 16, 24}[i%14], 1)
		value, err := graph.ValueFromBytes(graph.Type(i%14), raw)
		require.NoError(t, err)
		link(t, g, root, insert(t, g, fmt.Sprint("node", i), graph.NewAttr("value", value)), keyCount.Is(int32(i)))
	}
}

// Every segment in testdata was stored by a release, and must open whole for ever. Never replace one.
func TestStoredSegmentsOpenWhole(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = 8 << 20
	fresh := graphtest.Attach(t, settings)
	fillSample(t, fresh)
	want := readModel(t, fresh)
	if *writeSegment != "" {
		require.NoError(t, fresh.Close())
		raw, err := os.ReadFile(fresh.Path())
		require.NoError(t, err)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		require.NoError(t, errorOf(packer.Write(raw)))
		require.NoError(t, packer.Close())
		require.NoError(t, os.WriteFile(*writeSegment, packed.Bytes(), 0o644))
	}

	files, err := filepath.Glob("testdata/segment-v*.gz")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		packed, err := os.ReadFile(file)
		require.NoError(t, err)
		unpacker, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err)
		raw, err := io.ReadAll(unpacker)
		require.NoError(t, err)
		stored := graphtest.Settings(t)
		require.NoError(t, os.WriteFile(filepath.Join(stored.Dir, stored.Name+".shmgraph"), raw, 0o600))

		g := graphtest.Attach(t, stored)
		require.Equal(t, want, readModel(t, g), file)
		require.NoError(t, g.DeleteNode(named(t, g, "root")))
	}
}
