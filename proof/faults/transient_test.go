package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func transientSettings(t *testing.T) graph.GraphSettings {
	settings := graphtest.Settings(t)
	settings.Transient = true
	return settings
}

func TestATransientGraphIsAbsentOnceNobodyIsAttached(t *testing.T) {
	eachEnding(t, func(t *testing.T, end func(*proctest.Process)) {
		settings := transientSettings(t)
		signers := startCrew(t, signer, settings, 2)
		existing := settings
		existing.MustExist = true

		end(signers[0])
		pause(t, signers[1])
		g := graphtest.Attach(t, existing)
		assert.Equal(t, 2, graphtest.Check(t, g).Nodes, "one agent, even a paused one, keeps the graph")
		require.NoError(t, g.Close())

		signers[1].Signal(unix.SIGCONT)
		end(signers[1])
		_, err := graph.Open(existing)
		require.ErrorIs(t, err, graph.ErrNoGraph)
		files, err := os.ReadDir(settings.Dir)
		require.NoError(t, err)
		assert.Empty(t, files)
	})
}

func TestOpeningAnAbandonedTransientGraphMakesANewOne(t *testing.T) {
	settings := transientSettings(t)
	kill(t, ready(t, start(t, signer, settings, 0)))
	assert.Zero(t, graphtest.Check(t, graphtest.Attach(t, settings)).Nodes)
}

func TestTransientNeverAffectsALastingGraph(t *testing.T) {
	eachEnding(t, func(t *testing.T, end func(*proctest.Process)) {
		settings := graphtest.Settings(t)
		end(ready(t, start(t, signer, settings, 0)))
		settings.Transient = true
		end(ready(t, start(t, signer, settings, 1)))
		assert.Equal(t, 2, graphtest.Check(t, graphtest.Attach(t, settings)).Nodes)
	})
}

// passerby attaches for a moment again and again, and requires that meanwhile the name leads to its graph.
var passerby = role("passerby", func(o orders) error {
	proctest.Say("ready")
	visit := func(g *graph.Graph) error {
		mine, err := g.InsertNode(fmt.Sprint(rand.Uint64()), "thing")
		if err != nil {
			return err
		}
		again, err := graph.Open(o.GraphSettings)
		if err != nil {
			return err
		}
		_, err = again.NodeByName(mine.Name())
		return errors.Join(err, again.Close(), count.Set(mine, 1))
	}
	return untilTold(func(round uint64) error {
		g, err := graph.Open(o.GraphSettings)
		if err != nil {
			return err
		}
		if _, err := g.InsertNode("first", "thing"); err == nil {
			proctest.Say("made")
		}
		err = errors.Join(visit(g), g.Close())
		time.Sleep(rand.N(time.Duration(1) << (17 + round%10))) // at some length all are away, on any machine
		return err
	})
})

func TestRacingOpensAndClosesNeverGiveTwoTransientGraphs(t *testing.T) {
	settings := transientSettings(t)
	passersby := startCrew(t, passerby, settings, sized(4, 2))
	for made := range sized(60, 3) {
		i := rand.IntN(len(passersby))
		require.Equal(t, "made", passersby[i].Read())
		if made%3 == 0 {
			kill(t, passersby[i])
			passersby[i] = ready(t, start(t, passerby, settings, i))
		}
	}
	passersby.finish()
	assert.NoFileExists(t, segmentPath(settings))
}

func segmentPath(settings graph.GraphSettings) string {
	return filepath.Join(settings.Dir, settings.Name+".shmgraph")
}
