package faults

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

const contestRounds = 100

func increment(tx *graph.Tx, node graph.Node) error {
	n, err := count.Get(tx.Node(node))
	if err != nil {
		return err
	}
	return count.Set(tx.Node(node), n+1)
}

// contender fights all others for one node and for the indexes. It says when it has done its rounds and then goes
// on, so that the slowest gets no relief from the others' finishing.
var contender = agentRole("contender", func(g *graph.Graph, n int) error {
	shared, err := g.NodeByName("shared")
	if announce(err) != nil {
		return err
	}
	proctest.Hear()
	rounds := uint64(0)
	err = untilTold(func(round uint64) error {
		mine, err := g.InsertNode(nameOf("contender", n), "thing")
		if err != nil {
			return err
		}
		if rounds = round; round == contestRounds {
			defer proctest.Say("ready")
		}
		return errors.Join(g.Update(func(tx *graph.Tx) error { return increment(tx, shared) }),
			label.Set(shared, wording(round)), g.DeleteNode(mine))
	})
	proctest.Say(rounds)
	return err
})

func Test64AgentsAllMakeProgress(t *testing.T) {
	settings := graphtest.Settings(t)
	shared := insert(t, graphtest.Attach(t, settings), "shared", count.Is(0))
	contenders := startCrew(t, contender, settings, sized(64, 4))
	contenders.send()
	for _, p := range contenders {
		ready(t, p)
	}
	contenders.send()
	var rounds []int
	total := 0
	for _, p := range contenders {
		n, err := strconv.Atoi(p.Read())
		require.NoError(t, err)
		rounds, total = append(rounds, n), total+n
	}
	contenders.finish()
	t.Logf("%d rounds, from %d to %d an agent", total, slices.Min(rounds), slices.Max(rounds))
	assert.EqualValues(t, total, get(t, count, shared), "increments")
}

// ticker writes the nodes in turn, one every millisecond.
var ticker = agentRole("ticker", func(g *graph.Graph, n int) error {
	nodes, err := collect(g.Nodes())
	if announce(err) != nil {
		return err
	}
	tick := time.Tick(time.Millisecond)
	return untilTold(func(round uint64) error {
		<-tick
		return count.Set(nodes[(int(round)*7+n*251)%len(nodes)], round)
	})
})

// think keeps a transaction from slipping through between two ticks.
func think(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

func TestATransactionOverAThousandNodesCommitsAmongKilohertzWriters(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	sum := graph.NewKey[uint64]("sum")
	nodes := make([]graph.Node, sized(1000, 50))
	for i := range nodes {
		nodes[i] = insert(t, g, nameOf("node", i), count.Is(0), sum.Is(0))
	}
	tickers := startCrew(t, ticker, settings, 4)
	attempts := make([]int, 30)
	for i := range attempts {
		var total uint64
		require.NoError(t, g.Update(func(tx *graph.Tx) error {
			attempts[i], total = attempts[i]+1, 0
			for _, node := range nodes {
				think(5 * time.Microsecond)
				n, err := count.Get(tx.Node(node)) // the very attribute that the writers change
				if total += n; err != nil {
					return err
				}
				if err := sum.Set(tx.Node(node), total); err != nil {
					return err
				}
			}
			return nil
		}))
		require.Equal(t, total, get(t, sum, nodes[len(nodes)-1]))
	}
	tickers.finish()
	t.Logf("attempts: %v", attempts)
}
