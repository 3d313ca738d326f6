// Viewer prints the brightness of each image that camera publishes, until it is stopped.
// It reads the image where it lies, with no copy.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

var image = graph.NewKey[[]byte]("rgb")

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "viewer"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	images, err := g.Watch(graph.Filter{Attrs: []string{image.Name()}})
	if err != nil {
		return err
	}
	defer func() { _ = images.Close() }()

	for {
		event, err := images.Next(context.Background())
		if err == nil && event.Kind == graph.Changed {
			err = describe(event.Object())
		}
		if err != nil && !errors.Is(err, graph.ErrNotFound) { // the image may have gone since the event
			return err
		}
	}
}

func describe(camera graph.Object) error {
	// The pixels stay as they are until Release, whatever the camera publishes meanwhile.
	pinned, err := graph.Pin(image, camera)
	if err != nil {
		return err
	}
	defer pinned.Release()
	age := time.Duration(lww.Now() - pinned.Stamp.Time)
	sum := 0
	for _, value := range pinned.Data {
		sum += int(value)
	}
	fmt.Printf("%d bytes, brightness %.2f, %v old\n", len(pinned.Data), float64(sum)/float64(len(pinned.Data)), age)
	return nil
}
