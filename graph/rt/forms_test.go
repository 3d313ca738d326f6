package rt_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func floats(name string, values ...float32) graph.Attr {
	return graph.NewAttr(name, graph.ValueOf(values))
}

// ringOf has a slot for each time, whose x is its position plus 1.
func ringOf(headIndex int32, times ...uint64) []graph.Attr {
	moves := make([]float32, 3*len(times))
	for i := range times {
		moves[3*i] = float32(i + 1)
	}
	return []graph.Attr{translation.Is(moves), rotation.Is(make([]float32, len(moves))), timestamps.Is(times), head.Is(headIndex)}
}

func (w world) load(attrs []graph.Attr) graph.Node {
	child := insertNode(w.t, w.g, "child")
	_, err := w.g.SetEdge(w.root, child, rt.EdgeType, attrs...)
	require.NoError(w.t, err)
	return child
}

func TestEveryFormOfEdgeIsReadAndWrittenOn(t *testing.T) {
	move, still := floats("rt_translation", 1, 0, 0), floats("rt_rotation_euler_xyz", 0, 0, 0)
	for name, c := range map[string]struct {
		attrs   []graph.Attr
		history []float64 // x, newest first
		yaw     float64
	}{
		"plain":               {[]graph.Attr{move, still}, []float64{1}, 0},
		"names without rt_":   {[]graph.Attr{floats("translation", 1, 0, 0), floats("rotation_euler_xyz", 0, 0, 2)}, []float64{1}, 2},
		"both names":          {[]graph.Attr{floats("translation", 9, 0, 0), floats("rotation_euler_xyz", 0, 0, 2), move, still}, []float64{1}, 0},
		"only a quaternion":   {[]graph.Attr{move, floats("rt_quaternion", 0, 0, 1, 1)}, []float64{1}, math.Pi / 2},
		"angles come first":   {[]graph.Attr{move, still, floats("rt_quaternion", 0, 0, 1, 1)}, []float64{1}, 0},
		"arrays":              {[]graph.Attr{graph.NewKey[[3]float32]("rt_translation").Is([3]float32{1}), still}, []float64{1}, 0},
		"head after, first":   {ringOf(3, 10, 0, 0, 0), []float64{1}, 0},
		"head after, wrapped": {ringOf(6, 50, 60, 30, 40), []float64{2, 1, 4, 3}, 0},
		"head after, at end":  {ringOf(12, 10, 20, 30, 40), []float64{4, 3, 2, 1}, 0},
		"head after, at 0":    {ringOf(0, 10, 20, 30, 40), []float64{4, 3, 2, 1}, 0},
		"head after, rewound": {ringOf(6, 1, 2, 30, 40), []float64{2, 1}, 0},
		"head after, untimed": {ringOf(3, 0, 0, 0, 0), []float64{1}, 0},
		"head on, first":      {ringOf(3, 0, 10, 0, 0), []float64{2}, 0},
		"head on, wrapped":    {ringOf(0, 40, 10, 20, 30), []float64{1, 4, 3, 2}, 0},
		"head on, a tie":      {ringOf(9, 10, 20, 30, 30), []float64{4, 3, 2, 1}, 0},
		"ring overwritten":    {append(ringOf(6, 10, 20, 0), move, still), []float64{1}, 0},
		"half overwritten":    {append(ringOf(6, 10, 20, 0), move), []float64{1, 1}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			child := w.load(c.attrs)
			var xs []float64
			for _, pose := range w.history(child) {
				xs = append(xs, pose.Translation[0])
			}
			assert.Equal(t, c.history, xs)
			m, err := w.Transform(w.root, child)
			require.NoError(t, err)
			requireNear(t, rt.NewMatrix(rt.Vector{c.history[0]}, rt.Angles{2: c.yaw}), m, 1e-7)

			attrs, err := w.edge(w.root, child).Attrs()
			require.NoError(t, err)
			copied, _, err := rt.PoseIn(attrs, rt.Query{})
			require.NoError(t, err)
			assert.Equal(t, w.history(child)[0], copied)

			for _, ms := range []int64{3, 4, 100, 101, 5} {
				w.set(w.root, child, alongAt(float64(ms), ms))
				assert.InDelta(t, ms, w.x(w.root, child), 0)
			}
		})
	}
}

