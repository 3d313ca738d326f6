package graph_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/lww"
)

func roundTrip[T graph.Storable](t *testing.T, writer, reader graph.Object, code graph.Type, values ...T) {
	k := graph.NewKey[T](code.String())
	for _, v := range values {
		require.NoError(t, k.Set(writer, v))
		require.Equal(t, v, get(t, k, reader))
		a, err := reader.Attr(k.Name())
		require.NoError(t, err)
		require.Equal(t, code, a.Value().Type())
		require.Equal(t, v, a.Value().Any())
		require.True(t, a.Value().Equal(graph.ValueOf(v)))
	}
}

func TestEveryTypeSurvivesOnNodesAndEdges(t *testing.T) {
	a, b := twoAgents(t)
	n := insert(t, a, "n")
	e, m := link(t, a, n, n), named(t, b, "n")
	for _, pair := range [][2]graph.Object{{n, m}, {e, collect(t, m.EdgesIn())[0]}} {
		w, r := pair[0], pair[1]
		roundTrip(t, w, r, 0, "", "a", "a\x00\xff", strings.Repeat("x", 192), strings.Repeat("y", 193), "short")
		roundTrip[int32](t, w, r, 1, math.MinInt32, -1, math.MaxInt32)
		roundTrip(t, w, r, 2, float32(math.Inf(-1)), math.SmallestNonzeroFloat32)
		roundTrip(t, w, r, 3, []float32{1}, nil, make([]float32, 20000), []float32{1, 2, 3})
		roundTrip(t, w, r, 4, true, false, true)
		roundTrip(t, w, r, 5, []byte{255}, nil, make([]byte, 70001))
		roundTrip[uint32](t, w, r, 6, math.MaxUint32, 0)
		roundTrip[uint64](t, w, r, 7, math.MaxUint64, 1)
		roundTrip(t, w, r, 8, math.MaxFloat64, -0.1)
		roundTrip(t, w, r, 9, []uint64{math.MaxUint64, 0}, make([]uint64, 25))
		roundTrip(t, w, r, 10, [2]float32{1, 2}, [2]float32{3, 4})
		roundTrip(t, w, r, 11, [3]float32{1, 2, 3}, [3]float32{4, 5, 6})
		roundTrip(t, w, r, 12, [4]float32{1, 2, 3, 4}, [4]float32{})
		roundTrip(t, w, r, 13, [6]float32{1, 2, 3, 4, 5, 6}, [6]float32{5: 1})
		infos, err := r.List()
		require.NoError(t, err)
		require.Len(t, infos, 14)
		require.Equal(t, graph.AttrInfo{Name: "bytes", Type: graph.Bytes, Size: 70001, Stamp: infos[1].Stamp}, infos[1])
	}
}

func TestAWriteIsStampedWithTheClockAndItsAuthor(t *testing.T) {
	a, b := twoAgents(t)
	n := insert(t, a, "n", keyCount.Is(0), keyLabel.Is(""))
	untouched, err := keyLabel.Stamp(n)
	require.NoError(t, err)
	m, last := named(t, b, "n"), lww.Stamp{}
	for i, write := range []func() error{
		func() error { return keyCount.Set(n, 1) },
		func() error { return m.Set(keyCount.Is(2)) },
		func() error { return n.Set(keyCount.Is(3), keyTotal.Is(3)) },
		func() error { return b.Update(func(tx *graph.Tx) error { return keyCount.Set(tx.Node(m), 4) }) },
	} {
		before := lww.Now()
		require.NoError(t, write())
		stamp, err := keyCount.Stamp(n)
		require.NoError(t, err)
		require.Equal(t, []*graph.Graph{a, b}[i%2].AgentID(), stamp.Agent)
		require.True(t, before <= stamp.Time && stamp.Time <= lww.Now() && stamp.Time > last.Time)
		last = stamp
	}
	stamp, err := keyLabel.Stamp(m)
	require.NoError(t, err)
	require.Equal(t, untouched, stamp)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(1), keyLabel.Is("a"))
	before, wrong := readModel(t, g), graph.NewKey[float32]("count")
	long := strings.Repeat("n", graph.MaxNameLength+1)
	var many []graph.Attr
	for i := range graph.MaxAttrs - 1 {
		many = append(many, graph.NewAttr(fmt.Sprint(i), graph.ValueOf(true)))
	}
	for want, failures := range map[error][]error{
		graph.ErrType:     {wrong.Set(n, 1), errorOf(wrong.Get(n)), n.Set(keyLabel.Is("b"), wrong.Is(2))},
		graph.ErrNotFound: {n.Remove("count", "absent"), errorOf(keyTotal.Get(n)), errorOf(g.EdgeByKey(n, n, "has"))},
		graph.ErrExists:   {errorOf(g.InsertNode("n", "other")), errorOf(g.InsertNodeWithID(n.ID(), "m", "thing"))},
		graph.ErrLimit: {
			n.Set(keyLabel.Is("b"), keyImage.Is(make([]byte, graph.MaxValueSize+1))), n.Set(many...),
			errorOf(g.InsertNode(long, "thing")), errorOf(g.InsertNode("m", long)), graph.NewKey[bool](long).Set(n, true),
			errorOf(graph.Borrow(g, keyPose, math.MaxInt)),
		},
		graph.ErrInvalid: {
			keyCount.Set(graph.Node{}, 1), keyCount.Set(nil, 1), errorOf(keyCount.Get((*graph.Edge)(nil))),
			graph.Key[int32]{}.Set(n, 1), errorOf(graph.Key[int32]{}.Get(n)), g.DeleteEdge(graph.Edge{}),
			errorOf(g.SetEdge(n, graph.Node{}, "has")), errorOf(graph.Borrow(g, keyPose, -1)),
			errorOf(graph.ValueFromBytes(graph.Float32s, make([]byte, 5))), errorOf(graph.ParseType("int")),
		},
	} {
		for i, err := range failures {
			require.ErrorIs(t, err, want, "case %d", i)
		}
	}
	require.Equal(t, before, readModel(t, g))
}

