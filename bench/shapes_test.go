package bench

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/graph/snapshot"
)

// These shapes are not the reference graph's, and show how each cost grows.

// subject is a world with one node that a benchmark is about.
type subject struct {
	*reference.World
	node graph.Node
}

func newSubject(b *testing.B, w *reference.World, attrs ...graph.Attr) subject {
	node, err := w.InsertNode("subject", "thing", attrs...)
	must(b, err)
	return subject{w, node}
}

// BenchmarkAttrs gives the node every other attribute name, so that its symbols have gaps.
func BenchmarkAttrs(b *testing.B) {
	sizes(b, "attrs", []int{1, 10, 100, 1000}, func(b *testing.B, size int) {
		var keys []graph.Key[float32]
		var all, own []graph.Attr
		for i := range 2 * size {
			k := graph.NewKey[float32](fmt.Sprint("attribute_", i))
			if all = append(all, k.Is(0)); i%2 == 1 {
				keys, own = append(keys, k), append(own, k.Is(0))
			}
		}
		key := func(i int) graph.Key[float32] { return keys[i*reference.Stride%size] }
		f := newFixtures(b, func(b *testing.B, strategy graph.Strategy) subject {
			w := reference.New(b, strategy, 0)
			must(b, errorOf(w.InsertNode("other", "thing", all...)))
			return newSubject(b, w, own...)
		})
		f.time("Write", func(s subject, i int) error { return key(i).Set(s.node, 1) })
		f.time("Read", func(s subject, i int) error { return errorOf(key(i).Get(s.node)) })
		f.time("Update", func(s subject, i int) error {
			return s.Update(func(tx *graph.Tx) error { return key(i).Set(tx.Node(s.node), 1) })
		})
		f.time("AddAndRemove", func(s subject, _ int) error { return errors.Join(extra.Set(s.node, 1), extra.Remove(s.node)) })
		f.time("WriteAll", func(s subject, _ int) error { return s.node.Set(own...) })
		f.time("Copy", func(s subject, _ int) error { return errorOf(s.node.Copy()) })
		f.time("InsertAndDelete", func(s subject, _ int) error {
			n, err := s.InsertNode("visitor", "thing", own...)
			return errors.Join(err, s.DeleteNode(n))
		})
		f.run("WriteAndExport", func(b *testing.B, s subject) {
			cursor := caughtUp(b, s.Graph)
			for i := 0; b.Loop(); i++ {
				must(b, key(i).Set(s.node, float32(i)))
				must(b, errorOf(reference.Pending(cursor)))
			}
		})
	})
}

// caughtUp returns a cursor that has exported the whole graph.
func caughtUp(b *testing.B, g *graph.Graph) *graph.Cursor {
	cursor, err := g.Changes(nil)
	must(b, err)
	b.Cleanup(func() { must(b, cursor.Close()) })
	must(b, errorOf(reference.Pending(cursor)))
	return cursor
}

func BenchmarkValues(b *testing.B) {
	image := reference.Image
	sizes(b, "bytes", []int{1, 1000, reference.ImageBytes, 64 << 20}, func(b *testing.B, size int) {
		value, spare := make([]byte, size), make([]byte, size)
		f := newFixtures(b, func(b *testing.B, strategy graph.Strategy) subject {
			for i := range value {
				value[i], spare[i] = byte(i), 1
			}
			s := newSubject(b, reference.New(b, strategy, 0), image.Is(value), reference.Speed.Is(0))
			for range 2 { // the segment grows to its working size off the clock
				must(b, image.Set(s.node, value))
			}
			return s
		})
		f.time("PlainCopy", func(subject, int) error { copy(spare, value); return nil })
		f.time("Set", func(s subject, _ int) error { return image.Set(s.node, value) })
		f.time("Append", func(s subject, _ int) error { return errorOf(graph.Append(spare[:0], image, s.node)) })
		f.time("Borrow", func(s subject, _ int) error {
			loan, err := graph.Borrow(s.Graph, image, size)
			if err != nil {
				return err
			}
			return loan.Publish(s.node)
		})
		f.time("Pin", func(s subject, _ int) error {
			pinned, err := graph.Pin(image, s.node)
			if err == nil {
				pinned.Release()
			}
			return err
		})
		f.time("WriteBeside", func(s subject, _ int) error { return reference.Speed.Set(s.node, 1) })
	})
}

// addHub inserts a node with an edge to every other.
func addHub(b *testing.B, w *reference.World, name string) graph.Node {
	hub, err := w.AddNode(name, "room")
	must(b, err)
	for _, n := range w.All {
		must(b, errorOf(w.AddEdge(hub, n, "has")))
	}
	return hub
}

