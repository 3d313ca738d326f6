package camera_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

func attr[T graph.Storable](name string, v T) graph.Attr {
	return graph.NewAttr(name, graph.ValueOf(v))
}

func newCamera(t testing.TB, attrs ...graph.Attr) (*graph.Graph, graph.Node) {
	g := graphtest.Open(t)
	node, err := g.InsertNode("camera", "rgbd", attrs...)
	require.NoError(t, err)
	return g, node
}

// numbered returns a frame whose size, pixels and id all follow from n.
func numbered(n byte) camera.Frame {
	lens := camera.Lens{Width: 32 + int(n), Height: 24, FocalX: 30.25, FocalY: 31.75}.WithCenter(15.5, 11.25)
	f := camera.Frame{
		Color: camera.NewColor(lens, bytes.Repeat([]byte{n}, 3*lens.Width*lens.Height)),
		Depth: camera.NewDepth(lens, slices.Repeat([]float32{float32(n)}, lens.Width*lens.Height)),
	}
	f.Color.CameraID, f.Color.Time, f.Depth.Time = int32(n), time.Unix(100, 1_234_567), time.Unix(int64(n), 0)
	return f
}

func read(t testing.TB, g *graph.Graph, node graph.Node) *camera.Pinned {
	t.Helper()
	frame, err := camera.Read(g, node)
	require.NoError(t, err)
	t.Cleanup(frame.Release)
	return frame
}

func TestFramesAreStoredAsDSRHasThem(t *testing.T) {
	g, node := newCamera(t, attr("cam_rgb_alivetime", int32(-10000)))
	require.NoError(t, camera.Publish(g, node, numbered(2), attr("exposure", int32(9))))
	for name, want := range map[string]any{
		"cam_rgb_width": int32(34), "cam_rgb_height": int32(24), "cam_rgb_depth": int32(3), "cam_rgb_cameraID": int32(2),
		"cam_rgb_focalx": int32(30), "cam_depth_focaly": int32(32), "cam_rgb_alivetime": uint64(100_001),
		"cam_depth": bytes.Repeat([]byte{0, 0, 0, 0x40}, 34*24), "exposure": int32(9),
	} {
		got, err := node.Attr(name)
		require.NoError(t, err)
		assert.Equal(t, want, got.Value().Any(), name)
	}
	assert.Equal(t, numbered(2), read(t, g, node).Frame)
}

func TestFramesAreReadInPlaceAndHoldStill(t *testing.T) {
	g, node := newCamera(t)
	loan, err := camera.Borrow(g, numbered(1))
	require.NoError(t, err)
	defer loan.Release()
	copy(loan.Color.Data, numbered(1).Color.Data)
	copy(loan.Depth.Data, numbered(1).Depth.Data)
	filled := &loan.Color.Data[0]
	require.NoError(t, loan.Publish(node))
	assert.ErrorIs(t, loan.Publish(node), graph.ErrInvalid)

	frame := read(t, g, node)
	assert.Same(t, filled, &frame.Color.Data[0])
	for n := range byte(50) {
		require.NoError(t, camera.Publish(g, node, numbered(n)))
	}
	assert.Equal(t, numbered(1), frame.Frame)
	assert.Equal(t, []byte{1, 1, 1}, frame.Color.At(32, 23))
	frame.Release()
	assert.Nil(t, frame.Color.At(0, 0))
}

var publisher = proctest.Register("publisher", func(args []string) error {
	g, err := graph.Open(graph.GraphSettings{Name: "test", Dir: args[0]})
	if err != nil {
		return err
	}
	node, err := g.NodeByName("camera")
	for n := byte(0); err == nil; n++ {
		err = camera.Publish(g, node, numbered(n))
	}
	return err
})

func TestAnotherProcessNeverShowsHalfAFrame(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	node, err := g.InsertNode("camera", "rgbd")
	require.NoError(t, err)
	require.NoError(t, camera.Publish(g, node, numbered(0)))
	child := proctest.Start(t, publisher, settings.Dir)
	defer child.Kill()
	for changes, last, deadline := 0, int32(0), time.Now().Add(time.Minute); changes < 200; {
		frame, err := camera.Read(g, node)
		require.NoError(t, err)
		require.Equal(t, numbered(byte(frame.Color.CameraID)), frame.Frame)
		if frame.Color.CameraID != last {
			changes, last = changes+1, frame.Color.CameraID
		}
		frame.Release()
		require.True(t, time.Now().Before(deadline), "the publisher has stopped")
	}
}

