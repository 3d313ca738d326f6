package bench

import (
	"fmt"
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/floor"
)

// operations each run on the reference graph, and on smaller and larger ones like it.
var operations = []struct {
	name string
	run  func(*testing.B, *reference.World)
}{
	{"ScalarWrite", func(b *testing.B, w *reference.World) {
		for i := range b.N {
			must(b, reference.Speed.Set(w.Next(), float32(i)))
		}
	}},
	{"ScalarRead", func(b *testing.B, w *reference.World) {
		for range b.N {
			if v, err := reference.Level.Get(w.Next()); v != 1 {
				b.Fatal(v, err)
			}
		}
	}},
	{"NodeByName", func(b *testing.B, w *reference.World) {
		for range b.N {
			_, err := w.NodeByName(w.Names[w.NextIndex()])
			must(b, err)
		}
	}},
	{"NodeByID", func(b *testing.B, w *reference.World) {
		for range b.N {
			must(b, errorOf(w.NodeByID(w.Next().ID())))
		}
	}},
	{"List100ByType", func(b *testing.B, w *reference.World) {
		for i := range b.N {
			found := 0
			for _, err := range w.NodesByType(w.Types[i%len(w.Types)]) {
				must(b, err)
				found++
			}
			if found != min(reference.NodesPerType, len(w.All)) {
				b.Fatal(found)
			}
		}
	}},
	{"InsertNode", func(b *testing.B, w *reference.World) {
		nodes := make([]graph.Node, batch)
		inBatches(b, nothing, func(i int) (err error) {
			nodes[i], err = w.AddNode(extraNames[i], w.Types[i%len(w.Types)])
			return err
		}, func(i int) error { return w.DeleteNode(nodes[i]) })
	}},
	{"InsertEdge", func(b *testing.B, w *reference.World) {
		edges := make([]graph.Edge, batch)
		inBatches(b, nothing, func(i int) (err error) {
			edges[i], err = w.AddEdge(w.Next(), w.Next(), extraNames[2*i/len(w.All)]) // a new type once the pairs repeat
			return err
		}, func(i int) error { return w.DeleteEdge(edges[i]) })
	}},
	{"DeleteNodeWith3Edges", func(b *testing.B, w *reference.World) {
		nodes := make([]graph.Node, batch)
		inBatches(b, func(i int) (err error) {
			nodes[i], err = w.AddNode(extraNames[i], w.Types[i%len(w.Types)])
			for _, typ := range reference.EdgeTypes {
				must(b, err)
				_, err = w.AddEdge(nodes[i], w.Next(), typ)
			}
			return err
		}, func(i int) error { return w.DeleteNode(nodes[i]) }, nothing)
	}},
	{"Update2Nodes", func(b *testing.B, w *reference.World) {
		for range b.N {
			from, to := w.Next(), w.Next()
			must(b, w.Update(func(tx *graph.Tx) error {
				for _, n := range [...]graph.Node{tx.Node(from), tx.Node(to)} {
					v, err := reference.Count.Get(n)
					if err == nil {
						err = reference.Count.Set(n, v+1)
					}
					if err != nil {
						return err
					}
				}
				return nil
			}))
		}
	}},
	{"View2Nodes", func(b *testing.B, w *reference.World) {
		for range b.N {
			must(b, w.View(func(tx *graph.Tx) error {
				_, err := reference.Count.Get(tx.Node(w.Next()))
				must(b, err)
				_, err = reference.Count.Get(tx.Node(w.Next()))
				return err
			}))
		}
	}},
	{"Write3Attrs", func(b *testing.B, w *reference.World) {
		for i := range b.N {
			must(b, w.Next().Set(reference.Speed.Is(float32(i)), reference.Position.Is([]float32{0, 1, float32(i)}), reference.Moving.Is(true)))
		}
	}},
	{"GrowAndShrinkString", func(b *testing.B, w *reference.World) {
		for range b.N {
			n := w.Next()
			must(b, reference.State.Set(n, "going to the kitchen"))
			must(b, reference.State.Set(n, "idle"))
		}
	}},
	{"ReadString", func(b *testing.B, w *reference.World) {
		buffer := make([]byte, 0, 64)
		for range b.N {
			_, err := graph.AppendString(buffer, reference.Color, w.Next())
			must(b, err)
		}
	}},
	{"WriteAndPoll", func(b *testing.B, w *reference.World) {
		watcher, err := w.Watch(graph.Filter{})
		must(b, err)
		defer watcher.Close()
		for i := 0; b.Loop(); i++ {
			must(b, reference.Speed.Set(w.Next(), float32(i)))
			for _, want := range [...]bool{true, false} {
				if _, got, err := watcher.Poll(); got != want {
					b.Fatal(got, err)
				}
			}
		}
	}},
	{"CopyNode", func(b *testing.B, w *reference.World) {
		for range b.N {
			_, err := w.Next().Copy()
			must(b, err)
		}
	}},
	{"NodeByNameAbsent", func(b *testing.B, w *reference.World) {
		for i := range b.N {
			if _, err := w.NodeByName(extraNames[i%batch]); err == nil {
				b.Fatal("found")
			}
		}
	}},
	{"AddAndRemoveAttr", func(b *testing.B, w *reference.World) {
		for range b.N {
			n := w.Next()
			must(b, extra.Set(n, 1))
			must(b, extra.Remove(n))
		}
	}},
	{"WatchOneNode", func(b *testing.B, w *reference.World) {
		for range b.N {
			must(b, closed(w.Watch(graph.Filter{Nodes: []graph.Node{w.Next()}})))
		}
	}},
	{"OpenAndClose", func(b *testing.B, w *reference.World) {
		for range b.N {
			must(b, closed(graph.Open(w.Settings)))
		}
	}},
	{"List3EdgesOut", func(b *testing.B, w *reference.World) {
		for range b.N {
			must(b, drain(w.Next().EdgesOut()))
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
	worlds := worldsOf(b, size)
	for _, op := range operations {
		worlds.run(op.name, func(b *testing.B, w *reference.World) {
			op.run(b, w)
			floor.Report(b, b.Elapsed())
		})
	}
}

func BenchmarkReference(b *testing.B) { runOperations(b, reference.Nodes) }

func BenchmarkSize(b *testing.B) {
	sizes(b, "nodes", []int{20, 10_000, 100_000, 1_000_000}, runOperations)
}
