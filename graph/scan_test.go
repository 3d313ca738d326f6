package graph_test

import (
	"bytes"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestAScanIsOfOneInstant(t *testing.T) {
	g := graphtest.Open(t)
	version := func(i byte) []graph.Attr {
		attrs := []graph.Attr{graph.NewAttr("number", graph.ValueOf(uint32(i)))}
		for name, size := range map[string]int{"inline": 100, "copied": 1000, "pinned": 10_000} {
			attrs = append(attrs, graph.NewAttr(name, graph.ValueOf(bytes.Repeat([]byte{i}, size))))
		}
		return attrs
	}
	n, err := g.InsertNode("camera", "rgbd", version(0)...)
	require.NoError(t, err)
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for i := range 5000 {
			assert.NoError(t, n.Set(version(byte(i))...))
		}
	}()
	s := graph.Scan{CopyUpTo: 1000, PinRest: true}
	defer s.Release()
	for last := false; !last; {
		last = done.Load()
		require.NoError(t, s.Read(n))
		places, fills := map[graph.ScanPlace]int{}, map[byte]bool{}
		for i := range s.Fields {
			f := &s.Fields[i]
			if places[f.Place]++; f.Place == graph.InBits {
				fills[byte(f.Bits)] = true
			} else {
				fills[s.Bytes(f)[0]], fills[s.Bytes(f)[f.Size-1]] = true, true
			}
		}
		require.Len(t, fills, 1)
		require.Equal(t, map[graph.ScanPlace]int{graph.InBits: 1, graph.InBytes: 2, graph.InPin: 1}, places)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.PinRest, err = false, s.Read(n) }))
}

func TestATokenStandsForOneObjectForGood(t *testing.T) {
	g := graphtest.Open(t)
	n, err := g.InsertNode("a", "thing")
	require.NoError(t, err)
	e, err := g.SetEdge(n, n, "loop")
	require.NoError(t, err)
	for _, want := range []struct {
		graph.Node
		edge graph.Edge
	}{{Node: n}, {edge: e}} {
		node, edge, err := g.ByToken(want.Token() | want.edge.Token())
		require.NoError(t, err)
		assert.True(t, node == want.Node && edge == want.edge)
	}
	require.NoError(t, g.DeleteNode(n))
	_, err = g.InsertNode("a", "thing")
	require.NoError(t, err)
	_, _, err = g.ByToken(n.Token())
	require.ErrorIs(t, err, graph.ErrNotFound)
	for _, madeUp := range []uint64{0, 1<<64 - 1, n.Token() + 8192<<32} {
		_, _, err = g.ByToken(madeUp)
		require.ErrorIs(t, err, graph.ErrInvalid)
	}
}
