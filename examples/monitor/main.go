// Monitor prints what happens to every robot, until it is stopped. It may start before or after odometry.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/shmgraph/shmgraph/graph"
)

var position = graph.NewKey[[2]float32]("position")

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "monitor"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	// Existing leaves no gap between the robots that are there and the changes that follow.
	watcher, err := g.Watch(graph.Filter{Types: []string{"robot"}, Existing: true})
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()

	for event := range watcher.Events(context.Background()) {
		switch event.Kind {
		case graph.Inserted, graph.Changed:
			at, err := position.Get(event.Object())
			if errors.Is(err, graph.ErrNotFound) {
				continue // it has no position yet, or has gone since the event
			}
			if err != nil {
				return err
			}
			fmt.Printf("%q is at %.2f\n", event.Name, at)
		case graph.Deleted:
			fmt.Printf("%q has gone\n", event.Name)
		}
	}
	return watcher.Err()
}
