// Goagent is the Go side of the test of the C++ example: it shows the observer a camera, and checks the observer's
// reports and its camera.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

var (
	brightness = graph.NewKey[float32]("brightness")
	seenAt     = graph.NewKey[[]float32]("looking_at_translation")
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the Go agent is satisfied")
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	g, err := graph.Open(graph.GraphSettings{AgentName: "go agent", MustExist: true})
	if err != nil {
		return err
	}
	defer g.Close()
	if err := checkObserversCamera(ctx, g); err != nil {
		return err
	}
	return showCamera(ctx, g)
}

// await returns once an event satisfies the condition.
func await(ctx context.Context, g *graph.Graph, filter graph.Filter, satisfied func(graph.Event) bool) error {
	filter.Existing = true
	watcher, err := g.Watch(filter)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		event, err := watcher.Next(ctx)
		if err != nil || satisfied(event) {
			return err
		}
	}
}

func checkObserversCamera(ctx context.Context, g *graph.Graph) error {
	var node graph.Node
	err := await(ctx, g, graph.Filter{Attrs: []string{"cam_rgb"}}, func(event graph.Event) bool {
		node = event.Node
		return event.Name == "observer_camera" && !event.Listed
	})
	if err != nil {
		return fmt.Errorf("no frame from the observer: %w", err)
	}
	frame, err := camera.ReadColor(g, node)
	if err != nil {
		return err
	}
	defer frame.Release()
	for i, value := range frame.Color.Data {
		if value != frame.Color.Data[0]+byte(i) {
			return errors.New("the observer's image is not a ramp")
		}
	}
	m, _, err := rt.New(g).TransformByName("table", "observer_camera", rt.Query{})
	if err != nil {
		return err
	}
	if frame.Color.Width != 640 || !near([]float32{float32(m[0][3]), float32(m[1][3]), float32(m[1][0])}, 1, -2, 1) {
		return fmt.Errorf("the observer's camera has the width %d and the pose %v", frame.Color.Width, m)
	}
	return nil
}

func showCamera(ctx context.Context, g *graph.Graph) error {
	root, err := g.NodeByName("root")
	if err != nil {
		return err
	}
	tree := rt.New(g)
	node, err := tree.Insert(root, "go_camera", "rgbd", rt.Pose{Translation: rt.Vector{1, 3, 1}})
	if err != nil {
		return err
	}
	publish := func(shade byte) error {
		lens := camera.Lens{Width: 320, Height: 240, FocalX: 250, FocalY: 250}
		return camera.Publish(g, node, camera.Frame{Color: camera.NewColor(lens, bytes.Repeat([]byte{shade}, 320*240*3))})
	}
	report := func(shade, x, y, z float32) error {
		filter := graph.Filter{Nodes: []graph.Node{node}, Types: []string{"looking_at"}}
		err := await(ctx, g, filter, func(event graph.Event) bool {
			got, brightnessErr := brightness.Get(event.Edge)
			position, positionErr := seenAt.Get(event.Edge)
			return brightnessErr == nil && positionErr == nil && got == shade && near(position, x, y, z)
		})
		if err != nil {
			return fmt.Errorf("no report of the shade %v at %v, %v, %v: %w", shade, x, y, z, err)
		}
		return nil
	}
	// One change at a time, so that each report answers one kind of signal.
	for _, step := range []func() error{
		func() error { return publish(40) },
		func() error { return report(40, 3, 0, 0) },
		func() error { return tree.SetPose(root, node, rt.Pose{Translation: rt.Vector{-1, 0, 2}}) },
		func() error { return report(40, 0, 2, 1) },
		func() error { return publish(50) },
		func() error { return report(50, 0, 2, 1) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return g.DeleteNode(node)
}

func near(got []float32, x, y, z float32) bool {
	return len(got) == 3 && math.Abs(float64(got[0]-x))+math.Abs(float64(got[1]-y))+math.Abs(float64(got[2]-z)) < 1e-4
}
