package demo

import (
	"fmt"
	"math"

	"github.com/shmgraph/shmgraph/graph/rt"
)

// The simulated world, in metres. Z is up, and the room's frame is in the middle of its floor.
const (
	roomWidth, roomDepth, wallHeight, wallThickness = 8.0, 6.0, 2.0, 0.1
	// The cups come, and the robot drives, where there is no furniture.
	clearWidth, clearDepth = 5.2, 3.4
	cupWidth, cupHeight    = 0.16, 0.22
)

type rgb [3]byte

func (c rgb) String() string { return fmt.Sprintf("#%02x%02x%02x", c[0], c[1], c[2]) }

// There is always one cup of each colour. Nothing else lacks a channel, which is how the tracker knows them.
var (
	colours    = [...]string{"red", "green", "blue"}
	cupColours = [len(colours)]rgb{{235, 0, 0}, {0, 200, 0}, {0, 0, 245}}
)

// box lies along the axes of its parent's frame.
type box struct {
	name, typ    string
	centre, size rt.Vector
	colour       rgb
}

func (b *box) bottom() float64 { return b.centre[2] - b.size[2]/2 }
func (b *box) top() float64    { return b.centre[2] + b.size[2]/2 }

// standing returns a box on the floor.
func standing(name, typ string, at point, size rt.Vector, colour rgb) box {
	return box{name, typ, rt.Vector{at.x, at.y, size[2] / 2}, size, colour}
}

var (
	plaster, wood, steel = rgb{214, 208, 196}, rgb{176, 128, 82}, rgb{96, 104, 116}

	floor = box{"floor", "plane", rt.Vector{0, 0, -0.01}, rt.Vector{roomWidth, roomDepth, 0.02}, rgb{150, 156, 164}}

	// furniture is all that stands still and that the sensors see.
	furniture = []box{
		wall("north", point{0, 1}), wall("south", point{0, -1}), wall("east", point{1, 0}), wall("west", point{-1, 0}),
		standing("counter", "table", point{-1.9, 2.65}, rt.Vector{2.6, 0.7, 0.9}, rgb{92, 132, 150}),
		standing("refrigerator", "refrigerator", point{-3.6, 2.6}, rt.Vector{0.7, 0.7, 1.45}, rgb{232, 236, 240}),
		{"table", "table", rt.Vector{1.8, 2.5, 0.72}, rt.Vector{1.8, 0.8, 0.06}, wood},
		standing("table_left_leg", "mesh", point{1.1, 2.5}, rt.Vector{0.08, 0.6, 0.69}, steel),
		standing("table_right_leg", "mesh", point{2.5, 2.5}, rt.Vector{0.08, 0.6, 0.69}, steel),
		standing("shelves", "shelve", point{3.75, -0.2}, rt.Vector{0.45, 1.8, 1.4}, rgb{140, 98, 64}),
		standing("sofa", "chair", point{-0.8, -2.45}, rt.Vector{2, 0.6, 0.42}, rgb{206, 132, 70}),
		standing("sofa_back", "mesh", point{-0.8, -2.86}, rt.Vector{2, 0.22, 0.85}, rgb{186, 112, 56}),
		standing("large_crate", "box", point{3.3, -2.45}, rt.Vector{0.8, 0.8, 0.6}, rgb{222, 184, 92}),
		{"small_crate", "box", rt.Vector{3.35, -2.5, 0.8}, rt.Vector{0.45, 0.45, 0.4}, rgb{132, 108, 180}},
		standing("pot", "vase", point{-3.55, -1.2}, rt.Vector{0.35, 0.35, 0.4}, rgb{170, 92, 70}),
		{"plant", "plant", rt.Vector{-3.55, -1.2, 0.78}, rt.Vector{0.55, 0.55, 0.75}, rgb{84, 148, 92}},
	}

	// The robot and its sensors look along their Y axes.
	chassis     = standing("chassis", "body", point{}, rt.Vector{0.42, 0.52, 0.22}, rgb{245, 245, 245})
	mast        = box{"mast", "mesh", rt.Vector{0, -0.1, 0.49}, rt.Vector{0.06, 0.06, 0.54}, steel}
	cameraMount = box{cameraName, "rgbd", rt.Vector{0, -0.06, 0.8}, rt.Vector{0.24, 0.1, 0.08}, rgb{52, 120, 220}}
	laserMount  = box{laserName, "laser", rt.Vector{0, 0.14, 0.27}, rt.Vector{0.1, 0.1, 0.1}, rgb{250, 150, 40}}
)

func wall(name string, side point) box {
	size := rt.Vector{roomWidth + 2*wallThickness, wallThickness, wallHeight}
	if side.x != 0 {
		size = rt.Vector{wallThickness, roomDepth, wallHeight}
	}
	at := point{side.x * (roomWidth + wallThickness) / 2, side.y * (roomDepth + wallThickness) / 2}
	return standing(name+"_wall", "wall", at, size, plaster)
}

func cupAt(name string, colour int, at point) box {
	return standing(name, cupType, at, rt.Vector{cupWidth, cupWidth, cupHeight}, cupColours[colour])
}

// cupPosition scatters cups over the room. Irrational steps put each far from the one that it follows.
func cupPosition(colour int, taken uint64) point {
	n := float64(taken)*float64(len(colours)) + float64(colour) + 1
	return point{clearWidth * (math.Mod(n*math.Sqrt2, 1) - 0.5), clearDepth * (math.Mod(n*math.Phi, 1) - 0.5)}
}

// crossing is where a level ray passes through a box's outline, in lengths of its direction.
type crossing struct {
	enter, leave float64
	side         int // the axis across the face by which it enters
}

func (b *box) cross(from, direction rt.Vector) (c crossing, ok bool) {
	c.leave = math.Inf(1)
	for axis := range 2 {
		offset, half := b.centre[axis]-from[axis], math.Copysign(b.size[axis]/2, direction[axis])
		if enter := (offset - half) / direction[axis]; enter > c.enter {
			c.enter, c.side = enter, axis
		}
		c.leave = min(c.leave, (offset+half)/direction[axis])
	}
	return c, c.enter > 0 && c.enter < c.leave
}
