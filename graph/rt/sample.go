package rt

import (
	"fmt"
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/num/quat"

	"github.com/shmgraph/shmgraph/graph"
)

const twistColumns = columnSet(1<<linearTwists | 1<<angularTwists)

// choice is where a time falls in a ring: a share of the way from one slot to another.
type choice struct {
	from, to int
	share    float64
}

// nearest returns the one slot that stands for the choice.
func (c choice) nearest() int {
	if c.share < 0.5 {
		return c.from
	}
	return c.to
}

// choose finds a request's place in the history.
func (r *ring) choose(q request, fit *Fit) choice {
	if *fit = (Fit{}); q.at == 0 || r.times == nil {
		return choice{r.newest, r.newest, 0}
	}
	// Next is the oldest pose after the time, and previous the one before that.
	times, count := r.times, r.count()
	later := sort.Search(count, func(age int) bool { return times[r.slotAt(age)] <= q.at })
	oldest, next, previous := r.slotAt(count-1), -1, -1
	if later > 0 {
		next = r.slotAt(later - 1)
	}
	if later < count {
		previous = r.slotAt(later)
	}
	fit.Span = between(r.times[oldest], r.times[r.newest])
	switch {
	case previous < 0:
		return r.chooseEnd(oldest, -between(q.at, r.times[oldest]), q, fit)
	case r.times[previous] == q.at:
		return choice{previous, previous, 0}
	case next < 0:
		return r.chooseEnd(previous, between(r.times[previous], q.at), q, fit)
	}
	c := choice{previous, next, float64(q.at-r.times[previous]) / float64(r.times[next]-r.times[previous])}
	if q.sampling == Nearest {
		return choice{c.nearest(), c.nearest(), 0}
	}
	fit.Outcome = Interpolated
	return c
}

func (r *ring) chooseEnd(slot int, gap time.Duration, q request, fit *Fit) choice {
	fit.Gap, fit.Outcome, fit.ClampedEdges = gap, Clamped, 1
	if q.sampling == Extrapolate {
		if gap.Abs() > q.horizon {
			fit.Outcome = Stale
		} else if _, moving := r.twist(slot); moving {
			fit.Outcome, fit.ClampedEdges = Extrapolated, 0
		}
	}
	return choice{slot, slot, 0}
}

func vectorOf(row []float32) (v Vector) {
	if len(row) >= 3 {
		v = Vector{float64(row[0]), float64(row[1]), float64(row[2])}
	}
	return v
}

func (r *ring) twist(slot int) (Twist, bool) {
	t := Twist{vectorOf(r.row(linearTwists, slot)), vectorOf(r.row(angularTwists, slot))}
	return t, t != Twist{}
}

func (r *ring) quaternion(slot int) Quaternion {
	row := r.row(rotations, slot)
	if len(row) == 3 {
		return Angles(vectorOf(row)).quaternion()
	}
	q := Quaternion{float64(row[0]), float64(row[1]), float64(row[2]), float64(row[3])}.number()
	return quaternionOf(quat.Scale(1/quat.Abs(q), q))
}

func mix(a, b, share float64) float64 { return a + (b-a)*share }

func mixVectors(a, b Vector, share float64) Vector {
	return Vector{mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)}
}

var errNotFinite = fmt.Errorf("%w: its numbers are not finite, or its quaternion is zero", ErrNoPose)

// matrix computes the pose for a choice and its fit.
func (r *ring) matrix(c choice, fit *Fit, m *Matrix) error {
	translation := vectorOf(r.row(translations, c.from))
	switch row := r.row(rotations, c.from); {
	case c.from != c.to:
		translation = mixVectors(translation, vectorOf(r.row(translations, c.to)), c.share)
		m.setQuaternion(slerp(r.quaternion(c.from), r.quaternion(c.to), c.share))
	case len(row) == 3:
		m.setAngles(float64(row[0]), float64(row[1]), float64(row[2]))
	default:
		m.setQuaternion(r.quaternion(c.from))
	}
	if m.setTranslation(translation); fit.Outcome == Extrapolated {
		twist, _ := r.twist(c.from)
		motion := twist.motion(fit.Gap.Seconds())
		m.setProduct(m, &motion)
	}
	// Every number that went in has a part in this sum.
	if sum := m[1][1] + m[0][3] + m[1][3] + m[2][3]; math.IsNaN(sum - sum) {
		return errNotFinite
	}
	return nil
}

// pose returns a slot as it is stored.
func (r *ring) pose(slot int) Pose {
	p := Pose{Translation: vectorOf(r.row(translations, slot)), Time: fromMillis(r.timeOf(slot)), Static: r.static}
	if p.Angles = Angles(vectorOf(r.row(rotations, slot))); r.rotationWidth == 4 {
		p.Angles = r.quaternion(slot).Angles()
	}
	if twist, moving := r.twist(slot); moving {
		p.Velocity = &Twist{twist.Linear, twist.Angular}
	}
	p.Covariance = covarianceOf(r.row(covariances, slot))
	p.VelocityCovariance = covarianceOf(r.row(velocityCovariances, slot))
	p.AccelerationCovariance = covarianceOf(r.row(accelerationCovariances, slot))
	return p
}

func covarianceOf(row []float32) *Covariance {
	if isZero(row) {
		return nil
	}
	c := new(Covariance)
	for i, x := range row {
		c[i] = float64(x)
	}
	return c
}

// sample answers a request with all that travels with the pose.
func (r *ring) sample(q request) (p Pose, fit Fit, err error) {
	c := r.choose(q, &fit)
	var m Matrix
	if err := r.matrix(c, &fit, &m); err != nil {
		return Pose{}, Fit{}, err
	}
	if p = r.pose(c.nearest()); fit.Outcome == Interpolated || fit.Outcome == Extrapolated {
		p.Translation, p.Angles, p.Time = m.Translation(), m.Angles(), fromMillis(q.at)
	}
	if fit.Outcome == Interpolated {
		r.mixExtras(c, &p)
	}
	return p, fit, nil
}

// mixExtras interpolates what the nearer pose has. A covariance that the other lacks stays as it is,
// and a velocity that it lacks is rest.
func (r *ring) mixExtras(c choice, p *Pose) {
	from, movedBefore := r.twist(c.from)
	to, movedAfter := r.twist(c.to)
	if movedBefore || movedAfter {
		p.Velocity = &Twist{mixVectors(from.Linear, to.Linear, c.share), mixVectors(from.Angular, to.Angular, c.share)}
	}
	for column := covariances; column < ringColumns; column++ {
		if a, b := r.row(column, c.from), r.row(column, c.to); !isZero(a) && !isZero(b) {
			numbers := p.numbers(column)
			for i := range numbers {
				numbers[i] = mix(float64(a[i]), float64(b[i]), c.share)
			}
		}
	}
}

// PoseIn reads a pose from a copy of an edge's attributes, such as a recording holds.
func PoseIn(attrs []graph.Attr, q Query) (Pose, Fit, error) {
	wanted, err := q.request()
	if err != nil {
		return Pose{}, Fit{}, err
	}
	var r ring
	if err := r.readCopy(attrs); err != nil {
		return Pose{}, Fit{}, err
	}
	return r.sample(wanted)
}
