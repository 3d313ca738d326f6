package camera

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// imageKeys are the attributes of one of a camera's two images.
type imageKeys struct {
	data                              graph.Key[[]byte]
	width, height, focalX, focalY, id graph.Key[int32]
	millis                            graph.Key[uint64]

	// The last two are not DSR's, whose focal lengths are whole numbers and whose times come in any unit.
	// Each counts only while DSR's attributes agree with it, since a DSR agent may have rewritten those.
	intrinsics graph.Key[[6]float32] // width, height, focal lengths, shifts
	nanos      graph.Key[uint64]
}

func newImageKeys(prefix string) *imageKeys {
	return &imageKeys{
		data:       graph.NewKey[[]byte](prefix),
		width:      graph.NewKey[int32](prefix + "_width"),
		height:     graph.NewKey[int32](prefix + "_height"),
		focalX:     graph.NewKey[int32](prefix + "_focalx"),
		focalY:     graph.NewKey[int32](prefix + "_focaly"),
		id:         graph.NewKey[int32](prefix + "_cameraID"),
		millis:     graph.NewKey[uint64](prefix + "_alivetime"),
		intrinsics: graph.NewKey[[6]float32](prefix + "_intrinsics"),
		nanos:      graph.NewKey[uint64](prefix + "_time_ns"),
	}
}

var (
	colorKeys = newImageKeys("cam_rgb")
	depthKeys = newImageKeys("cam_depth")

	channelsKey      = graph.NewKey[int32]("cam_rgb_depth")
	fieldOfViewKey   = graph.NewKey[float32]("cam_fov")
	projectionKey    = graph.NewKey[string]("cam_projection")
	azimuthSignKey   = graph.NewKey[float32]("cam_equirect_azimuth_sign")
	azimuthOffsetKey = graph.NewKey[float32]("cam_equirect_azimuth_offset")
)

// panoramaFieldOfView is the least cam_fov, in radians, that marks a panorama.
const panoramaFieldOfView = 5.5

var projectionNames = [...]string{Equirectangular: "equirectangular", Cylindrical: "cylindrical"}

// Attributes is a graph.Node, or a copy of one that gives ErrNotFound for a name that it lacks.
type Attributes interface {
	Attr(name string) (graph.Attr, error)
}

// ColorLens reads the lens of a camera's colour image, which need not be there yet. To read a node at one
// instant, pass a handle from a View.
func ColorLens(camera Attributes) (Lens, error) { return colorKeys.lens(camera) }

// DepthLens is ColorLens for the depth image.
func DepthLens(camera Attributes) (Lens, error) { return depthKeys.lens(camera) }

// metadata reads optional attributes, and keeps the first error.
type metadata struct {
	from Attributes
	err  error
}

func (m *metadata) value(name string) any {
	attr, err := m.from.Attr(name)
	if err == nil {
		return attr.Value().Any()
	}
	if m.err == nil && !errors.Is(err, graph.ErrNotFound) {
		m.err = err
	}
	return nil
}

// number takes any numeric type, as agents differ in those. What is missing is 0.
func (m *metadata) number(name string) float64 {
	switch v := m.value(name).(type) {
	case nil:
	case int32:
		return float64(v)
	case uint32:
		return float64(v)
	case uint64:
		return float64(v)
	case float32:
		return float64(v)
	case float64:
		return v
	default:
		m.err = fmt.Errorf("%w: attribute %q is not a number", graph.ErrType, name)
	}
	return 0
}

func (k *imageKeys) lens(camera Attributes) (Lens, error) {
	m := metadata{from: camera}
	width, height := m.number(k.width.Name()), m.number(k.height.Name())
	l := Lens{Width: int(width), Height: int(height), FocalX: m.number(k.focalX.Name()), FocalY: m.number(k.focalY.Name())}
	exact, _ := m.value(k.intrinsics.Name()).([6]float32)
	if float64(exact[0]) == width && float64(exact[1]) == height &&
		float64(whole(exact[2])) == l.FocalX && float64(whole(exact[3])) == l.FocalY {
		l.FocalX, l.FocalY, l.ShiftX, l.ShiftY = float64(exact[2]), float64(exact[3]), float64(exact[4]), float64(exact[5])
	}
	if m.number(fieldOfViewKey.Name()) >= panoramaFieldOfView {
		l.Projection = Equirectangular
		if m.value(projectionKey.Name()) == projectionNames[Cylindrical] {
			l.Projection = Cylindrical
		}
		l.Mirrored, l.AzimuthOffset = m.number(azimuthSignKey.Name()) < 0, m.number(azimuthOffsetKey.Name())
	}
	switch {
	case m.err != nil:
		return Lens{}, m.err
	case width == 0 || height == 0:
		return Lens{}, fmt.Errorf("a size in %s and %s: %w", k.width.Name(), k.height.Name(), graph.ErrNotFound)
	}
	return l, l.checkImage()
}

func whole(x float32) int32 { return int32(math.Round(float64(x))) }

// describe reads all of an image but its Data.
func (k *imageKeys) describe(camera Attributes) (image Image, err error) {
	if image.Lens, err = k.lens(camera); err != nil {
		return Image{}, err
	}
	m := metadata{from: camera}
	image.CameraID = int32(m.number(k.id.Name()))
	if nanos, ok := m.value(k.nanos.Name()).(uint64); ok && m.value(k.millis.Name()) == nanos/1e6 {
		image.Time = time.Unix(0, int64(nanos))
	}
	return image, m.err
}

// attrs undoes describe.
func (k *imageKeys) attrs(image *Image, captured time.Time) []graph.Attr {
	focalX, focalY, nanos := float32(image.FocalX), float32(image.FocalY), uint64(captured.UnixNano())
	return []graph.Attr{
		k.width.Is(int32(image.Width)), k.height.Is(int32(image.Height)),
		k.focalX.Is(whole(focalX)), k.focalY.Is(whole(focalY)),
		k.id.Is(image.CameraID), k.millis.Is(nanos / 1e6), k.nanos.Is(nanos),
		k.intrinsics.Is([6]float32{
			float32(image.Width), float32(image.Height), focalX, focalY, float32(image.ShiftX), float32(image.ShiftY),
		}),
	}
}

// projectionAttrs returns what must be written for the camera to be read with the lens's projection.
func projectionAttrs(camera Attributes, l Lens) ([]graph.Attr, error) {
	if l.Projection != Pinhole {
		return []graph.Attr{
			fieldOfViewKey.Is(2 * math.Pi), projectionKey.Is(projectionNames[l.Projection]),
			azimuthSignKey.Is(float32(l.azimuthSign())), azimuthOffsetKey.Is(float32(l.AzimuthOffset)),
		}, nil
	}
	m := metadata{from: camera}
	if m.number(fieldOfViewKey.Name()) < panoramaFieldOfView {
		return nil, m.err
	}
	return []graph.Attr{fieldOfViewKey.Is(float32(2 * math.Atan2(float64(l.Width)/2, l.FocalX)))}, nil
}
