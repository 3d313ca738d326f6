package viewer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// The browser tests in _web/tests start these agents.
var (
	_ = agentRole("crowd", runCrowd)
	_ = agentRole("sensors", runSensors)
	_ = agentRole("rival", func(_ context.Context, g *graph.Graph) error {
		defer proctest.Say("ready")
		return meetRival(g, filepath.Dir(g.Path()))
	})
)

// agentRole runs work on the default graph, with a context that ends with standard input.
func agentRole(name string, work func(context.Context, *graph.Graph) error) string {
	return proctest.Register(name, func([]string) error {
		g, err := graph.Open(graph.GraphSettings{AgentName: name})
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			proctest.Hear()
			stop()
		}()
		return errors.Join(work(ctx, g), g.Close())
	})
}

const (
	crowdSize = 10_000
	crowdRate = 100_000 // writes a second
	burst     = crowdRate / 1000
)

// crowd is a yard of 99 shelves that hold 100 boxes each.
type crowd struct {
	tree           *rt.Tree
	nodes, parents []graph.Node
	written        int
}

func newCrowd(g *graph.Graph) (*crowd, error) {
	yard, err := g.InsertNode("yard", "room", speed.Is(0))
	c := &crowd{tree: rt.New(g), nodes: []graph.Node{yard}, parents: []graph.Node{{}}}
	for i := 1; i < crowdSize && err == nil; i++ {
		parent, typ, attrs := yard, "shelf", []graph.Attr{speed.Is(0)}
		if i >= 100 {
			parent, typ = c.nodes[i/100], []string{"crate", "drum", "parcel"}[i%3]
			for _, name := range boxAttrs[0] {
				attrs = append(attrs, graph.NewKey[float32](name).Is(0.2))
			}
		}
		var node graph.Node
		node, err = c.tree.Insert(parent, fmt.Sprint(typ, i), typ, poseInCrowd(i, 0), attrs...)
		c.nodes, c.parents = append(c.nodes, node), append(c.parents, parent)
	}
	return c, err
}

func poseInCrowd(i int, height float64) rt.Pose {
	step := 0.3
	if i < 100 {
		step = 4
	}
	return rt.Pose{Translation: rt.Vector{step * float64(i%10), step * float64(i/10%10), height}}
}

// writeNumbers and writePoses stride over the whole crowd.
func (c *crowd) writeNumbers() (err error) {
	for end := c.written + burst; c.written < end && err == nil; c.written++ {
		err = speed.Set(c.nodes[c.written*7%crowdSize], float32(c.written/crowdSize))
	}
	return err
}

func (c *crowd) writePoses() (err error) {
	for end := c.written + burst; c.written < end && err == nil; c.written++ {
		i := 1 + c.written*7%(crowdSize-1)
		err = c.tree.SetPose(c.parents[i], c.nodes[i], poseInCrowd(i, float64(c.written/crowdSize%20)/100))
	}
	return err
}

// runCrowd writes numbers and poses, half and half.
func runCrowd(ctx context.Context, g *graph.Graph) error {
	numbers, err := newCrowd(g)
	poses := *numbers
	proctest.Say("ready")
	for due := time.Now(); err == nil && ctx.Err() == nil; due = due.Add(2 * time.Millisecond) {
		time.Sleep(time.Until(due))
		err = errors.Join(numbers.writeNumbers(), poses.writePoses())
	}
	return err
}

// testFrame is red at 1 m on the left, and blue at 3 m on the right.
func testFrame(width, height int) camera.Frame {
	lens := camera.Lens{Width: width, Height: height, FocalX: float64(width), FocalY: float64(width)}
	var rgb []byte
	var metres []float32
	for i := range width * height {
		if i%width < width/2 {
			rgb, metres = append(rgb, 255, 0, 0), append(metres, 1)
		} else {
			rgb, metres = append(rgb, 0, 0, 255), append(metres, 3)
		}
	}
	return camera.Frame{Color: camera.NewColor(lens, rgb), Depth: camera.NewDepth(lens, metres)}
}

var (
	laserAngles = graph.NewKey[[]float32]("laser_angles")
	laserDists  = graph.NewKey[[]float32]("laser_dists")
)

// runSensors keeps a camera and a laser going at 20 Hz, on a robot 1.5 m from the middle of a room.
func runSensors(ctx context.Context, g *graph.Graph) error {
	tree := rt.New(g)
	room, err := g.InsertNode("room", "room")
	if err != nil {
		return err
	}
	var angles, dists []float32
	for i := range 180 {
		angles, dists = append(angles, float32(i)*math.Pi/90), append(dists, 0.6)
	}
	eye, err := tree.Insert(room, "eye", "rgbd", rt.Pose{Translation: rt.Vector{1.5, 0, 0.5}}, laserAngles.Is(angles), laserDists.Is(dists))
	frame := testFrame(64, 48)
	for count := 0; err == nil && ctx.Err() == nil; count++ {
		if err = camera.Publish(g, eye, frame, speed.Is(float32(count))); count == 0 {
			proctest.Say("ready")
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}
