package rt

import (
	"math"

	"gonum.org/v1/gonum/num/quat"
)

// Angles are a, b and c in radians, for the rotation Rx(a) Ry(b) Rz(c). This is DSR's order. ROS's roll, pitch
// and yaw are in another: see RollPitchYaw.
type Angles [3]float64

// Quaternion is a rotation. It need not have length 1.
type Quaternion struct{ X, Y, Z, W float64 }

func (q Quaternion) number() quat.Number {
	return quat.Number{Real: q.W, Imag: q.X, Jmag: q.Y, Kmag: q.Z}
}

func quaternionOf(n quat.Number) Quaternion { return Quaternion{n.Imag, n.Jmag, n.Kmag, n.Real} }

// Angles returns the same rotation. For the zero quaternion, which is none, they are NaN, and no pose accepts them.
func (q Quaternion) Angles() Angles {
	var m Matrix
	m.setQuaternion(q)
	return m.Angles()
}

func (m *Matrix) setQuaternion(q Quaternion) {
	x, y, z, w := q.X, q.Y, q.Z, q.W
	s := 2 / (x*x + y*y + z*z + w*w)
	m[0][0], m[0][1], m[0][2] = 1-s*(y*y+z*z), s*(x*y-z*w), s*(x*z+y*w)
	m[1][0], m[1][1], m[1][2] = s*(x*y+z*w), 1-s*(x*x+z*z), s*(y*z-x*w)
	m[2][0], m[2][1], m[2][2] = s*(x*z-y*w), s*(y*z+x*w), 1-s*(x*x+y*y)
}

// Quaternion returns the same rotation, with length 1 and W not negative.
func (a Angles) Quaternion() Quaternion {
	q := a.quaternion()
	return quaternionOf(quat.Scale(math.Copysign(1, q.W), q.number()))
}

func (a Angles) quaternion() Quaternion {
	sa, ca := math.Sincos(a[0] / 2)
	sb, cb := math.Sincos(a[1] / 2)
	sc, cc := math.Sincos(a[2] / 2)
	return Quaternion{sa*cb*cc + ca*sb*sc, ca*sb*cc - sa*cb*sc, ca*cb*sc + sa*sb*cc, ca*cb*cc - sa*sb*sc}
}

// RollPitchYaw converts ROS's angles, for the rotation Rz(yaw) Ry(pitch) Rx(roll).
func RollPitchYaw(roll, pitch, yaw float64) Angles {
	return NewMatrix(Vector{}, Angles{-roll, -pitch, -yaw}).Inverse().Angles()
}

// Angles returns the matrix's rotation, with b from -pi/2 to pi/2 and the others from -pi to pi.
func (m Matrix) Angles() Angles {
	// Within this of gimbal lock, what would decide a is rounding.
	const locked = 1e-12
	a, cosB := 0.0, math.Sqrt(m[1][2]*m[1][2]+m[2][2]*m[2][2])
	sa, ca := 0.0, 1.0
	if !(cosB < locked) {
		a, sa, ca = math.Atan2(-m[1][2], m[2][2]), -m[1][2]/cosB, m[2][2]/cosB
	}
	// Taking c from what is left after a keeps the three right together, however ill-defined each is.
	c := math.Atan2(ca*m[1][0]+sa*m[2][0], ca*m[1][1]+sa*m[2][1])
	return Angles{a + 0, math.Atan2(m[0][2], cosB) + 0, c + 0} // adding 0 clears the sign of -0
}

// EigenAngles is Angles in the ranges of Eigen's eulerAngles(0, 1, 2), which DSR returns: a from 0 to pi, and
// the others from -pi to pi.
func (m Matrix) EigenAngles() Angles {
	angles := m.Angles()
	if a, b, c := angles[0], angles[1], angles[2]; a < 0 {
		return Angles{a + math.Pi, math.Copysign(math.Pi, b) - b, c - math.Copysign(math.Pi, c)}
	}
	return angles
}

// Quaternion returns the matrix's rotation, with length 1 and W not negative.
func (m Matrix) Quaternion() Quaternion { return m.Angles().Quaternion() }

// slerp goes a share of the shorter way from one unit quaternion to another, at a steady rate.
func slerp(from, to Quaternion, share float64) Quaternion {
	cos := from.X*to.X + from.Y*to.Y + from.Z*to.Z + from.W*to.W
	a, b := 1-share, share
	// Below this angle the chord is as good as the arc, to 1e-11.
	if cosOfSmall := 1 - 1e-7; math.Abs(cos) < cosOfSmall {
		sin := math.Sqrt(1 - cos*cos)
		sinPart, cosPart := math.Sincos(share * math.Atan(sin/math.Abs(cos)))
		b = sinPart / sin
		a = cosPart - b*math.Abs(cos)
	}
	return quaternionOf(quat.Add(quat.Scale(a, from.number()), quat.Scale(math.Copysign(b, cos), to.number())))
}

// motion returns where a frame gets to in so many seconds, in its own axes at the start, if it keeps its twist.
func (t *Twist) motion(seconds float64) (m Matrix) {
	var move, turn Vector
	for i := range move {
		move[i], turn[i] = t.Linear[i]*seconds, t.Angular[i]*seconds
	}
	m.setQuaternion(quaternionOf(quat.Exp(quat.Number{Imag: turn[0] / 2, Jmag: turn[1] / 2, Kmag: turn[2] / 2})))
	// The screw motion's closed form, or for a small angle its limit.
	first, second := 1.0/2, 1.0/6
	if angle := math.Sqrt(turn[0]*turn[0] + turn[1]*turn[1] + turn[2]*turn[2]); angle > 1e-4 {
		sin, cos := math.Sincos(angle)
		first, second = (1-cos)/(angle*angle), (angle-sin)/(angle*angle*angle)
	}
	once := cross(turn, move)
	twice := cross(turn, once)
	for i := range m {
		m[i][3] = move[i] + first*once[i] + second*twice[i]
	}
	return m
}

func cross(a, b Vector) Vector {
	return Vector{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}
