package demo

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

const (
	posePeriod  = 2 * time.Millisecond
	poseHistory = 128 // reaches back to the time of an image, on a busy machine too
	scanPeriod  = 20 * time.Millisecond
	laserBeams  = 360
	baseSpeed   = 2.4 // metres a second
	turnRate    = 4.0 // radians a second
)

func runBase(ctx context.Context, a *agent) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return drive(ctx, a) })
	group.Go(func() error { return scan(ctx, a) })
	return group.Wait()
}

// vehicle is the robot on the floor. Its heading is counterclockwise from the room's Y axis.
type vehicle struct {
	at      point
	heading float64
}

// drive moves towards the planner's goal, or without one searches the room, and publishes the robot's pose.
func drive(ctx context.Context, a *agent) error {
	var v vehicle
	lookout, last := point{clearWidth / 2, 0}, time.Now()
	return every(ctx, posePeriod, func() error {
		if v.at.distanceTo(lookout) < reach {
			lookout.x = -lookout.x
		}
		target := lookout
		err := a.g.View(func(tx *graph.Tx) error {
			goal, err := a.currentGoal(tx)
			if goal != nil {
				target = goal.at
			}
			return err
		})
		if err != nil {
			return err
		}
		now := time.Now()
		velocity := v.approach(target, now.Sub(last).Seconds())
		pose := rt.Pose{Translation: rt.Vector{v.at.x, v.at.y, 0}, Angles: rt.Angles{0, 0, v.heading}, Time: now, Velocity: &velocity}
		last = now
		return a.meters[poseWrites].time(func() error { return a.tree.SetPose(a.room, a.base, pose) })
	})
}

// approach turns towards a target, and drives the faster the better it faces it.
func (v *vehicle) approach(target point, seconds float64) rt.Twist {
	off := math.Remainder(math.Atan2(v.at.x-target.x, target.y-v.at.y)-v.heading, 2*math.Pi)
	turn := math.Copysign(min(turnRate*seconds, math.Abs(off)), off)
	step := min(baseSpeed*seconds, v.at.distanceTo(target)) * math.Pow(max(math.Cos(off-turn), 0), 4)
	v.heading = math.Remainder(v.heading+turn, 2*math.Pi)
	v.at = point{v.at.x - step*math.Sin(v.heading), v.at.y + step*math.Cos(v.heading)}
	return rt.Twist{Linear: rt.Vector{0, step / seconds, 0}, Angular: rt.Vector{0, 0, turn / seconds}}
}

// scan simulates the laser. As in DSR, its angles run from the Y axis towards X.
func scan(ctx context.Context, a *agent) error {
	angles, distances := make([]float32, laserBeams), make([]float32, laserBeams)
	return every(ctx, scanPeriod, func() error {
		pose, err := a.tree.Transform(a.room, a.laser)
		if err != nil {
			return err
		}
		for i := range angles {
			angle := 2 * math.Pi * (float64(i)/laserBeams - 0.5)
			beam := pose.Direction(rt.Vector{math.Sin(angle), math.Cos(angle), 0})
			angles[i], distances[i] = float32(angle), float32(distanceAlong(pose.Translation(), beam))
		}
		return a.laser.Set(laserAngles.Is(angles), laserDistances.Is(distances))
	})
}

func distanceAlong(from, beam rt.Vector) float64 {
	nearest := math.Hypot(roomWidth, roomDepth)
	for i := range furniture {
		if b := &furniture[i]; b.bottom() < from[2] && from[2] < b.top() {
			if c, ok := b.cross(from, beam); ok {
				nearest = min(nearest, c.enter)
			}
		}
	}
	return nearest
}
