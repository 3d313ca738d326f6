package bench

import (
	"fmt"
	"testing"

	"github.com/shmgraph/shmgraph/graph"
)

// operations each run on the reference graph, and in BenchmarkLarge on one a hundred times its size.
var operations = []struct {
	name string
	run  func(*testing.B, *world)
}{
	{"ScalarWrite", func(b *testing.B, w *world) {
		for i := range b.N {
			must(b, speed.Set(w.node(), float32(i)))
		}
	}},
	{"ScalarRead", func(b *testing.B, w *world) {
		for range b.N {
			if v, err := level.Get(w.node()); v != 1 {
				b.Fatal(v, err)
			}
		}
	}},
	{"NodeByName", func(b *testing.B, w *world) {
		for range b.N {
			_, err := w.NodeByName(w.names[w.next()])
			must(b, err)
		}
	}},
	{"List100ByType", func(b *testing.B, w *world) {
		for i := range b.N {
			found := 0
			for _, err := range w.NodesByType(w.types[i%len(w.types)]) {
				must(b, err)
				found++
			}
			if found != nodesPerType {
				b.Fatal(found)
			}
		}
	}},
	{"InsertNode", func(b *testing.B, w *world) {
		nodes := make([]graph.Node, batch)
		inBatches(b, nothing, func(i int) (err error) {
			nodes[i], err = insertNode(w, extraNames[i], w.types[i%len(w.types)])
			return err
		}, func(i int) error { return w.DeleteNode(nodes[i]) })
	}},
	{"InsertEdge", func(b *testing.B, w *world) {
		edges := make([]graph.Edge, batch)
		inBatches(b, nothing, func(i int) (err error) {
			edges[i], err = insertEdge(w, w.node(), w.node(), "sees")
			return err
		}, func(i int) error { return w.DeleteEdge(edges[i]) })
	}},
	{"DeleteNodeWith3Edges", func(b *testing.B, w *world) {
		nodes := make([]graph.Node, batch)
		inBatches(b, func(i int) (err error) {
			nodes[i], err = insertNode(w, extraNames[i], w.types[i%len(w.types)])
			for _, typ := range edgeTypes {
				must(b, err)
				_, err = insertEdge(w, nodes[i], w.node(), typ)
			}
			return err
		}, func(i int) error { return w.DeleteNode(nodes[i]) }, nothing)
	}},
	{"Update2Nodes", func(b *testing.B, w *world) {
		for range b.N {
			from, to := w.node(), w.node()
			must(b, w.Update(func(tx *graph.Tx) error {
				for _, n := range [...]graph.Node{tx.Node(from), tx.Node(to)} {
					v, err := count.Get(n)
					if err == nil {
						err = count.Set(n, v+1)
					}
					if err != nil {
						return err
					}
				}
				return nil
			}))
		}
	}},
	{"View2Nodes", func(b *testing.B, w *world) {
		for range b.N {
			must(b, w.View(func(tx *graph.Tx) error {
				_, err := count.Get(tx.Node(w.node()))
				must(b, err)
				_, err = count.Get(tx.Node(w.node()))
				return err
			}))
		}
	}},
	{"Write3Attrs", func(b *testing.B, w *world) {
		for i := range b.N {
			must(b, w.node().Set(speed.Is(float32(i)), position.Is([]float32{0, 1, float32(i)}), moving.Is(true)))
		}
	}},
	{"WriteStringOfNewLength", func(b *testing.B, w *world) {
		for i := range b.N {
			must(b, state.Set(w.node(), [...]string{"idle", "going to the kitchen"}[i/len(w.nodes)%2]))
		}
	}},
	{"ReadString", func(b *testing.B, w *world) {
		buffer := make([]byte, 0, 64)
		for range b.N {
			_, err := graph.AppendString(buffer, color, w.node())
			must(b, err)
		}
	}},
	{"WriteAndPoll", func(b *testing.B, w *world) {
		watcher, err := w.Watch(graph.Filter{})
		must(b, err)
		defer watcher.Close()
		b.ResetTimer()
		for i := range b.N {
			must(b, speed.Set(w.node(), float32(i)))
			for _, want := range [...]bool{true, false} {
				if _, got, err := watcher.Poll(); got != want {
					b.Fatal(got, err)
				}
			}
		}
	}},
	{"CopyNode", func(b *testing.B, w *world) {
		for range b.N {
			_, err := w.node().Copy()
			must(b, err)
		}
	}},
	{"NodeByNameAbsent", func(b *testing.B, w *world) {
		for i := range b.N {
			if _, err := w.NodeByName(extraNames[i%batch]); err == nil {
				b.Fatal("found")
			}
		}
	}},
	{"List3EdgesOut", func(b *testing.B, w *world) {
		for range b.N {
			for _, err := range w.node().EdgesOut() {
				must(b, err)
			}
		}
	}},
}

// batch is how many objects are added to the graph before they are taken away again, off the clock.
const batch = 500

var extraNames = func() (names []string) {
	for i := range batch {
		names = append(names, fmt.Sprint("visitor_", i))
	}
	return names
}()

func nothing(int) error { return nil }

func inBatches(b *testing.B, before, timed, after func(i int) error) {
	each := func(n int, step func(int) error) {
		for i := range n {
			must(b, step(i))
		}
	}
	b.StopTimer()
	for done := 0; done < b.N; done += batch {
		n := min(batch, b.N-done)
		each(n, before)
		b.StartTimer()
		each(n, timed)
		b.StopTimer()
		each(n, after)
	}
}

func runOperations(b *testing.B, size int) {
	w := newWorld(b, size)
	for _, op := range operations {
		b.Run(op.name, func(b *testing.B) {
			op.run(b, w)
			reportFloors(b)
		})
	}
}

func BenchmarkReference(b *testing.B) { runOperations(b, referenceNodes) }
func BenchmarkLarge(b *testing.B)     { runOperations(b, 100*referenceNodes) }

func BenchmarkOpen(b *testing.B) {
	for _, size := range []int{referenceNodes, 1_000_000} {
		b.Run(fmt.Sprint("nodes=", size), func(b *testing.B) {
			w := newWorld(b, size)
			for b.Loop() {
				g, err := graph.Open(w.settings)
				must(b, err)
				b.StopTimer()
				must(b, g.Close())
				b.StartTimer()
			}
			reportFloors(b)
		})
	}
}

// BenchmarkSegmentBytes counts the whole file, with its tables, rings and free space.
func BenchmarkSegmentBytes(b *testing.B) {
	const size = 100_000
	var stats graph.Stats
	for b.Loop() {
		var err error
		stats, err = newWorld(b, size).Stat()
		must(b, err)
	}
	b.ReportMetric(float64(stats.FileBytes)/size, "bytes/node")
	b.ReportMetric(float64(stats.UsedBytes)/size, "used-bytes/node")
}
