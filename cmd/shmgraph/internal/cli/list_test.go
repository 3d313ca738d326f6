package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestAnEdgeFilterHoldsWhicheverIndexIsNarrowest(t *testing.T) {
	g := graphtest.Open(t)
	insert := func(name string) graph.Node {
		n, err := g.InsertNode(name, "thing")
		require.NoError(t, err)
		return n
	}
	link := func(from, to graph.Node, typ string) {
		_, err := g.SetEdge(from, to, typ)
		require.NoError(t, err)
	}
	hub, sink := insert("hub"), insert("sink")
	for i := range 100 {
		leaf := insert(fmt.Sprint("leaf", i))
		link(hub, leaf, "has")
		link(leaf, sink, "feeds")
		link(sink, leaf, "sees")
	}
	link(hub, sink, "rare")
	link(sink, hub, "rare")

	for i, c := range []struct {
		filter edgeFilter
		want   int
	}{
		{edgeFilter{from: new("hub"), to: new("leaf7")}, 1},
		{edgeFilter{from: new("leaf7"), to: new("hub")}, 0},
		{edgeFilter{from: new("hub"), to: new("sink")}, 1},
		{edgeFilter{from: new("hub"), typ: new("rare")}, 1},
		{edgeFilter{to: new("sink"), typ: new("rare")}, 1},
		{edgeFilter{from: new("hub"), typ: new("has")}, 100},
	} {
		require.NoError(t, g.View(func(tx *graph.Tx) error {
			rows, err := c.filter.list(tx)
			assert.Len(t, rows, c.want, "case %d", i)
			return err
		}))
	}
}
