package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/health"
	"github.com/shmgraph/shmgraph/lww"
)

const reportPeriod = 100 * time.Millisecond

var errOrphaned = errors.New("the demo has died")

var roles = []string{"base", "camera", "tracker", "planner"}

var workOf = map[string]func(context.Context, *agent) error{
	"base": runBase, "camera": runCamera, "tracker": runTracker, "planner": runPlanner,
}

type agent struct {
	scene
	role   string
	meters map[activity]*meter
}

// RunAgent plays one role until the demo's sprint is over, ctx ends, or lifeline does.
// The demo holds the other end of lifeline, so its agents go with it even if it is killed.
func RunAgent(ctx context.Context, settings graph.GraphSettings, role string, lifeline io.Reader) (err error) {
	if workOf[role] == nil {
		return fmt.Errorf("unknown role %q: want one of %v", role, roles)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // however it ends, it has ended
		stop(errOrphaned)
	}()

	settings.AgentName, settings.MustExist = role, true
	g, err := graph.Open(settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	a, err := newAgent(g, role)
	if err != nil {
		return err
	}
	switch err := a.work(ctx); {
	case errors.Is(context.Cause(ctx), errOrphaned):
		return outlastDemo(g)
	case errors.Is(err, errSprintCalled):
		return a.sprint()
	default:
		return ignoreCancel(err)
	}
}

// outlastDemo waits until the killed demo is detached, which can be later than the end of its pipes.
// The last agent to leave removes the graph's file, and a dying process cannot.
func outlastDemo(g *graph.Graph) error {
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		agents, err := g.Agents()
		if err != nil || !slices.ContainsFunc(agents, func(a graph.Agent) bool { return a.Name == demoAgentName }) {
			return err
		}
	}
	return nil
}

func newAgent(g *graph.Graph, role string) (*agent, error) {
	s, err := findScene(g)
	if err != nil {
		return nil, err
	}
	publisher, err := health.Publish(g, health.NodeOptions{}) // it ends when the graph is closed
	if err != nil {
		return nil, err
	}
	self, err := g.NodeByName(publisher.Name())
	if err != nil {
		return nil, err
	}
	a := &agent{s, role, map[activity]*meter{}}
	for i, about := range activities {
		if about.role == role {
			node, err := g.InsertNode(about.name, meterType)
			if err != nil {
				return nil, err
			}
			if _, err := g.SetEdge(self, node, "has"); err != nil {
				return nil, err
			}
			a.meters[activity(i)] = &meter{node: node, started: time.Now()}
		}
	}
	return a, nil
}

// work plays the role and reports on it, until the sprint is called.
func (a *agent) work(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return workOf[a.role](ctx, a) })
	group.Go(func() error {
		return every(ctx, reportPeriod, func() error {
			for _, m := range a.meters {
				if err := m.publish(); err != nil {
					return err
				}
			}
			return a.checkForSprint()
		})
	})
	return group.Wait()
}

// onEvents sleeps until each matching change, measures how long it took to arrive, and calls react.
func (a *agent) onEvents(ctx context.Context, filter graph.Filter, arrivals activity, react func() error) (err error) {
	watcher, err := a.g.Watch(filter)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, watcher.Close()) }()
	for ctx.Err() == nil {
		event, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		if event.Kind != graph.Changed || event.Listed {
			continue
		}
		a.meters[arrivals].record(time.Duration(lww.Now() - event.Time))
		if err := react(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// every calls step once a period, until it fails or ctx ends.
func every(ctx context.Context, period time.Duration, step func() error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if err := step(); err != nil {
				return err
			}
		}
	}
}

func ignoreCancel(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