func TestTheLargestRecordWorks(t *testing.T) {
	g := graphtest.Open(t)
	name, attrs := strings.Repeat("n", graph.MaxNameLength), []graph.Attr{keyCount.Is(0)}
	for i := range graph.MaxAttrs - 1 {
		attrs = append(attrs, graph.NewAttr(fmt.Sprint(i), graph.ValueOf(fmt.Sprintf("%192d", i))))
	}
	n := insert(t, g, name, attrs...)
	require.NoError(t, keyCount.Set(n, 5))
	c, err := named(t, g, name).Copy()
	require.NoError(t, err)
	attrs[0] = keyCount.Is(5)
	require.Equal(t, flatten(attrs), flatten(c.Attrs))
}

func TestAnyNameAndIDIsAllowed(t *testing.T) {
	g := graphtest.Open(t)
	for id, name := range map[uint64]string{0: "", math.MaxUint64: "\x00\xff/ ", 1_000_001: "niño"} {
		n, err := g.InsertNodeWithID(id, name, name, graph.NewAttr(name, graph.ValueOf(name)))
		require.NoError(t, err)
		require.Equal(t, id, named(t, g, name).ID())
		require.Equal(t, name, get(t, graph.NewKey[string](name), n))
		require.Equal(t, name, collect(t, g.NodesByType(name))[0].Type())
		require.NoError(t, g.DeleteNode(n))
	}
	require.Greater(t, insert(t, g, "automatic").ID(), uint64(1_000_001), "an id that has been used is not given out")
}

func TestABoundAttributeIsARegister(t *testing.T) {
	bound := keyCount.Of(insert(t, graphtest.Open(t), "n"))
	for _, r := range []graph.Register[int32]{bound, lww.NewRegister[int32](1)} {
		require.NoError(t, r.Set(1))
		require.NoError(t, r.Set(2))
		values, err := r.Values()
		require.NoError(t, err)
		require.Equal(t, []int32{2}, values)
	}
}

func TestCommonCallsAllocateNothing(t *testing.T) {
	g := graphtest.Open(t)
	n := insert(t, g, "n", keyCount.Is(0), keyTotal.Is(0), keyLabel.Is("text"), keyPose.Is([]float32{0, 0, 0}))
	e, vec := link(t, g, n, n, keyCount.Is(0)), graph.NewKey[[3]float32]("vec")
	text, pose := make([]byte, 0, 8), make([]float32, 0, 3)
	for name, call := range map[string]func() error{
		"set":         func() error { return keyTotal.Set(n, 1) },
		"get":         func() error { return errorOf(keyTotal.Get(n)) },
		"set on edge": func() error { return keyCount.Set(e, 1) },
		"get on edge": func() error { return errorOf(keyCount.Get(e)) },
		"set array":   func() error { return vec.Set(n, [3]float32{1, 2, 3}) },
		"get array":   func() error { return errorOf(vec.Get(n)) },
		"set several": func() error { return n.Set(keyCount.Is(1), keyPose.Is([]float32{1, 2, 3})) },
		"string":      func() error { return errorOf(graph.AppendString(text, keyLabel, n)) },
		"slice":       func() error { return errorOf(graph.Append(pose, keyPose, n)) },
		"by name":     func() error { return errorOf(g.NodeByName("n")) },
		"by key":      func() error { return errorOf(g.EdgeByKey(n, n, "has")) },
		"list": func() (last error) {
			for _, last = range g.NodesByType("thing") {
			}
			return last
		},
	} {
		require.NoError(t, vec.Set(n, [3]float32{}))
		require.NoError(t, call(), name)
		require.Zero(t, testing.AllocsPerRun(100, func() { _ = call() }), name)
	}
}