func TestFramesOfDSRAgentsAreRead(t *testing.T) {
	g, node := newCamera(t)
	require.NoError(t, camera.Publish(g, node, numbered(1)))
	require.NoError(t, node.Set(
		attr("cam_rgb", make([]byte, 6)), attr("cam_rgb_width", int32(2)), attr("cam_rgb_height", int32(1)),
		attr("cam_rgb_depth", int32(0)), attr("cam_rgb_alivetime", uint64(1620400089)),
		attr("cam_depth", bytes.Repeat([]byte{0xdc, 5}, 33*24)), attr("cam_depth_focalx", int32(554)),
	))
	frame := read(t, g, node)
	assert.Equal(t, 3, frame.Color.Channels)
	assert.Zero(t, frame.Color.Time)
	assert.Zero(t, frame.Depth.Time, "the image is newer than its time")
	assert.Equal(t, camera.Lens{Width: 2, Height: 1, FocalX: 30, FocalY: 32}, frame.Color.Lens)
	assert.Equal(t, camera.Lens{Width: 33, Height: 24, FocalX: 554, FocalY: 32}, frame.Depth.Lens)
	assert.Equal(t, float32(1.5), frame.Depth.At(32, 23))
}

func TestMissingAndMalformedImagesAreErrors(t *testing.T) {
	g, node := newCamera(t, attr("cam_rgb", []byte{}), attr("cam_rgb_width", int32(0)))
	_, err := camera.Read(g, node)
	assert.ErrorIs(t, err, graph.ErrNotFound)
	for _, wrong := range []graph.Attr{
		attr("cam_depth_width", int32(34)), attr("cam_depth_width", int32(44)), attr("cam_depth_height", int32(-24)),
		attr("cam_depth_focalx", int32(-1)), attr("cam_depth", []byte{1}),
	} {
		require.NoError(t, camera.Publish(g, node, numbered(1)))
		require.NoError(t, node.Set(wrong))
		_, err = camera.Read(g, node)
		assert.ErrorIs(t, err, graph.ErrInvalid, wrong.Name())
		frame, err := camera.ReadColor(g, node)
		require.NoError(t, err)
		assert.Nil(t, frame.Depth)
		frame.Release()
	}
}

func TestABadFrameChangesNothing(t *testing.T) {
	g, node := newCamera(t)
	require.NoError(t, camera.Publish(g, node, numbered(1)))
	for name, spoil := range map[string]func(*camera.Frame){
		"empty":       func(f *camera.Frame) { *f = camera.Frame{} },
		"short":       func(f *camera.Frame) { f.Depth.Data = f.Depth.Data[4:] },
		"channels":    func(f *camera.Frame) { f.Color.Channels = 5 },
		"projections": func(f *camera.Frame) { f.Depth.Projection = camera.Cylindrical },
		"time":        func(f *camera.Frame) { f.Depth.Time = time.Unix(-1, 0) },
	} {
		frame := numbered(2)
		spoil(&frame)
		assert.ErrorIs(t, camera.Publish(g, node, frame), graph.ErrInvalid, name)
	}
	assert.ErrorIs(t, camera.Publish(g, node, numbered(2), attr("cam_rgb_width", "wide"), attr("cam_depth", "")), graph.ErrType)

	loan, err := camera.Borrow(g, numbered(2))
	require.NoError(t, err)
	defer loan.Release()
	loan.Color.Data = numbered(2).Color.Data
	assert.ErrorIs(t, loan.Publish(node), graph.ErrInvalid)
	assert.Equal(t, numbered(1), read(t, g, node).Frame)
}

func TestAProjectionCanChange(t *testing.T) {
	g, node := newCamera(t)
	for _, lens := range []camera.Lens{
		{Width: 2, Height: 1, Projection: camera.Cylindrical, Mirrored: true, AzimuthOffset: 0.5},
		{Width: 2, Height: 1, Projection: camera.Equirectangular},
		{Width: 2, Height: 1, FocalX: 1, FocalY: 1},
	} {
		require.NoError(t, camera.Publish(g, node, camera.Frame{Color: camera.NewColor(lens, make([]byte, 6))}))
		color := read(t, g, node).Color
		assert.Equal(t, lens, color.Lens)
		assert.WithinDuration(t, time.Now(), color.Time, time.Minute)
	}
}

func TestAFrameReadInAViewIsOfItsInstantAndOutlastsIt(t *testing.T) {
	g, node := newCamera(t)
	require.NoError(t, camera.Publish(g, node, numbered(1)))
	var frame *camera.Pinned
	require.NoError(t, g.View(func(tx *graph.Tx) (err error) {
		require.NoError(t, camera.Publish(g, node, numbered(2)))
		frame, err = camera.ReadIn(tx, node)
		return err
	}))
	defer frame.Release()
	require.NoError(t, camera.Publish(g, node, numbered(3)))
	assert.Equal(t, numbered(1), frame.Frame)
}
