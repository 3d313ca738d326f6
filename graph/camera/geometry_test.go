package camera_test

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
)

var vga = camera.Lens{Width: 640, Height: 480, FocalX: 500, FocalY: 400}

func TestProjectionsFollowDSR(t *testing.T) {
	sphere := camera.Lens{Width: 360, Height: 180, Projection: camera.Equirectangular}
	mirrored, cylinder := sphere, sphere
	mirrored.Mirrored, mirrored.AzimuthOffset = true, math.Pi/4
	cylinder.Projection = camera.Cylindrical
	for name, c := range map[string]struct {
		lens    camera.Lens
		point   [3]float64
		u, v    float64
		visible bool
	}{
		"right and up":      {vga, [3]float64{1, 4, 1}, 445, 140, true},
		"behind":            {vga, [3]float64{1, -4, 1}, 195, 340, false},
		"beside":            {vga, [3]float64{1, 1, 0}, 820, 240, false},
		"odd size":          {camera.Lens{Width: 5, Height: 3, FocalX: 1, FocalY: 1}, [3]float64{0, 1, 0}, 2, 1, true},
		"calibrated centre": {vga.WithCenter(300.5, 250.25), [3]float64{0, 1, 0}, 300.5, 250.25, true},
		"sphere":            {sphere, [3]float64{1, 0, 1}, 270, 45, true},
		"mirrored":          {mirrored, [3]float64{1, 0, 0}, 135, 90, true},
		"wrapped":           {mirrored, [3]float64{-1, -1.5, 0}, 11.31, 90, true},
		"cylinder":          {cylinder, [3]float64{-1, 0, 1}, 90, 90 - 180/math.Pi, true},
	} {
		u, v, visible := c.lens.Project(c.point)
		assert.InDeltaSlice(t, []float64{c.u, c.v}, []float64{u, v}, 1e-3, name)
		assert.Equal(t, c.visible, visible, name)
	}
}

var lenses = rapid.Custom(func(t *rapid.T) camera.Lens {
	return camera.Lens{
		Width: rapid.IntRange(1, 24).Draw(t, "width"), Height: rapid.IntRange(1, 24).Draw(t, "height"),
		Projection: camera.Projection(rapid.IntRange(0, 2).Draw(t, "projection")),
		FocalX:     rapid.Float64Range(5, 50).Draw(t, "fx"), FocalY: rapid.Float64Range(5, 50).Draw(t, "fy"),
		ShiftX: rapid.Float64Range(-3, 3).Draw(t, "sx"), ShiftY: rapid.Float64Range(-3, 3).Draw(t, "sy"),
		Mirrored: rapid.Bool().Draw(t, "mirrored"), AzimuthOffset: rapid.Float64Range(-7, 7).Draw(t, "offset"),
	}
})

func TestRaysInvertProjection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lens := lenses.Draw(t, "lens")
		u := rapid.Float64Range(0.1, float64(lens.Width)-0.6).Draw(t, "u")
		v := rapid.Float64Range(0.1, float64(lens.Height)-0.6).Draw(t, "v")
		ray := lens.Ray(u, v)
		require.InDelta(t, 1, ray[0]*ray[0]+ray[1]*ray[1]+ray[2]*ray[2], 1e-12)
		backU, backV, visible := lens.Project(ray)
		require.InDeltaSlice(t, []float64{u, v}, []float64{backU, backV}, 1e-9)
		require.True(t, visible)
	})
}

var depths = rapid.Custom(func(t *rapid.T) *camera.Depth {
	lens := lenses.Draw(t, "lens")
	d := camera.NewDepth(lens, make([]float32, lens.Width*lens.Height))
	if rapid.Bool().Draw(t, "millimetres") {
		d.Millimetres, d.Data = true, d.Data[:len(d.Data)/2]
	}
	holes := rapid.SampledFrom([]float32{0, -1, float32(math.NaN()), float32(math.Inf(1))})
	for i := range lens.Width * lens.Height {
		d.Set(i%lens.Width, i/lens.Width, rapid.OneOf(rapid.Float32Range(0.01, 9), holes).Draw(t, "depth"))
	}
	return d
})

func isMeasured(metres float32) bool { return metres > 0 && metres <= math.MaxFloat32 }

func TestCloudsHaveThePointsOfTheirPixels(t *testing.T) {
	pose := [3][4]float64{{0, -0.6, 0.8, 1}, {1, 0, 0, 2}, {0, 0.8, 0.6, 3}}
	rapid.Check(t, func(t *rapid.T) {
		d := depths.Draw(t, "image")
		options := camera.CloudOptions{
			Step: rapid.IntRange(1, 4).Draw(t, "step"), Every: rapid.IntRange(1, 40).Draw(t, "every"),
			UnitsPerMetre: rapid.SampledFrom([]float64{1, 1000}).Draw(t, "unit"),
			Holes:         camera.Holes(rapid.IntRange(0, 2).Draw(t, "holes")),
		}
		want, taken := []float64{7}, 0
		for v := 0; v < d.Height; v += options.Step {
			for u := 0; u < d.Width; u, taken = u+options.Step, taken+1 {
				switch metres := d.At(u, v); {
				case taken%options.Every != 0:
				case isMeasured(metres):
					p := d.Point(float64(u), float64(v), float64(metres)*options.UnitsPerMetre)
					for _, row := range pose {
						want = append(want, row[0]*p[0]+row[1]*p[1]+row[2]*p[2]+row[3])
					}
				case options.Holes == camera.HolesAsNaN:
					want = append(want, math.NaN(), math.NaN(), math.NaN())
				case options.Holes == camera.HolesAtCamera:
					want = append(want, 1, 2, 3)
				}
			}
		}
		got, err := d.AppendCloudAt([]float32{7}, pose, options)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		require.InDeltaSlice(t, want, got, 2e-5*options.UnitsPerMetre)
	})
}

