package demo

import (
	"bytes"
	"context"
	"fmt"

	"github.com/shmgraph/shmgraph/graph"
)

// runTracker finds the cups in each image, where it lies, and keeps a node for each.
func runTracker(ctx context.Context, a *agent) error {
	var known [channels]*cup
	cupsSeen := 0
	images := graph.Filter{Nodes: []graph.Node{a.camera}, Attrs: []string{image.Name()}}
	return a.onEvents(ctx, images, framesSeen, func() error {
		frame, err := graph.Pin(image, a.camera)
		if err != nil {
			return err
		}
		positions := locateCups(frame.Data)
		frame.Release()

		for colour, at := range positions {
			old := known[colour]
			if old != nil && old.at == at {
				continue
			}
			cupsSeen++
			next := &cup{at: at, colour: int32(colour)}
			name := fmt.Sprintf("%s_cup_%d", colours[colour], cupsSeen)
			if err := a.meters[cupsReplaced].time(func() error { return a.replaceCup(old, next, name) }); err != nil {
				return err
			}
			known[colour] = next
		}
		return nil
	})
}

// replaceCup is one transaction, so that no agent sees two cups of a colour.
func (s scene) replaceCup(old, next *cup, name string) error {
	return s.g.Update(func(tx *graph.Tx) (err error) {
		if old != nil {
			if err := tx.DeleteNode(tx.Node(old.node)); err != nil {
				return err
			}
		}
		next.node, err = place(tx, tx.Node(s.room), next.at, name, cupType, colourIndex.Is(next.colour), collected.Is(false))
		return err
	})
}

// locateCups returns the centre of the lit pixels of each channel.
func locateCups(pixels []byte) (centres [channels]point) {
	var lit [channels]float64
	for i := 0; ; i++ {
		skipped := bytes.IndexByte(pixels[i:], cupPixel)
		if skipped < 0 {
			break
		}
		i += skipped
		colour, pixel := i%channels, i/channels
		centres[colour].x += float64(pixel % imageWidth)
		centres[colour].y += float64(pixel / imageWidth)
		lit[colour]++
	}
	for colour := range centres {
		centres[colour].x /= max(lit[colour], 1) * pixelsPerMetre
		centres[colour].y /= max(lit[colour], 1) * pixelsPerMetre
	}
	return centres
}
