package replica_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Two graphs in one process stand in for two hosts.
func Example() {
	dir := must(os.MkdirTemp("", "hosts"))
	defer os.RemoveAll(dir)
	key := replica.NewKey() // on real hosts, replica.ReadKey

	robot := must(graph.Open(graph.GraphSettings{Dir: dir, Name: "robot", Host: "robot", Strategy: graph.MVRegister}))
	defer robot.Close()
	listening := must(replica.Start(robot, replica.Settings{Key: key, Listen: "127.0.0.1:0"}))
	defer listening.Close()

	gpu := must(graph.Open(graph.GraphSettings{Dir: dir, Name: "gpu", Host: "gpu", Strategy: graph.MVRegister}))
	defer gpu.Close()
	calling := must(replica.Start(gpu, replica.Settings{Key: key, Peers: []string{listening.Addr()}}))
	defer calling.Close()

	speed := graph.NewKey[float32]("speed")
	changes := must(gpu.Watch(graph.Filter{Attrs: []string{"speed"}}))
	defer changes.Close()
	must(robot.InsertNode("base", "robot", speed.Is(0.4)))

	event := must(changes.Next(context.Background()))
	fmt.Println(event.Name, must(speed.Get(event.Node)))
	// Output: base 0.4
}
