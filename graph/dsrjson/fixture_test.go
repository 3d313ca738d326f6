package dsrjson_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// scene has all 14 types, in exactly the layout that Write gives.
func scene(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/scene.json")
	require.NoError(t, err)
	return string(text)
}

// fileOf wraps node objects in a file, one to a line from line 2.
func fileOf(nodes ...string) string {
	entries := make([]string, len(nodes))
	for i, n := range nodes {
		entries[i] = fmt.Sprintf("\n\"%d\":%s", i, n)
	}
	return `{"DSRModel":{"symbols":{` + strings.Join(entries, ",") + "}}}"
}

// nodeWith is the node "n1" with id 1, "n2" with id 2 and so on, with further fields.
func nodeWith(id int, fields ...string) string {
	identity := fmt.Sprintf(`"id":"%d","name":"n%d","type":"t"`, id, id)
	return "{" + strings.Join(append(fields, identity), ",") + "}"
}

func load(t testing.TB, text string) (*graph.Graph, dsrjson.Report) {
	t.Helper()
	g := graphtest.Open(t)
	report, err := dsrjson.Load(g, strings.NewReader(text))
	require.NoError(t, err)
	return g, report
}

func dump(t testing.TB, g *graph.Graph) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, dsrjson.Write(&text, g))
	return text.String()
}

// facts lists every node, edge and value of g without the help of the package under test.
func facts(t testing.TB, g *graph.Graph) map[string]string {
	t.Helper()
	all := map[string]string{}
	note := func(subject string, o graph.Object) {
		attrs, err := o.Attrs()
		require.NoError(t, err)
		all[subject] = ""
		for _, a := range attrs {
			all[subject+a.Name()] = fmt.Sprintf("%s %x", a.Value().Type(), a.Value().Bytes())
		}
	}
	for n, err := range g.Nodes() {
		require.NoError(t, err)
		note(fmt.Sprintf("%d %q %q ", n.ID(), n.Name(), n.Type()), n)
	}
	for e, err := range g.Edges() {
		require.NoError(t, err)
		note(fmt.Sprintf("%d>%d %q ", e.From().ID(), e.To().ID(), e.Type()), e)
	}
	return all
}

func requireRoundTrip(t *testing.T, g *graph.Graph) {
	t.Helper()
	text := dump(t, g)
	again, report := load(t, text)
	require.Empty(t, report.Warnings)
	require.Equal(t, facts(t, g), facts(t, again))
	require.Equal(t, text, dump(t, again))
}
