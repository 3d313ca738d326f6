package graph_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
)

// upheaval is a simulation in which more happens than writes and lost messages. Each history has a few of these events.
type upheaval struct {
	simulation
	has     map[string]bool
	excused map[uint64]bool // writes that may be lost
	secrets map[uint64]int  // the host that each must stay on
	basis   map[uint64]uint64
	states  map[string][]string // that the history of each node must have
	saved   map[int][]byte
	queues  map[queueOf][]*graph.Changeset
}

var events = []struct {
	name  string
	oneIn int // of the histories
	do    func(u *upheaval, host int)
}{
	{"local attribute", 4, func(u *upheaval, host int) { u.toggle(host, localZ) }},
	{"local type", 5, func(u *upheaval, host int) { u.toggle(host, localOther) }},
	{"owner", 5, func(u *upheaval, host int) {
		u.toggle(host, graph.Rule{Kind: graph.HostOwned, Attr: "y", Host: pick(&u.simulation, simulatedHosts)})
	}},
	{"archive", 4, func(u *upheaval, host int) { require.NoError(u, u.graphs[host].Declare(archivedThing)) }},
	{"forget", 5, (*upheaval).forget},
	{"restore", 4, (*upheaval).saveOrRestore},
	{"gap", 3, (*upheaval).overrunFeed},
	{"collection", 12, func(u *upheaval, host int) { buryMany(u, u.graphs[host], fmt.Sprint(u.Uint64())) }},
}

var (
	simulatedHosts = []string{"a", "b", "c"}
	localZ         = graph.Rule{Kind: graph.LocalAttr, Attr: "z"}
	localOther     = graph.Rule{Kind: graph.LocalType, Type: "other"}
	archivedThing  = graph.Rule{Kind: graph.Archived, Type: "thing"}
)

func hasRule(g *graph.Graph, rule graph.Rule) bool { return slices.Contains(must(g.Rules()), rule) }

func (u *upheaval) toggle(host int, rule graph.Rule) {
	g := u.graphs[host]
	if !hasRule(g, rule) {
		require.NoError(u, g.Declare(rule))
		return
	}
	require.NoError(u, g.Revoke(rule))
	u.publish(host)
}

// publish lets a host's secrets go where they will.
func (u *upheaval) publish(host int) {
	for n, keeper := range u.secrets {
		if keeper == host {
			delete(u.secrets, n)
		}
	}
}

// lose excuses what only this host may have had, and gives it new cursors.
func (u *upheaval) lose(host int, next *graph.Graph) {
	old, first, second := u.graphs[host], u.held(u.graphs[(host+1)%3]), u.held(u.graphs[(host+2)%3])
	for n := range u.writes {
		u.excused[n] = u.excused[n] || !first[n] && !second[n]
	}
	u.graphs[host] = next
	u.delayed = slices.DeleteFunc(u.delayed, func(d delivery) bool { return d.to == old })
	renewed := map[*graph.Graph]*graph.Graph{old: next}
	for i, p := range u.pipes {
		if p.from == old || p.to == old {
			require.NoError(u, p.Close())
			u.pipes[i] = connect(u, cmp.Or(renewed[p.from], p.from), cmp.Or(renewed[p.to], p.to))
		}
	}
}

func (u *upheaval) forget(host int) {
	require.NoError(u, u.graphs[host].Forget())
	u.lose(host, u.graphs[host])
}

func (u *upheaval) saveOrRestore(host int) {
	if u.saved[host] == nil {
		var file bytes.Buffer
		must(snapshot.Write(&file, u.graphs[host]))
		u.saved[host] = file.Bytes()
		return
	}
	next := newSite(u, u.graphs[host].Strategy(), simulatedHosts[host])
	must(snapshot.Restore(next, bytes.NewReader(u.saved[host]), false))
	u.saved[host] = nil
	clear(u.states)
	u.publish(host) // the snapshot may be from before the rule, or from after an earlier end of it
	u.lose(host, next)
}

// overrunFeed writes more than a ring holds, so that the host's cursors must look for what has changed.
func (u *upheaval) overrunFeed(host int) {
	g, name := u.graphs[host], "noise of "+simulatedHosts[host]
	node, err := g.NodeByName(name)
	if err != nil {
		node = insert(u, g, name)
	}
	for range 5000 {
		err = keyTotal.Set(node, 0)
	}
	require.NoError(u, err)
}

// buryMany makes so many tombstones that the host lets go of all its older ones.
func buryMany(t testing.TB, g *graph.Graph, name string) {
	nodes := make([]graph.Node, 2100)
	for i := range nodes {
		nodes[i] = must(g.InsertNode(fmt.Sprint(name, " ", i), "mayfly"))
	}
	must(g.Merkle())
	for _, node := range nodes {
		require.NoError(t, g.DeleteNode(node))
	}
	must(g.Merkle())
}

