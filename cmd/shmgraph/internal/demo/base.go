package demo

import (
	"context"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	posePeriod = 2 * time.Millisecond
	baseSpeed  = 3.0 // metres a second
)

// driveBase moves towards the planner's goal and publishes the robot's pose.
func driveBase(ctx context.Context, a *agent) error {
	at, heading, last := startingPoint, 0.0, time.Now()
	return every(ctx, posePeriod, func() error {
		var target *goal
		err := a.g.View(func(tx *graph.Tx) (err error) {
			target, err = a.currentGoal(tx)
			return err
		})
		if err != nil {
			return err
		}
		now := time.Now()
		if target != nil {
			step := min(baseSpeed*now.Sub(last).Seconds(), at.distanceTo(target.at))
			heading = math.Atan2(target.at.y-at.y, target.at.x-at.x)
			at = point{at.x + step*math.Cos(heading), at.y + step*math.Sin(heading)}
		}
		last = now
		pose := at.pose(heading)
		return a.meters[poseWrites].time(func() error { return a.basePose.Set(pose...) })
	})
}
