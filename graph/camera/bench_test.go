package camera_test

import (
	"bytes"
	"image"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph/camera"
)

// scene has a depth in every pixel but a share of holes, scattered at random.
func scene(lens camera.Lens, holes float32) *camera.Depth {
	random, metres := rand.New(rand.NewPCG(1, 2)), make([]float32, lens.Width*lens.Height)
	for i := range metres {
		if random.Float32() >= holes {
			metres[i] = 0.5 + 4*random.Float32()
		}
	}
	return camera.NewDepth(lens, metres)
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkCloud(b *testing.B) {
	pose := [3][4]float64{{0, -0.6, 0.8, 1}, {1, 0, 0, 2}, {0, 0.8, 0.6, 3}}
	for _, c := range []struct {
		name  string
		depth *camera.Depth
	}{
		{"64x48", scene(camera.Lens{Width: 64, Height: 48, FocalX: 50, FocalY: 50}, 0)},
		{"640x480", scene(vga, 0)},
		{"640x480_speckled", scene(vga, 0.2)},
		{"640x480_millimetres", &camera.Depth{Image: camera.Image{Lens: vga, Data: bytes.Repeat([]byte{0xdc, 5}, 640*480)}, Millimetres: true}},
		{"640x480_panorama", scene(camera.Lens{Width: 640, Height: 480, Projection: camera.Equirectangular}, 0)},
		{"1280x720", scene(camera.Lens{Width: 1280, Height: 720, FocalX: 900, FocalY: 900}, 0)},
	} {
		b.Run(c.name, func(b *testing.B) {
			buf, err := c.depth.AppendCloudAt(nil, pose, camera.CloudOptions{})
			b.ReportAllocs()
			for b.Loop() {
				buf, err = c.depth.AppendCloudAt(buf[:0], pose, camera.CloudOptions{})
			}
			must(b, err)
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
		})
	}
}

// BenchmarkCloudInFrame is all that an agent does for a cloud: it reads the frame, and finds the pose at its time.
func BenchmarkCloudInFrame(b *testing.B) {
	r := newRig(b)
	depth := scene(vga, 0)
	depth.Time = time.UnixMilli(1500)
	require.NoError(b, camera.Publish(r.g, r.camera, camera.Frame{Depth: depth}))
	buf := make([]float32, 0, 3*640*480)
	b.ReportAllocs()
	for b.Loop() {
		frame, err := camera.ReadDepth(r.g, r.camera)
		must(b, err)
		buf, _, err = frame.Depth.AppendCloudIn(buf[:0], r.tree, r.room, r.camera, camera.CloudOptions{})
		must(b, err)
		frame.Release()
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
}

func BenchmarkRegion(b *testing.B) {
	depth := scene(vga, 0)
	for _, region := range []image.Rectangle{image.Rect(0, 0, 16, 16), image.Rect(0, 0, 640, 480)} {
		b.Run(region.Size().String(), func(b *testing.B) {
			for b.Loop() {
				_, err := depth.Region(region)
				must(b, err)
			}
		})
	}
}

func BenchmarkFrame(b *testing.B) {
	g, node := newCamera(b)
	frame := camera.Frame{Color: camera.NewColor(vga, make([]byte, 640*480*3)), Depth: scene(vga, 0)}
	require.NoError(b, camera.Publish(g, node, frame))
	b.Run("publish", func(b *testing.B) {
		for b.Loop() {
			must(b, camera.Publish(g, node, frame))
		}
	})
	b.Run("read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			pinned, err := camera.Read(g, node)
			must(b, err)
			pinned.Release()
		}
	})
}
