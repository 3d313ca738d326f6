package graph_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var writeFixtures = flag.Bool("write-fixtures", false, "store the segments and the snapshot of the present formats")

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

// fillLedger gives an MV graph every kind of row, and a write that its row has not absorbed.
func fillLedger(t *testing.T, g *graph.Graph) {
	other := newSite(t, graph.MVRegister, "b")
	require.NoError(t, g.Declare(localRules[0], graph.Rule{Kind: graph.Archived, Type: "thing"}))
	task, gone := insert(t, g, "task", keyCount.Is(0), keyLabel.Is("local")), insert(t, g, "gone")
	settle(t, g, other)
	require.NoError(t, errors.Join(keyCount.Set(task, 1), g.DeleteNode(gone), keyCount.Set(named(t, other, "task"), 2)))
	link(t, other, named(t, other, "task"), named(t, other, "gone"))
	settle(t, g, other)
	require.NoError(t, task.Set(keyTotal.Is(3), keyImage.Is(filled(5000, 4))))
}

func requireLedger(t *testing.T, g *graph.Graph) {
	task := named(t, g, "task")
	require.ElementsMatch(t, []int32{1, 2}, must(keyCount.Of(task).Values()))
	require.Equal(t, "local", get(t, keyLabel, task))
	require.Len(t, must(g.Rules()), 2)
	require.Subset(t, historyOf(t, g, "task"), []string{" count=0", " count=1", " count=2"})
	peer := newSite(t, graph.MVRegister, "c")
	settle(t, g, peer)
	all := conflicts(t, peer)
	require.Len(t, all, 2)
	require.Equal(t, []graph.ConflictKind{graph.Fork, graph.Orphaned}, []graph.ConflictKind{all[0].Kind, all[1].Kind})
	require.Equal(t, all, conflicts(t, g))
	require.Equal(t, filled(5000, 4), get(t, keyImage, named(t, peer, "task")))
}

func smallGraph(t *testing.T, strategy graph.Strategy) *graph.Graph {
	settings := graphtest.Settings(t)
	settings.MaxSize, settings.Strategy, settings.Host = 8<<20, strategy, "a"
	return graphtest.Attach(t, settings)
}

func storeSegment(t *testing.T, g *graph.Graph, file string) {
	require.NoError(t, g.Close())
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	require.NoError(t, errors.Join(errorOf(packer.Write(must(os.ReadFile(g.Path())))), packer.Close()))
	require.NoError(t, os.WriteFile(file, packed.Bytes(), 0o644))
}

func storedSegment(t *testing.T, file string) *graph.Graph {
	raw := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(file)))))))
	const bootOffset = 136
	raw[bootOffset]++ // as it is everywhere but on the host that made it
	settings := graphtest.Settings(t)
	require.NoError(t, os.WriteFile(filepath.Join(settings.Dir, settings.Name+".shmgraph"), raw, 0o600))
	return graphtest.Attach(t, settings)
}

// Every file in testdata was stored by a release, and must open whole for ever. Never replace one.
func TestStoredSegmentsOpenWhole(t *testing.T) {
	fresh := smallGraph(t, graph.LWW)
	fillSample(t, fresh)
	want := readModel(t, fresh)
	if *writeFixtures {
		storeSegment(t, fresh, "testdata/segment-v2.gz")
	}
	for _, file := range []string{"testdata/segment-v1.gz", "testdata/segment-v2.gz"} {
		g := storedSegment(t, file)
		require.Equal(t, want, readModel(t, g), file)
		require.NoError(t, g.DeleteNode(named(t, g, "root")))
	}
}

func TestStoredLedgersOpenWhole(t *testing.T) {
	const segment, saved = "testdata/segment-v2-mv.gz", "snapshot/testdata/version2.snapshot"
	if *writeFixtures {
		fresh := smallGraph(t, graph.MVRegister)
		fillLedger(t, fresh)
		storeSegment(t, fresh, segment)
		must(snapshot.Save(storedSegment(t, segment), saved))
	}
	requireLedger(t, storedSegment(t, segment))
	restored := smallGraph(t, graph.MVRegister)
	must(snapshot.Restore(restored, bytes.NewReader(must(os.ReadFile(saved))), false))
	require.Len(t, conflicts(t, restored), 2)
	requireLedger(t, restored)
}
