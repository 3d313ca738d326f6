package rt_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func at(ms int64, sampling rt.Sampling) rt.Query {
	return rt.Query{Time: time.UnixMilli(ms), Sampling: sampling}
}

func (w world) history(child graph.Node) []rt.Pose {
	w.t.Helper()
	poses, err := w.History(child)
	require.NoError(w.t, err)
	return poses
}

func (w world) pose(child graph.Node, q rt.Query) (rt.Pose, rt.Fit) {
	w.t.Helper()
	pose, fit, err := w.Pose(child, q)
	require.NoError(w.t, err)
	return pose, fit
}

func TestHistoryKeepsTheLatestPosesThroughRewindsAndResizes(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(3, 3))
	base := insertNode(t, w.g, "base")
	var want []rt.Pose
	now, length := int64(1000), rt.DefaultHistory
	for i := range 3000 {
		if now += r.Int64N(10); r.IntN(12) == 0 {
			now = max(now-r.Int64N(60), 1)
		}
		pose := alongAt(float64(i), now)
		if r.IntN(4) == 0 {
			pose.Velocity = &rt.Twist{Angular: rt.Vector{float64(i + 1)}}
		}
		if r.IntN(4) == 0 {
			pose.VelocityCovariance = &rt.Covariance{35: float64(i + 1)}
		}
		written := pose
		if r.IntN(40) == 0 {
			length = []int{1, 2, 3, 5, 17, 30}[r.IntN(6)]
			written.History = length
		}
		w.set(w.root, base, written)

		want = slices.DeleteFunc(want[:min(len(want), length)], func(old rt.Pose) bool { return !old.Time.Before(pose.Time) })
		want = slices.Insert(want, 0, pose)
		want = want[:min(len(want), length)]
		require.Equal(t, want, w.history(base))
		past := want[r.IntN(len(want))]
		got, fit := w.pose(base, rt.At(past.Time))
		require.Equal(t, past, got)
		require.Equal(t, rt.Exact, fit.Outcome)
	}
}

func TestTheRingIsStoredAsDSRStoresIt(t *testing.T) {
	w := newWorld(t)
	base := w.insert(w.root, "base", rt.Pose{Translation: rt.Vector{1, 2, 3}, Time: time.Unix(0, 0), History: 2})
	edge := w.edge(w.root, base)
	assert.Equal(t, []uint64{1, 0}, get(t, timestamps, edge), "time 0 would mean an unused slot")
	w.set(w.root, base, rt.Pose{Angles: rt.Angles{4, 5, 6}, Time: time.UnixMicro(20_900)})
	assert.Equal(t, []float32{1, 2, 3, 0, 0, 0}, get(t, translation, edge))
	assert.Equal(t, []float32{0, 0, 0, 4, 5, 6}, get(t, rotation, edge))
	assert.Equal(t, []uint64{1, 20}, get(t, timestamps, edge))
	assert.EqualValues(t, 6, get(t, head, edge))

	w.set(w.root, base, rt.Pose{Translation: rt.Vector{7}, History: rt.NoHistory})
	attrs, err := edge.Attrs()
	require.NoError(t, err)
	assert.Len(t, attrs, 2)
	assert.Equal(t, []float32{7, 0, 0}, get(t, translation, edge))
}

func TestAPoseWithoutATimeGetsTheTimeOfDay(t *testing.T) {
	w := newWorld(t)
	base := w.insert(w.root, "base", along(0))
	for range 5000 {
		before := time.Now().Truncate(time.Millisecond)
		w.set(w.root, base, along(1))
		after := time.Now()
		pose, _ := w.pose(base, rt.Query{})
		require.WithinRange(t, pose.Time, before, after)
	}
}

func TestAFitSaysHowATimeWasMet(t *testing.T) {
	const ms = time.Millisecond
	w := newWorld(t)
	base := w.insert(w.root, "base", alongAt(0, 1000))
	w.set(w.root, base, alongAt(10, 1100), alongAt(30, 1200))
	mount := w.insert(base, "mount", rt.Pose{Static: true})
	for _, c := range []struct {
		query rt.Query
		x     float64
		fit   rt.Fit
	}{
		{rt.Query{}, 30, rt.Fit{}},
		{at(1040, rt.Nearest), 0, rt.Fit{Span: 200 * ms}},
		{at(1050, rt.Nearest), 10, rt.Fit{Span: 200 * ms}},
		{at(1100, rt.Interpolate), 10, rt.Fit{Span: 200 * ms}},
		{at(1125, rt.Interpolate), 15, rt.Fit{Outcome: rt.Interpolated, Span: 200 * ms}},
		{at(990, rt.Interpolate), 0, rt.Fit{Outcome: rt.Clamped, ClampedEdges: 1, Gap: -10 * ms, Span: 200 * ms}},
		{at(9000, rt.Nearest), 30, rt.Fit{Outcome: rt.Clamped, ClampedEdges: 1, Gap: 7800 * ms, Span: 200 * ms}},
		{at(1300, rt.Extrapolate), 30, rt.Fit{Outcome: rt.Clamped, ClampedEdges: 1, Gap: 100 * ms, Span: 200 * ms}},
		{at(9000, rt.Extrapolate), 30, rt.Fit{Outcome: rt.Stale, ClampedEdges: 1, Gap: 7800 * ms, Span: 200 * ms}},
		{rt.Query{}, 30, rt.Fit{}},
	} {
		m, fit, err := w.TransformAt(w.root, mount, c.query)
		require.NoError(t, err)
		assert.InDelta(t, c.x, m[0][3], 1e-12, "%+v", c.query)
		assert.Equal(t, c.fit, fit, "%+v", c.query)
	}
	_, fit, err := w.TransformAt(w.root, w.insert(mount, "late", alongAt(0, 100)), at(1250, rt.Nearest))
	require.NoError(t, err)
	assert.Equal(t, rt.Fit{Outcome: rt.Clamped, ClampedEdges: 2, Gap: 1150 * ms}, fit)
}

