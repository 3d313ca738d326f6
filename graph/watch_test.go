package graph_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func watch(t *testing.T, g *graph.Graph, filter graph.Filter) *graph.Watcher {
	w, err := g.Watch(filter)
	require.NoError(t, err)
	return w
}

func brief(e graph.Event) string {
	subject := e.Name
	if e.IsEdge {
		subject = fmt.Sprint(e.From, ">", e.To)
	}
	return fmt.Sprint(e.Kind, " ", subject, " ", slices.Sorted(slices.Values(e.Attrs)))
}

func drain(t *testing.T, w *graph.Watcher) (events []string) {
	for {
		e, ok, err := w.Poll()
		require.NoError(t, err)
		if !ok {
			return events
		}
		events = append(events, brief(e))
	}
}

func insertAs(t *testing.T, g *graph.Graph, id uint64, name, typ string, attrs ...graph.Attr) graph.Node {
	n, err := g.InsertNodeWithID(id, name, typ, attrs...)
	require.NoError(t, err)
	return n
}

func TestFiltersPassJustWhatTheyName(t *testing.T) {
	mine, theirs := twoAgents(t)
	base := insertAs(t, mine, 1, "base", "robot", keyCount.Is(0))
	story := []string{
		0: "inserted cup [label]", 1: "inserted 2>1 [count]", 2: "changed base [count total]", 3: "changed cup [label]",
		4: "changed base [total]", 5: "deleted 2>1 [count]", 6: "deleted cup [label]",
	}
	pick := func(steps ...int) (events []string) {
		for _, step := range steps {
			events = append(events, story[step])
		}
		return events
	}
	cases := []struct {
		filter graph.Filter
		want   []string
	}{
		{graph.Filter{}, story},
		{graph.Filter{Existing: true}, append([]string{"inserted base [count]"}, story...)},
		{graph.Filter{Nodes: []graph.Node{base}}, pick(1, 2, 4, 5)},
		{graph.Filter{Types: []string{"cup", "has"}}, pick(0, 1, 3, 5, 6)},
		{graph.Filter{Nodes: []graph.Node{base}, Types: []string{"has"}}, pick(1, 5)},
		{graph.Filter{Attrs: []string{"count"}}, []string{story[1], "changed base [count]", story[5]}},
		{graph.Filter{NotMine: true}, pick(0, 1, 3, 5, 6)},
	}
	// Each filter has a watcher that polls afterwards, and one that sleeps through the story.
	var polling []*graph.Watcher
	var sleeping []<-chan graph.Event
	for _, c := range cases {
		polling, sleeping = append(polling, watch(t, mine, c.filter)), append(sleeping, watch(t, mine, c.filter).Events(t.Context()))
	}

	cup := insertAs(t, theirs, 2, "cup", "cup", keyLabel.Is("red"))
	link(t, theirs, cup, named(t, theirs, "base"), keyCount.Is(1))
	require.NoError(t, base.Set(keyCount.Is(1), keyTotal.Is(1)))
	require.NoError(t, keyLabel.Set(cup, "blue"))
	require.NoError(t, keyTotal.Remove(base))
	require.NoError(t, theirs.DeleteNode(cup))

	for i, c := range cases {
		require.Equal(t, c.want, drain(t, polling[i]), "case %d", i)
		for _, want := range c.want {
			require.Equal(t, want, brief(<-sleeping[i]), "case %d", i)
		}
	}
}

func TestAnEventNamesItsObjectAuthorAndTime(t *testing.T) {
	a, b := twoAgents(t)
	n := insert(t, a, "n", keyCount.Is(0))
	w := watch(t, b, graph.Filter{})
	require.NoError(t, keyCount.Set(n, 5))
	e, err := w.Next(t.Context())
	require.NoError(t, err)
	stamp, err := keyCount.Stamp(n)
	require.NoError(t, err)
	require.Equal(t, graph.Event{
		Kind: graph.Changed, Author: a.AgentID(), Time: stamp.Time, Node: named(t, b, "n"), Name: "n", Type: "thing",
		Attrs: []string{"count"},
	}, e)
	require.EqualValues(t, 5, get(t, keyCount, e.Object()))
}

