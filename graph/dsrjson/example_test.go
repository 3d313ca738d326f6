package dsrjson_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
)

func Example() {
	const file = `{"DSRModel": {"symbols": {"1": {"id": "1", "name": "wall", "type": "plane",
"attribute": {"height": {"type": 1, "value": 2500.7}},
"links": [{"src": "1", "dst": "2", "label": "has"}]}}}}`

	dir, err := os.MkdirTemp("", "dsrjson")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	g, err := graph.Open(graph.GraphSettings{Dir: dir})
	check(err)
	defer func() { check(g.Close()) }()

	report, err := dsrjson.Load(g, strings.NewReader(file))
	check(err)
	for _, warning := range report.Warnings {
		fmt.Println(warning)
	}
	check(dsrjson.Write(os.Stdout, g))
	// Output:
	// line 2, column 15: node "wall" (id 1): attribute "height" of type int32: 2500.7 is not a whole number; read as 2501
	// line 3, column 11: link "has" from 1 to 2: skipped, as no node has id 2
	// {
	//   "DSRModel": {
	//     "symbols": {
	//       "1": {
	//         "id": "1",
	//         "name": "wall",
	//         "type": "plane",
	//         "attribute": {
	//           "height": {"type": 1, "value": 2501}
	//         },
	//         "links": []
	//       }
	//     }
	//   }
	// }
}

func ExampleParseValue() {
	value, err := dsrjson.ParseValue(graph.Vec3, []byte(`[0.10, 2e3, "-inf"]`))
	check(err)
	text, err := dsrjson.MarshalValue(value)
	check(err)
	fmt.Println(value.Any(), string(text))
	// Output: [0.1 2000 -Inf] [0.1,2000,"-inf"]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