func BenchmarkHub(b *testing.B) {
	sizes(b, "edges", []int{1000, 10_000, 100_000}, func(b *testing.B, size int) {
		f := newFixtures(b, func(b *testing.B, strategy graph.Strategy) subject {
			w := reference.New(b, strategy, size)
			return subject{w, addHub(b, w, "hub")}
		})
		f.time("Write", func(s subject, _ int) error { return reference.Speed.Set(s.node, 1) })
		f.time("FindEdge", func(s subject, _ int) error { return errorOf(s.EdgeByKey(s.node, s.Next(), "has")) })
		f.time("InsertAndDeleteEdge", func(s subject, _ int) error {
			e, err := s.AddEdge(s.node, s.Next(), "sees")
			return errors.Join(err, s.DeleteEdge(e))
		})
		f.time("InsertAndDeleteLeaf", func(s subject, _ int) error {
			leaf, err := s.AddNode("leaf", "thing")
			return errors.Join(err, errorOf(s.AddEdge(s.node, leaf, "has")), s.DeleteNode(leaf))
		})
		f.time("ListEdges", func(s subject, _ int) error { return drain(s.node.EdgesOut()) })
		f.time("Watch", func(s subject, _ int) error { return closed(s.Watch(graph.Filter{Nodes: []graph.Node{s.node}})) })
		f.run("Delete", func(b *testing.B, s subject) {
			for b.Loop() {
				b.StopTimer()
				hub := addHub(b, s.World, "second hub")
				b.StartTimer()
				must(b, s.DeleteNode(hub))
			}
		})
	})
}

// chain is frames of which each is the child of the one before.
type chain struct {
	subject
	tree   *rt.Tree
	frames []graph.Node
}

func poseAt(i int) rt.Pose {
	return rt.Pose{Translation: rt.Vector{float64(i % 100), 2, 3}, Angles: rt.Angles{0.1, 0.2, 0.3}}
}

func newChain(b *testing.B, strategy graph.Strategy, depth int) *chain {
	c := &chain{subject: newSubject(b, reference.New(b, strategy, 0))}
	c.tree, c.frames = rt.New(c.Graph), []graph.Node{c.node}
	for i := range depth {
		frame, err := c.tree.Insert(c.frames[i], fmt.Sprint("link_", i+1), "link", poseAt(i))
		must(b, err)
		c.frames = append(c.frames, frame)
	}
	return c
}

func BenchmarkChain(b *testing.B) {
	sizes(b, "depth", []int{10, 100, 1000}, func(b *testing.B, depth int) {
		f := newFixtures(b, func(b *testing.B, strategy graph.Strategy) *chain { return newChain(b, strategy, depth) })
		move := func(c *chain, i int) error {
			link := i * reference.Stride % depth
			return c.tree.SetPose(c.frames[link], c.frames[link+1], poseAt(i))
		}
		transform := func(c *chain, _ int) error { return errorOf(c.tree.Transform(c.node, c.frames[depth])) }
		f.time("SetPose", move)
		f.time("Transform", transform)
		f.time("SetPoseAndTransform", func(c *chain, i int) error { return errors.Join(move(c, i), transform(c, i)) })
		f.time("TransformOneLink", func(c *chain, _ int) error { return errorOf(c.tree.Transform(c.frames[depth-1], c.frames[depth])) })
		f.time("InsertAndDeleteAtTip", func(c *chain, i int) error {
			tool, err := c.tree.Insert(c.frames[depth], "tool", "link", poseAt(i))
			return errors.Join(err, c.DeleteNode(tool))
		})
		f.time("ListFrames", func(c *chain, _ int) error { return errorOf(c.tree.Frames()) })
	})
}

// BenchmarkWhole times what has to visit every node.
func BenchmarkWhole(b *testing.B) {
	sizes(b, "nodes", []int{1000, 10_000, 100_000}, func(b *testing.B, size int) {
		f := worldsOf(b, size)
		f.time("ListNodes", func(w *reference.World, _ int) error { return drain(w.Nodes()) })
		f.time("ListEdges", func(w *reference.World, _ int) error { return drain(w.Edges()) })
		f.time("Stat", func(w *reference.World, _ int) error { return errorOf(w.Stat()) })
		f.time("Check", func(w *reference.World, _ int) error { return errorOf(w.Check()) })
		f.time("Watch", func(w *reference.World, _ int) error { return closed(w.Watch(graph.Filter{})) })
		f.time("Snapshot", func(w *reference.World, _ int) error { return errorOf(snapshot.Write(io.Discard, w.Graph)) })
		f.time("JSON", func(w *reference.World, _ int) error { return dsrjson.Write(io.Discard, w.Graph) })
		// These come last, since they give the graph a ledger.
		f.time("Export", func(w *reference.World, _ int) error {
			cursor, err := w.Changes(nil)
			if err != nil {
				return err
			}
			return errors.Join(errorOf(reference.Pending(cursor)), cursor.Close())
		})
		f.time("Merkle", func(w *reference.World, _ int) error { return errorOf(w.Merkle()) })
	})
}