func TestInterpolationTurnsSteadilyAndTheShorterWay(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(4, 4))
	base := insertNode(t, w.g, "base")
	for i := range 500 {
		start, axis, angle := turned(randomPose(r).Angles), turned(randomPose(r).Angles), r.Float64()*6.2-3.1
		if i%5 == 0 {
			angle *= math.Pow(10, -float64(r.IntN(9)))
		}
		after := func(share float64) rt.Matrix {
			return start.Mul(axis).Mul(turned(rt.Angles{share * angle})).Mul(axis.Inverse())
		}
		w.set(w.root, base, rt.Pose{Angles: start.Angles(), Time: time.UnixMilli(100)}, rt.Pose{Angles: after(1).Angles(), Time: time.UnixMilli(200)})
		m, _, err := w.TransformAt(w.root, base, at(130, rt.Interpolate))
		require.NoError(t, err)
		requireNear(t, after(0.3), m, 2e-6)
	}
}

func TestExtrapolationFollowsAnArc(t *testing.T) {
	w := newWorld(t)
	// Facing +y, a quarter of a circle of radius 2 each second.
	twist := &rt.Twist{Linear: rt.Vector{math.Pi}, Angular: rt.Vector{2: math.Pi / 2}}
	base := w.insert(w.root, "base", rt.Pose{Translation: rt.Vector{2}, Angles: rt.Angles{2: math.Pi / 2}, Time: time.Unix(5, 0), Velocity: twist})
	m, fit, err := w.TransformAt(w.root, base, at(6000, rt.Extrapolate))
	require.NoError(t, err)
	requireNear(t, rt.NewMatrix(rt.Vector{0, 2}, rt.Angles{2: math.Pi}), m, 1e-6)
	assert.Equal(t, rt.Fit{Outcome: rt.Extrapolated, Gap: time.Second}, fit)

	w.set(w.root, base, rt.Pose{Time: time.Unix(6, 0), Velocity: &rt.Twist{Linear: rt.Vector{2}}})
	pose, _ := w.pose(base, rt.Query{Time: time.Unix(9, 0), Sampling: rt.Extrapolate, Horizon: time.Minute})
	assert.Equal(t, rt.Vector{6}, pose.Translation)
}

func TestVelocityAndCovarianceAreInterpolatedAndAmended(t *testing.T) {
	w := newWorld(t)
	base := w.insert(w.root, "base", rt.Pose{Time: time.UnixMilli(100), Velocity: &rt.Twist{Linear: rt.Vector{4}}})
	w.set(w.root, base, rt.Pose{Time: time.UnixMilli(200), Velocity: &rt.Twist{Linear: rt.Vector{8}}})
	require.NoError(t, w.Amend(w.root, base, rt.Pose{Covariance: &rt.Covariance{20}}))
	require.NoError(t, w.Amend(w.root, base, rt.Pose{Covariance: &rt.Covariance{12}, Time: time.UnixMilli(110)}))
	want := rt.Pose{Time: time.UnixMilli(125), Velocity: &rt.Twist{Linear: rt.Vector{5}}, Covariance: &rt.Covariance{14}}
	got, _ := w.pose(base, rt.At(want.Time))
	assert.Equal(t, want, got)
	require.ErrorIs(t, w.Amend(base, w.root, want), graph.ErrNotFound)
}

func TestWaitEndsWhenEveryEdgeHasReachedTheTime(t *testing.T) {
	w := newWorld(t)
	base := insertNode(t, w.g, "base")
	arm := w.insert(base, "arm", alongAt(0, 100))
	camera := w.insert(arm, "camera", rt.Pose{Static: true})
	giveUp := func(missing string) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		_, _, err := w.Wait(ctx, w.root, camera, at(150, rt.Interpolate))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, missing)
	}
	wait := func(ms int64) (*rt.Matrix, chan error) {
		m, done := new(rt.Matrix), make(chan error, 1)
		go func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var err error
			*m, _, err = w.Wait(ctx, w.root, camera, at(ms, rt.Interpolate))
			done <- err
		}()
		return m, done
	}

	m, done := wait(150)
	giveUp(`the tree under "base"`)
	w.set(w.root, base, alongAt(0, 100))
	giveUp(`"base" under "root" is 50ms too old`)
	w.set(w.root, base, alongAt(20, 200))
	giveUp(`"arm" under "base"`)
	w.set(base, arm, alongAt(2, 200))
	require.NoError(t, <-done)
	assert.InDelta(t, 11, m[0][3], 1e-12)

	_, done = wait(50)
	require.NoError(t, <-done, "a time that has passed will never come")
	_, done = wait(900)
	require.NoError(t, w.g.DeleteNode(camera))
	require.ErrorIs(t, <-done, graph.ErrNotFound)
}
