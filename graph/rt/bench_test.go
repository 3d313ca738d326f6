package rt_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/floor"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/lww"
)

// measure times an operation, and reports it in floors.
func measure(b *testing.B, name string, op func(i int) error) {
	b.Run(name, func(b *testing.B) {
		for i := range b.N {
			if err := op(i); err != nil {
				b.Fatal(err)
			}
		}
		floor.Report(b, b.Elapsed())
	})
}

// scene is 1,000 frames. Among them, far apart in the graph's indexes, are two arms of four edges on one base.
type scene struct {
	*rt.Tree
	g           *graph.Graph
	world       graph.Node
	objects     []graph.Node
	joints      [][2]graph.Node // parent and child
	left, right graph.Node
}

func somePose(i int) rt.Pose {
	x := float64(i%1000+1) / 1000
	return rt.Pose{Translation: rt.Vector{x, 2, 3}, Angles: rt.Angles{x, -0.2 - x, 3 * x}}
}

func newScene(t testing.TB) *scene {
	g := graphtest.Open(t)
	s := &scene{Tree: rt.New(g), g: g, world: insertNode(t, g, "world")}
	base := insertFrame(t, s.Tree, s.world, "base", somePose(0))
	tips := [2]graph.Node{base, base}
	for i := range 1000 {
		if i%125 != 0 {
			s.objects = append(s.objects, insertFrame(t, s.Tree, s.world, fmt.Sprint("object_", i), somePose(i)))
			continue
		}
		tip := &tips[len(s.joints)%2]
		joint := insertFrame(t, s.Tree, *tip, fmt.Sprint("joint_", len(s.joints)), somePose(i))
		s.joints, *tip = append(s.joints, [2]graph.Node{*tip, joint}), joint
	}
	s.left, s.right = tips[0], tips[1]
	return s
}

func (s *scene) moveJoint(i int, pose rt.Pose) error {
	joint := &s.joints[i%len(s.joints)]
	return s.SetPose(joint[0], joint[1], pose)
}

// BenchmarkSetPose strides over the scene's objects.
func BenchmarkSetPose(b *testing.B) {
	twist, covariance, ticks := &rt.Twist{Linear: rt.Vector{1}}, &rt.Covariance{1}, int64(0)
	for _, c := range []struct {
		name   string
		adjust func(*rt.Pose)
	}{
		{"default-history", func(*rt.Pose) {}},
		{"own-time", func(p *rt.Pose) { ticks++; p.Time = time.UnixMilli(ticks) }},
		{"quaternion", func(p *rt.Pose) { p.Angles = rt.Quaternion{X: p.Angles[0], Y: 0.2, Z: 0.3, W: 0.9}.Angles() }},
		{"velocity", func(p *rt.Pose) { p.Velocity = twist }},
		{"covariance", func(p *rt.Pose) { p.Velocity, p.Covariance = twist, covariance }},
		{"no-history", func(p *rt.Pose) { p.History = rt.NoHistory }},
		{"history-5", func(p *rt.Pose) { p.History = 5 }},
		{"history-20", func(p *rt.Pose) { p.History = 20 }},
		{"history-100", func(p *rt.Pose) { p.History = 100 }},
		{"history-1000", func(p *rt.Pose) { p.History = 1000 }},
	} {
		s, pose := newScene(b), somePose(0)
		write := func(i int) error {
			pose.Translation[0] = float64(i)
			pose.Angles = rt.Angles{0.1, 0.2, 0.3}
			c.adjust(&pose)
			return s.SetPose(s.world, s.objects[i*387%len(s.objects)], pose)
		}
		for i := range s.objects {
			if err := write(i); err != nil {
				b.Fatal(err)
			}
		}
		measure(b, c.name, write)
	}
}

