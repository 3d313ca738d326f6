package camera

import (
	"fmt"
	"math"

	"github.com/shmgraph/shmgraph/graph"
)

// Projection is how directions map to pixels.
type Projection uint8

// The projections. The last two are panoramas of 360 degrees, and need no focal length.
const (
	Pinhole Projection = iota
	Equirectangular
	Cylindrical
)

// MaxSide is the most pixels in the width or height of an image.
const MaxSide = 1 << 16

// Lens is the size and geometry of an image.
type Lens struct {
	Width, Height int
	Projection    Projection

	// FocalX and FocalY are a pinhole's focal lengths, in pixels.
	FocalX, FocalY float64
	// ShiftX and ShiftY move a pinhole's centre from DSR's, which is at (Width/2, Height/2) rounded down.
	// See WithCenter.
	ShiftX, ShiftY float64

	// Mirrored is set if a panorama's u grows to the left: DSR's azimuth sign of -1.
	Mirrored bool
	// AzimuthOffset is the angle, in radians, from a panorama's middle column to the one that looks forward.
	AzimuthOffset float64
}

// Center returns the pixel on a pinhole's axis.
func (l Lens) Center() (u, v float64) {
	return float64(l.Width/2) + l.ShiftX, float64(l.Height/2) + l.ShiftY
}

// WithCenter returns the lens with a calibrated centre.
func (l Lens) WithCenter(u, v float64) Lens {
	l.ShiftX, l.ShiftY = u-float64(l.Width/2), v-float64(l.Height/2)
	return l
}

// Check tells why the lens cannot do geometry, if so. Project, Ray and Point mean nothing for such a lens.
func (l Lens) Check() error {
	if err := l.checkImage(); err != nil {
		return err
	}
	if l.Projection == Pinhole && (l.FocalX == 0 || l.FocalY == 0) {
		return fmt.Errorf("%w: the camera has no focal lengths", graph.ErrInvalid)
	}
	return nil
}

// checkImage is Check for an image that is only looked at, and so needs no focal lengths.
func (l Lens) checkImage() error {
	switch {
	case l.Width <= 0 || l.Height <= 0:
		return fmt.Errorf("%w: an image cannot be %dx%d", graph.ErrInvalid, l.Width, l.Height)
	case l.Width > MaxSide || l.Height > MaxSide:
		return fmt.Errorf("%w: an image of %dx%d has a side above %d", graph.ErrLimit, l.Width, l.Height, MaxSide)
	case l.Projection > Cylindrical:
		return fmt.Errorf("%w: there is no projection %d", graph.ErrInvalid, l.Projection)
	case !within(l.FocalX, 0, 1e9) || !within(l.FocalY, 0, 1e9):
		return fmt.Errorf("%w: the focal lengths are %g and %g", graph.ErrInvalid, l.FocalX, l.FocalY)
	case !within(l.ShiftX, -1e9, 1e9) || !within(l.ShiftY, -1e9, 1e9) || !within(l.AzimuthOffset, -1e9, 1e9):
		return fmt.Errorf("%w: the centre or azimuth offset is out of range", graph.ErrInvalid)
	}
	return nil
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }

// Project returns where a point of the camera's frame falls on the image's plane, and whether the camera
// sees it there: it does not if the point is behind a pinhole, or outside the image.
func (l Lens) Project(p [3]float64) (u, v float64, visible bool) {
	x, y, z := p[0], p[1], p[2]
	width, height := float64(l.Width), float64(l.Height)
	if l.Projection == Pinhole {
		u, v = l.Center()
		u, v = u+l.FocalX*x/y, v-l.FocalY*z/y
		return u, v, y > 0 && u >= -0.5 && u < width-0.5 && v >= -0.5 && v < height-0.5
	}
	turns := (l.azimuthSign()*math.Atan2(x, y)+l.AzimuthOffset)/(2*math.Pi) + 0.5
	u = width * (turns - math.Floor(turns))
	level := math.Hypot(x, y)
	if l.Projection == Cylindrical {
		v = height/2 - width/(2*math.Pi)*z/level
	} else {
		v = height * (0.5 - math.Atan2(z, level)/math.Pi)
	}
	return u, v, p != [3]float64{} && v >= -0.5 && v < height-0.5
}

// Ray returns the unit vector, in the camera's frame, along which a pixel looks.
func (l Lens) Ray(u, v float64) [3]float64 {
	p := l.Point(u, v, 1)
	length := math.Sqrt(p[0]*p[0] + p[1]*p[1] + p[2]*p[2])
	return [3]float64{p[0] / length, p[1] / length, p[2] / length}
}

// Point returns what a pixel sees at a depth, in the camera's frame. A pinhole's depth is measured along Y,
// and a panorama's along the ray.
func (l Lens) Point(u, v, depth float64) [3]float64 {
	if l.Projection == Pinhole {
		cu, cv := l.Center()
		return [3]float64{(u - cu) / l.FocalX * depth, depth, (cv - v) / l.FocalY * depth}
	}
	right, forward := math.Sincos(l.azimuth(u))
	up, level := math.Sincos(l.elevation(v))
	return [3]float64{right * level * depth, forward * level * depth, up * depth}
}

func (l Lens) azimuthSign() float64 {
	if l.Mirrored {
		return -1
	}
	return 1
}

func (l Lens) azimuth(u float64) float64 {
	return l.azimuthSign() * ((u/float64(l.Width)-0.5)*2*math.Pi - l.AzimuthOffset)
}

func (l Lens) elevation(v float64) float64 {
	if l.Projection == Cylindrical {
		return math.Atan((float64(l.Height)/2 - v) * 2 * math.Pi / float64(l.Width))
	}
	return (0.5 - v/float64(l.Height)) * math.Pi
}
