package viewer

import (
	"bytes"
	"encoding/json"
	"image"
	"image/color"
	"image/png"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
)

var photo = graph.NewKey[[]byte]("photo")

func attrOf[T graph.Storable](name string, value T) graph.Attr {
	return graph.NewKey[T](name).Is(value)
}

func intAttr(name string, value int32) graph.Attr { return attrOf(name, value) }

func (i inspection) named(name string) attrRow {
	return i.Attrs[slices.IndexFunc(i.Attrs, func(row attrRow) bool { return row.Name == name })]
}

func TestInspectorShowsValuesTypesAuthorsAndRates(t *testing.T) {
	s := newSite(t, Options{})
	node, key := s.insert("base", attrOf("big", uint64(math.MaxUint64)), attrOf("text", "a\u202eb"), attrOf("bad\xff", true),
		attrOf("long", make([]float32, 1e6)), attrOf("inf", math.Inf(-1)))
	wheels := s.attach("wheels")
	theirs, err := wheels.NodeByID(node.ID())
	require.NoError(t, err)
	got := until(s, about("object", key), func(i inspection) bool {
		require.NoError(t, speed.Set(theirs, 0.5))
		return len(i.Attrs) == 6 && i.named("speed").Rate > 0 && i.named("speed").Author == "wheels"
	})
	for name, want := range map[string]string{
		"big": "18446744073709551615", "text": `"a\u202eb"`, `"bad\xff"`: "true", "inf": "-inf", "speed": "0.5",
		"long": "[" + strings.Repeat("0, ", previewElements) + "…]",
	} {
		assert.Equal(t, want, got.named(name).Preview, name)
	}
	long := got.named("long")
	assert.Equal(t, []any{"float32s", 1_000_000, "tester", 0.0}, []any{long.Type, long.Length, long.Author, long.Rate})
	assert.Positive(t, long.Age)
	assert.Equal(t, "true", fetch[string](s, about("text", key, "attr", `"bad\xff"`)))
	assert.Equal(t, http.StatusBadRequest, s.statusOf(about("text", key, "attr", "long")))

	require.NoError(t, wheels.Close())
	until(s, about("object", key), func(i inspection) bool { return i.named("speed").Author == "wheels (gone)" })
	agents := fetch[status](s, "/api/status").Agents
	require.Len(t, agents, 3)
	assert.Equal(t, "wheels", agents[2].Name)
	assert.Greater(t, agents[2].Left, agents[2].Joined)
}

func TestAnyNumberCanBePlotted(t *testing.T) {
	s := newSite(t, Options{})
	_, key := s.insert("base", attrOf("on", true), attrOf("ids", []uint64{7, 8}), attrOf("v", [3]float32{1, float32(math.Inf(1)), 3}), attrOf("s", ""))
	values := func(attr, first, count string) string {
		encoded, _ := json.Marshal(fetch[sample](s, about("numbers", key, "attr", attr, "first", first, "count", count)).Values)
		return string(encoded)
	}
	assert.Equal(t, "[1]", values("on", "0", "1"))
	assert.Equal(t, "[8,null]", values("ids", "1", "2"))
	assert.Equal(t, "[1,null,3]", values("v", "0", "3"))
	assert.Equal(t, http.StatusBadRequest, s.statusOf(about("numbers", key, "attr", "s")))
	assert.Equal(t, http.StatusBadRequest, s.statusOf(about("numbers", key, "attr", "v", "first", "-1")))
	assert.Equal(t, http.StatusNotFound, s.statusOf(about("numbers", key, "attr", "absent")))
}

func (s site) picture(key uint64, attr string, parameters ...string) (image.Image, string) {
	s.t.Helper()
	response, content := s.send(http.MethodGet, about("image", key, append(parameters, "attr", attr)...), nil)
	decoded, _, err := image.Decode(bytes.NewReader(content))
	require.NoError(s.t, err, "%s", content)
	return decoded, response.Header.Get("Caption")
}

