package demo

import (
	"context"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
)

const framePeriod = time.Second / 30

// runCamera simulates the robot's camera: it draws the room from the newest pose, into shared memory.
func runCamera(ctx context.Context, a *agent) error {
	r, boxes := newRenderer(), slices.Clone(furniture)
	return every(ctx, framePeriod, func() error {
		taken, err := cupsTaken.Get(a.base)
		if err != nil {
			return err
		}
		boxes = boxes[:len(furniture)]
		for colour := range colours {
			boxes = append(boxes, cupAt("", colour, cupPosition(colour, taken[colour])))
		}
		robot, _, err := a.tree.Pose(a.base, rt.Query{})
		if err != nil {
			return err
		}
		mount, err := a.tree.Transform(a.base, a.camera)
		if err != nil {
			return err
		}
		image := camera.Image{Lens: lens, Time: robot.Time}
		loan, err := camera.Borrow(a.g, camera.Frame{Color: &camera.Color{Image: image}, Depth: &camera.Depth{Image: image}})
		if err != nil {
			return err
		}
		defer loan.Release()
		r.render(loan.Frame, robot.Matrix().Mul(mount), boxes)
		return a.meters[framesPublished].time(func() error { return loan.Publish(a.camera) })
	})
}
