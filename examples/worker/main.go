// Worker claims nodes of type "task" until none is left. However many workers run, each task goes to one.
package main

import (
	"errors"
	"fmt"
	"log"

	"github.com/shmgraph/shmgraph/graph"
)

var claimedBy = graph.NewKey[uint32]("claimed_by")

var errNoTask = errors.New("every task is claimed")

func main() {
	if err := run(); err != nil && !errors.Is(err, errNoTask) {
		log.Fatal(err)
	}
}

func run() error {
	g, err := graph.Open(graph.GraphSettings{AgentName: "worker"})
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }()

	for {
		var task graph.Node
		err := g.Update(func(tx *graph.Tx) (err error) {
			if task, err = unclaimedTask(tx); err != nil {
				return err
			}
			return claimedBy.Set(task, g.AgentID())
		})
		if err != nil {
			return err
		}
		// Act only now: the callback runs again if another worker claims the task first.
		fmt.Printf("claimed %q\n", task.Name())
	}
}

func unclaimedTask(tx *graph.Tx) (graph.Node, error) {
	for task, err := range tx.NodesByType("task") {
		if err != nil {
			return task, err
		}
		if _, err := claimedBy.Get(task); errors.Is(err, graph.ErrNotFound) {
			return task, nil
		} else if err != nil {
			return task, err
		}
	}
	return graph.Node{}, errNoTask
}