func TestALappedWatcherIsToldJustWhatDiffers(t *testing.T) {
	g := graphtest.Open(t)
	busy, quiet := insert(t, g, "busy", keyCount.Is(0), keyLabel.Is("same"), keyTotal.Is(0)), insert(t, g, "quiet", keyCount.Is(0))
	doomed := insert(t, g, "reborn")
	w := watch(t, g, graph.Filter{})
	require.NoError(t, keyCount.Set(quiet, 1))
	require.Equal(t, []string{"changed quiet [count]"}, drain(t, w))

	require.NoError(t, g.DeleteNode(doomed))
	insert(t, g, "reborn", keyLabel.Is("new"))
	require.NoError(t, keyTotal.Remove(busy))
	for i := range int32(10_000) {
		require.NoError(t, keyCount.Set(busy, i))
	}
	events := drain(t, w)
	require.Equal(t, []string{"lapped  []", "deleted reborn []"}, events[:2])
	require.ElementsMatch(t, []string{"changed busy [count total]", "inserted reborn [label]"}, events[2:])
}

func TestASleeperHearsOfItsNodeAmidWritesToOthers(t *testing.T) {
	g := graphtest.Open(t)
	busy, wanted := insert(t, g, "busy", keyCount.Is(0)), insert(t, g, "wanted", keyCount.Is(0))
	events := watch(t, g, graph.Filter{Nodes: []graph.Node{wanted}}).Events(t.Context())
	for round := range int32(3) {
		for i := range int32(10_000) {
			require.NoError(t, keyCount.Set(busy, i))
		}
		time.Sleep(150 * time.Millisecond) // long enough for it to skip them
		require.NoError(t, keyCount.Set(wanted, round))
		e := <-events
		for e.Kind == graph.Lapped {
			e = <-events
		}
		require.Equal(t, "changed wanted [count]", brief(e))
	}
}

func TestNothingFallsBetweenTheListingAndTheEvents(t *testing.T) {
	a, b := twoAgents(t)
	const nodes = 600 // few enough that no watcher is lapped
	started := make(chan struct{}, nodes)
	go func() {
		defer close(started)
		for i := range nodes {
			assert.NoError(t, errorOf(a.InsertNode(fmt.Sprint(i), "thing")))
			if i%20 == 0 {
				started <- struct{}{}
				time.Sleep(20 * time.Microsecond)
			}
		}
	}()
	var watchers []*graph.Watcher
	for range started {
		watchers = append(watchers, watch(t, b, graph.Filter{Existing: true}))
	}
	for _, w := range watchers {
		events := drain(t, w)
		require.Len(t, events, nodes)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(events))), nodes)
	}
}

func TestWaitingEndsWithTheContextOrTheWatcher(t *testing.T) {
	g := graphtest.Open(t)
	w := watch(t, g, graph.Filter{})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, errorOf(w.Next(ctx)), context.DeadlineExceeded)

	// An event that the channel could not deliver is not lost.
	insert(t, g, "n")
	ctx, cancel = context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	w.Events(ctx)
	require.Eventually(t, func() bool { return w.Err() != nil }, time.Minute, time.Millisecond)
	require.Equal(t, []string{"inserted n []"}, drain(t, w))

	events := w.Events(t.Context())
	time.AfterFunc(5*time.Millisecond, func() { assert.NoError(t, w.Close()) })
	_, open := <-events
	require.False(t, open)
	require.ErrorIs(t, w.Err(), graph.ErrClosed)
}

func TestUnrelatedWritesDoNotLapASleeper(t *testing.T) {
	a, b := twoAgents(t)
	wanted, other := insert(t, a, "wanted", keyCount.Is(0)), insert(t, a, "other", keyCount.Is(0))
	w, err := b.Watch(graph.Filter{Nodes: []graph.Node{named(t, b, "wanted")}})
	require.NoError(t, err)
	events := w.Events(t.Context())
	// A round counts only if the watcher had fallen asleep in time, which a busy machine can prevent.
	for round := range int32(20) {
		time.Sleep(50 * time.Millisecond)
		for i := range int32(10_000) {
			require.NoError(t, keyCount.Set(other, i))
		}
		require.NoError(t, keyCount.Set(wanted, round))
		require.NoError(t, keyCount.Set(other, 0))
		event := <-events
		if event.Kind == graph.Changed && !event.Listed {
			return
		}
		for event.Kind == graph.Lapped {
			event = <-events
		}
	}
	t.Fatal("the sleeper was lapped every time")
}