func TestWideCloudsStayInTheirRoom(t *testing.T) {
	const guard = 7
	lens := camera.Lens{Width: 300, Height: 2, FocalX: 100, FocalY: 100}
	for _, d := range []*camera.Depth{
		camera.NewDepth(lens, slices.Repeat([]float32{1.5}, 600)),
		{Image: camera.Image{Lens: lens, Data: slices.Repeat([]byte{0xdc, 5}, 600)}, Millimetres: true},
	} {
		room := slices.Repeat([]float32{guard}, 3*600+1)
		cloud, err := d.AppendCloud(room[:0:3*600], camera.CloudOptions{})
		require.NoError(t, err)
		assert.EqualValues(t, guard, room[3*600])
		for i := range 600 {
			want := lens.Point(float64(i%300), float64(i/300), 1.5)
			require.InDeltaSlice(t, want[:], cloud[3*i:3*i+3], 1e-5)
		}
	}
}

func TestCloudsUseBothFocalLengths(t *testing.T) {
	lens := camera.Lens{Width: 2, Height: 2, FocalX: 4, FocalY: 8}
	cloud, err := camera.NewDepth(lens, []float32{2, 0, 0, 3}).AppendCloud(nil, camera.CloudOptions{})
	require.NoError(t, err)
	assert.Equal(t, []float32{-0.5, 2, 0.25, 0, 3, 0}, cloud)
}

func TestCloudsIntoABufferAllocateNothing(t *testing.T) {
	d := camera.NewDepth(vga, slices.Repeat([]float32{2}, 640*480))
	buf := make([]float32, 0, 3*640*480)
	const runs = 50 // the count is the whole process's, and is rounded down
	assert.Zero(t, testing.AllocsPerRun(runs, func() { buf, _ = d.AppendCloud(buf[:0], camera.CloudOptions{}) }))
	assert.Len(t, buf, 3*640*480)
}

func TestGeometryRefusesBadInput(t *testing.T) {
	lens := camera.Lens{Width: 2, Height: 1, FocalX: 1, FocalY: 1}
	good := camera.NewDepth(lens, []float32{1, 1})
	for _, d := range []*camera.Depth{
		{}, camera.NewDepth(lens, []float32{1}), camera.NewDepth(camera.Lens{Width: 2, Height: 1}, []float32{1, 1}),
		camera.NewDepth(lens.WithCenter(math.NaN(), 0), []float32{1, 1}),
	} {
		_, err := d.AppendCloud(nil, camera.CloudOptions{})
		assert.ErrorIs(t, err, graph.ErrInvalid)
		_, err = d.Region(image.Rect(0, 0, 1, 1))
		assert.ErrorIs(t, err, graph.ErrInvalid)
	}
	for _, options := range []camera.CloudOptions{{Step: -1}, {Every: -1}, {UnitsPerMetre: math.NaN()}, {Holes: 3}} {
		_, err := good.AppendCloud(nil, options)
		assert.ErrorIs(t, err, graph.ErrInvalid)
	}
	cloud, err := good.AppendCloud(nil, camera.CloudOptions{Step: math.MaxInt, Every: math.MaxInt})
	require.NoError(t, err)
	assert.Equal(t, []float32{-1, 1, 0}, cloud)
}

func TestRegionsGiveTheMedianOfWhatWasMeasured(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, side := depths.Draw(t, "image"), rapid.IntRange(-2, 26)
		region := image.Rect(side.Draw(t, "left"), side.Draw(t, "top"), side.Draw(t, "right"), side.Draw(t, "bottom"))
		var inside []float32
		for v := region.Min.Y; v < region.Max.Y; v++ {
			for u := region.Min.X; u < region.Max.X; u++ {
				if metres := d.At(u, v); isMeasured(metres) {
					inside = append(inside, metres)
				}
			}
		}
		point, err := d.Region(region)
		if len(inside) == 0 {
			require.ErrorIs(t, err, graph.ErrNotFound)
			return
		}
		require.NoError(t, err)
		slices.Sort(inside)
		twice := region.Min.Add(region.Max)
		require.Equal(t, d.Point(float64(twice.X)/2, float64(twice.Y)/2, float64(inside[len(inside)/2])), point)
	})
}

func TestDepthsConvert(t *testing.T) {
	d := camera.NewDepth(camera.Lens{Width: 4, Height: 1}, []float32{1.5, 100, -2, float32(math.Inf(1))})
	assert.Equal(t, []byte{22, 255, 0, 0}, d.AppendGray(nil, 15))
	assert.Equal(t, []float32{7, 1.5, 100, -2, float32(math.Inf(1))}, d.AppendMetres([]float32{7}))
	d = &camera.Depth{Image: camera.Image{Lens: camera.Lens{Width: 2, Height: 1}, Data: []byte{0xdc, 5, 9, 9}}, Millimetres: true}
	d.Set(1, 0, 70)
	assert.Equal(t, []float32{1.5, 0}, d.AppendMetres(nil))
}
