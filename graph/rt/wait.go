package rt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// Wait is TransformAt once the frames are joined and every edge between them has a pose for the query's time or
// a later one. It sleeps until then. Poses without a time are not waited for, and neither is a time that has
// already left the history, which gives a clamped Fit. If ctx ends first, the error also names what was missing.
func (t *Tree) Wait(ctx context.Context, dest, orig graph.Node, q Query) (Matrix, Fit, error) {
	wanted, err := q.request()
	if err != nil {
		return Matrix{}, Fit{}, err
	}
	if t.tx != nil {
		return Matrix{}, Fit{}, fmt.Errorf("%w: nothing arrives within a transaction or view", graph.ErrInvalid)
	}
	if m, fit, err := t.TransformAt(dest, orig, q); err == nil && fit.Gap == 0 {
		return m, fit, nil
	}
	w := waiter{tree: t, ends: ends{dest: dest, orig: orig}, request: wanted}
	defer w.stopWatching()
	for {
		frames, missing, err := w.look()
		switch {
		case err != nil:
			return Matrix{}, Fit{}, err
		case missing == nil:
			return w.path.matrix, w.path.fit, nil
		case !slices.Equal(frames, w.frames):
			err = w.watch(frames) // and look again, for what came before the watcher
		default:
			_, err = w.watcher.Next(ctx)
		}
		if ctx.Err() != nil {
			return Matrix{}, Fit{}, fmt.Errorf("%w: %w", ctx.Err(), missing)
		}
		// A frame that has gone is for the next look to judge.
		if err != nil && !errors.Is(err, graph.ErrNotFound) {
			return Matrix{}, Fit{}, err
		}
	}
}

type waiter struct {
	tree    *Tree
	ends    ends
	request request
	path    path
	watcher *graph.Watcher
	frames  []graph.Node // those that it watches
}

// look computes the transform, or says what is missing and at which frames that can change.
func (w *waiter) look() (frames []graph.Node, missing, err error) {
	t, p := w.tree, &w.path
	err = t.view(func(tx *graph.Tx) error {
		err := p.compute(t, tx, &w.ends, w.request)
		missing = nil
		if errors.Is(err, ErrNoPath) || errors.Is(err, ErrNoPose) || errors.Is(err, ErrTwoParents) {
			missing, err = err, nil
		}
		for i := 0; i < len(p.hops) && missing == nil && err == nil; i++ {
			if h := &p.hops[i]; h.fit.Gap > 0 {
				missing = fmt.Errorf("the newest pose of %s under %s is %v too old", label(h.edge.To()), label(h.edge.From()), h.fit.Gap)
			}
		}
		return err
	})
	if frames = slices.Concat(p.dest.nodes, p.orig.nodes); len(p.hops) != 0 {
		// Leaving out the common ancestor spares the writers of its other edges a wake-up.
		frames = slices.Concat(p.dest.nodes[:p.destHops], p.orig.nodes[:len(p.hops)-p.destHops])
	}
	for i, frame := range frames {
		frames[i] = t.g.Node(frame)
	}
	return frames, missing, err
}

func (w *waiter) watch(frames []graph.Node) (err error) {
	w.stopWatching()
	if w.watcher, err = w.tree.g.Watch(graph.Filter{Nodes: frames}); err == nil {
		w.frames = frames
	}
	return err
}

func (w *waiter) stopWatching() {
	if w.watcher != nil {
		_ = w.watcher.Close() // it has nothing to lose
	}
	w.watcher, w.frames = nil, nil
}
