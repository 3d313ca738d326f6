//go:build failpoints

package failpoints

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
)

// race is two agents of one graph, each with a link to the peer once it has exported.
type race struct {
	agents [2]*graph.Graph
	peers  [2]*graph.Graph // two agents of it, since one applies one changeset at a time
	links  [2]*sitetest.Link
	news   *graph.Changeset // of the peer
}

type move func(r *race, agent int) error

func exporting(r *race, agent int) (err error) {
	if r.links[agent] == nil {
		if r.links[agent], err = sitetest.Connect(r.agents[agent], r.peers[agent]); err != nil {
			return err
		}
	}
	cs, err := r.links[agent].Export(graph.Limits{})
	if err != nil || cs.Data == nil {
		return err
	}
	return r.links[agent].Deliver(cs)
}

func onA(do func(*graph.Graph, graph.Node) error) move {
	return func(r *race, agent int) error {
		a, err := r.agents[agent].NodeByName("a")
		return errors.Join(err, do(r.agents[agent], a))
	}
}

func writing(key graph.Key[uint64], value uint64) move {
	return onA(func(_ *graph.Graph, a graph.Node) error { return key.Set(a, value) })
}

var deleting = onA((*graph.Graph).DeleteNode)

func growingAHub(r *race, agent int) error { return makeHub(r.agents[agent]) }

func fetchingACount(r *race, agent int) error {
	a, errA := r.peers[agent].NodeByName("a")
	link, err := sitetest.Connect(r.peers[agent], r.agents[agent])
	if err = errors.Join(errA, err, count.Set(a, 9)); err == nil {
		r.news, err = link.Export(graph.Limits{})
	}
	return err
}

func applying(r *race, agent int) error {
	_, err := r.agents[agent].Apply(r.news.Data)
	return err
}

func inTurn(moves ...move) move {
	return func(r *race, agent int) (failure error) {
		for _, m := range moves {
			failure = errors.Join(failure, m(r, agent))
		}
		return failure
	}
}

var races = []struct {
	name                 string
	before, act, between move
	want                 state // of a; empty if it is deleted
}{
	{"delete and the first export", inTurn(), deleting, exporting, nil},
	{"hub delete and the first export", growingAHub, deleting, exporting, nil},
	{"first export and delete", inTurn(), exporting, deleting, nil},
	{"first export and hub delete", growingAHub, exporting, deleting, nil},
	{"export and delete", inTurn(exporting, writing(count, 5)), exporting, deleting, nil},
	{
		"two exports", inTurn(exporting, writing(count, 5)), exporting, inTurn(writing(twin, 6), growingAHub, exporting),
		state{"a.count": "5", "a.twin": "6"},
	},
	{"apply and write", inTurn(exporting, fetchingACount), applying, writing(twin, 6), state{"a.count": "9", "a.twin": "6"}},
	{"apply and delete", inTurn(exporting, fetchingACount), applying, deleting, nil},
	{
		"export and apply", inTurn(exporting, fetchingACount, writing(twin, 6)), exporting, applying,
		state{"a.count": "9", "a.twin": "6"},
	},
}

// turningPoints are those at which another agent's commit can make a difference.
var turningPoints = map[string]bool{
	"snapshot/advanced": true, "snapshot/closed": true, "tx/active": true, "tx/all-claimed": true, "tx/dated": true,
	"tx/committed": true, "tx/ended": true,
}

// The other agent does no more than its one move, which gives the first no other reason to start again.
func TestOneAgentsMoveAtAnyStepOfAnothersReachesThePeer(t *testing.T) {
	for _, c := range races {
		for nth, passes := 1, 1; nth <= passes; nth++ {
			t.Run(stop{c.name, nth}.String(), func(t *testing.T) {
				tr := &trial{others: others{t: t, settings: graph.GraphSettings{Dir: graphtest.Dir(t), MaxSize: 64 << 20}}}
				r := new(race)
				for i := range r.agents {
					r.agents[i], r.peers[i] = tr.addHost("robot"), tr.addHost("peer")
				}
				g := r.agents[0]
				a, errA := g.InsertNode("a", "thing", count.Is(1), twin.Is(1))
				b, errB := g.InsertNode("b", "thing")
				_, errEdge := g.SetEdge(a, b, "holds")
				require.NoError(t, errors.Join(errA, errB, errEdge, c.before(r, 0)))

				var between error
				passes = 0
				failpoint.SetHook(func(point string) {
					if turningPoints[point] {
						if passes++; passes == nth {
							failpoint.SetHook(nil)
							passes, between = nth+1, c.between(r, 1)
						}
					}
				})
				err := c.act(r, 0)
				failpoint.SetHook(nil)
				if passes < nth {
					between = c.between(r, 1)
				}
				require.NoError(t, errors.Join(err, between))
				graphtest.Check(t, g)

				// A new cursor would find what an old one has missed.
				for _, link := range r.links {
					if link != nil {
						require.NoError(t, sitetest.Drain(link))
					}
				}
				now := stateOf(t, r.peers[0])
				require.Equal(t, stateOf(t, g), now)
				require.Equal(t, c.want != nil, now["a"] != "", "whether the node is there")
				require.Subset(t, now, c.want)
			})
		}
	}
}
