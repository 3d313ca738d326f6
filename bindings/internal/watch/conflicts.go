package watch

import (
	"context"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// Conflicts is a Source of a graph's open conflicts, and then of each new one.
type Conflicts struct {
	pending []graph.Conflict
	err     error
	found   chan finding
	cancel  context.CancelFunc
}

type finding struct {
	conflict graph.Conflict
	err      error
}

// NewConflicts starts watching. The open conflicts are Ready at once.
func NewConflicts(g *graph.Graph) (*Conflicts, error) {
	open, err := g.Conflicts()
	if err != nil {
		return nil, err
	}
	told := map[uint64]bool{}
	for _, conflict := range open {
		told[conflict.ID] = true
	}
	ctx, cancel := context.WithCancel(context.Background())
	c := &Conflicts{pending: open, found: make(chan finding), cancel: cancel}
	go func() {
		defer close(c.found)
		for conflict, err := range g.WatchConflicts(ctx) {
			if err != nil || !told[conflict.ID] {
				c.found <- finding{conflict, err}
			}
		}
	}()
	return c, nil
}

func (c *Conflicts) isReady() bool { return len(c.pending) != 0 || c.err != nil }

func (c *Conflicts) accept(f finding) {
	if c.err = f.err; f.err == nil {
		c.pending = append(c.pending, f.conflict)
	}
}

// Ready is that of Source.
func (c *Conflicts) Ready() bool {
	if !c.isReady() {
		select {
		case f := <-c.found:
			c.accept(f)
		default:
		}
	}
	return c.isReady()
}

// Wait is that of Source.
func (c *Conflicts) Wait(ctx context.Context) {
	if !c.isReady() {
		select {
		case f := <-c.found:
			c.accept(f)
		case <-ctx.Done():
		}
	}
}

// Take is that of Source.
func (c *Conflicts) Take(w *flat.Writer) error {
	if len(c.pending) == 0 {
		return c.err
	}
	next := &c.pending[0]
	c.pending = c.pending[1:]
	return w.PutConflict(next)
}

// Close is that of Source.
func (c *Conflicts) Close() {
	c.cancel()
	for range c.found { // until the goroutine has ended
	}
}
