package demo

import (
	"context"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	framePeriod = time.Second / 30
	channels    = len(colours)
	cupRadius   = 8 // pixels
	cupPixel    = 255
)

// runCamera simulates the room: it draws the cups straight into shared memory.
func runCamera(ctx context.Context, a *agent) error {
	var frame uint64
	return every(ctx, framePeriod, func() error {
		taken, err := cupsTaken.Get(a.base)
		if err != nil {
			return err
		}
		loan, err := graph.Borrow(a.g, image, imageWidth*imageHeight*channels)
		if err != nil {
			return err
		}
		defer loan.Release()
		clear(loan.Data)
		for colour := range colours {
			drawCup(loan.Data, colour, cupPosition(colour, taken[colour]))
		}
		frame++
		return a.meters[framesPublished].time(func() error { return loan.Publish(a.camera, frameNumber.Is(frame)) })
	})
}

// cupPosition scatters cups over the room. Irrational steps put each far from the one that it follows.
func cupPosition(colour int, taken uint64) point {
	const margin = 0.5
	n := float64(taken)*float64(channels) + float64(colour) + 1
	return point{
		margin + (roomWidth-2*margin)*math.Mod(n*math.Sqrt2, 1),
		margin + (roomDepth-2*margin)*math.Mod(n*math.Phi, 1),
	}
}

func drawCup(pixels []byte, colour int, at point) {
	centreX, centreY := int(at.x*pixelsPerMetre), int(at.y*pixelsPerMetre)
	for y := centreY - cupRadius; y <= centreY+cupRadius; y++ {
		for x := centreX - cupRadius; x <= centreX+cupRadius; x++ {
			pixels[(y*imageWidth+x)*channels+colour] = cupPixel
		}
	}
}
