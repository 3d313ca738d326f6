package dsrjson_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// treeFile has nodes of 5 attributes, each joined to its parent by an RT link.
func treeFile(count int) string {
	nodes := make([]string, count)
	for id := range nodes {
		nodes[id] = nodeWith(id, fmt.Sprintf(`"attribute":{"color":{"type":0,"value":"SeaGreen"},`+
			`"level":{"type":1,"value":2},"parent":{"type":7,"value":"%[2]d"},`+
			`"pos_x":{"type":2,"value":%[1]d.25},"pos_y":{"type":2,"value":-286.075958}},`+
			`"links":[{"src":"%[2]d","dst":"%[1]d","label":"RT","linkAttribute":{`+
			`"rt_translation":{"type":3,"value":[-1614.65,0,1200]},"rt_rotation_euler_xyz":{"type":3,"value":[0,2.1239,0]}}}]`, id, id/8))
	}
	return fileOf(nodes...)
}

func BenchmarkFile(b *testing.B) {
	image := `"attribute":{"rgb":{"type":5,"value":[` + strings.Repeat("7,42,128,255,", 10<<20/4-1) + `0,0,0,0]}}`
	for _, file := range []struct{ name, text string }{
		{"10000 nodes", treeFile(10_000)},
		{"100000 nodes", treeFile(100_000)},
		{"10 MiB image", fileOf(nodeWith(1, image))},
	} {
		b.Run("Load/"+file.name, func(b *testing.B) {
			b.SetBytes(int64(len(file.text)))
			for b.Loop() {
				b.StopTimer()
				g := graphtest.Open(b)
				b.StartTimer()
				_, err := dsrjson.Load(g, strings.NewReader(file.text))
				require.NoError(b, err)
			}
		})
		b.Run("Write/"+file.name, func(b *testing.B) {
			g, _ := load(b, file.text)
			for b.Loop() {
				require.NoError(b, dsrjson.Write(io.Discard, g))
			}
		})
	}
}
