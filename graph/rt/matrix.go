package rt

import (
	"fmt"
	"math"

	"github.com/shmgraph/shmgraph/graph"
)

// Vector is x, y and z, in the graph's unit of length.
type Vector [3]float64

// Matrix is a rigid transform: the top three rows of a 4x4 matrix that acts on column vectors.
type Matrix [3][4]float64

// Identity returns the transform that changes nothing.
func Identity() Matrix { return Matrix{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}} }

// NewMatrix returns T(translation) Rx(a) Ry(b) Rz(c).
func NewMatrix(translation Vector, angles Angles) (m Matrix) {
	m.setAngles(angles[0], angles[1], angles[2])
	m.setTranslation(translation)
	return m
}

func (m *Matrix) setTranslation(v Vector) { m[0][3], m[1][3], m[2][3] = v[0], v[1], v[2] }

func (m *Matrix) setAngles(a, b, c float64) {
	sa, ca := math.Sincos(a)
	sb, cb := math.Sincos(b)
	sc, cc := math.Sincos(c)
	m[0][0], m[0][1], m[0][2] = cb*cc, -cb*sc, sb
	m[1][0], m[1][1], m[1][2] = ca*sc+sa*sb*cc, ca*cc-sa*sb*sc, -sa*cb
	m[2][0], m[2][1], m[2][2] = sa*sc-ca*sb*cc, sa*cc+ca*sb*sc, ca*cb
}

// Translation returns where the transform takes the origin.
func (m Matrix) Translation() Vector { return Vector{m[0][3], m[1][3], m[2][3]} }

// Rows returns all four rows.
func (m Matrix) Rows() [4][4]float64 { return [4][4]float64{m[0], m[1], m[2], {0, 0, 0, 1}} }

// Mul returns m n: the transform that applies n and then m.
func (m Matrix) Mul(n Matrix) Matrix {
	m.setProduct(&m, &n)
	return m
}

// setProduct makes m the product a b. It may be a, but not b.
func (m *Matrix) setProduct(a, b *Matrix) {
	setRow(&m[0], &a[0], b)
	setRow(&m[1], &a[1], b)
	setRow(&m[2], &a[2], b)
}

func setRow(row, a *[4]float64, b *Matrix) {
	x, y, z, w := a[0], a[1], a[2], a[3]
	row[0] = x*b[0][0] + y*b[1][0] + z*b[2][0]
	row[1] = x*b[0][1] + y*b[1][1] + z*b[2][1]
	row[2] = x*b[0][2] + y*b[1][2] + z*b[2][2]
	row[3] = x*b[0][3] + y*b[1][3] + (z*b[2][3] + w)
}

// Inverse returns the transform that undoes m.
func (m Matrix) Inverse() Matrix {
	m.invert()
	return m
}

func (m *Matrix) invert() {
	x, y, z := m[0][3], m[1][3], m[2][3]
	m[0][1], m[1][0] = m[1][0], m[0][1]
	m[0][2], m[2][0] = m[2][0], m[0][2]
	m[1][2], m[2][1] = m[2][1], m[1][2]
	for i := range m {
		m[i][3] = -(m[i][0]*x + m[i][1]*y + m[i][2]*z)
	}
}

// Direction turns a vector without moving it, as suits a velocity or a ray.
func (m Matrix) Direction(v Vector) (out Vector) {
	for i := range m {
		out[i] = m[i][0]*v[0] + m[i][1]*v[1] + m[i][2]*v[2]
	}
	return out
}

// Point transforms a point.
func (m Matrix) Point(p Vector) Vector {
	v := m.Direction(p)
	return Vector{v[0] + m[0][3], v[1] + m[1][3], v[2] + m[2][3]}
}

// Pose transforms a position and an orientation. The result has nothing else.
func (m Matrix) Pose(p Pose) Pose {
	moved := m.Mul(p.Matrix())
	return Pose{Translation: moved.Translation(), Angles: moved.Angles()}
}

// AppendCloud transforms points, each three floats, and adds them to buf. It allocates nothing if they fit.
// To transform a cloud in place, pass points[:0] as buf.
func (m Matrix) AppendCloud(buf, points []float32) ([]float32, error) {
	if len(points)%3 != 0 {
		return buf, fmt.Errorf("%w: a cloud of %d floats is not of whole points", graph.ErrInvalid, len(points))
	}
	used := len(buf)
	if cap(buf)-used < len(points) {
		buf = append(buf, points...)
	}
	buf = buf[:used+len(points)]
	var single [3][4]float32
	for i, row := range m {
		single[i] = [4]float32{float32(row[0]), float32(row[1]), float32(row[2]), float32(row[3])}
	}
	transformCloud(&single, buf[used:], points)
	return buf, nil
}

func transformCloud(m *[3][4]float32, out, points []float32) {
	out = out[:len(points)]
	for i := 2; i < len(points); i += 3 {
		x, y, z := points[i-2], points[i-1], points[i]
		out[i-2] = m[0][0]*x + m[0][1]*y + m[0][2]*z + m[0][3]
		out[i-1] = m[1][0]*x + m[1][1]*y + m[1][2]*z + m[1][3]
		out[i] = m[2][0]*x + m[2][1]*y + m[2][2]*z + m[2][3]
	}
}
