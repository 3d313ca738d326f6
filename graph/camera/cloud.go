package camera

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// Holes says what a cloud has for a pixel without a depth.
type Holes uint8

// With the last two, a cloud has a point for every pixel that is taken.
const (
	SkipHoles     Holes = iota // nothing
	HolesAsNaN                 // three NaNs
	HolesAtCamera              // the camera's position, as in DSR
)

// CloudOptions choose a cloud's pixels and unit. The zero value takes every measured pixel, in metres.
type CloudOptions struct {
	// Step takes every Step-th row and column, from the first.
	Step int
	// Every takes every Every-th of those pixels, counting on from row to row, as DSR's subsampling is meant to.
	Every int
	// UnitsPerMetre is the graph's unit of length: 1000 if its poses are in millimetres.
	UnitsPerMetre float64
	Holes         Holes
}

func (o CloudOptions) check() error {
	if o.Step < 0 || o.Every < 0 || !within(o.UnitsPerMetre, 0, math.MaxFloat32) || o.Holes > HolesAtCamera {
		return fmt.Errorf("%w: cloud options %+v", graph.ErrInvalid, o)
	}
	return nil
}

// AppendCloud adds x, y and z for each of the image's points to buf, in the camera's frame and in the order of
// the pixels. It allocates nothing if buf has room for all the pixels that it takes.
func (d *Depth) AppendCloud(buf []float32, options CloudOptions) ([]float32, error) {
	return d.AppendCloudAt(buf, rt.Identity(), options)
}

// AppendCloudIn is AppendCloud in the frame dest, given the camera's own node. It takes the poses of the image's Time,
// or if it has none the newest. The Fit tells if their history does not reach that time.
func (d *Depth) AppendCloudIn(buf []float32, tree *rt.Tree, dest, camera graph.Node, options CloudOptions) ([]float32, rt.Fit, error) {
	pose, fit, err := tree.TransformAt(dest, camera, rt.At(d.Time))
	if err == nil {
		buf, err = d.AppendCloudAt(buf, pose, options)
	}
	return buf, fit, err
}

// AppendCloudAt is AppendCloud in a frame in which the camera has this pose.
func (d *Depth) AppendCloudAt(buf []float32, pose rt.Matrix, options CloudOptions) ([]float32, error) {
	if err := cmp.Or(d.checkGeometry(), options.check()); err != nil {
		return buf, err
	}
	step, every := min(max(options.Step, 1), MaxSide), min(max(options.Every, 1), d.Width*d.Height)
	columns, rows := (d.Width+step-1)/step, (d.Height+step-1)/step
	room := 3 * ((columns*rows + every - 1) / every)
	used := len(buf)
	buf = slices.Grow(buf, room)[:used+room]

	c := newCaster(d, pose, options)
	rowSize, skipped := d.Width*d.pixelSize(), 0
	for v := 0; v < d.Height; v += step {
		if skipped < columns {
			used += c.castRow(buf[used:], d.Data[v*rowSize:][:rowSize], v, skipped*step, every*step)
		}
		skipped = ((skipped-columns)%every + every) % every
	}
	return buf[:used], nil
}

// caster turns rows of depths into points.
type caster struct {
	depth *Depth
	holes Holes
	// The camera's axes in the cloud's frame, each a metre long, and its position.
	right, forward, up, origin vector
	hole                       vector
}

type vector struct{ x, y, z float32 }

func (a vector) times(k float32) vector { return vector{a.x * k, a.y * k, a.z * k} }
func (a vector) plus(b vector) vector   { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }

func (a vector) store(out []float32, at int) {
	point := out[at : at+3 : at+3]
	point[0], point[1], point[2] = a.x, a.y, a.z
}

func newCaster(d *Depth, pose rt.Matrix, options CloudOptions) caster {
	column := func(i int, k float64) vector {
		return vector{float32(pose[0][i] * k), float32(pose[1][i] * k), float32(pose[2][i] * k)}
	}
	unit := cmp.Or(options.UnitsPerMetre, 1)
	c := caster{d, options.Holes, column(0, unit), column(1, unit), column(2, unit), column(3, 1), column(3, 1)}
	if options.Holes == HolesAsNaN {
		c.hole = column(3, math.NaN())
	}
	return c
}

// castRow writes the points of row v, from column first in strides, and returns how many numbers that took.
func (c *caster) castRow(out []float32, row []byte, v, first, stride int) (n int) {
	d := c.depth
	if d.Projection != Pinhole {
		return c.castPanoramaRow(out, row, v, first, stride)
	}
	// A pixel's ray is linear in u.
	cu, cv := d.Center()
	perColumn := c.right.times(float32(1 / d.FocalX))
	middle := c.forward.plus(c.up.times(float32((cv - float64(v)) / d.FocalY)))
	offset, advance := float32(float64(first)-cu), float32(stride)
	done, n := c.castRun(out, row, first, stride, middle, perColumn, offset)
	first, offset = first+done*stride, offset+float32(done)*advance
	origin, width, millimetres := c.origin, d.Width, d.Millimetres
	for u := first; u < width; u, offset = u+stride, offset+advance {
		if metres := metresAt(row, u, millimetres); measured(metres) {
			middle.plus(perColumn.times(offset)).times(metres).plus(origin).store(out, n)
			n += 3
		} else if c.holes != SkipHoles {
			c.hole.store(out, n)
			n += 3
		}
	}
	return n
}

func (c *caster) castPanoramaRow(out []float32, row []byte, v, first, stride int) (n int) {
	d := c.depth
	rise, level := math.Sincos(d.elevation(float64(v)))
	up := c.up.times(float32(rise))
	// The ray's level part turns by the same angle from pixel to pixel: a complex product, in place of a sine.
	sin, cos := math.Sincos(d.azimuth(float64(first)))
	heading := complex(cos*level, sin*level)
	sin, cos = math.Sincos(d.azimuth(float64(stride)) - d.azimuth(0))
	turn := complex(cos, sin)
	for u := first; u < d.Width; u, heading = u+stride, heading*turn {
		if metres := metresAt(row, u, d.Millimetres); measured(metres) {
			ray := up.plus(c.forward.times(float32(real(heading)))).plus(c.right.times(float32(imag(heading))))
			ray.times(metres).plus(c.origin).store(out, n)
			n += 3
		} else if c.holes != SkipHoles {
			c.hole.store(out, n)
			n += 3
		}
	}
	return n
}
