// Package reference builds the graph on which the benchmarks run, under each strategy.
package reference

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// The attributes of a node, and then of an edge.
var (
	Level    = graph.NewKey[int32]("level")
	Count    = graph.NewKey[uint32]("count")
	Parent   = graph.NewKey[uint64]("parent")
	Speed    = graph.NewKey[float32]("speed")
	Mass     = graph.NewKey[float64]("mass")
	Visible  = graph.NewKey[bool]("visible")
	Moving   = graph.NewKey[bool]("moving")
	Color    = graph.NewKey[string]("color")
	State    = graph.NewKey[string]("state")
	Position = graph.NewKey[[]float32]("position")

	weight = graph.NewKey[float32]("weight")
	rank   = graph.NewKey[int32]("rank")
)

// Image is an attribute that no node has at first.
var Image = graph.NewKey[[]byte]("image")

// EdgeTypes has the type of each edge that leaves a node.
var EdgeTypes = []string{"RT", "has", "near"}

const (
	Nodes        = 1000
	NodesPerType = 100
	ImageBytes   = 640 * 480 * 3
	// Stride is coprime to every size here, so that a loop visits all nodes and never two neighbours in turn.
	Stride = 387
)

// EachStrategy runs a benchmark as .../lww and .../mv.
func EachStrategy(b *testing.B, run func(*testing.B, graph.Strategy)) {
	b.Run("lww", func(b *testing.B) { run(b, graph.LWW) })
	b.Run("mv", func(b *testing.B) { run(b, graph.MVRegister) })
}

// World is a graph whose nodes have 10 attributes and 3 edges of 2 attributes.
type World struct {
	*graph.Graph
	Settings   graph.GraphSettings
	All        []graph.Node
	Names      []string
	Types      []string
	at, stride int
}

// Name returns the name of a node.
func Name(i int) string { return fmt.Sprint("object_", i) }

// SettingsIn names the graph in a World's directory, for another process.
func SettingsIn(dir string) graph.GraphSettings { return graph.GraphSettings{Dir: dir, Name: "world"} }

// New builds a world of so many nodes, which lasts until b ends.
func New(b testing.TB, strategy graph.Strategy, size int) *World {
	w := &World{Settings: SettingsIn(graphtest.Dir(b))}
	w.Settings.Strategy = strategy
	w.Graph = graphtest.Attach(b, w.Settings)
	require.NoError(b, w.fill(size))
	return w
}

func (w *World) fill(size int) error {
	w.stride = Stride % max(size, 1)
	for i := range max(size/NodesPerType, 1) {
		w.Types = append(w.Types, fmt.Sprint("type_", i))
	}
	for i := range size {
		name := Name(i)
		n, err := w.AddNode(name, w.Types[i%len(w.Types)])
		if err != nil {
			return err
		}
		w.All, w.Names = append(w.All, n), append(w.Names, name)
	}
	for i, from := range w.All {
		for j, typ := range EdgeTypes {
			if _, err := w.AddEdge(from, w.All[(i*Stride+j*131+1)%size], typ); err != nil {
				return err
			}
		}
	}
	return nil
}

var origin = []float32{1, 2, 3}

// AddNode inserts a node like the others, without edges.
func (w *World) AddNode(name, typ string) (graph.Node, error) {
	return w.InsertNode(name, typ, Level.Is(1), Count.Is(2), Parent.Is(3), Speed.Is(4), Mass.Is(5),
		Visible.Is(true), Moving.Is(false), Color.Is("SteelBlue"), State.Is("idle"), Position.Is(origin))
}

// AddEdge inserts an edge like the others.
func (w *World) AddEdge(from, to graph.Node, typ string) (graph.Edge, error) {
	return w.SetEdge(from, to, typ, weight.Is(1), rank.Is(2))
}

// NextIndex strides over the nodes.
func (w *World) NextIndex() int {
	if w.at += w.stride; w.at >= len(w.All) {
		w.at -= len(w.All)
	}
	return w.at
}

// Next returns the node at NextIndex.
func (w *World) Next() graph.Node { return w.All[w.NextIndex()] }

// Quantile sorts the samples, and returns the one below which this share of them lie.
func Quantile[T int64 | float64](samples []T, share float64) float64 {
	slices.Sort(samples)
	return float64(samples[int(share*float64(len(samples)))])
}
