package demo

import (
	"cmp"
	"context"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

const reach = 0.35 // metres

// runPlanner decides again at each new pose.
func runPlanner(ctx context.Context, a *agent) error {
	poses := graph.Filter{Nodes: []graph.Node{a.base}, Attrs: []string{"rt_translation"}}
	return a.onEvents(ctx, poses, posesSeen, func() error {
		at, err := positionOf(a.tree, a.base)
		if err != nil {
			return err
		}
		return a.meters[decisions].time(func() error {
			return a.g.Update(func(tx *graph.Tx) error { return a.decide(tx, at) })
		})
	})
}

// decide runs in a transaction, so it never sends the robot to a cup that the tracker has just deleted.
func (s scene) decide(tx *graph.Tx, robot point) error {
	current, err := s.currentGoal(tx)
	switch {
	case err != nil:
		return err
	case current == nil:
		return s.goToNearestCup(tx, robot)
	case robot.distanceTo(current.at) < reach:
		return s.collect(tx, current)
	}
	return nil
}

func (s scene) goToNearestCup(tx *graph.Tx, robot point) error {
	cups, err := s.waitingCups(tx)
	if err != nil || len(cups) == 0 {
		return err
	}
	nearest := slices.MinFunc(cups, func(a, b cup) int { return cmp.Compare(robot.distanceTo(a.at), robot.distanceTo(b.at)) })
	if _, err := tx.SetEdge(tx.Node(s.base), nearest.node, goalType); err != nil {
		return err
	}
	return tx.Node(s.route).Set(
		routeX.Is([]float32{float32(robot.x), float32(nearest.at.x)}), routeY.Is([]float32{float32(robot.y), float32(nearest.at.y)}))
}

func (s scene) collect(tx *graph.Tx, reached *goal) error {
	base := tx.Node(s.base)
	taken, err := cupsTaken.Get(base)
	if err != nil {
		return err
	}
	taken[reached.colour]++
	if err := cupsTaken.Set(base, taken); err != nil {
		return err
	}
	if err := collected.Set(reached.node, true); err != nil {
		return err
	}
	if err := tx.Node(s.route).Set(routeX.Is(nil), routeY.Is(nil)); err != nil {
		return err
	}
	return tx.DeleteEdge(reached.edge)
}
