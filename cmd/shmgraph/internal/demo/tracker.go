package demo

import (
	"context"
	"fmt"
	"image"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// sameCup is how near two sightings of a colour must be, in metres, to be of one cup.
const sameCup = 0.6

// tracker keeps a node for each cup that the camera has seen and the robot has not collected.
type tracker struct {
	*agent
	cupsSeen int
	// The latest cup of each colour. It is remembered after its node has gone, as it may be in an older image.
	latest  [len(colours)]*cup
	hasNode [len(colours)]bool
}

func runTracker(ctx context.Context, a *agent) error {
	t := tracker{agent: a}
	images := graph.Filter{Nodes: []graph.Node{a.camera}, Attrs: []string{"cam_rgb"}}
	return a.onEvents(ctx, images, framesSeen, func() error {
		sightings, err := t.look()
		for colour := 0; colour < len(colours) && err == nil; colour++ {
			err = t.track(colour, sightings[colour])
		}
		return err
	})
}

// look finds cups in the colour image, where it lies, and places them in the room by the depth image
// and by the pose that the camera had at that time.
func (t *tracker) look() (sightings [len(colours)]*point, err error) {
	frame, err := camera.Read(t.g, t.camera)
	if err != nil {
		return sightings, err
	}
	defer frame.Release()
	pose, fit, err := t.tree.TransformAt(t.room, t.camera, rt.At(frame.Depth.Time))
	if err != nil || fit.Clamped() {
		return sightings, err
	}
	for colour, outline := range findCups(frame.Color) {
		if outline.Empty() {
			continue
		}
		seen, err := frame.Depth.Region(outline)
		if err != nil {
			return sightings, err
		}
		seen[1] += cupWidth / 2 // from its face to its middle
		sightings[colour] = new(onFloor(pose.Point(seen)))
	}
	return sightings, nil
}

// findCups returns the outline of each cup that is wholly in view.
func findCups(picture *camera.Color) (outlines [len(colours)]image.Rectangle) {
	const step = 2
	var areas [len(colours)]int
	for v := picture.Height / 2; v < picture.Height; v += step { // cups are lower than the camera
		for u := 0; u < picture.Width; u += step {
			if pixel := rgb(picture.At(u, v)); min(pixel[0], pixel[1], pixel[2]) == 0 {
				colour := min(int(pixel[1]), 1) + 2*min(int(pixel[2]), 1)
				outlines[colour] = outlines[colour].Union(image.Rect(u, v, u+step, v+step))
				areas[colour] += step * step
			}
		}
	}
	inView := image.Rect(0, 0, picture.Width, picture.Height).Inset(step)
	for colour, outline := range outlines {
		if hidden := 3*areas[colour] < 2*outline.Dx()*outline.Dy(); hidden || !outline.In(inView) {
			outlines[colour] = image.Rectangle{}
		}
	}
	return outlines
}

// track replaces a cup in one transaction, so that no agent sees two cups of a colour.
func (t *tracker) track(colour int, seen *point) (err error) {
	old, next := t.latest[colour], (*cup)(nil)
	if seen != nil && (old == nil || old.at.distanceTo(*seen) > sameCup) {
		t.cupsSeen++
		next = &cup{at: *seen}
	}
	obsolete := t.hasNode[colour] && next != nil
	if t.hasNode[colour] && !obsolete {
		obsolete, err = collected.Get(old.node)
	}
	if err != nil || !obsolete && next == nil {
		return err
	}
	if t.hasNode[colour] = next != nil; next != nil {
		t.latest[colour] = next
	}
	replace := func(tx *graph.Tx) (err error) {
		if obsolete {
			err = tx.DeleteNode(tx.Node(old.node))
		}
		if next != nil && err == nil {
			shape := cupAt(fmt.Sprintf("%s_cup_%d", colours[colour], t.cupsSeen), colour, next.at)
			next.node, err = place(t.tree.In(tx), t.room, shape, colourIndex.Is(int32(colour)), collected.Is(false))
		}
		return err
	}
	return t.meters[cupsReplaced].time(func() error { return t.g.Update(replace) })
}
