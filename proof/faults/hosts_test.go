package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
)

func underBothStrategies(t *testing.T, test func(t *testing.T, settings graph.GraphSettings)) {
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		t.Run(strategy.String(), func(t *testing.T) {
			settings := graphtest.Settings(t)
			settings.Strategy, settings.MaxSize = strategy, 64<<20
			test(t, settings)
		})
	}
}

// peerOf names the graph of another host, in the same directory.
func peerOf(settings graph.GraphSettings, n int) graph.GraphSettings {
	name := fmt.Sprint("peer", n)
	return graph.GraphSettings{Name: name, Host: name, Dir: settings.Dir, Strategy: settings.Strategy, MaxSize: 64 << 20}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func connect(t testing.TB, from, to *graph.Graph) *sitetest.Link {
	t.Helper()
	link, err := sitetest.Connect(from, to)
	require.NoError(t, err)
	return link // it closes with its graph
}

func requireSame(t testing.TB, g *graph.Graph, others ...*graph.Graph) {
	t.Helper()
	for _, other := range others {
		require.Equal(t, must(sitetest.Describe(g)), must(sitetest.Describe(other)), "on the host %s", other.Name())
		graphtest.Check(t, other)
	}
}

func converge(t testing.TB, g *graph.Graph, others ...*graph.Graph) {
	t.Helper()
	require.NoError(t, sitetest.Settle(append(others, g)...))
	requireSame(t, g, others...)
}

// courier carries changes both ways between the graph and peer N, where it also counts up. It says when it has
// carried some, and when told to stop it carries the rest with the same cursors.
var courier = role("courier", func(o orders) error {
	peer, err := graph.Open(peerOf(o.GraphSettings, o.N))
	if err != nil {
		return err
	}
	defer peer.Close()
	return runAgent(o, func(g *graph.Graph, n int) error {
		out, errOut := sitetest.Connect(g, peer)
		in, errIn := sitetest.Connect(peer, g)
		if err := errors.Join(errOut, errIn); err != nil {
			return err
		}
		shared, err := peer.NodeByName("shared")
		if err != nil {
			return err
		}
		mine, last := graph.NewKey[uint64](peer.Name()), uint64(0)
		err = untilTold(func(round uint64) error {
			if last = round; round == 30 {
				proctest.Say("ready")
			}
			limits := graph.Limits{Rows: 1 + rand.IntN(40)}
			return errors.Join(mine.Set(shared, round), errorOf(in.Step(limits)), errorOf(out.Step(limits)), out.Beat(), in.Beat())
		})
		proctest.Say(last)
		for _, asked := proctest.Hear(); asked && err == nil; _, asked = proctest.Hear() {
			err = announce(sitetest.Drain(out, in))
		}
		return err
	})
})

// builder counts on the shared node, and replaces a hub and its spokes, until it is told to stop.
var builder = agentRole("builder", func(g *graph.Graph, n int) error {
	shared, err := g.NodeByName("shared")
	if announce(err) != nil {
		return err
	}
	var hub graph.Node
	rounds := uint64(0)
	err = untilTold(func(round uint64) (err error) {
		if rounds = round; round%30 == 1 {
			if round > 1 {
				err = g.DeleteNode(hub)
			}
			var inserting error
			hub, inserting = g.InsertNode(nameOf("hub", n), "thing", image.Is(filling(round, 40_000)))
			err = errors.Join(err, inserting)
		}
		name := nameOf(nameOf("spoke", n), int(round%47))
		if old, missing := g.NodeByName(name); missing == nil {
			err = errors.Join(err, g.DeleteNode(old))
		}
		spoke, inserting := g.InsertNode(name, "thing", count.Is(round))
		return errors.Join(err, inserting, errorOf(g.SetEdge(hub, spoke, "has", count.Is(round))), label.Set(shared, wording(round%7)),
			g.Update(func(tx *graph.Tx) error { return increment(tx, shared) }))
	})
	proctest.Say(rounds)
	return err
})

func readNumber(t *testing.T, p *proctest.Process) uint64 {
	n, err := strconv.ParseUint(p.Read(), 10, 64)
	require.NoError(t, err)
	return n
}

func TestTwoProcessesExchangeChangesBesideBusyAgentsAndLoseNone(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		g := graphtest.Attach(t, settings)
		shared := insert(t, g, "shared", count.Is(0))
		peers := []*graph.Graph{graphtest.Attach(t, peerOf(settings, 0)), graphtest.Attach(t, peerOf(settings, 1))}
		converge(t, g, peers...)
		builders := startCrew(t, builder, settings, 2)
		couriers := startCrew(t, courier, settings, len(peers))
		for range sized(3, 1) {
			victim := rand.IntN(len(couriers))
			kill(t, couriers[victim])
			couriers[victim] = ready(t, start(t, courier, settings, victim))
		}
		builders.send()
		total := readNumber(t, builders[0]) + readNumber(t, builders[1])
		couriers.send()
		last := []uint64{readNumber(t, couriers[0]), readNumber(t, couriers[1])}
		for _, i := range []int{0, 1, 0} {
			couriers[i].Send()
			ready(t, couriers[i])
		}
		requireSame(t, g, peers...)
		assert.Equal(t, total, get(t, count, shared))
		for i, peer := range peers {
			assert.Equal(t, last[i], get(t, graph.NewKey[uint64](peer.Name()), shared))
		}
		assert.Empty(t, must(g.Conflicts()), "no attribute has two writing hosts")
		append(builders, couriers...).finish()
	})
}

// Until the first export a delete leaves no word of itself, and a hub's edges are cleared away later.
func TestDeletesThatRaceWithTheFirstExportReachThePeer(t *testing.T) {
	for range sized(15, 2) {
		underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
			g, deleter, peer := graphtest.Attach(t, settings), graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
			nodes := make([]graph.Node, 24)
			for i := range nodes {
				nodes[i] = insert(t, deleter, nameOf("node", i))
				for _, other := range nodes[:i] {
					must(deleter.SetEdge(nodes[i], other, "has"))
				}
			}
			var deleting sync.WaitGroup
			begun, beginAt := make(chan struct{}), rand.IntN(8)
			deleting.Go(func() {
				for i, node := range nodes[2:] {
					if i == beginAt {
						close(begun)
					}
					assert.NoError(t, deleter.DeleteNode(node))
				}
			})
			<-begun
			link := connect(t, g, peer)
			_, err := link.Flush()
			deleting.Wait()
			require.NoError(t, errors.Join(err, sitetest.Drain(link)))
			requireSame(t, g, peer)
			require.Empty(t, must(peer.Conflicts()))
		})
	}
}
