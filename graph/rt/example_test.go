package rt_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func Example() {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	g := must(graph.Open(graph.GraphSettings{Dir: dir}))
	defer g.Close()

	tree := rt.New(g)
	room := must(g.InsertNode("room", "room"))
	base := must(tree.Insert(room, "base", "robot", rt.Pose{Time: time.Unix(10, 0)}))
	camera := must(tree.Insert(base, "camera", "rgbd", rt.Pose{Translation: rt.Vector{0.2, 0, 1}, Static: true}))
	drive := rt.Pose{Translation: rt.Vector{3, 1, 0}, Angles: rt.Angles{0, 0, math.Pi / 2}, Time: time.Unix(12, 0)}
	if err := tree.SetPose(room, base, drive); err != nil {
		panic(err)
	}

	m := must(tree.Transform(room, camera))
	fmt.Printf("%.1f\n", m.Point(rt.Vector{0, 2, 0}))

	m, fit, err := tree.Wait(context.Background(), room, base, rt.At(time.Unix(11, 0)))
	fmt.Printf("%.1f %v %v\n", m.Translation(), fit.Outcome, err)
	// Output:
	// [1.0 1.2 1.0]
	// [1.5 0.5 0.0] interpolated <nil>
}
