package dsrjson_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestWriteLayout(t *testing.T) {
	g, _ := load(t, scene(t))
	assert.Equal(t, scene(t), dump(t, g))
	assert.Equal(t, "{\n  \"DSRModel\": {\n    \"symbols\": {}\n  }\n}\n", dump(t, graphtest.Open(t)))
}

func TestOrderOfInsertionLeavesNoTrace(t *testing.T) {
	const a, b, c = `{"src":2,"dst":10,"label":"a"}`, `{"src":2,"dst":10,"label":"b"}`, `{"src":2,"dst":1,"label":"c"}`
	one, _ := load(t, fileOf(nodeWith(1, `"links":[`+a+","+b+","+c+"]"), nodeWith(2), nodeWith(10)))
	other, _ := load(t, fileOf(nodeWith(10), nodeWith(2, `"links":[`+c+","+b+","+a+"]"), nodeWith(1)))
	assert.Equal(t, dump(t, one), dump(t, other))
}

func TestTextThatIsNotUTF8IsRefusedBeforeAnyOutput(t *testing.T) {
	const bad = "a\xf1o"
	for place := range 7 {
		texts := []string{"name", "type", "attr", "value", "label", "edge attr", "edge value"}
		texts[place] = bad
		g := graphtest.Open(t)
		n, err := g.InsertNodeWithID(7, texts[0], texts[1], graph.NewKey[string](texts[2]).Is(texts[3]))
		require.NoError(t, err)
		_, err = g.SetEdge(n, n, texts[4], graph.NewKey[string](texts[5]).Is(texts[6]))
		require.NoError(t, err)

		var out strings.Builder
		err = dsrjson.Write(&out, g)
		require.ErrorIs(t, err, graph.ErrInvalid, "place %d", place)
		assert.Regexp(t, `(\(id 7\)|from 7 to 7): .*not valid UTF-8`, err.Error())
		assert.Empty(t, out.String())
	}
	_, err := dsrjson.MarshalValue(graph.ValueOf(bad))
	assert.ErrorIs(t, err, graph.ErrInvalid)
}

func TestFailedWriteIsPassedOn(t *testing.T) {
	g, _ := load(t, scene(t))
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	assert.ErrorIs(t, dsrjson.Write(w, g), io.ErrClosedPipe)
}
