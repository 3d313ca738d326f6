package faults

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func eachEnding(t *testing.T, test func(t *testing.T, end func(*proctest.Process))) {
	t.Run("closed", func(t *testing.T) { test(t, (*proctest.Process).Finish) })
	t.Run("killed", func(t *testing.T) { test(t, func(p *proctest.Process) { kill(t, p) }) })
}

func TestWatchersHearAnAgentJoinAndLeave(t *testing.T) {
	eachEnding(t, func(t *testing.T, end func(*proctest.Process)) {
		settings := graphtest.Settings(t)
		w := watch(t, graphtest.Attach(t, settings), graph.Filter{Agents: true})
		settings.AgentName = "guest"
		guest := ready(t, start(t, idler, settings, 0))
		expectEvents(t, w, "joined guest")
		end(guest)
		expectEvents(t, w, "left guest")
	})
}

// tenant owns a node with an edge to the room, and leaves behind one that it has disowned.
var tenant = agentRole("tenant", func(g *graph.Graph, n int) error {
	return announce(g.Update(func(tx *graph.Tx) error {
		room, err := tx.NodeByName("room")
		if err != nil {
			return err
		}
		self, err := tx.InsertNode("tenant", "thing")
		if err != nil {
			return err
		}
		gift, err := tx.InsertNode(nameOf("gift", n), "gift")
		if err != nil {
			return err
		}
		_, err = tx.SetEdge(self, room, "in")
		return errors.Join(err, self.Own(), gift.Own(), gift.Disown())
	}))
})

func TestOwnedNodesGoWithTheirAgent(t *testing.T) {
	eachEnding(t, func(t *testing.T, end func(*proctest.Process)) {
		settings := graphtest.Settings(t)
		g := graphtest.Attach(t, settings)
		insert(t, g, "room")
		p := ready(t, start(t, tenant, settings, 0))
		w := watch(t, g, graph.Filter{})
		end(p)
		expectEvents(t, w, "deleted in", "deleted tenant")
		report := graphtest.Check(t, g)
		assert.Equal(t, 2, report.Nodes, "the room and the gift")
		assert.Zero(t, report.Edges)
	})
}

func TestAPausedAgentKeepsItsNodes(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	insert(t, g, "room")
	pause(t, ready(t, start(t, tenant, settings, 0)))
	graphtest.Check(t, graphtest.Attach(t, settings)) // opening and checking both look for the dead
	owner, err := find(t, g, "tenant").Owner()
	require.NoError(t, err)
	assert.NotZero(t, owner)
}

func TestARestartedAgentCanInsertItsNameAgainAtOnce(t *testing.T) {
	lives := sized(10, 3)
	for _, id := range []uint32{0, 7} {
		settings := graphtest.Settings(t)
		g := graphtest.Attach(t, settings)
		insert(t, g, "room")
		settings.AgentID = id
		for life := range lives {
			kill(t, ready(t, start(t, tenant, settings, life)))
		}
		assert.Equal(t, 1+lives, graphtest.Check(t, g).Nodes, "the room and the gifts")
	}
}
