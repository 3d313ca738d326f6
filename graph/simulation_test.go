package graph_test

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

var (
	siteHistories = flag.Int("site-histories", 120, "how many histories of three graphs to simulate under each strategy")
	siteSeed      = flag.Uint64("site-seed", 1, "the seed of the first")
)

// simulation drives real graphs and cursors over links that lose, delay and repeat changesets.
// Every write has a number of its own as its value.
type simulation struct {
	*testing.T
	*rand.Rand
	graphs  []*graph.Graph
	pipes   []*pipe
	delayed []delivery
	mv      bool

	writes   map[uint64]simulatedWrite
	replaced map[uint64]bool // by a writer whose graph had it
	last     uint64
}

type delivery struct {
	*pipe
	cs *graph.Changeset
}

type simulatedWrite struct{ subject, attr string }

var (
	simulatedNames = []string{"p", "q", "r", "s"}
	simulatedAttrs = []string{"w", "x", "y", "z"}
)

func pick[T any](s *simulation, from []T) T { return from[s.IntN(len(from))] }

func (s *simulation) value(subject, attr string) graph.Attr {
	s.last++
	s.writes[s.last] = simulatedWrite{subject, attr}
	raw := make([]byte, pick(s, []int{8, 8, 8, 8, 8, 8, 24, 300, 5000, 40_000}))
	binary.LittleEndian.PutUint64(raw, s.last)
	return graph.NewAttr(attr, graph.ValueOf(raw))
}

func numberOf(a graph.Attr) uint64 { return binary.LittleEndian.Uint64(a.Value().Bytes()) }

// held returns the writes that a graph shows or reports.
func (s *simulation) held(g *graph.Graph) map[uint64]bool {
	held := map[uint64]bool{}
	note := func(attrs []graph.Attr, err error) {
		require.NoError(s, err)
		for _, a := range attrs {
			held[numberOf(a)] = true
		}
	}
	for n, err := range g.Nodes() {
		require.NoError(s, err)
		note(n.Attrs())
	}
	for e, err := range g.Edges() {
		require.NoError(s, err)
		note(e.Attrs())
	}
	for _, c := range conflicts(s, g) {
		note(c.Lost.Values, nil)
	}
	return held
}

// act makes a local change. Whatever the graph no longer holds afterwards, its agent has knowingly replaced.
func (s *simulation) act(g *graph.Graph) {
	before, first := s.held(g), s.last
	var target graph.Object
	name, other := pick(s, simulatedNames), pick(s, simulatedNames)
	node, err := g.NodeByName(name)
	to, errTo := g.NodeByName(other)
	subject, attr, second := name, pick(s, simulatedAttrs), pick(s, simulatedAttrs)
	if target = node; err == nil && errTo == nil && s.IntN(3) == 0 {
		subject = name + other
		target, err = g.SetEdge(node, to, "has")
		require.NoError(s, err)
	}
	switch op := s.IntN(20); {
	case errors.Is(err, graph.ErrNotFound) && op < 4:
		_, err = g.InsertNodeWithID(s.Uint64N(3), name, "thing", s.value(name, attr))
	case errors.Is(err, graph.ErrNotFound):
		_, err = g.InsertNode(name, pick(s, []string{"thing", "thing", "thing", "other"}), s.value(name, attr))
	case op < 8:
		err = target.Set(s.value(subject, attr))
	case op < 11 && attr != second:
		err = target.Set(s.value(subject, attr), s.value(subject, second))
	case op < 14:
		value := s.value(subject, attr)
		err = g.Update(func(tx *graph.Tx) error {
			var o graph.Object = tx.Node(node)
			if edge, ok := target.(graph.Edge); ok {
				o = tx.Edge(edge)
			}
			_, _ = o.Attr(second)
			return o.Set(value)
		})
	case op < 16:
		err = target.Remove(attr)
	case op < 17 && subject == name:
		err = g.DeleteNode(node)
	case op < 18 && subject != name:
		err = g.DeleteEdge(target.(graph.Edge))
	case op >= 18:
		if open := conflicts(s, g); len(open) != 0 {
			err = g.Resolve(pick(s, open).ID, pick(s, []graph.Resolver{graph.KeepShown, graph.TakeLost}))
		}
	}
	if errors.Is(err, graph.ErrNotFound) || errors.Is(err, graph.ErrExists) {
		maps.DeleteFunc(s.writes, func(n uint64, _ simulatedWrite) bool { return n > first })
		return
	}
	require.NoError(s, err)
	after := s.held(g)
	for n := range before {
		s.replaced[n] = s.replaced[n] || !after[n]
	}
	for n := first + 1; n <= s.last; n++ {
		require.True(s, after[n], "a write is not seen on its own host")
	}
}

func (s *simulation) carry() {
	i := s.IntN(len(s.pipes))
	p := s.pipes[i]
	switch op := s.IntN(20); {
	case op < 10:
		if cs := p.next(graph.Limits{Rows: 1 + s.IntN(4)}); cs.Data != nil {
			p.deliver(cs)
		}
	case op < 14:
		if cs := p.next(graph.Limits{Rows: 1 + s.IntN(4)}); cs.Data != nil {
			s.delayed = append(s.delayed, delivery{p, cs})
		}
	case op < 16 && len(s.delayed) != 0:
		late := pick(s, s.delayed)
		late.deliver(late.cs)
	case op < 17:
		p.Rewind()
		p.RewindLarge()
	case op < 18:
		require.NoError(s, p.Close())
		s.pipes[i] = connect(s, p.from, p.to)
	default:
		p.beat()
	}
}

func (s *simulation) run() {
	for _, from := range s.graphs {
		for _, to := range s.graphs {
			if from != to {
				s.pipes = append(s.pipes, connect(s, from, to))
			}
		}
	}
	traffic := 1 + s.IntN(6)
	for range 60 {
		s.act(pick(s, s.graphs))
		for range s.IntN(1 + traffic) {
			s.carry()
		}
	}
	// The cursors alone must be enough.
	for round, rows := 0, 1; rows != 0; round++ {
		require.Less(s, round, 20, "the graphs never come to rest")
		rows = 0
		for _, p := range s.pipes {
			p.Rewind()
			p.RewindLarge()
			rows += p.flush()
		}
	}
	for _, late := range s.delayed {
		require.Zero(s, late.deliver(late.cs).Changed, "an old changeset is news")
	}
	for _, p := range s.pipes {
		require.Zero(s, p.repair(), "the Merkle trees differ")
		require.Equal(s, describe(s, p.from), describe(s, p.to))
		refused, err := p.to.Quarantine()
		require.NoError(s, err)
		require.Empty(s, refused)
	}
	held := s.held(s.graphs[0])
	for n, write := range s.writes {
		require.True(s, !s.mv || held[n] || s.replaced[n], "write %d of %v is lost", n, write)
	}
}

func TestRandomHistoriesConvergeAndLoseNothing(t *testing.T) {
	histories := *siteHistories
	if testing.Short() {
		histories /= 10
	}
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		for seed := *siteSeed; seed < *siteSeed+uint64(histories) && !t.Failed(); seed++ {
			t.Run(fmt.Sprintf("%v/-site-seed=%d", strategy, seed), func(t *testing.T) {
				s := simulation{
					T: t, Rand: rand.New(rand.NewPCG(seed, 0)), mv: strategy == graph.MVRegister,
					writes: map[uint64]simulatedWrite{}, replaced: map[uint64]bool{},
				}
				for _, host := range []string{"a", "b", "c"} {
					s.graphs = append(s.graphs, newSite(t, strategy, host))
				}
				s.run()
			})
		}
	}
}
