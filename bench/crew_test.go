package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/lww"
)

// The members of the crew do what a robot's agents ask of the graph, and none of their own computing.

const (
	warmUp      = time.Second
	cloudFloats = 20e6 / 4
	objectType  = "seen"
)

var cloud = graph.NewKey[[]float32]("cloud")

// delays has nanoseconds by what took them.
type delays map[string][]int64

type member struct {
	*graph.Graph
	ctx        context.Context
	tree       *rt.Tree
	node, room graph.Node
	warmAt     int64
	delays     delays
}

var jobs = map[string]func(*member) error{
	"joint": (*member).joint, "camera": (*member).camera, "lidar": (*member).lidar, "tracker": (*member).tracker,
	"mapper": (*member).mapper, "planner": (*member).planner, "controller": (*member).controller, "monitor": (*member).monitor,
}

// crewMember does a job on a node until it is dismissed, and then prints its delays.
var crewMember = agentRole("crew member", func(g *graph.Graph, args []string) error {
	node, err := g.NodeByName(args[1])
	room, err2 := g.NodeByName("room")
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	m := &member{g, untilDismissed(), rt.New(g), node, room, lww.Now() + int64(warmUp), delays{}}
	if err := jobs[args[0]](m); !errors.Is(err, context.Canceled) {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(m.delays)
})

func (m *member) note(kind string, since int64) {
	if since > m.warmAt {
		m.delays[kind] = append(m.delays[kind], lww.Now()-since)
	}
}

func (m *member) timed(kind string, call func() error) error {
	defer m.note(kind, lww.Now())
	return call()
}

// atRate begins at a random phase, as independent sensors do.
func (m *member) atRate(hertz time.Duration, step func(i int) error) error {
	time.Sleep(rand.N(time.Second / hertz))
	for i, tick := 0, time.Tick(time.Second/hertz); m.ctx.Err() == nil; i++ {
		if err := step(i); err != nil {
			return err
		}
		<-tick
	}
	return m.ctx.Err()
}

func (m *member) onEvent(filter graph.Filter, handle func(graph.Event) error) error {
	watcher, err := m.Watch(filter)
	for err == nil {
		var event graph.Event
		if event, err = watcher.Next(m.ctx); err == nil {
			err = handle(event)
		}
	}
	return err
}

// onChange is onEvent for one attribute of the member's node, or of its edges.
func (m *member) onChange(attr string, handle func(graph.Event) error) error {
	return m.onEvent(graph.Filter{Nodes: []graph.Node{m.node}, Attrs: []string{attr}}, func(event graph.Event) error {
		if event.Kind != graph.Changed {
			return nil
		}
		return handle(event)
	})
}

func (m *member) joint() error {
	parent, err := m.tree.Parent(m.node)
	if err != nil {
		return err
	}
	return m.atRate(100, func(i int) error {
		return m.timed("set-pose", func() error { return m.tree.SetPose(parent, m.node, poseAt(i)) })
	})
}

func (m *member) camera() error {
	lens := camera.Lens{Width: 640, Height: 480, FocalX: 500, FocalY: 500}
	like := camera.Frame{Color: camera.NewColor(lens, nil), Depth: camera.NewDepth(lens, nil)}
	return m.atRate(30, func(int) error {
		loan, err := camera.Borrow(m.Graph, like)
		if err != nil {
			return err
		}
		defer loan.Release()
		clear(loan.Color.Data)
		clear(loan.Depth.Data)
		return m.timed("publish", func() error { return loan.Publish(m.node) })
	})
}

func (m *member) lidar() error {
	return m.atRate(10, func(int) error {
		loan, err := graph.Borrow(m.Graph, cloud, cloudFloats)
		if err != nil {
			return err
		}
		defer loan.Release()
		clear(loan.Data)
		return m.timed("publish", func() error { return loan.Publish(m.node) })
	})
}

// tracker finds a new object in each frame, and keeps the latest 20.
func (m *member) tracker() error {
	var objects []graph.Node
	return m.onChange("cam_rgb", func(event graph.Event) error {
		frame, err := camera.Read(m.Graph, m.node)
		if err != nil {
			return err
		}
		defer frame.Release()
		m.note("frame", event.Time)
		name := fmt.Sprint(m.node.Name(), "_", event.Time)
		return m.timed("insert-delete", func() error {
			object, err := m.tree.Insert(m.room, name, objectType, poseAt(len(objects)), reference.Count.Is(0))
			if objects = append(objects, object); err == nil && len(objects) > 20 {
				err, objects = m.DeleteNode(objects[0]), objects[1:]
			}
			return err
		})
	})
}

func (m *member) mapper() error {
	return m.onChange(cloud.Name(), func(event graph.Event) error {
		points, err := graph.Pin(cloud, m.node)
		if err != nil {
			return err
		}
		defer points.Release()
		m.note("cloud", event.Time)
		return reference.Count.Set(m.room, uint32(len(points.Data)))
	})
}

// planner reads every tracked object, claims the least claimed, and counts that on its own node.
func (m *member) planner() error {
	plan := func(tx *graph.Tx) error {
		goal, least := tx.Node(m.node), ^uint32(0)
		for object, err := range tx.NodesByType(objectType) {
			if err != nil {
				return err
			}
			claims, err := reference.Count.Get(object)
			if err != nil {
				return err
			}
			if claims < least {
				goal, least = object, claims
			}
		}
		return errors.Join(increment(goal), increment(tx.Node(m.node)))
	}
	return m.atRate(20, func(int) error { return m.timed("plan", func() error { return m.Update(plan) }) })
}

// controller wakes on each pose of its frame, and finds that frame in the room.
func (m *member) controller() error {
	return m.onChange("rt_translation", func(event graph.Event) error {
		if event.To != m.node.ID() {
			return nil
		}
		defer m.note("pose", event.Time)
		return errorOf(m.tree.Transform(m.room, m.node))
	})
}

func (m *member) monitor() error {
	return m.onEvent(graph.Filter{}, func(event graph.Event) error {
		m.note("event", event.Time)
		return nil
	})
}
