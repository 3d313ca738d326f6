// Camera publishes 30 images a second, until it is stopped. It fills each in shared memory, with no copy.
package main

import (
	"errors"
	"log"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

const imageBytes = 640 * 480 * 3

var (
	image = graph.NewKey[[]byte]("rgb")
	frame = graph.NewKey[uint64]("frame")
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "camera"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	camera, err := g.InsertNode("camera", "rgbd")
	if errors.Is(err, graph.ErrExists) { // an earlier run left it
		camera, err = g.NodeByName("camera")
	}
	ticks := time.Tick(time.Second / 30)
	for number := uint64(1); err == nil; number++ {
		<-ticks
		err = publish(g, camera, number)
	}
	return err
}

func publish(g *graph.Graph, camera graph.Node, number uint64) error {
	loan, err := graph.Borrow(g, image, imageBytes)
	if err != nil {
		return err
	}
	defer loan.Release()
	for i := range loan.Data { // a real camera's driver would write here
		loan.Data[i] = byte(number % 256)
	}
	return loan.Publish(camera, frame.Is(number))
}
