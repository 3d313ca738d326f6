// Command go is the Go agent of test_languages.py, which describes what it answers.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

var (
	speed = graph.NewKey[float32]("speed")
	lens  = camera.Lens{Width: 320, Height: 240, FocalX: 200, FocalY: 200}
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func write(g *graph.Graph, node graph.Node, number byte) {
	check(speed.Set(node, float32(number)))
	check(rt.New(g).SetPose(must(g.NodeByName("root")), node, rt.Pose{Translation: rt.Vector{float64(number), 0, 0}}))
	pixels := bytes.Repeat([]byte{number}, lens.Width*lens.Height*3)
	check(camera.Publish(g, node, camera.Frame{Color: camera.NewColor(lens, pixels)}))
	fmt.Println("written")
}

func read(g *graph.Graph, node graph.Node) {
	matrix := must(rt.New(g).Transform(must(g.NodeByName("root")), node))
	frame := must(camera.ReadColor(g, node))
	defer frame.Release()
	pixels := frame.Color.Data
	fmt.Println(must(speed.Get(node)), matrix.Translation()[0], pixels[0], bytes.Count(pixels, pixels[:1]))
}

func main() {
	g := must(graph.Open(graph.GraphSettings{AgentName: "go"}))
	for {
		var verb, name string
		var number byte
		_, err := fmt.Scanln(&verb, &name, &number)
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		if node := must(g.NodeByName(name)); verb == "write" {
			write(g, node, number)
		} else {
			read(g, node)
		}
	}
	check(g.Close())
}
