//go:build failpoints

package schedule

import (
	"errors"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// follower keeps a copy of the graph, reading only what its watcher's events name.
type follower struct {
	*agent
	watcher *graph.Watcher
	copied  map[string]uint64
	edges   map[[2]uint64]bool
}

func (f *follower) poll() (more bool, err error) {
	if f.watcher == nil {
		f.copied, f.edges = map[string]uint64{}, map[[2]uint64]bool{}
		if f.watcher, err = f.g.Watch(graph.Filter{Existing: true}); err != nil {
			return false, err
		}
	}
	event, more, err := f.watcher.Poll()
	switch {
	case !more || event.Type == ballastType:
	case event.IsEdge && event.Kind == graph.Deleted:
		delete(f.edges, [2]uint64{event.From, event.To})
	case event.IsEdge:
		f.edges[[2]uint64{event.From, event.To}] = true
	case event.Kind == graph.Deleted:
		f.copied[event.Name] = 0
	default:
		err = f.reread(event)
	}
	return more, err
}

func (f *follower) reread(event graph.Event) (err error) {
	for c := range cell(len(cells{})) {
		named := func(attr string) bool { return c.String() == event.Name+"."+attr }
		if c.String() == event.Name || slices.ContainsFunc(event.Attrs, named) {
			// An item that has gone meanwhile is left for its own event to remove.
			if f.copied[c.String()], err = f.valueOf(event.Node, c); errors.Is(err, graph.ErrNotFound) {
				f.copied[c.String()], err = present, nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// requireFinalState runs before anybody has reclaimed anything: a watcher needs no help after a writer's death.
func (f *follower) requireFinalState() {
	for more := true; more; {
		var err error
		more, err = f.poll()
		require.NoError(f.t, err)
	}
	final, edges := map[string]uint64{}, map[[2]uint64]bool{}
	for c := range cell(len(cells{})) {
		v, err := f.get(new(event), f.g, c)
		require.NoError(f.t, err)
		final[c.String()] = v
	}
	for e, err := range f.g.Edges() {
		require.NoError(f.t, err)
		edges[[2]uint64{e.From().ID(), e.To().ID()}] = true
	}
	for _, m := range []map[string]uint64{final, f.copied} {
		maps.DeleteFunc(m, func(_ string, v uint64) bool { return v == 0 })
	}
	require.Equal(f.t, final, f.copied, "the watcher's copy")
	require.Equal(f.t, edges, f.edges, "the watcher's edges")
}

// requireSound judges a run whose actors have all ended.
func (w *world) requireSound() {
	w.t.Helper()
	var everything plan
	for c := range cell(len(cells{})) {
		everything.reads = append(everything.reads, c)
		require.NoError(w.t, w.judge.read(c))
	}
	graphtest.Check(w.t, w.judge.g)
	// A block that was freed while in use shows only once it has been used again.
	for c := range cell(firstItem) {
		require.NoError(w.t, errors.Join(w.judge.read(c), w.judge.write(c)))
	}
	require.NoError(w.t, w.judge.view(everything))
	graphtest.Check(w.t, w.judge.g)
	require.True(w.t, w.serializable(), "no order explains this history:\n%s", w.describe())
}
