package camera

import (
	"encoding/binary"
	"math"
)

// lanes is a vector as an SSE register holds it.
type lanes [4]float32

func (a vector) lanes() lanes { return lanes{a.x, a.y, a.z} }

// sweep is what castPixels needs besides the pixels.
type sweep struct {
	middle, perColumn, origin, hole lanes
	offset, advance                 float32
	holeBytes                       int // how far a hole moves the output on
}

// castPixels casts count float32 depths, stride bytes apart, and returns how many numbers that took.
// It stores four numbers at a time, so out needs room for one more than the points.
//
//go:noescape
func castPixels(out *float32, depths *byte, count, stride int, s *sweep) int

// castRun does the start of a pinhole's row, and returns how many pixels and numbers that was.
// It leaves the last pixel, whose room takes the spare number of the one before.
func (c *caster) castRun(out []float32, row []byte, first, stride int, middle, perColumn vector, offset float32) (pixels, n int) {
	pixels = (c.depth.Width - 1 - first) / stride
	if pixels <= 0 {
		return 0, 0
	}
	s := sweep{middle.lanes(), perColumn.lanes(), c.origin.lanes(), c.hole.lanes(), offset, float32(stride), 12}
	if c.holes == SkipHoles {
		s.holeBytes = 0
	}
	_ = out[3*pixels]
	if !c.depth.Millimetres {
		_ = row[4*(first+pixels*stride)]
		return pixels, castPixels(&out[0], &row[4*first], pixels, 4*stride, &s)
	}
	const batch = 128
	var metres [4 * batch]byte
	for done := 0; done < pixels; done += batch {
		count := min(batch, pixels-done)
		for i := range count {
			binary.LittleEndian.PutUint32(metres[4*i:4*i+4], math.Float32bits(metresAt(row, first+(done+i)*stride, true)))
		}
		s.offset = offset + float32(done*stride)
		n += castPixels(&out[n], &metres[0], count, 4, &s)
	}
	return pixels, n
}
