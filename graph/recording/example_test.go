package recording_test

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
)

// Errors are left unchecked, for brevity.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	live, _ := graph.Open(graph.GraphSettings{Name: "live", Dir: dir})
	defer live.Close()
	review, _ := graph.Open(graph.GraphSettings{Name: "review", Dir: dir})
	defer review.Close()
	speed := graph.NewKey[float32]("speed")

	var file bytes.Buffer
	recorder, _ := recording.Start(live, &file, recording.Options{})
	_, _ = live.InsertNode("base", "robot", speed.Is(0.4))
	_, _ = recorder.Stop()

	player, _ := recording.Open(&file)
	_ = player.Begin(review, recording.IntoEmpty)
	_ = player.Play(context.Background(), review, recording.End, 1)
	base, _ := review.NodeByName("base")
	fmt.Println(speed.Get(base))
	// Output: 0.4 <nil>
}
