package rt_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// randomPose favours the angles at which a decomposition is ill-defined.
func randomPose(r *rand.Rand) (p rt.Pose) {
	for i := range p.Angles {
		p.Translation[i], p.Angles[i] = r.NormFloat64(), r.Float64()*8-4
		if r.IntN(3) == 0 {
			p.Angles[i] = float64(r.IntN(5)-2)*math.Pi/2 + float64(r.IntN(3)-1)*math.Pow(10, -float64(r.IntN(17)))
		}
	}
	return p
}

func turned(angles rt.Angles) rt.Matrix { return rt.NewMatrix(rt.Vector{}, angles) }

func TestAnglesAreInDSRsOrder(t *testing.T) {
	got := rt.NewMatrix(rt.Vector{1, 2, 3}, rt.Angles{math.Pi / 2, 0, math.Pi / 2}).Point(rt.Vector{1, 0, 0})
	assert.InDeltaSlice(t, []float64{1, 2, 4}, got[:], 1e-15)

	x, y, z := turned(rt.Angles{0.3, 0, 0}), turned(rt.Angles{0, 0.5, 0}), turned(rt.Angles{0, 0, 0.7})
	requireNear(t, x.Mul(y).Mul(z), turned(rt.Angles{0.3, 0.5, 0.7}), 1e-15)
	requireNear(t, z.Mul(y).Mul(x), turned(rt.RollPitchYaw(0.3, 0.5, 0.7)), 1e-15)
}

func TestEveryFormOfARotationIsTheSameRotation(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		pose := randomPose(r)
		m, q := turned(pose.Angles), pose.Angles.Quaternion()
		eigen := m.EigenAngles()
		scaled := rt.Quaternion{X: -3 * q.X, Y: -3 * q.Y, Z: -3 * q.Z, W: -3 * q.W}
		for _, angles := range []rt.Angles{m.Angles(), eigen, scaled.Angles(), m.Quaternion().Angles()} {
			requireNear(t, m, turned(angles), 1e-11)
		}
		require.True(t, eigen[0] >= 0 && max(eigen[0], math.Abs(eigen[1]), math.Abs(eigen[2])) <= math.Pi, eigen)
		require.LessOrEqual(t, math.Abs(m.Angles()[1]), math.Pi/2)

		v, n := pose.Translation, quat.Number{Real: q.W, Imag: q.X, Jmag: q.Y, Kmag: q.Z}
		want, got := quat.Mul(quat.Mul(n, quat.Number{Imag: v[0], Jmag: v[1], Kmag: v[2]}), quat.Conj(n)), m.Direction(v)
		require.InDeltaSlice(t, []float64{want.Imag, want.Jmag, want.Kmag}, got[:], 1e-13)

		whole := pose.Matrix()
		requireNear(t, rt.Identity(), whole.Inverse().Mul(whole), 1e-13)
		requireNear(t, whole.Mul(whole), whole.Pose(pose).Matrix(), 1e-11)
	}
}

func TestACloudMovesLikeItsPoints(t *testing.T) {
	m, points := somePose(300).Matrix(), []float32{1, 2, 3, -4, 5, 6}
	first, second := m.Point(rt.Vector{1, 2, 3}), m.Point(rt.Vector{-4, 5, 6})
	want := slices.Concat(first[:], second[:])

	appended, err := m.AppendCloud([]float32{9}, points)
	require.NoError(t, err)
	assert.InDeltaSlice(t, append([]float64{9}, want...), appended, 1e-5)
	_, err = m.AppendCloud(points[:0], points)
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, points, 1e-5)
	_, err = m.AppendCloud(nil, points[:4])
	require.ErrorIs(t, err, graph.ErrInvalid)
}
