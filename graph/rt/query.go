package rt

import (
	"cmp"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// Query says which of an edge's poses is wanted. The zero Query asks for the newest.
type Query struct {
	// Time is on the clock of the poses' writers, and counts to the millisecond.
	Time     time.Time
	Sampling Sampling
	// Horizon is how far Extrapolate goes. The default is one second.
	Horizon time.Duration
}

// At returns the Query that interpolates to a time.
func At(t time.Time) Query { return Query{Time: t, Sampling: Interpolate} }

// Sampling says how to meet a time for which no pose is stored.
type Sampling uint8

const (
	// Nearest takes the pose that is nearest in time, or of two the newer.
	Nearest Sampling = iota
	// Interpolate goes between the poses on either side: in a straight line, and turning at a steady rate.
	Interpolate
	// Extrapolate also moves the newest or oldest pose along its Velocity, if it has one.
	Extrapolate
)

// Outcome says how a time was met. A greater one is worse.
type Outcome uint8

const (
	// Exact is a pose as it was stored: the newest, one without a time, or the nearest within the history.
	Exact Outcome = iota
	// Interpolated is a pose between two stored ones.
	Interpolated
	// Extrapolated is a pose that was moved along its velocity.
	Extrapolated
	// Clamped is the newest or oldest pose, for a time outside the history.
	Clamped
	// Stale is Clamped for a time beyond the Horizon of Extrapolate.
	Stale
)

func (o Outcome) String() string {
	if names := [...]string{"exact", "interpolated", "extrapolated", "clamped", "stale"}; int(o) < len(names) {
		return names[o]
	}
	return fmt.Sprint("outcome ", uint8(o))
}

// Fit says how well a time was met, on the worst edge of a path.
type Fit struct {
	Outcome Outcome
	// ClampedEdges counts the path's edges that were Clamped or Stale.
	ClampedEdges int
	// Gap is how far the time is after the history, or if negative before it. Span is the time that it covers.
	Gap, Span time.Duration
}

// Clamped reports whether the result is for another time than was asked for.
func (f Fit) Clamped() bool { return f.Outcome >= Clamped }

// include makes f the fit of a path that has one more edge.
func (f *Fit) include(edge *Fit) {
	clamped := f.ClampedEdges + edge.ClampedEdges
	if cmp.Or(cmp.Compare(edge.Outcome, f.Outcome), cmp.Compare(edge.Gap.Abs(), f.Gap.Abs())) > 0 || *f == (Fit{}) {
		*f = *edge
	}
	f.ClampedEdges = clamped
}

// request is a Query that has been checked. All requests for the newest pose are equal.
type request struct {
	at       millis
	horizon  time.Duration
	sampling Sampling
}

func (q *Query) request() (request, error) {
	if q.Sampling > Extrapolate || q.Horizon < 0 {
		return request{}, fmt.Errorf("%w: sampling %d with the horizon %v", graph.ErrInvalid, q.Sampling, q.Horizon)
	}
	if q.Time.IsZero() {
		return request{}, nil
	}
	return request{toMillis(q.Time), cmp.Or(q.Horizon, time.Second), q.Sampling}, checkTime(q.Time)
}
