package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// observer is the demo's own agent. All that it shows, it learns from the graph.
type observer struct {
	scene
	watcher  *graph.Watcher
	started  int64
	agents   map[uint32]string
	cupNames map[uint64]string
}

// moment is one instant of the room, with what has happened since the last.
type moment struct {
	elapsed       time.Duration
	robot         point
	cups          []cup
	goal          *goal
	cupsCollected uint64
	measurements  []Measurement
	news          []string
}

func newObserver(g *graph.Graph) (*observer, error) {
	s, err := findScene(g)
	if err != nil {
		return nil, err
	}
	watcher, err := g.Watch(graph.Filter{Types: []string{cupType, goalType}, Agents: true})
	return &observer{s, watcher, lww.Now(), map[uint32]string{}, map[uint64]string{}}, err
}

func (o *observer) close() error { return o.watcher.Close() }

func (o *observer) look() (m moment, err error) {
	m.elapsed = time.Duration(lww.Now() - o.started)
	if m.news, err = o.news(); err != nil {
		return m, err
	}
	err = o.g.View(func(tx *graph.Tx) (err error) {
		if m.robot, err = positionOf(o.tree.In(tx), o.base); err != nil {
			return err
		}
		if m.cups, err = o.waitingCups(tx); err != nil {
			return err
		}
		if m.goal, err = o.currentGoal(tx); err != nil {
			return err
		}
		if m.measurements, err = readMeters(tx); err != nil {
			return err
		}
		taken, err := cupsTaken.Get(tx.Node(o.base))
		for _, count := range taken {
			m.cupsCollected += count
		}
		return err
	})
	return m, err
}

func (o *observer) news() (lines []string, err error) {
	for {
		event, ok, err := o.watcher.Poll()
		if err != nil || !ok {
			return lines, err
		}
		if deed := o.describe(event); deed != "" && !event.Listed {
			at := time.Duration(event.Time - o.started)
			lines = append(lines, fmt.Sprintf("%5.2f s  %-7s  %s", at.Seconds(), o.agents[event.Author], deed))
		}
	}
}

// describe returns "" for an event that adds nothing to the story.
func (o *observer) describe(event graph.Event) string {
	switch {
	case event.Kind == graph.Joined:
		o.agents[event.Author] = event.Name
		return "joins"
	case event.Kind == graph.Inserted && event.IsEdge:
		return "sends the robot to " + o.cupNames[event.To]
	case event.IsEdge:
		return ""
	case event.Kind == graph.Inserted:
		o.cupNames[event.Node.ID()] = event.Name
		return "inserts " + event.Name
	case event.Kind == graph.Changed && slices.Contains(event.Attrs, collected.Name()):
		return "collects " + event.Name
	case event.Kind == graph.Deleted:
		delete(o.cupNames, event.Node.ID())
		return "deletes " + event.Name
	}
	return ""
}
