// Rover drives towards a wall and back, until it is stopped. It publishes its pose, its camera's depth images
// and DSR's agent node.
package main

import (
	"errors"
	"log"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/health"
	"github.com/shmgraph/shmgraph/graph/rt"
)

const wallAt = 5 // metres along the room's Y axis, which is the way that the rover faces

var lens = camera.Lens{Width: 320, Height: 240, FocalX: 400, FocalY: 400}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "rover"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()
	if _, err := health.Publish(g, health.NodeOptions{}); err != nil {
		return err
	}

	tree := rt.New(g)
	var room, rover, eye graph.Node
	err = g.Update(func(tx *graph.Tx) (err error) {
		if room, err = tx.NodeByName("room"); errors.Is(err, graph.ErrNotFound) {
			room, err = tx.InsertNode("room", "room")
		}
		if err != nil {
			return err
		}
		if rover, err = tree.In(tx).Insert(room, "rover", "robot", rt.Pose{}); err != nil {
			return err
		}
		mount := rt.Pose{Translation: rt.Vector{0, 0, 1.5}, Static: true}
		if eye, err = tree.In(tx).Insert(rover, "rover_camera", "rgbd", mount); err != nil {
			return err
		}
		return errors.Join(rover.Own(), eye.Own())
	})

	start := time.Now()
	for ticks := time.Tick(time.Second / 30); err == nil; {
		now := <-ticks
		y := 3 * math.Sin(now.Sub(start).Seconds()/2)
		if err = tree.SetPose(room, rover, rt.Pose{Translation: rt.Vector{0, y, 0}, Time: now}); err == nil {
			err = publishDepth(g, eye, now, float32(wallAt-y))
		}
	}
	return err
}

// publishDepth gives the image the time of its pose, so that readers can tell where it was taken.
func publishDepth(g *graph.Graph, eye graph.Node, captured time.Time, metres float32) error {
	loan, err := camera.Borrow(g, camera.Frame{Depth: &camera.Depth{Image: camera.Image{Lens: lens, Time: captured}}})
	if err != nil {
		return err
	}
	defer loan.Release()
	for v := range lens.Height { // a real camera's driver would write to loan.Depth.Data
		for u := range lens.Width {
			loan.Depth.Set(u, v, metres)
		}
	}
	return loan.Publish(eye)
}
