package camera

import (
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// Image is what colour and depth images share.
type Image struct {
	Lens
	// Data has Height rows of Width pixels, top row first, with no padding.
	Data []byte
	// Time is when the image was captured, on the clock of the graph's poses. Publishing takes the zero Time
	// as now. It is zero in an image that was written without this package.
	Time time.Time
	// CameraID is DSR's cameraID, which means what the application likes.
	CameraID int32
}

// Color is a colour or grey image of one byte a channel. DSR does not record the order of the channels;
// the viewer takes it as red, green, blue.
type Color struct {
	Image
	// Channels is from 1 to 4. Zero stands for 3.
	Channels int
}

// NewColor wraps pixels of three channels, without copying them.
func NewColor(lens Lens, rgb []byte) *Color {
	return &Color{Image: Image{Lens: lens, Data: rgb}, Channels: 3}
}

func (c *Color) pixelSize() int {
	if c.Channels == 0 {
		return 3
	}
	return c.Channels
}

// At returns a pixel's channels in place, or nil outside the image.
func (c *Color) At(u, v int) []byte { return c.pixel(u, v, c.pixelSize()) }

func (m *Image) pixel(u, v, size int) []byte {
	at := (v*m.Width + u) * size
	if u < 0 || u >= m.Width || v < 0 || v >= m.Height || at < 0 || size < 0 || size > len(m.Data)-at {
		return nil
	}
	return m.Data[at : at+size : at+size]
}

// size returns the bytes that Data must have.
func (m *Image) size(pixelSize int) (int, error) {
	if pixelSize < 1 || pixelSize > 4 {
		return 0, fmt.Errorf("%w: a pixel cannot have %d channels", graph.ErrInvalid, pixelSize)
	}
	return m.Width * m.Height * pixelSize, m.checkImage()
}

func (m *Image) checkData(pixelSize int) error {
	size, err := m.size(pixelSize)
	if err == nil && size != len(m.Data) {
		return fmt.Errorf("%w: an image of %dx%dx%d needs %d bytes, not %d",
			graph.ErrInvalid, m.Width, m.Height, pixelSize, size, len(m.Data))
	}
	return err
}

// Depth is a depth image. A pixel whose depth is not a positive, finite number is a hole: nothing was measured.
type Depth struct {
	Image
	// Millimetres is set if pixels are uint16 millimetres, and not DSR's float32 metres. Both are little-endian.
	Millimetres bool
}

// NewDepth wraps depths in metres, without copying them.
func NewDepth(lens Lens, metres []float32) *Depth {
	return &Depth{Image: Image{Lens: lens, Data: graph.ValueOf(metres).Bytes()}}
}

func (d *Depth) pixelSize() int {
	if d.Millimetres {
		return 2
	}
	return 4
}

// metresAt decodes the i-th pixel.
func metresAt(data []byte, i int, millimetres bool) float32 {
	if millimetres {
		return float32(binary.LittleEndian.Uint16(data[2*i:2*i+2])) / 1000
	}
	return math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
}

// measured is false for a hole. Positive, finite floats are one run of bit patterns.
func measured(metres float32) bool {
	const infinity = 0x7f80_0000
	return math.Float32bits(metres)-1 < infinity-1
}

// At returns a pixel's depth in metres, or 0 outside the image.
func (d *Depth) At(u, v int) float32 {
	if pixel := d.pixel(u, v, d.pixelSize()); pixel != nil {
		return metresAt(pixel, 0, d.Millimetres)
	}
	return 0
}

// Set writes a pixel of an image that is borrowed or the caller's own; never of one that was read.
// It ignores a pixel outside the image. A depth that millimetres cannot hold becomes a hole.
func (d *Depth) Set(u, v int, metres float32) {
	switch pixel := d.pixel(u, v, d.pixelSize()); {
	case pixel == nil:
	case !d.Millimetres:
		binary.LittleEndian.PutUint32(pixel, math.Float32bits(metres))
	case within(float64(metres), 0, math.MaxUint16/1000.0):
		binary.LittleEndian.PutUint16(pixel, uint16(metres*1000+0.5))
	default:
		clear(pixel)
	}
}

// AppendMetres adds every pixel's depth to buf.
func (d *Depth) AppendMetres(buf []float32) []float32 {
	n := len(d.Data) / d.pixelSize()
	buf = slices.Grow(buf, n)
	if !d.Millimetres {
		buf = buf[:len(buf)+n]
		copy(graph.ValueOf(buf[len(buf)-n:]).Bytes(), d.Data) // those bytes are buf's own
		return buf
	}
	for i := range n {
		buf = append(buf, metresAt(d.Data, i, true))
	}
	return buf
}

// AppendGray adds a byte for each pixel to buf: its depth times levelsPerMetre, 255 at most, and 0 for a hole.
// DSR's grey images have 15 levels to a metre.
func (d *Depth) AppendGray(buf []byte, levelsPerMetre float32) []byte {
	n := len(d.Data) / d.pixelSize()
	buf = slices.Grow(buf, n)
	for i := range n {
		level := metresAt(d.Data, i, d.Millimetres) * levelsPerMetre
		if !measured(level) {
			level = 0
		}
		buf = append(buf, byte(min(level, math.MaxUint8)))
	}
	return buf
}

// Region returns the point, in metres in the camera's frame, at the middle of a region and at its median depth.
// The median leaves out holes and what lies outside the image, and of two middle depths is the further.
// If nothing is left, the error is ErrNotFound.
func (d *Depth) Region(region image.Rectangle) ([3]float64, error) {
	if err := d.checkGeometry(); err != nil {
		return [3]float64{}, err
	}
	median, ok := d.median(region.Intersect(image.Rect(0, 0, d.Width, d.Height)))
	if !ok {
		return [3]float64{}, fmt.Errorf("a depth in the region %v: %w", region, graph.ErrNotFound)
	}
	u := (float64(region.Min.X) + float64(region.Max.X)) / 2
	v := (float64(region.Min.Y) + float64(region.Max.Y)) / 2
	return d.Point(u, v, float64(median)), nil
}

func (d *Depth) checkGeometry() error {
	if err := d.checkData(d.pixelSize()); err != nil {
		return err
	}
	return d.Check()
}

// median finds its result a byte at a time, from the top, since positive floats sort as their bits do.
// That needs neither a copy nor a sort.
func (d *Depth) median(region image.Rectangle) (metres float32, ok bool) {
	var found uint32
	rank := 0
	for shift := 24; shift >= 0; shift -= 8 {
		var counts [256]int
		known, total := uint32(0xffff_ff00)<<shift, 0
		for v := region.Min.Y; v < region.Max.Y; v++ {
			for i := v*d.Width + region.Min.X; i < v*d.Width+region.Max.X; i++ {
				depth := metresAt(d.Data, i, d.Millimetres)
				if bits := math.Float32bits(depth); bits&known == found && measured(depth) {
					counts[byte(bits>>shift)]++
					total++
				}
			}
		}
		if known == 0 {
			rank = total / 2
		}
		if rank >= total {
			return 0, false
		}
		digit := 0
		for ; rank >= counts[digit]; digit++ {
			rank -= counts[digit]
		}
		found |= uint32(digit) << shift
	}
	return math.Float32frombits(found), true
}
