package camera_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// rig is a camera a metre up on a robot that faces the room's -X, and moves from x=0 at 1 s to x=4 at 2 s.
type rig struct {
	g            *graph.Graph
	tree         *rt.Tree
	room, camera graph.Node
}

func newRig(t testing.TB) (r rig) {
	r.g, r.camera = newCamera(t)
	r.tree = rt.New(r.g)
	var err error
	r.room, err = r.g.InsertNode("room", "room")
	require.NoError(t, err)
	left := rt.Angles{0, 0, math.Pi / 2}
	robot, err := r.tree.Insert(r.room, "robot", "robot", rt.Pose{Angles: left, Time: time.Unix(1, 0)})
	require.NoError(t, err)
	require.NoError(t, r.tree.SetPose(r.room, robot, rt.Pose{Translation: rt.Vector{4, 0, 0}, Angles: left, Time: time.Unix(2, 0)}))
	require.NoError(t, r.tree.SetPose(robot, r.camera, rt.Pose{Translation: rt.Vector{0, 0, 1}, Static: true}))
	return r
}

func TestCloudsInAFrameUseThePoseOfTheirTime(t *testing.T) {
	r := newRig(t)
	depth := camera.NewDepth(camera.Lens{Width: 2, Height: 1, FocalX: 2, FocalY: 2}, []float32{2, 3})
	for _, c := range []struct {
		captured time.Time
		x        float32
		clamped  bool
	}{{time.UnixMilli(1250), 1, false}, {time.Time{}, 4, false}, {time.UnixMilli(500), 0, true}} {
		depth.Time = c.captured
		cloud, fit, err := depth.AppendCloudIn(nil, r.tree, r.room, r.camera, camera.CloudOptions{})
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float32{c.x - 2, -1, 1, c.x - 3, 0, 1}, cloud, 1e-5)
		assert.Equal(t, c.clamped, fit.Clamped())
	}

	buf := make([]float32, 0, 6)
	assert.Zero(t, testing.AllocsPerRun(1000, func() { _, _, _ = depth.AppendCloudIn(buf, r.tree, r.room, r.camera, camera.CloudOptions{}) }))
	island, err := r.g.InsertNode("island", "room")
	require.NoError(t, err)
	buf, _, err = depth.AppendCloudIn(buf, r.tree, island, r.camera, camera.CloudOptions{})
	assert.ErrorIs(t, err, rt.ErrNoPath)
	assert.Empty(t, buf)
}
