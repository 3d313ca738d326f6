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

// bulkLoader commits more than one message can tell, and goes no further.
var bulkLoader = agentRole("bulk loader", func(g *graph.Graph, nodes int) error {
	return g.Update(func(tx *graph.Tx) (err error) {
		for i := 0; i < nodes && err == nil; i++ {
			_, err = tx.InsertNode(nameOf("node", i), "thing", count.Is(0))
		}
		failpoint.SetHook(func(step string) {
			if step == "tx/committed" {
				proctest.Say("ready")
				awaitEnd()
			}
		})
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
