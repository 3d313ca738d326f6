// Obstacles turns each depth image of any camera into a cloud in the frame "room", and prints its middle.
// A wall stays where it is, however the camera moves.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

type finder struct {
	g     *graph.Graph
	tree  *rt.Tree
	cloud []float32 // reused from image to image
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "obstacles"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	images, err := g.Watch(graph.Filter{Attrs: []string{"cam_depth"}})
	if err != nil {
		return err
	}
	defer func() { _ = images.Close() }()

	f := finder{g: g, tree: rt.New(g)}
	for {
		event, err := images.Next(context.Background())
		if err == nil && event.Kind == graph.Changed && !event.IsEdge {
			err = f.describe(event.Node)
		}
		if err != nil && !errors.Is(err, graph.ErrNotFound) { // the camera may have gone, or have no pose yet
			return err
		}
	}
}

func (f *finder) describe(eye graph.Node) error {
	room, err := f.g.NodeByName("room")
	if err != nil {
		return err
	}
	frame, err := camera.ReadDepth(f.g, eye)
	if err != nil {
		return err
	}
	defer frame.Release()

	var fit rt.Fit
	f.cloud, fit, err = frame.Depth.AppendCloudIn(f.cloud[:0], f.tree, room, eye, camera.CloudOptions{Step: 4})
	if err != nil || fit.Clamped() || len(f.cloud) == 0 { // clamped: no pose is known for the image's time
		return err
	}
	var middle [3]float64
	points := len(f.cloud) / 3
	for i, coordinate := range f.cloud {
		middle[i%3] += float64(coordinate) / float64(points)
	}
	fmt.Printf("%q sees %d points around %.1f\n", eye.Name(), points, middle)
	return nil
}
