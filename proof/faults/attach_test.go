package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/shm"
)

// visitor waits for the signal, and then opens, signs and closes the graph again and again.
var visitor = role("visitor", func(o orders) error {
	proctest.Say("ready")
	proctest.Hear()
	return untilTold(func(round uint64) error {
		g, err := graph.Open(o.GraphSettings)
		if err != nil {
			return err
		}
		if round == 1 {
			_, err = g.InsertNode(nameOf("visitor", o.N), "thing")
			err = announce(err)
		}
		return errors.Join(err, g.Close())
	})
})

func TestEveryOpenSucceedsWhileAgentsOpenCloseAndDieAtOnce(t *testing.T) {
	crewSize, kills := sized(6, 3), sized(6, 2)
	for range sized(12, 1) {
		settings := graphtest.Settings(t)
		visitors := startCrew(t, visitor, settings, crewSize)
		visitors.send() // they race to create the graph
		for _, p := range visitors {
			ready(t, p)
		}
		for n := range kills {
			i := rand.IntN(crewSize)
			kill(t, visitors[i])
			visitors[i] = ready(t, start(t, visitor, settings, crewSize+n))
			visitors[i].Send()
			ready(t, visitors[i])
		}
		visitors.finish()
		stats, err := graphtest.Attach(t, settings).Stat()
		require.NoError(t, err)
		assert.Equal(t, crewSize+kills, stats.Nodes, "all have signed the same graph")
		assert.Equal(t, 1, stats.Agents)
	}
}

const imageBytes = 100_000

// pinsPerReader lets a few more readers than there are agent ids use up the table of pins as well.
const pinsPerReader = 5

// holdReaderSlots takes a slot of every table that a reader can be in, and keeps them until the process ends.
func holdReaderSlots(g *graph.Graph) error {
	camera, err := g.NodeByName("camera")
	for i := 0; i < pinsPerReader && err == nil; i++ {
		_, err = graph.Pin(image, camera)
	}
	if err != nil {
		return err
	}
	w, err := g.Watch(graph.Filter{Types: []string{"nothing"}})
	if err != nil {
		return err
	}
	if _, err := w.Next(&impatient{Context: context.Background()}); !errors.Is(err, context.Canceled) {
		return err
	}
	inside := make(chan error)
	go func() { inside <- g.View(func(*graph.Tx) error { inside <- nil; select {} }) }()
	return <-inside
}

// impatient is a context that ends after one look, by when a watcher has taken a slot to sleep in.
type impatient struct {
	context.Context
	asked bool
}

func (c *impatient) Err() (err error) {
	if c.asked {
		err = context.Canceled
	}
	c.asked = true
	return err
}

// hoarder holds all that an agent can, and waits in the middle of a transaction.
var hoarder = agentRole("hoarder", func(g *graph.Graph, _ int) error {
	if err := holdReaderSlots(g); err != nil {
		return err
	}
	camera, err := g.NodeByName("camera")
	if err != nil {
		return err
	}
	picture := image.Is(make([]byte, imageBytes))
	if _, err := graph.Borrow(g, image, imageBytes); err != nil {
		return err
	}
	if err := camera.Set(picture); err != nil {
		return err
	}
	return g.Update(func(tx *graph.Tx) error {
		if _, err := tx.InsertNode("never", "thing", picture); announce(err) != nil {
			return err
		}
		awaitEnd()
		return errors.New("the hoarder was to be killed")
	})
})

func TestMemoryStaysFlatOverAThousandRestarts(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	insert(t, g, "camera", image.Is(make([]byte, imageBytes)))
	require.NoError(t, g.Close()) // so that the restarting agent is its own only survivor
	for range sized(1000, 12) {
		kill(t, ready(t, start(t, hoarder, settings, 0)))
	}
	report := graphtest.Check(t, graphtest.Attach(t, settings))
	t.Logf("%+v", report.Bytes)
	assert.Equal(t, 1, report.Nodes)
	assert.Zero(t, report.Bytes.Kept)
	assert.LessOrEqual(t, report.Bytes.Total, int64(shm.MinSize), "each life took half a megabyte")
}

// readers attaches N times, to use up the tables with few processes.
var readers = role("readers", func(o orders) error {
	for range o.N {
		g, err := graph.Open(o.GraphSettings)
		if err == nil {
			err = holdReaderSlots(g)
		}
		if err != nil {
			return err
		}
	}
	proctest.Say("ready")
	awaitEnd()
	return nil
})

func TestAttachingWorksAfterMoreReadersWereKilledThanThereAreSlots(t *testing.T) {
	const perProcess = 100
	settings := graphtest.Settings(t)
	settings.MaxSize = shm.MinSize
	g := graphtest.Attach(t, settings)
	camera := insert(t, g, "camera", image.Is(make([]byte, imageBytes)))
	for range sized(shm.MaxAgentID/perProcess+2, 2) {
		kill(t, ready(t, start(t, readers, settings, perProcess)))
		require.NoError(t, image.Set(camera, make([]byte, imageBytes)))
	}
	assert.Zero(t, graphtest.Check(t, g).Bytes.Kept, "bytes kept for the views and pins of the dead")
	agents, err := graphtest.Attach(t, settings).Agents()
	require.NoError(t, err)
	assert.Len(t, agents, 2)
}

var signer = agentRole("signer", func(g *graph.Graph, n int) error {
	_, err := g.InsertNode(nameOf("signer", n), "thing")
	return announce(err)
})

func Test256AgentsAttachAndWrite(t *testing.T) {
	settings, size := graphtest.Settings(t), sized(256, 6)
	signers := startCrew(t, signer, settings, size)
	g := graphtest.Attach(t, settings)
	agents, err := g.Agents()
	require.NoError(t, err)
	assert.Len(t, agents, size+1)
	assert.Equal(t, size, graphtest.Check(t, g).Nodes)
	signers.finish()
}

func TestAnAgentIDIsTakenOnlyWhileItsAgentLives(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.AgentID = 7
	first := ready(t, start(t, idler, settings, 0))
	pause(t, first)
	_, err := graph.Open(settings)
	require.ErrorIs(t, err, graph.ErrInUse)
	kill(t, first)
	assert.EqualValues(t, 7, graphtest.Attach(t, settings).AgentID())
}