// BenchmarkTransform goes over 8 edges.
func BenchmarkTransform(b *testing.B) {
	s := newScene(b)
	transform := func(int) error {
		_, err := s.Transform(s.left, s.right)
		return err
	}
	measure(b, "unchanged", transform)
	left, right := s.left.Name(), s.right.Name()
	measure(b, "unchanged-by-name", func(int) error {
		_, _, err := s.TransformByName(left, right, rt.Query{})
		return err
	})
	measure(b, "write-1-edge-and-transform", func(i int) error {
		if err := s.moveJoint(i, somePose(i)); err != nil {
			return err
		}
		return transform(i)
	})
	b.Run("after-a-change", func(b *testing.B) { afterChanges(b, s, 1) })
	b.Run("after-all-8-change", func(b *testing.B) { afterChanges(b, s, len(s.joints)) })
	measure(b, "in-a-view", func(int) error {
		return s.g.View(func(tx *graph.Tx) error {
			_, err := s.In(tx).Transform(s.left, s.right)
			return err
		})
	})

	for i := range rt.DefaultHistory * len(s.joints) {
		pose := somePose(37 * i)
		pose.Time = time.UnixMilli(int64(100 + i/len(s.joints)*100))
		if err := s.moveJoint(i, pose); err != nil {
			b.Fatal(err)
		}
	}
	for name, sampling := range []rt.Sampling{rt.Nearest, rt.Interpolate} {
		measure(b, []string{"nearest", "interpolated"}[name], func(i int) error {
			_, _, err := s.TransformAt(s.left, s.right, rt.Query{Time: time.UnixMilli(int64(100 + i*387%1500)), Sampling: sampling})
			return err
		})
	}
}

// afterChanges times each transform by itself, so the figure includes a reading of the clock but not the writes.
func afterChanges(b *testing.B, s *scene, edges int) {
	var elapsed int64
	for i := range b.N {
		for j := range edges {
			if err := s.moveJoint(i+j, somePose(387*i+j)); err != nil {
				b.Fatal(err)
			}
		}
		start := lww.Now()
		_, err := s.Transform(s.left, s.right)
		if elapsed += lww.Now() - start; err != nil {
			b.Fatal(err)
		}
	}
	floor.Report(b, time.Duration(elapsed))
}

// BenchmarkTransformBesideAWriter has another goroutine change the graph flat out.
func BenchmarkTransformBesideAWriter(b *testing.B) {
	s := newScene(b)
	for _, c := range []struct {
		name   string
		change func(i int) error
	}{
		{"one-edge", func(i int) error { return s.moveJoint(0, somePose(i)) }},
		{"all-edges", func(i int) error { return s.moveJoint(i, somePose(i)) }},
		{"transactions", s.moveAllJoints},
		{"inserts", s.insertAndDelete},
	} {
		var done atomic.Bool
		var writer errgroup.Group
		writer.Go(func() (err error) {
			for i := 0; err == nil && !done.Load(); i++ {
				err = c.change(i)
			}
			return err
		})
		measure(b, c.name, func(int) error {
			_, err := s.Transform(s.left, s.right)
			return err
		})
		done.Store(true)
		require.NoError(b, writer.Wait())
	}
}

func (s *scene) moveAllJoints(i int) error {
	return s.g.Update(func(tx *graph.Tx) (err error) {
		for _, joint := range s.joints {
			err = errors.Join(err, s.In(tx).SetPose(joint[0], joint[1], somePose(i)))
		}
		return err
	})
}

func (s *scene) insertAndDelete(i int) error {
	n, err := s.Insert(s.left, "cup", "object", somePose(i))
	if err != nil {
		return err
	}
	return s.g.DeleteNode(n)
}

func BenchmarkStructure(b *testing.B) {
	s := newScene(b)
	measure(b, "insert-and-delete", s.insertAndDelete)
	measure(b, "8-poses-in-a-transaction", s.moveAllJoints)
	measure(b, "move", func(i int) error { return s.SetPose(s.joints[i%len(s.joints)][1], s.objects[0], somePose(i)) })
	measure(b, "read-a-pose", func(int) error {
		_, _, err := s.Pose(s.left, rt.Query{})
		return err
	})
}

func BenchmarkCloud(b *testing.B) {
	points := make([]float32, 3*640*480)
	for i := range points {
		points[i] = float32(i % 1000)
	}
	m, buf := somePose(1).Matrix(), make([]float32, len(points))
	measure(b, "640x480", func(int) (err error) {
		buf, err = m.AppendCloud(buf[:0], points)
		return err
	})
}
