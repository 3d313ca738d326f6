package bench

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// These shapes are not the reference graph's, and show how each cost grows.

func run(b *testing.B, name string, step func(i int) error) {
	b.Run(name, func(b *testing.B) {
		for i := range b.N {
			must(b, step(i))
		}
		reportFloors(b)
	})
}

func errorOf[T any](_ T, err error) error { return err }

// BenchmarkAttrs gives the node every other attribute name, so that its symbols have gaps.
func BenchmarkAttrs(b *testing.B) {
	for _, size := range []int{1, 30, 200, 1000} {
		g := graphtest.Open(b)
		var keys []graph.Key[float32]
		var all, own []graph.Attr
		for i := range 2 * size {
			k := graph.NewKey[float32](fmt.Sprint("attribute_", i))
			if all = append(all, k.Is(0)); i%2 == 1 {
				keys, own = append(keys, k), append(own, k.Is(0))
			}
		}
		must(b, errorOf(g.InsertNode("other", "thing", all...)))
		n, err := g.InsertNode("node", "thing", own...)
		must(b, err)
		run(b, fmt.Sprintf("attrs=%d/write", size), func(i int) error { return keys[i*stride%size].Set(n, 1) })
		run(b, fmt.Sprintf("attrs=%d/read", size), func(i int) error { return errorOf(keys[i*stride%size].Get(n)) })
	}
}

func BenchmarkValues(b *testing.B) {
	for _, size := range []int{1, 1000, imageBytes, 64 << 20} {
		g, value := graphtest.Open(b), make([]byte, size)
		n, err := g.InsertNode("camera", "rgbd", image.Is(value), speed.Is(0))
		must(b, err)
		name := fmt.Sprintf("bytes=%d/", size)
		run(b, name+"set", func(int) error { return image.Set(n, value) })
		run(b, name+"append", func(int) error { return errorOf(graph.Append(value[:0], image, n)) })
		run(b, name+"borrow", func(int) error {
			loan, err := graph.Borrow(g, image, size)
			must(b, err)
			return loan.Publish(n)
		})
		run(b, name+"pin", func(int) error {
			pinned, err := graph.Pin(image, n)
			must(b, err)
			pinned.Release()
			return nil
		})
		run(b, name+"neighbour", func(int) error { return speed.Set(n, 1) })
	}
}

func BenchmarkHub(b *testing.B) {
	w := newWorld(b, 100_000)
	newHub := func(b *testing.B) graph.Node {
		hub, err := w.InsertNode("hub", "room")
		for _, n := range w.nodes {
			must(b, err)
			_, err = insertEdge(w, hub, n, "has")
		}
		return hub
	}
	hub := newHub(b)
	run(b, "find-edge", func(int) error { return errorOf(w.EdgeByKey(hub, w.node(), "has")) })
	run(b, "insert-and-delete-edge", func(int) error {
		e, err := insertEdge(w, hub, w.node(), "sees")
		must(b, err)
		return w.DeleteEdge(e)
	})
	must(b, w.DeleteNode(hub))
	b.Run("delete-hub", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			hub := newHub(b)
			b.StartTimer()
			must(b, w.DeleteNode(hub))
		}
	})
}

// BenchmarkSleepers writes while other agents sleep on a node that it does not touch.
func BenchmarkSleepers(b *testing.B) {
	for _, sleepers := range []int{0, 64} {
		w := newWorld(b, referenceNodes)
		for i := range sleepers {
			g := graphtest.Attach(b, w.settings)
			own, err := g.InsertNode(fmt.Sprint("sleeper_", i), "agent")
			must(b, err)
			watcher, err := g.Watch(graph.Filter{Nodes: []graph.Node{own}})
			must(b, err)
			watcher.Events(b.Context())
		}
		run(b, fmt.Sprint("sleepers=", sleepers), func(int) error { return speed.Set(w.node(), 1) })
	}
}

func BenchmarkIdleAgent(b *testing.B) {
	watcher, err := graphtest.Open(b).Watch(graph.Filter{})
	must(b, err)
	watcher.Events(b.Context())
	cpu := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	time.Sleep(time.Second)
	before := cpu()
	for b.Loop() {
		time.Sleep(2 * time.Second)
	}
	b.ReportMetric(100*float64(cpu()-before)/float64(b.Elapsed()), "%core")
}

const sprintLength = 500 * time.Millisecond

// sprinter writes to a range of the nodes for a while, and says how often.
var sprinter = proctest.Register("sprinter", func(args []string) error {
	g, err := graph.Open(graph.GraphSettings{Dir: args[0]})
	if err != nil {
		return err
	}
	defer g.Close()
	first, _ := strconv.Atoi(args[1])
	size, _ := strconv.Atoi(args[2])
	nodes := make([]graph.Node, size)
	for i := range nodes {
		if nodes[i], err = g.NodeByName(fmt.Sprint("object_", first+i)); err != nil {
			return err
		}
	}
	proctest.Say("ready")
	proctest.Hear()
	writes := 0
	for start := lww.Now(); err == nil && lww.Now()-start < int64(sprintLength); {
		for i := 0; i < 1000 && err == nil; i, writes = i+1, writes+1 {
			err = speed.Set(nodes[i%size], 1)
		}
	}
	proctest.Say(writes)
	return err
})

func BenchmarkProcesses(b *testing.B) {
	w := newWorld(b, referenceNodes)
	rate := func(b *testing.B, size int, firsts ...int) (writes float64) {
		var children []*proctest.Process
		for _, first := range firsts {
			children = append(children, proctest.Start(b, sprinter, w.settings.Dir, strconv.Itoa(first), strconv.Itoa(size)))
			children[len(children)-1].Read()
		}
		for _, child := range children {
			child.Send("go")
		}
		for _, child := range children {
			n, err := strconv.ParseFloat(child.Read(), 64)
			must(b, err)
			child.Finish()
			writes += n
		}
		return writes / sprintLength.Seconds()
	}
	for b.Loop() {
		alone := rate(b, referenceNodes/2, 0)
		b.ReportMetric(alone/1e6, "Mwrites/s-alone")
		b.ReportMetric(rate(b, referenceNodes/2, 0, referenceNodes/2)/alone, "x-two-apart")
		b.ReportMetric(rate(b, 1, 0, 0)/alone, "x-two-on-one-attribute")
	}
}
