// Package demo runs four agent processes that collect cups in a simulated room, and shows what they exchange.
//
// The robot's camera draws colour and depth images of the room. The tracker finds the cups in them, and turns those
// into nodes with poses. The planner links the robot to the nearest, the base drives there, and a new cup comes for
// the one collected. They share only the graph.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	demoAgentName = "demo"
	graphSize     = 32 << 20 // half of a container's /dev/shm
	scenePeriod   = 50 * time.Millisecond
)

// Options say how to run the demo.
type Options struct {
	Dir string
	// Duration is how long the robot runs. With 0 it runs until the context ends.
	Duration   time.Duration
	Out        io.Writer
	Companions []Companion
	// AgentCommand returns the command line of a process that calls RunAgent with its standard input.
	AgentCommand func(graphName, role string) []string
}

// Companion starts something that follows the demo's graph, once the scene is built and before anything is shown.
// The demo calls stop after its agents have left.
type Companion func(g *graph.Graph) (stop func() error, err error)

// Result is what the demo measured.
type Result struct {
	Graph         string         `json:"graph"`
	PIDs          map[string]int `json:"pids"`
	CupsCollected uint64         `json:"cups_collected"`
	Measurements  []Measurement  `json:"measurements"`
	// SprintRate is the writes a second of all agents together, to one node. An interrupted demo has no sprint.
	SprintRate  float64 `json:"sprint_writes_per_second"`
	Interrupted bool    `json:"interrupted"`
}

// Run shows the demo on a transient graph of its own. If ctx ends, it ends early and without an error.
func Run(ctx context.Context, o Options) (Result, error) {
	name := "demo-" + strings.ToLower(rand.Text()[:8])
	g, err := graph.Open(graph.GraphSettings{Name: name, Dir: o.Dir, AgentName: demoAgentName, MaxSize: graphSize, Transient: true})
	if err != nil {
		return Result{}, err
	}
	out := newDisplay(o.Out)
	result, err := perform(ctx, g, o, out)
	if err = errors.Join(err, g.Close()); err != nil {
		return result, err
	}
	out.conclude(result)
	return result, out.err
}

func perform(ctx context.Context, g *graph.Graph, o Options, out *display) (result Result, err error) {
	if err := buildScene(g); err != nil {
		return result, err
	}
	for _, start := range o.Companions {
		stop, startErr := start(g)
		if startErr != nil {
			return result, startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	watching, err := newObserver(g) // before the agents start, so that it misses nothing
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, watching.close()) }()
	agents, err := startCrew(context.WithoutCancel(ctx), func(role string) []string { return o.AgentCommand(g.Name(), role) })
	if err != nil {
		return result, err
	}
	defer agents.stop()
	defer context.AfterFunc(ctx, agents.stop)()
	out.introduce(g.Path(), agents.pids)

	running, timeUp := context.WithTimeout(agents.ended, cmp.Or(o.Duration, math.MaxInt64))
	defer timeUp()
	err = every(running, scenePeriod, func() error {
		now, err := watching.look()
		if err == nil {
			out.show(now, o.Duration)
		}
		return errors.Join(err, out.err)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = watching.callSprint()
	}
	if err != nil {
		agents.stop()
	}
	if err := errors.Join(agents.wait(), ignoreCancel(err)); err != nil {
		return result, err
	}

	last, err := watching.look()
	if err != nil {
		return result, err
	}
	out.showLast(last, o.Duration)
	result = Result{g.Name(), agents.pids, last.cupsCollected, last.measurements, 0, ctx.Err() != nil}
	if !result.Interrupted {
		writes, err := watching.sprintWrites()
		if err != nil {
			return result, err
		}
		result.SprintRate = float64(writes) / sprintLength.Seconds()
	}
	_, err = g.Check()
	return result, err
}