func TestAnEdgesQuaternionIsKeptInStep(t *testing.T) {
	w := newWorld(t)
	child := w.load([]graph.Attr{floats("rt_quaternion", 0, 0, 0, 1)})
	w.set(w.root, child, rt.Pose{Angles: rt.Angles{math.Pi}})
	assert.InDeltaSlice(t, []float32{1, 0, 0, 0}, get(t, graph.NewKey[[]float32]("rt_quaternion"), w.edge(w.root, child)), 1e-7)
}

func TestAMalformedEdgeIsAnErrorUntilItIsWritten(t *testing.T) {
	nan := float32(math.NaN())
	for cause, attrs := range map[string][]graph.Attr{
		"no floats in rt_translation":        {graph.NewKey[string]("rt_translation").Is("here")},
		"rt_translation has 2 floats":        {floats("rt_translation", 1, 2), floats("rt_rotation_euler_xyz", 0, 0, 0)},
		"rt_rotation_euler_xyz has 6 floats": append(ringOf(3, 1, 2, 3), rotation.Is(make([]float32, 6))),
		"rt_head_index is 30":                ringOf(30, 1, 2, 3),
		"rt_head_index is -3":                ringOf(-3, 1, 2, 3),
		"not finite":                         {floats("rt_translation", 0, 0, 0), floats("rt_rotation_euler_xyz", 0, nan, 0)},
		"quaternion is zero":                 {floats("rt_translation", 0, 0, 0), floats("rt_quaternion", 0, 0, 0, 0)},
	} {
		w := newWorld(t)
		child := w.load(attrs)
		require.ErrorIs(t, w.failure(w.root, child), rt.ErrNoPose)
		require.ErrorContains(t, w.failure(w.root, child), cause)
		w.set(w.root, child, along(5))
		assert.InDelta(t, 5, w.x(w.root, child), 0)
	}
}

// FuzzEdge gives an edge's attributes any lengths and values. Reading must not panic, and a write must win.
func FuzzEdge(f *testing.F) {
	f.Add(uint8(9), uint8(9), uint8(0), uint8(9), int32(3), []byte{1, 2, 3}, uint8(2), uint8(2), int8(0))
	f.Add(uint8(3), uint8(0), uint8(8), uint8(36), int32(6), []byte{9, 0}, uint8(1), uint8(5), int8(3))
	f.Fuzz(func(t *testing.T, moves, turns, quaternions, extras uint8, headIndex int32, times []byte, sampling, ms uint8, history int8) {
		attrs := []graph.Attr{head.Is(headIndex)}
		for name, n := range map[string]uint8{
			"rt_translation": moves, "rt_rotation_euler_xyz": turns, "rt_quaternion": quaternions, "rt_twist_linear": extras, "rt_covariance": extras,
		} {
			values := make([]float32, n)
			for i := range values {
				values[i] = float32(i%5) - 1
			}
			if n > 0 {
				attrs = append(attrs, floats(name, values...))
			}
		}
		wide := make([]uint64, len(times))
		for i, b := range times {
			wide[i] = uint64(int8(b)) // some are enormous
		}
		attrs = append(attrs, timestamps.Is(wide))
		w, q := newWorld(t), at(int64(ms), rt.Sampling(sampling%3))
		child := w.load(attrs)
		copied, _, copyErr := rt.PoseIn(attrs, q)
		live, _, liveErr := w.Pose(child, q)
		require.Equal(t, copyErr == nil, liveErr == nil)
		require.Equal(t, copied, live)

		pose := alongAt(77, int64(ms))
		pose.History = int(history)
		w.set(w.root, child, pose)
		require.InDelta(t, 77, w.x(w.root, child), 0)
	})
}
