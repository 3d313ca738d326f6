// Odometry writes a robot's position and speed a hundred times a second, until it is stopped.
// It owns its node, so the node goes when the process does, even if it is killed.
package main

import (
	"log"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

var (
	position = graph.NewKey[[2]float32]("position")
	speed    = graph.NewKey[float32]("speed")
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "odometry"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	// One transaction, so that the node never exists without its owner.
	var base graph.Node
	err = g.Update(func(tx *graph.Tx) (err error) {
		if base, err = tx.InsertNode("base", "robot"); err != nil {
			return err
		}
		return base.Own()
	})
	if err != nil {
		return err
	}

	const metresPerSecond = 0.5
	start := time.Now()
	for now := range time.Tick(10 * time.Millisecond) {
		x := metresPerSecond * float32(now.Sub(start).Seconds())
		// Readers see both attributes change, or neither.
		if err := base.Set(position.Is([2]float32{x, 0}), speed.Is(metresPerSecond)); err != nil {
			return err
		}
	}
	return nil
}
