package bench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

func TestMain(m *testing.M) { proctest.Main(m) }

var floorWord atomic.Int64

// floor returns the nanoseconds of one clock reading and one uncontended CAS, the least that a stamped write
// can cost. The median leaves out interruptions, which can only make the ratios worse.
func floor() float64 {
	const n = 20_000
	var samples [21]float64
	for i := range samples {
		start := lww.Now()
		for range n {
			floorWord.CompareAndSwap(floorWord.Load(), lww.Now())
		}
		samples[i] = float64(lww.Now()-start) / n
	}
	slices.Sort(samples[:])
	return samples[len(samples)/2]
}

// reportFloors is called when the timed loop has ended.
func reportFloors(b *testing.B) {
	b.StopTimer()
	f := floor()
	b.ReportAllocs()
	b.ReportMetric(f, "floor-ns")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/f, "floors")
}

// must is cheap enough for a timed loop, which require.NoError is not.
func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

var (
	level    = graph.NewKey[int32]("level")
	count    = graph.NewKey[uint32]("count")
	parent   = graph.NewKey[uint64]("parent")
	speed    = graph.NewKey[float32]("speed")
	mass     = graph.NewKey[float64]("mass")
	visible  = graph.NewKey[bool]("visible")
	moving   = graph.NewKey[bool]("moving")
	color    = graph.NewKey[string]("color")
	state    = graph.NewKey[string]("state")
	position = graph.NewKey[[]float32]("position")
	weight   = graph.NewKey[float32]("weight")
	rank     = graph.NewKey[int32]("rank")
	image    = graph.NewKey[[]byte]("image")

	edgeTypes = []string{"RT", "has", "near"}
)

const (
	referenceNodes = 1000
	nodesPerType   = 100
	// stride is coprime to every size here, so that a loop visits all nodes and never two neighbours in turn.
	stride = 387
)

var origin = []float32{1, 2, 3}

func insertNode(g *world, name, typ string) (graph.Node, error) {
	return g.InsertNode(name, typ, level.Is(1), count.Is(2), parent.Is(3), speed.Is(4), mass.Is(5),
		visible.Is(true), moving.Is(false), color.Is("SteelBlue"), state.Is("idle"), position.Is(origin))
}

func insertEdge(g *world, from, to graph.Node, typ string) (graph.Edge, error) {
	return g.SetEdge(from, to, typ, weight.Is(1), rank.Is(2))
}

// world is a graph whose nodes have 10 attributes and 3 edges of 2 attributes.
type world struct {
	*graph.Graph
	settings graph.GraphSettings
	nodes    []graph.Node
	names    []string
	types    []string
	at       int
}

func newWorld(b *testing.B, size int) *world {
	w := &world{settings: graph.GraphSettings{Dir: graphtest.Dir(b)}}
	w.Graph = graphtest.Attach(b, w.settings)
	for i := range max(size/nodesPerType, 1) {
		w.types = append(w.types, fmt.Sprint("type_", i))
	}
	for i := range size {
		name := fmt.Sprint("object_", i)
		n, err := insertNode(w, name, w.types[i%len(w.types)])
		must(b, err)
		w.nodes, w.names = append(w.nodes, n), append(w.names, name)
	}
	for i, from := range w.nodes {
		for j, typ := range edgeTypes {
			_, err := insertEdge(w, from, w.nodes[(i*stride+j*131+1)%size], typ)
			must(b, err)
		}
	}
	return w
}

// next strides over the nodes.
func (w *world) next() int {
	for w.at += stride; w.at >= len(w.nodes); {
		w.at -= len(w.nodes)
	}
	return w.at
}

func (w *world) node() graph.Node { return w.nodes[w.next()] }
