//go:build failpoints

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// haltAt makes a child say when it first reaches a step, and wait there for a line.
func haltAt(name string) {
	failpoint.SetHook(func(step string) {
		if step == name {
			failpoint.SetHook(nil)
			proctest.Say("ready")
			proctest.Hear()
		}
	})
}

// bulkLoader commits more than one message can tell, and goes no further.
var bulkLoader = agentRole("bulk loader", func(g *graph.Graph, nodes int) error {
	return g.Update(func(tx *graph.Tx) (err error) {
		for i := 0; i < nodes && err == nil; i++ {
			_, err = tx.InsertNode(nameOf("node", i), "thing", count.Is(0))
		}
		haltAt("tx/committed")
		return err
	})
})

func TestAWriterStuckAfterALargeCommitLapsAWatcherOnlyOnce(t *testing.T) {
	const nodes = 2000
	settings := graphtest.Settings(t)
	w := watch(t, graphtest.Attach(t, settings), graph.Filter{})
	ready(t, start(t, bulkLoader, settings, nodes))
	heard := map[graph.EventKind]int{}
	for range nodes + 10 {
		event, ok, err := w.Poll()
		require.NoError(t, err)
		if ok {
			heard[event.Kind]++
		}
	}
	assert.Equal(t, map[graph.EventKind]int{graph.Lapped: 1, graph.Inserted: nodes}, heard)
}

var slowLeaver = role("slow leaver", func(o orders) error {
	g, err := graph.Open(o.GraphSettings)
	if announce(err) != nil {
		return err
	}
	proctest.Hear()
	haltAt("transient/ended")
	return g.Close()
})

var slowJoiner = role("slow joiner", func(o orders) error {
	haltAt("join/locked")
	return runAgent(o, func(g *graph.Graph, _ int) error { return announce(errorOf(g.InsertNode("joiner", "thing"))) })
})

func TestAJoinerNeverEntersATransientGraphThatEndedUnderIt(t *testing.T) {
	settings := transientSettings(t)
	leaver := ready(t, start(t, slowLeaver, settings, 0))
	joiner := ready(t, start(t, slowJoiner, settings, 0))
	for _, p := range []*proctest.Process{leaver, joiner} {
		p.Send()
		ready(t, p)
	}
	leaver.Finish()
	assert.Equal(t, 1, graphtest.Check(t, graphtest.Attach(t, settings)).Nodes)
}
