package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// wording is a string that tells its own length. Some fit in a record and some do not.
func wording(round uint64) string {
	length := round * 37 % 250
	return strings.Repeat(string([]byte{byte(length)}), int(length))
}

// repeater runs a step on the node "shared" until it is told to stop.
func repeater(name string, step func(g *graph.Graph, shared graph.Node, n int, round uint64) error) string {
	return agentRole(name, func(g *graph.Graph, n int) error {
		shared, err := g.NodeByName("shared")
		if announce(err) != nil {
			return err
		}
		return untilTold(func(round uint64) error { return step(g, shared, n, round) })
	})
}

var reworder = repeater("reworder", func(_ *graph.Graph, shared graph.Node, _ int, round uint64) error {
	return label.Set(shared, wording(round))
})

func TestAStringThatChangesLengthIsNeverTorn(t *testing.T) {
	settings := graphtest.Settings(t)
	shared := insert(t, graphtest.Attach(t, settings), "shared", label.Is(""))
	writers := startCrew(t, reworder, settings, 2)
	var buffer []byte
	for reads, changes, last := 0, 0, 0; reads < sized(1_000_000, 10_000) || changes < 100; reads++ {
		var err error
		buffer, err = graph.AppendString(buffer[:0], label, shared)
		require.NoError(t, err)
		for _, text := range []string{string(buffer), get(t, label, shared)} {
			if strings.Count(text, string([]byte{byte(len(text))})) != len(text) {
				require.Failf(t, "torn string", "%q", text)
			}
			if len(text) != last {
				changes, last = changes+1, len(text)
			}
		}
	}
	writers.finish()
}

// tallier counts in an attribute of its own, by a plain write, a write that moves the record's values,
// or a transaction. It requires to find each time what it has left.
var tallier = agentRole("tallier", func(g *graph.Graph, n int) error {
	shared, err := g.NodeByName("shared")
	if err != nil {
		return err
	}
	mine, padding := graph.NewKey[uint64](nameOf("tally", n)), graph.NewKey[string](nameOf("padding", n))
	if err := announce(mine.Set(shared, 0)); err != nil {
		return err
	}
	line, _ := proctest.Hear()
	rounds, err := strconv.ParseUint(line, 10, 64)
	for round := uint64(1); round <= rounds && err == nil; round++ {
		if found, err := mine.Get(shared); err != nil || found != round-1 {
			return errors.Join(err, fmt.Errorf("write %d was undone to %d", round-1, found))
		}
		switch round % 8 {
		case 0:
			err = shared.Set(mine.Is(round), padding.Is(wording(round)))
		case 1:
			err = g.Update(func(tx *graph.Tx) error { return mine.Set(tx.Node(shared), round) })
		default:
			err = mine.Set(shared, round)
		}
	}
	return err
})

func TestWritesToDifferentAttributesOfOneNodeNeverUndoEachOther(t *testing.T) {
	settings, rounds := graphtest.Settings(t), sized(200_000, 5000)
	shared := insert(t, graphtest.Attach(t, settings), "shared")
	talliers := startCrew(t, tallier, settings, 2)
	talliers.send(rounds)
	talliers.finish()
	for n := range talliers {
		assert.EqualValues(t, rounds, get(t, graph.NewKey[uint64](nameOf("tally", n)), shared))
	}
}

// remaker deletes the node "shared" and makes it again whenever it is asked, and says the new id.
var remaker = agentRole("remaker", func(g *graph.Graph, _ int) error {
	proctest.Say("ready")
	for _, asked := proctest.Hear(); asked; _, asked = proctest.Hear() {
		node, err := g.NodeByName("shared")
		if err == nil {
			err = g.DeleteNode(node)
		}
		if err == nil {
			node, err = g.InsertNode("shared", "thing", count.Is(0))
		}
		if err != nil {
			return err
		}
		proctest.Say(node.ID())
	}
	return nil
})

func TestANameThatIsMadeAgainIsANewNodeForAll(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	anchor, old := insert(t, g, "anchor"), []graph.Node{insert(t, g, "shared", count.Is(0))}
	remakers := startCrew(t, remaker, settings, 2)
	var edge graph.Edge
	for round := range 12 {
		// The new node takes the very place of the last thing deleted, which is by turns the node and an edge.
		var err error
		if round%2 == 0 {
			edge, err = g.SetEdge(anchor, old[round], "holds", count.Is(0))
		}
		require.NoError(t, err)
		p := remakers[round/2%2]
		p.Send()
		id := p.Read()
		node := find(t, g, "shared")
		require.Equal(t, id, fmt.Sprint(node.ID()))

		assert.ErrorIs(t, count.Set(edge, 1), graph.ErrNotFound)
		for _, stale := range old {
			_, getErr := count.Get(stale)
			_, idErr := g.NodeByID(stale.ID())
			_, edgeErr := g.SetEdge(anchor, stale, "holds")
			for _, err := range []error{getErr, idErr, edgeErr, count.Set(stale, 1), g.DeleteNode(stale)} {
				require.ErrorIs(t, err, graph.ErrNotFound)
			}
		}
		assert.Zero(t, get(t, count, node))
		old = append(old, node)
	}
}

// churner makes N changes to a thousand names. One in sixteen is an insert or a delete.
var churner = agentRole("churner", func(g *graph.Graph, changes int) (err error) {
	var nodes [1000]*graph.Node
	for change := uint64(0); change < uint64(changes) && err == nil; change++ {
		switch i := rand.IntN(len(nodes)); {
		case nodes[i] == nil:
			nodes[i] = new(graph.Node)
			*nodes[i], err = g.InsertNode(fmt.Sprint(g.AgentID(), " ", i), "thing", count.Is(change))
		case change%32 == 0:
			err, nodes[i] = g.DeleteNode(*nodes[i]), nil
		default:
			err = count.Set(*nodes[i], change)
		}
	}
	return err
})

func TestAWatcherThatSleepsThroughAMillionChangesEndsWithTheFinalState(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	gone, changed := insert(t, g, "gone", count.Is(0)), insert(t, g, "changed", count.Is(0))
	w, told := watch(t, g, graph.Filter{Existing: true}), map[string]uint64{}
	catchUp(t, w, told)

	require.NoError(t, errors.Join(g.DeleteNode(gone), count.Set(changed, 1)))
	changes := sized(500_000, 10_000)
	crew{start(t, churner, settings, changes), start(t, churner, settings, changes)}.finish()
	assert.True(t, catchUp(t, w, told), "the watcher is told that it was lapped")

	nodes, err := collect(g.Nodes())
	require.NoError(t, err)
	final := map[string]uint64{}
	for _, node := range nodes {
		final[node.Name()] = get(t, count, node)
	}
	assert.Equal(t, final, told)
}

// catchUp applies the events that are waiting to a copy of a graph that is at rest.
func catchUp(t *testing.T, w *graph.Watcher, told map[string]uint64) (lapped bool) {
	for {
		event, ok, err := w.Poll()
		require.NoError(t, err)
		switch {
		case !ok:
			return lapped
		case event.Kind == graph.Lapped:
			lapped = true
		case event.Kind == graph.Deleted:
			delete(told, event.Name)
		default:
			told[event.Name] = get(t, count, event.Node)
		}
	}
}
