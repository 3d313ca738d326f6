package viewer

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// placementAfter makes a change, and waits until the one placement that has changed passes a test.
func (s site) placementAfter(change func() error, done func(placement) bool) placement {
	s.t.Helper()
	before := until(s, "/api/scene", func(all scene) bool {
		return len(fetch[scene](s, fmt.Sprint("/api/scene?since=", all.Version)).Placements) == 0
	})
	require.NoError(s.t, change())
	return until(s, fmt.Sprint("/api/scene?since=", before.Version), func(news scene) bool {
		return len(news.Placements) == 1 && done(news.Placements[0])
	}).Placements[0]
}

func TestSceneFollowsPosesAndParents(t *testing.T) {
	s := newSite(t, Options{})
	tree := rt.New(s.g)
	room, roomKey := s.insert("room")
	table, tableKey := s.insert("table")
	cup, cupKey := s.insert("cup")
	s.placementAfter(func() error { return tree.SetPose(room, table, rt.Pose{}) }, func(p placement) bool { return p.Key == tableKey })

	pose := rt.Pose{Translation: rt.Vector{1, 2, 3}, Angles: rt.Angles{0, 0, math.Pi / 2}}
	got := s.placementAfter(func() error { return tree.SetPose(room, cup, pose) }, func(p placement) bool { return p.Key == cupKey })
	assert.Equal(t, []any{roomKey, [3]float32{1, 2, 3}}, []any{got.Parent, got.Translation})
	assert.InDeltaSlice(t, []float64{0, 0, math.Sqrt2 / 2, math.Sqrt2 / 2}, got.Quaternion[:], 1e-6)

	var second graph.Edge
	s.placementAfter(func() (err error) {
		second, err = s.g.SetEdge(table, cup, rt.EdgeType, attrOf("rt_translation", []float32{float32(math.NaN()), 0, 0}),
			attrOf("rt_rotation_euler_xyz", []float32{0, 0, 0}))
		return err
	}, func(p placement) bool { return p.Parent == roomKey && p.Problem == "" })
	got = s.placementAfter(func() error { return cup.Set(attrOf("parent", table.ID())) }, func(p placement) bool { return p.Parent == tableKey })
	assert.Contains(t, got.Problem, "no pose")
	s.placementAfter(func() error { return s.g.DeleteEdge(second) }, func(p placement) bool { return p.Parent == roomKey })
	s.placementAfter(func() error {
		edge, _ := s.g.EdgeByKey(room, cup, rt.EdgeType)
		return s.g.DeleteEdge(edge)
	}, func(p placement) bool { return p.Edge == 0 })
}

func TestShapesComeFromDSRsAttributes(t *testing.T) {
	s := newSite(t, Options{})
	for name, c := range map[string]struct {
		attrs []graph.Attr
		want  shape
	}{
		"millimetres": {
			[]graph.Attr{intAttr("width", 100), intAttr("height", 200), intAttr("depth", 300), attrOf("color", "Khaki"), attrOf("texture", "#112233")},
			shape{Box: []float64{0.1, 0.2, 0.3}, InMetres: true, Color: "#112233"},
		},
		"metres": {
			[]graph.Attr{attrOf("width_m", 1.0), attrOf("height_m", 2.0), attrOf("depth_m", 3.0), attrOf("color", "red"), attrOf("texture", "wood.png")},
			shape{Box: []float64{1, 3, 2}, InMetres: true, Color: "red"},
		},
		"graph's unit": {[]graph.Attr{attrOf("width", 1.0), attrOf("height", 2.0), attrOf("depth", 3.0)}, shape{Box: []float64{1, 2, 3}}},
		"image size":   {[]graph.Attr{intAttr("width", 640), intAttr("height", 480)}, shape{}},
		"not a number": {[]graph.Attr{attrOf("width", math.NaN()), attrOf("height", 2.0), attrOf("depth", 3.0), intAttr("color", 1)}, shape{}},
		"saved laser":  {[]graph.Attr{laserAngles.Is(nil), laserDists.Is(nil)}, shape{}},
		"laser":        {[]graph.Attr{laserAngles.Is([]float32{0}), laserDists.Is([]float32{1})}, shape{Figures: []string{"scan"}}},
	} {
		_, c.want.Key = s.insert(name, c.attrs...)
		assert.Contains(t, fetch[scene](s, "/api/scene").Shapes, c.want, name)
	}
}

func (s site) points(key uint64, figure string) (positions []float32, colors []byte) {
	s.t.Helper()
	response, content := s.send(http.MethodGet, about("points", key, "figure", figure), nil)
	count, err := strconv.Atoi(response.Header.Get("Points"))
	require.NoError(s.t, err, "%s", content)
	positions = make([]float32, 3*count)
	used, err := binary.Decode(content, binary.LittleEndian, positions)
	require.NoError(s.t, err)
	return positions, content[used:]
}

func TestScansAndCloudsBecomeBoundedPoints(t *testing.T) {
	s := newSite(t, Options{})
	node, key := s.insert("sensor", attrOf("points", make([]float32, 3_000_001)),
		laserAngles.Is([]float32{0, math.Pi / 2, 1, 2}), laserDists.Is([]float32{2, 3, float32(math.Inf(1))}))
	scan, _ := s.points(key, "scan")
	require.Len(t, scan, 6)
	assert.InDeltaSlice(t, []float32{0, 2, 0, 3, 0, 0}, scan, 1e-6)
	cloud, _ := s.points(key, "cloud")
	assert.Len(t, cloud, 3*mostPoints)

	require.NoError(t, camera.Publish(s.g, node, testFrame(2, 1)))
	positions, colors := s.points(key, "depth")
	assert.Equal(t, []float32{-0.5, 1, 0, 0, 3, 0}, positions)
	assert.Equal(t, []byte{255, 0, 0, 0, 0, 255}, colors)
	require.NoError(t, camera.Publish(s.g, node, testFrame(640, 480)))
	positions, _ = s.points(key, "depth")
	assert.LessOrEqual(t, len(positions), 3*mostPoints)
	assert.Equal(t, http.StatusNotFound, s.statusOf(about("points", key, "figure", "path")))
}

func TestACloudComesWithThePoseOfItsTime(t *testing.T) {
	s := newSite(t, Options{})
	tree := rt.New(s.g)
	room, _ := s.insert("room")
	eye, key := s.insert("eye")
	for second := range int64(3) {
		require.NoError(t, tree.SetPose(room, eye, rt.Pose{Translation: rt.Vector{float64(second)}, Time: time.Unix(100+second, 0)}))
	}
	frame := testFrame(2, 1)
	frame.Depth.Time = time.Unix(100, 5e8)
	require.NoError(t, camera.Publish(s.g, eye, frame))
	response, _ := s.send(http.MethodGet, about("points", key, "figure", "depth"), nil)
	assert.Equal(t, "0.5", strings.Fields(response.Header.Get("Pose"))[3])
}