func TestImagesBecomePictures(t *testing.T) {
	s := newSite(t, Options{})
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 5, 7))))
	node, key := s.insert("eye", photo.Is(file.Bytes()), attrOf("blob", []byte{0xff, 0xd8, 0xff}),
		attrOf("mask", []byte{9, 200}), intAttr("mask_width", 2), intAttr("mask_height", 1),
		attrOf("cut", []byte{1, 2, 3}), intAttr("cut_width", 2), intAttr("cut_height", 1))
	frame := testFrame(64, 48)
	frame.Depth.Set(0, 0, float32(math.NaN()))
	require.NoError(t, camera.Publish(s.g, node, frame))

	rgb, _ := s.picture(key, colorAttr, "exact", "1")
	assert.Equal(t, []color.Color{color.RGBA{255, 0, 0, 255}, color.RGBA{0, 0, 255, 255}}, []color.Color{rgb.At(31, 47), rgb.At(32, 0)})
	small, _ := s.picture(key, colorAttr, "side", "32")
	assert.Equal(t, image.Pt(32, 24), small.Bounds().Size())
	depth, caption := s.picture(key, depthAttr, "exact", "1")
	assert.Equal(t, "64 x 48, 1 m (yellow) to 3.5 m (violet)", caption)
	assert.Equal(t, []color.Color{color.RGBA{A: 255}, shade(0), shade(0.8)}, []color.Color{depth.At(0, 0), depth.At(1, 0), depth.At(63, 0)})
	mask, _ := s.picture(key, "mask", "exact", "1")
	assert.Equal(t, color.RGBA{200, 200, 200, 255}, mask.At(1, 0))
	passed, _ := s.picture(key, "photo")
	assert.Equal(t, image.Pt(5, 7), passed.Bounds().Size())

	response, _ := s.send(http.MethodGet, about("image", key, "attr", "mask"), nil)
	again := about("image", key, "attr", "mask", "written", response.Header.Get("Written"))
	_, unchanged := s.send(http.MethodGet, again, nil)
	require.NoError(t, node.Set(attrOf("mask", []byte{1, 2})))
	_, changed := s.send(http.MethodGet, again, nil)
	assert.True(t, len(unchanged) == 0 && len(changed) > 0)

	got := fetch[inspection](s, about("object", key))
	assert.True(t, got.named("photo").Picture && got.named(depthAttr).Picture)
	assert.False(t, got.named("blob").Picture)
	for _, attr := range []string{"cut", "blob", "mask_width"} {
		assert.Equal(t, http.StatusBadRequest, s.statusOf(about("image", key, "attr", attr)), attr)
	}
}

func TestEditsChangeTheGraphAndBadOnesDoNot(t *testing.T) {
	s := newSite(t, Options{})
	base, key := s.insert("base", speed.Is(1), intAttr("count", 1))
	for want, edits := range map[int][]edit{
		http.StatusBadRequest: {
			{Op: "set", Key: key, Name: "speed", Value: "fast"}, {Op: "set", Key: key, Name: "count", Value: "2"}, {Op: "explode", Key: key},
			{Op: "delete", Key: key, Run: "earlier"}, {Op: "addNode", Name: "a", Type: "b", Value: strings.Repeat("x", largestEdit)},
		},
		http.StatusNotFound: {{Op: "delete", Key: 99}, {Op: "addEdge", Key: key, Name: "nobody", Type: "has"}},
		http.StatusConflict: {{Op: "addNode", Name: "base", Type: "thing"}},
	} {
		for _, e := range edits {
			assert.Equal(t, want, s.edit(e), e.Op)
		}
	}
	assert.Equal(t, []string{"base"}, rowsOf(t, s.g))

	for _, e := range []edit{
		{Op: "set", Key: key, Name: "speed", Value: "2"}, {Op: "unset", Key: key, Name: "count"},
		{Op: "addNode", Name: "cup", Type: "thing"}, {Op: "addEdge", Key: key, Name: "cup", Type: "has"},
	} {
		require.Equal(t, http.StatusOK, s.edit(e), e.Op)
	}
	attrs, err := base.Attrs()
	require.NoError(t, err)
	require.Len(t, attrs, 1)
	assert.Equal(t, graph.ValueOf(float32(2)).Any(), attrs[0].Value().Any())
	edge := until(s, "/api/structure", func(all structure) bool { return len(all.Edges) == 1 }).Edges[0]
	require.Equal(t, http.StatusOK, s.edit(edit{Op: "delete", Key: edge.Key}))
	assert.ElementsMatch(t, []string{"base", "cup"}, rowsOf(t, s.g))
	require.Equal(t, http.StatusOK, s.edit(edit{Op: "delete", Key: key}))
	assert.Equal(t, []string{"cup"}, rowsOf(t, s.g))
}

func TestReadOnlyRefusesEdits(t *testing.T) {
	s := newSite(t, Options{ReadOnly: true})
	assert.Equal(t, http.StatusForbidden, s.edit(edit{Op: "addNode", Name: "cup", Type: "thing"}))
	assert.Empty(t, rowsOf(t, s.g))
}

func TestMetricsDescribeTheGraphAndItsAgents(t *testing.T) {
	s := newSite(t, Options{})
	s.attach("bad\xff\"\n")
	node, _ := s.insert("base")
	for range 9 {
		require.NoError(t, speed.Set(node, 1))
	}
	response, content := s.send(http.MethodGet, "/metrics", nil)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", content)
	assert.Contains(t, string(content), "shmgraph_nodes{graph=\"test\"} 1\n")
	assert.Contains(t, string(content), "shmgraph_agents{graph=\"test\"} 3\n")
	assert.Regexp(t, `shmgraph_memory_used_bytes{graph="test"} [1-9]`, string(content))
	assert.Regexp(t, `shmgraph_agent_writes_total{agent="tester",graph="test",id="\d+"} 1\d\n`, string(content))
}
