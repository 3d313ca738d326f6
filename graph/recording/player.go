package recording

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// Mode says what becomes of the nodes that a graph has before a replay.
type Mode uint8

const (
	// IntoEmpty refuses a graph that has nodes, with graph.ErrExists.
	IntoEmpty Mode = iota
	// Replace deletes them, at the instant at which the snapshot appears.
	Replace
	// Merge keeps them. One that has a recorded node's name stands for it, or if its type differs gives way to it.
	Merge
)

const (
	// End is a time after the end of every recording.
	End time.Duration = math.MaxInt64
	// FullSpeed plays without waiting.
	FullSpeed = math.MaxFloat64
)

// Player plays one recording, once. It is for one goroutine at a time.
//
// It writes as any agent does, so the values carry its own stamps. Nodes keep their ids, and have no owner.
type Player struct {
	in       *reader
	step     step
	begun    bool
	started  bool // the snapshot has been let go
	waiting  bool // the reader's entry has yet to be played
	position time.Duration
	clashes  Clashes
	err      error
}

// Clashes count where other agents' work has kept a replay from being exact.
type Clashes struct {
	// Renumbered nodes got new ids, since theirs were taken.
	Renumbered int
	// Skipped changes were to nodes and edges that had been deleted.
	Skipped int
}

// Open reads and verifies a recording as far as its snapshot.
func Open(r io.Reader) (*Player, error) {
	in, err := newReader(r, true)
	if err != nil {
		return nil, err
	}
	p := &Player{in: in}
	if err := p.step.decode(in.data); err != nil {
		return nil, err
	}
	return p, nil
}

// Begin puts the snapshot into g, in one transaction. Until Play, it may be called again for another graph.
func (p *Player) Begin(g *graph.Graph, mode Mode) error {
	if p.started || mode > Merge {
		return fmt.Errorf("%w: Begin needs a known mode, and must come before Play", graph.ErrInvalid)
	}
	var clashes Clashes
	err := g.Update(func(tx *graph.Tx) (err error) {
		if err := prepare(tx, mode); err != nil {
			return err
		}
		clashes, err = p.step.apply(tx)
		return err
	})
	if err == nil {
		p.begun, p.clashes = true, clashes
	}
	return err
}

func prepare(tx *graph.Tx, mode Mode) error {
	if mode == Merge {
		return nil
	}
	var doomed []graph.Node
	for node, err := range tx.Nodes() {
		switch {
		case err != nil:
			return err
		case mode == IntoEmpty:
			return fmt.Errorf("%w: the graph is not empty (it has node %.80q)", graph.ErrExists, node.Name())
		}
		doomed = append(doomed, node)
	}
	for _, node := range doomed {
		if err := tx.DeleteNode(node); err != nil {
			return err
		}
	}
	return nil
}

// Play goes on from Position until a time since the snapshot, or the recording's end. A speed of 1 is real time.
// Each step is one transaction, so whatever stops Play leaves the graph at a recorded instant. After ctx has ended
// or the graph has refused a step, another call goes on from there.
func (p *Player) Play(ctx context.Context, g *graph.Graph, until time.Duration, speed float64) error {
	if !p.begun || !(speed > 0) {
		return fmt.Errorf("%w: Play needs a positive speed, and must come after Begin", graph.ErrInvalid)
	}
	p.started = true
	clock := pace{time.Now(), p.position, speed}
	for !p.in.ended && p.err == nil {
		if !p.waiting {
			if p.err = p.readNext(); p.err != nil {
				break
			}
		}
		if err := clock.await(ctx, min(p.in.time, until)); err != nil {
			return err
		}
		if p.in.time > until {
			p.position = max(p.position, until)
			return nil
		}
		if err := p.playEntry(ctx, g); err != nil {
			return err
		}
	}
	if p.position >= until {
		return nil // the damage lies beyond what was asked for
	}
	return p.err
}

func (p *Player) readNext() error {
	err := p.in.next()
	if err == nil && p.in.tag == tagStep {
		err = p.step.decode(p.in.data)
	}
	p.waiting = err == nil
	return err
}

func (p *Player) playEntry(ctx context.Context, g *graph.Graph) error {
	if p.in.tag == tagStep {
		var clashes Clashes
		err := g.UpdateContext(ctx, func(tx *graph.Tx) (err error) {
			clashes, err = p.step.apply(tx)
			return err
		})
		if err != nil {
			return err
		}
		p.clashes = Clashes{p.clashes.Renumbered + clashes.Renumbered, p.clashes.Skipped + clashes.Skipped}
	}
	p.in.pass()
	p.position, p.waiting = p.in.time, false
	return nil
}

// Position returns the time in the recording that the graph has been brought to.
func (p *Player) Position() time.Duration { return p.position }

// Ended reports whether all of the recording has been played.
func (p *Player) Ended() bool { return p.in.ended }

// Clashes returns those so far.
func (p *Player) Clashes() Clashes { return p.clashes }

// Summary describes what has been played.
func (p *Player) Summary() Summary {
	summary := p.in.summary
	summary.Duration, summary.Gaps = p.position, slices.Clone(summary.Gaps)
	return summary
}

// pace maps a recording's time to the clock. Every wait counts from one start, so delays do not add up.
type pace struct {
	start time.Time
	from  time.Duration
	speed float64
}

func (p pace) await(ctx context.Context, at time.Duration) error {
	const longest = float64(End / 2)
	if wait := time.Duration(min(max(float64(at)-float64(p.from), 0)/p.speed, longest)) - time.Since(p.start); wait > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}