func (u *upheaval) step(host int) {
	g, first := u.graphs[host], u.last
	isOfAnother := func(r graph.Rule) bool { return r.Host != "" && r.Host != simulatedHosts[host] }
	switch op := u.IntN(10); {
	case op < 5 && slices.ContainsFunc(must(g.Rules()), isOfAnother): // act expects no refusal
		u.replacing(g, u.writeSeveralNodes)
	case op < 5:
		u.act(g)
		u.replacing(g, u.mendDecisions)
	case op < 7:
		u.replacing(g, u.decide)
	case op < 8:
		u.replacing(g, u.writeSeveralNodes)
	default:
		u.replacing(g, func(g *graph.Graph) error { return u.writeTwins(g, simulatedHosts[host]) })
	}
	for n := first + 1; n <= u.last; n++ {
		if u.writes[n].attr == "z" && hasRule(g, localZ) {
			u.secrets[n] = host
		}
	}
	if hasRule(g, archivedThing) && !u.has["local attribute"] && !u.has["local type"] {
		for n, err := range g.NodesByType("thing") {
			require.NoError(u, err)
			if attrs := must(n.Attrs()); slices.ContainsFunc(attrs, func(a graph.Attr) bool { return numberOf(a) > first }) {
				u.states[n.Name()] = append(u.states[n.Name()], spell(attrs))
			}
		}
	}
}

func (u *upheaval) run(orderly bool) {
	for _, from := range u.graphs {
		for _, to := range u.graphs {
			if from != to {
				u.pipes = append(u.pipes, connect(u, from, to))
			}
		}
	}
	traffic := 1 + u.IntN(8)
	for range 60 {
		u.step(u.IntN(len(u.graphs)))
		if event := pick(&u.simulation, events); u.has[event.name] && (event.oneIn < 10 || u.IntN(4) == 0) {
			host := u.IntN(len(u.graphs))

			event.do(u, host)
		}
		for range u.IntN(1 + traffic) {
			if orderly {
				u.carryInOrder()
			} else {
				u.carry()
			}
		}
		for host := range u.graphs {
			u.requireNoMixedRecord(host)
			u.requireNoLeak(host)
		}
	}
	u.comeToRest()
	u.requireNothingLost()
}

func (u *upheaval) comeToRest() {
	for _, g := range u.graphs {
		for _, rule := range []graph.Rule{localZ, localOther} {
			if hasRule(g, rule) {
				require.NoError(u, g.Revoke(rule))
			}
		}
	}
	for _, late := range u.delayed {
		late.deliver(late.cs)
	}
	for round, rows := 0, 1; rows != 0; round++ {
		require.Less(u, round, 20, "the graphs never come to rest")
		rows = 0
		for _, p := range u.pipes {
			p.Rewind()
			p.RewindLarge()
			if rows += p.flush(); u.has["collection"] { // no cursor tells of a tombstone that is gone
				rows += p.repair()
			}
		}
	}
	for _, p := range u.pipes {
		require.Zero(u, p.repair(), "the Merkle trees differ")
		require.Equal(u, describe(u, p.from), describe(u, p.to))
		require.Equal(u, must(p.from.Rules()), must(p.to.Rules()))
		for _, refused := range must(p.to.Quarantine()) {
			require.Contains(u, refused.Reason, "belongs to host")
		}
		for _, name := range simulatedNames {
			require.ElementsMatch(u, historyOf(u.T, p.from, name), historyOf(u.T, p.to, name))
		}
	}
}

func TestRandomHistoriesWithRulesRestoresAndGapsConvergeAndMixNothing(t *testing.T) {
	histories := *siteHistories / 2
	if testing.Short() {
		histories /= 10
	}
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		for seed := *siteSeed; seed < *siteSeed+uint64(histories); seed++ {
			t.Run(fmt.Sprintf("%v/-site-seed=%d", strategy, seed), func(t *testing.T) {
				u := upheaval{
					simulation: simulation{
						T: t, Rand: rand.New(rand.NewPCG(seed, 1)), mv: strategy == graph.MVRegister,
						writes: map[uint64]simulatedWrite{}, replaced: map[uint64]bool{},
					},
					has: map[string]bool{}, excused: map[uint64]bool{}, secrets: map[uint64]int{}, basis: map[uint64]uint64{},
					states: map[string][]string{}, saved: map[int][]byte{}, queues: map[queueOf][]*graph.Changeset{},
				}
				for _, event := range events {
					if u.IntN(event.oneIn) == 0 {
						u.has[event.name] = true
						t.Log("with", event.name)
					}
				}
				for _, host := range simulatedHosts {
					u.graphs = append(u.graphs, newSite(t, strategy, host))
				}
				u.run(u.IntN(3) == 0)
			})
		}
	}
}
