// Command exchange gives the second of two graphs the changes of the first, as a link between hosts would.
// The tests of the bindings make conflicts with it.
package main

import (
	"log"
	"os"

	"github.com/shmgraph/shmgraph/graph"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: exchange FROM TO")
	}
	from := must(graph.Open(graph.GraphSettings{Name: os.Args[1], MustExist: true}))
	to := must(graph.Open(graph.GraphSettings{Name: os.Args[2], MustExist: true}))
	defer from.Close()
	defer to.Close()
	cursor := must(from.Changes(nil))
	defer cursor.Close()
	for {
		changes := must(cursor.Export(graph.Limits{}))
		if changes.Data == nil {
			return
		}
		must(to.Apply(changes.Data))
		cursor.Ack(changes)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
