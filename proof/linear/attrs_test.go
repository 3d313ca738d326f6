package linear

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shmgraph/shmgraph/graph"
)

// attrStore has two cells on a node and two on an edge. One of each pair is a scalar, and the other a list whose
// length varies, so that it is written now in place, now in a new record and now as a large value.
type attrStore struct {
	g    *graph.Graph
	node graph.Node
	edge graph.Edge
}

var (
	scalar = graph.NewKey[uint64]("scalar")
	list   = graph.NewKey[[]uint64]("list")

	errTorn = errors.New("a list is torn")
)

func listOf(value uint64) []uint64 {
	return slices.Repeat([]uint64{value}, [...]int{1, 1, 1, 5, 40}[value%5])
}

func attrOf(cell int, value uint64) graph.Attr {
	if cell%2 == 0 {
		return scalar.Is(value)
	}
	return list.Is(listOf(value))
}

// findOrInsert is for before the first round, when one agent runs at a time.
func findOrInsert(g *graph.Graph, name string, attrs ...graph.Attr) (graph.Node, error) {
	if node, err := g.NodeByName(name); err == nil {
		return node, nil
	}
	return g.InsertNode(name, "fixture", attrs...)
}

func openAttrs(g *graph.Graph) (s attrStore, err error) {
	s.g = g
	if s.node, err = findOrInsert(g, "node", attrOf(0, 0), attrOf(1, 0)); err == nil {
		s.edge, err = g.SetEdge(s.node, s.node, "loop", attrOf(2, 0), attrOf(3, 0))
	}
	return s, err
}

func (s attrStore) through(tx *graph.Tx) attrStore {
	return attrStore{s.g, tx.Node(s.node), tx.Edge(s.edge)}
}

func (s attrStore) object(cell int) graph.Object {
	if cell < 2 {
		return s.node
	}
	return s.edge
}

func (s attrStore) get(cell int) (uint64, error) {
	if cell%2 == 0 {
		return scalar.Get(s.object(cell))
	}
	values, err := list.Get(s.object(cell))
	if err != nil || len(values) == 0 || !slices.Equal(values, listOf(values[0])) {
		return 0, cmp.Or(err, errTorn)
	}
	return values[0], nil
}

func (s attrStore) read(c *call, which cells) error {
	for _, cell := range rand.Perm(cellCount) {
		if which.has(cell) {
			value, err := s.get(cell)
			if c.saw(cell, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s attrStore) write(c *call, which cells, value uint64) error {
	for _, cell := range rand.Perm(cellCount) {
		if which.has(cell) {
			c.put(cell, value)
			if err := s.object(cell).Set(attrOf(cell, value)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s attrStore) readAll() (state, error) {
	var c call
	err := s.read(&c, 1<<cellCount-1)
	return c.Saw, err
}

func (s attrStore) act(c *call, fresh uint64) error {
	cell := rand.IntN(cellCount)
	first := cell &^ 1
	switch c.Kind = pick("get", "get", "set", "set", "set both", "copy", "view"); c.Kind {
	case "get":
		return s.read(c, 1<<cell)
	case "set":
		return s.write(c, 1<<cell, fresh)
	case "set both":
		c.put(first, fresh)
		c.put(first+1, fresh)
		return s.object(cell).Set(attrOf(first, fresh), attrOf(first+1, fresh))
	case "copy":
		attrs, err := s.object(cell).Attrs()
		if err == nil {
			c.saw(first+1, attrs[0].Value().Any().([]uint64)[0])
			c.saw(first, attrs[1].Value().Any().(uint64))
		}
		return err
	default:
		return s.g.View(func(tx *graph.Tx) error { return s.through(tx).read(c, randomCells()) })
	}
}

func pick(kinds ...string) string { return kinds[rand.IntN(len(kinds))] }

var attrClient = newSubject("attributes", openAttrs)

func TestReadsWritesAndViewsOfAttributesAreLinearizable(t *testing.T) { attrClient.check(t) }
