package rt

import (
	"fmt"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	// DefaultHistory is how many poses a new edge keeps. It is the most that fit in the edge's own record;
	// a longer history is slower to write.
	DefaultHistory = 16
	// MaxHistory is the most poses that an edge can be told to keep.
	MaxHistory = 1 << 16
	// NoHistory, as a Pose's History, keeps one pose without a time, as DSR's plain edges do.
	NoHistory = -1
)

// Pose is a child's place in its parent's frame, with what travels with it. All but the first two fields are
// optional. The graph keeps the numbers as float32.
type Pose struct {
	Translation Vector
	Angles      Angles

	// Time is when the pose held, on any clock, from time.Unix(0, 0) on. It is kept to the millisecond. In a write,
	// the zero Time means now; in a result, that the pose has no time.
	Time time.Time

	Velocity *Twist
	// Covariance is that of the pose itself.
	Covariance, VelocityCovariance, AccelerationCovariance *Covariance

	// History is how many poses the edge is to keep, or NoHistory. With 0 it keeps as many as before, or if it has
	// no history DefaultHistory.
	History int
	// Static marks a pose that holds at every time, such as a sensor's mount. It has no history.
	Static bool
}

// Twist is a frame's velocity in its own axes: lengths and radians a second.
type Twist struct{ Linear, Angular Vector }

// Covariance is a 6x6 matrix, row by row, over x, y and z and the rotations about them.
type Covariance [36]float64

// Matrix returns the transform from the child's coordinates to the parent's.
func (p Pose) Matrix() Matrix { return NewMatrix(p.Translation, p.Angles) }

// numbers returns what the pose has for a column, or nil.
func (p *Pose) numbers(c column) []float64 {
	var covariance *Covariance
	switch {
	case c == translations:
		return p.Translation[:]
	case c == rotations:
		return p.Angles[:]
	case c == linearTwists && p.Velocity != nil:
		return p.Velocity.Linear[:]
	case c == angularTwists && p.Velocity != nil:
		return p.Velocity.Angular[:]
	case c == covariances:
		covariance = p.Covariance
	case c == velocityCovariances:
		covariance = p.VelocityCovariance
	case c == accelerationCovariances:
		covariance = p.AccelerationCovariance
	}
	if covariance == nil {
		return nil
	}
	return covariance[:]
}

// extras returns the optional columns that the pose has numbers for.
func (p *Pose) extras() (set columnSet) {
	if p.Velocity != nil {
		set = linearTwists.set() | angularTwists.set()
	}
	if p.Covariance != nil {
		set |= covariances.set()
	}
	if p.VelocityCovariance != nil {
		set |= velocityCovariances.set()
	}
	if p.AccelerationCovariance != nil {
		set |= accelerationCovariances.set()
	}
	return set
}

func (p *Pose) timeless() bool { return p.Static || p.History < 0 }

func (p *Pose) check() error {
	if p.History > MaxHistory {
		return fmt.Errorf("%w: an edge keeps at most %d poses, not %d", graph.ErrLimit, MaxHistory, p.History)
	}
	suspects := p.extras()
	if t, a := &p.Translation, &p.Angles; !(t[0]*t[0]+t[1]*t[1]+t[2]*t[2]+a[0]*a[0]+a[1]*a[1]+a[2]*a[2] < math.MaxFloat32) {
		suspects |= translations.set() | rotations.set()
	}
	for rest := suspects; rest != 0; rest = rest.others() {
		if !storable(p.numbers(rest.first())) {
			return errUnstorable(rest.first())
		}
	}
	return checkTime(p.Time)
}

func storable(numbers []float64) bool {
	for _, x := range numbers {
		if !(math.Abs(x) <= math.MaxFloat32) {
			return false
		}
	}
	return true
}

func errUnstorable(c column) error {
	return fmt.Errorf("%w: the pose's %s would not be finite", graph.ErrInvalid, attrNames[c])
}
