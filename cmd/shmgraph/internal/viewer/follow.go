package viewer

import (
	"context"
	"errors"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

const (
	tickPeriod = 40 * time.Millisecond

	// The pause between two rounds aims at an eighth of a writer's ring.
	eventsPerRound = 256
	shortestPause  = 2 * time.Millisecond
	longestPause   = 20 * time.Millisecond
	mostInRound    = 16 << 10

	// restFactor is how much longer the follower rests than it works while the writers outrun it.
	// Each lap costs a listing, under which writers have to keep old versions.
	restFactor = 20
)

// follower feeds the model. It never sleeps in the watcher, since a writer would then pay for waking it.
type follower struct {
	watcher *graph.Watcher
	model   *model
	batch   []graph.Event
}

// newFollower returns with the whole graph in the model.
func newFollower(g *graph.Graph, m *model) (*follower, error) {
	watcher, err := g.Watch(graph.Filter{Existing: true, Agents: true})
	if err != nil {
		return nil, err
	}
	f := &follower{watcher: watcher, model: m, batch: make([]graph.Event, 0, eventsPerRound)}
	if _, _, err := f.round(); err != nil {
		return nil, errors.Join(err, watcher.Close())
	}
	m.announce()
	return f, nil
}

func (f *follower) run(ctx context.Context) error {
	var pacer pacer
	announced, swept := time.Now(), time.Now()
	timer := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
		}
		start := time.Now()
		events, laps, err := f.round()
		if err != nil {
			return err
		}
		pause := pacer.next(events, laps, time.Since(start))
		if time.Since(announced) >= tickPeriod || pause >= tickPeriod {
			f.model.announce()
			announced = start
		}
		if time.Since(swept) >= time.Minute {
			f.model.dropIdleMeters(lww.Now())
			swept = start
		}
		timer.Reset(pause)
	}
}

// round applies events until there are no more, or it is plain that there will always be more.
func (f *follower) round() (events, laps int, err error) {
	defer f.flush()
	for laps < 2 && events < mostInRound {
		event, ok, err := f.watcher.Poll()
		if !ok {
			return events, laps, err
		}
		if event.Kind == graph.Lapped {
			laps++
		} else if !event.Listed {
			events++
		}
		if f.batch = append(f.batch, event); len(f.batch) == cap(f.batch) {
			f.flush()
		}
	}
	return events, laps, nil
}

func (f *follower) flush() {
	f.model.apply(f.batch)
	f.batch = f.batch[:0]
}

// pacer picks the pause after each round.
type pacer struct {
	pause      time.Duration
	catchingUp bool
}

func (p *pacer) next(events, laps int, work time.Duration) time.Duration {
	wasCatchingUp := p.catchingUp
	p.catchingUp = laps == 1 && !wasCatchingUp
	switch {
	case p.catchingUp: // one lap may have been one burst
		p.pause = shortestPause
	case laps > 0:
		p.pause = max(tickPeriod, restFactor*work)
	default:
		p.pause = min(max(p.pause*eventsPerRound/time.Duration(events+1), shortestPause), longestPause)
	}
	return p.pause
}
