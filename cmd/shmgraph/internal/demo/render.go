package demo

import (
	"math"

	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

var lens = camera.Lens{Width: 640, Height: 480, FocalX: 400, FocalY: 400}

const channels = 3

// renderer draws what a level camera sees. All of a column's pixels then look the same way over the floor,
// so a box needs one test for each column, not one for each pixel.
type renderer struct {
	pose   rt.Matrix
	pixels []byte
	depths []float32
}

func newRenderer() *renderer { return &renderer{depths: make([]float32, lens.Width*lens.Height)} }

func (r *renderer) render(frame camera.Frame, pose rt.Matrix, boxes []box) {
	r.pose, r.pixels = pose, frame.Color.Data
	r.drawFloor()
	for u := range lens.Width {
		ray := r.ray(u)
		for i := range boxes {
			if c, ok := boxes[i].cross(pose.Translation(), ray); ok {
				r.drawColumn(u, &boxes[i], c)
			}
		}
	}
	copy(frame.Depth.Data, camera.NewDepth(lens, r.depths).Data)
}

// ray is a column's direction in the room, for a metre of depth.
func (r *renderer) ray(u int) rt.Vector {
	return r.pose.Direction(lens.Point(float64(u), float64(lens.Height/2), 1))
}

// depthOfLevel returns where a row's rays reach a height above the camera.
func depthOfLevel(v int, height float64) float64 {
	return height * lens.FocalY / float64(lens.Height/2-v)
}

// rowOf returns the first row that looks at or below a height above the camera, at a depth.
func rowOf(height, depth float64) int {
	return int(math.Ceil(min(max(float64(lens.Height/2)-lens.FocalY*height/depth, 0), float64(lens.Height))))
}

// drawFloor also leaves all above the horizon without a depth.
func (r *renderer) drawFloor() {
	const tilesPerMetre, farOff = 2, 1 << 12 // which keeps the tiles' numbers positive
	sky, tiles := rgb{226, 234, 244}, [2]rgb{floor.colour, floor.colour.shaded(0.86)}
	eye, first, second := r.pose.Translation(), r.ray(0), r.ray(1)
	for v := range lens.Height {
		row := v * lens.Width
		if v <= lens.Height/2 {
			for i := row; i < row+lens.Width; i++ {
				r.set(i, sky, math.Inf(1))
			}
			continue
		}
		depth := depthOfLevel(v, -eye[2])
		x, y := farOff+tilesPerMetre*(eye[0]+first[0]*depth), farOff+tilesPerMetre*(eye[1]+first[1]*depth)
		dx, dy := tilesPerMetre*(second[0]-first[0])*depth, tilesPerMetre*(second[1]-first[1])*depth
		for i := row; i < row+lens.Width; i, x, y = i+1, x+dx, y+dy {
			r.set(i, tiles[(int(x)+int(y))&1], depth)
		}
	}
}

func (r *renderer) drawColumn(u int, b *box, c crossing) {
	top, bottom := b.top()-r.pose.Translation()[2], b.bottom()-r.pose.Translation()[2]
	face := b.colour.shaded([2]float64{0.72, 0.88}[c.side])
	for v, end := rowOf(top, c.enter), rowOf(bottom, c.enter); v < end; v++ {
		r.setIfNearer(v*lens.Width+u, face, c.enter)
	}
	for v, end := rowOf(top, c.leave), rowOf(top, c.enter); v < end; v++ { // none for a top above the camera
		r.setIfNearer(v*lens.Width+u, b.colour, depthOfLevel(v, top))
	}
}

func (r *renderer) set(i int, colour rgb, depth float64) {
	*(*rgb)(r.pixels[channels*i:]), r.depths[i] = colour, float32(depth)
}

func (r *renderer) setIfNearer(i int, colour rgb, depth float64) {
	if float32(depth) < r.depths[i] {
		r.set(i, colour, depth)
	}
}

func (c rgb) shaded(light float64) rgb {
	return rgb{byte(float64(c[0]) * light), byte(float64(c[1]) * light), byte(float64(c[2]) * light)}
}
