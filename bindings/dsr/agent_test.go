package dsr

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

const scene = "../../graph/dsrjson/testdata/scene.json"

func useFreshFolder(t *testing.T, wait string) {
	t.Setenv("SHMGRAPH_DIR", graphtest.Dir(t))
	t.Setenv("SHMGRAPH_DSR_WAIT", wait)
}

func open(t *testing.T, settings Settings) *Agent {
	a, err := Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.Close()) })
	return a
}

func TestAgentsThatStartTogetherLoadTheFileOnce(t *testing.T) {
	useFreshFolder(t, "600")
	early := open(t, Settings{})
	require.NoError(t, early.Report(time.Second))
	require.ErrorIs(t, early.Await(time.Millisecond), watch.ErrTimeout, "an agent's node does not fill a graph")
	loaders := make(chan *Agent)
	for range 4 {
		go func() {
			a, err := Open(Settings{File: scene})
			assert.NoError(t, err)
			loaders <- a
		}()
	}
	require.NoError(t, early.Await(-1))
	for range 4 {
		require.NoError(t, (<-loaders).Close())
	}
	alone := open(t, Settings{File: scene, Domain: 1})
	assert.Equal(t, graphtest.Check(t, alone.Graph.Graph).Nodes+1, graphtest.Check(t, early.Graph.Graph).Nodes)
}

func TestAnAgentThatStaysAloneGoesOn(t *testing.T) {
	useFreshFolder(t, "0.01")
	require.NoError(t, open(t, Settings{}).Await(time.Minute))
	for _, bad := range []string{"soon", "-1", "NaN"} {
		t.Setenv("SHMGRAPH_DSR_WAIT", bad)
		_, err := Open(Settings{})
		require.ErrorContains(t, err, "SHMGRAPH_DSR_WAIT")
	}
}

func TestABadFileLeavesNoGraph(t *testing.T) {
	useFreshFolder(t, "0")
	_, err := Open(Settings{File: "vocabulary.tsv"})
	require.ErrorIs(t, err, dsrjson.ErrFormat)
	require.ErrorContains(t, err, "vocabulary.tsv")
	left, err := graph.List("")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestSkippedTypesAreWrittenWithEmptyLists(t *testing.T) {
	a, _ := twoAgents(t)
	insert(t, a, "skipped", image("picture", 9, 3), number("n", 1))
	_, err := a.InsertNode("kept", "room", graph.NewAttr("picture", graph.ValueOf([]byte{8})))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "out.json")
	require.NoError(t, WriteJSON(a.Graph.Graph, path, []string{"object"}))
	read, _ := twoAgents(t)
	require.NoError(t, read.LoadJSON(path))
	assert.Equal(t, values{"picture": 0, "n": 1}, valuesOf(t, get(t, read, "skipped")))
	assert.Equal(t, values{"picture": 8}, valuesOf(t, get(t, read, "kept")))
	beside, err := os.ReadDir(filepath.Dir(a.Path()))
	require.NoError(t, err)
	assert.Len(t, beside, 1, "the thinned copy is gone")
}

func TestTheVocabularyIsWellFormed(t *testing.T) {
	counts := map[string]int{}
	for line := range strings.Lines(vocabularyText) {
		row := strings.Fields(line)
		if counts[row[0]]++; row[0] == "attr" {
			require.Equal(t, row[2], strconv.Itoa(int(AttrCode(named(row[1]), graph.Vec6))), line)
		}
	}
	assert.Equal(t, map[string]int{"attr": 430, "node": 97, "edge": 36}, counts)
}

func TestAnUnknownNameKeepsTheTypeThatItIsFirstMetWith(t *testing.T) {
	a, _ := twoAgents(t)
	offered, read := named("offered in "+a.Path()), named("read in "+a.Path())
	assert.Equal(t, flat.Absent, AttrCode(offered, flat.Absent))
	assert.Equal(t, graph.String, AttrCode(offered, graph.String))
	assert.Equal(t, graph.String, AttrCode(offered, graph.Bool))
	insert(t, a, "node", number(read.Text, 1))
	get(t, a, "node")
	assert.Equal(t, graph.Int32, AttrCode(read, graph.Uint64))
}

func TestATypeIsAcceptedIfItIsInAGraph(t *testing.T) {
	a, _ := twoAgents(t)
	graphs := slices.Values([]*graph.Graph{a.Graph.Graph})
	require.NoError(t, CheckType(NodeType, "robot", graphs))
	require.ErrorIs(t, CheckType(NodeType, "unicorn", graphs), graph.ErrInvalid)
	_, err := a.InsertNode("u", "unicorn")
	require.NoError(t, err)
	require.NoError(t, CheckType(NodeType, "unicorn", graphs))
	require.ErrorIs(t, CheckType(EdgeType, "unicorn", graphs), graph.ErrInvalid)
	require.ErrorIs(t, CheckType(2, "robot", graphs), graph.ErrInvalid)
}
