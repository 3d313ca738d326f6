package snapshot_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
)

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

// Save a graph, change it, and go back.
func Example() {
	dir := must(os.MkdirTemp("", "snapshot"))
	defer func() { _ = os.RemoveAll(dir) }()
	g := must(graph.Open(graph.GraphSettings{Dir: dir}))
	defer func() { _ = g.Close() }()
	speed := graph.NewKey[float32]("speed")
	must(g.InsertNode("base", "robot", speed.Is(0.4)))

	path := filepath.Join(dir, "robot.snapshot")
	fmt.Println("saved:", must(snapshot.Save(g, path)).Nodes)
	must(g.InsertNode("ghost", "person"))

	file := must(os.Open(path))
	defer func() { _ = file.Close() }()
	must(snapshot.Restore(g, file, true))
	for n, err := range g.Nodes() {
		fmt.Println(must(n, err).Name(), must(speed.Get(n)))
	}
	// Output:
	// saved: 1
	// base 0.4
}
