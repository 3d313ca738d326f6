package rt

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// column is one of an edge's attributes, by its position in attrNames. Those before ringColumns have a row of
// floats for each slot of the ring, or a single row that holds for every slot.
type column int

const (
	translations column = iota
	rotations
	linearTwists
	angularTwists
	covariances
	velocityCovariances
	accelerationCovariances

	timestamps
	headIndex
	staticFlag
	quaternions
	oldTranslations
	oldRotations
	columnCount

	ringColumns = timestamps
)

var attrNames = [columnCount]string{
	"rt_translation", "rt_rotation_euler_xyz", "rt_twist_linear", "rt_twist_angular",
	"rt_covariance", "rt_covariance_velocity", "rt_covariance_acceleration",
	"rt_timestamps", "rt_head_index", "rt_static", "rt_quaternion", "translation", "rotation_euler_xyz",
}

// width returns the floats in one row.
func (c column) width() int {
	if c >= covariances {
		return len(Covariance{})
	}
	return 3
}

// columnSet has a bit for each column, like graph.Fields.Present.
type columnSet uint16

const extraColumns columnSet = 1<<ringColumns - 1<<linearTwists

func (c column) set() columnSet       { return 1 << uint(c) }
func (s columnSet) has(c column) bool { return s&c.set() != 0 }
func (s columnSet) first() column     { return column(bits.TrailingZeros16(uint16(s))) }
func (s columnSet) others() columnSet { return s & (s - 1) }

// ring is an edge's poses. It may be shared memory that changes while it is read, so every index comes from
// the lengths of the slices, which do not.
type ring struct {
	timeline
	rows          [ringColumns][]float32
	rotationWidth int // 3 for angles, 4 for the quaternions x, y, z, w of an edge that has no angles
	static        bool
}

// read interprets the attributes in place, with the wanted extra columns.
func (r *ring) read(f *graph.Fields, extras columnSet) error {
	present := columnSet(f.Present())
	translation, rotation := translations, rotations
	if r.rotationWidth = 3; !present.has(translation) {
		translation = oldTranslations
	}
	if !present.has(rotation) {
		if rotation = oldRotations; !present.has(rotation) {
			rotation, r.rotationWidth = quaternions, 4
		}
	}
	r.rows[translations], r.rows[rotations] = f.Float32s(int(translation)), f.Float32s(int(rotation))
	for rest := extras; rest != 0; rest = rest.others() {
		r.rows[rest.first()] = f.Float32s(int(rest.first()))
	}
	r.times = f.Uint64s(int(timestamps))
	r.static, _ = f.Bool(int(staticFlag))
	head, _ := f.Int32(int(headIndex))
	return r.arrange(int(head))
}

// readCopy is read, with all the extra columns, for attributes that have been copied out of the graph.
func (r *ring) readCopy(attrs []graph.Attr) error {
	var values [columnCount]any
	for _, attr := range attrs {
		if c := slices.Index(attrNames[:], attr.Name()); c >= 0 {
			values[c] = attr.Value().Any()
		}
	}
	for c := range ringColumns {
		r.rows[c] = floatsOf(values[c])
	}
	if r.rotationWidth = 3; values[translations] == nil {
		r.rows[translations] = floatsOf(values[oldTranslations])
	}
	if values[rotations] == nil {
		if r.rows[rotations] = floatsOf(values[oldRotations]); values[oldRotations] == nil {
			r.rows[rotations], r.rotationWidth = floatsOf(values[quaternions]), 4
		}
	}
	r.times, _ = values[timestamps].([]uint64)
	r.static, _ = values[staticFlag].(bool)
	head, _ := values[headIndex].(int32)
	return r.arrange(int(head))
}

func floatsOf(value any) []float32 {
	switch v := value.(type) {
	case []float32:
		return v
	case [3]float32:
		return v[:]
	case [4]float32:
		return v[:]
	case [6]float32:
		return v[:]
	}
	return nil
}

// arrange checks the lengths, and finds the newest slot.
func (r *ring) arrange(head int) error {
	moves, turns := len(r.rows[translations]), len(r.rows[rotations])
	if r.slots = turns / 3; r.rotationWidth == 4 {
		r.slots = turns / 4
	}
	r.slots = max(r.slots, moves/3)
	if moves == 0 || moves != 3 && moves != 3*r.slots {
		return errBadRows(translations, moves, r.slots)
	}
	if turns == 0 || turns != r.rotationWidth && turns != r.rotationWidth*r.slots {
		return errBadRows(rotations, turns, r.slots)
	}
	if len(r.times) != r.slots {
		r.times = nil
	}
	if r.newest = 0; r.slots > 1 {
		if head < 0 || head > 3*r.slots {
			return fmt.Errorf("%w: %s is %d, outside the ring of %d", ErrNoPose, attrNames[headIndex], head, r.slots)
		}
		r.newest = r.findNewest(head / 3)
	}
	if r.times != nil && r.times[r.newest] == 0 || r.static {
		r.times = nil
	}
	return nil
}

func errBadRows(c column, floats, slots int) error {
	if floats == 0 {
		return fmt.Errorf("%w: it has no floats in %s", ErrNoPose, attrNames[c])
	}
	return fmt.Errorf("%w: %s has %d floats, not 3 for each of %d poses", ErrNoPose, attrNames[c], floats, max(slots, 1))
}

// row returns a column's floats for a slot, or nil if the column is absent or its length makes no sense.
func (r *ring) row(c column, slot int) []float32 {
	rows, width := r.rows[c], c.width()
	if c == rotations {
		width = r.rotationWidth
	}
	switch len(rows) {
	case width:
		return rows
	case width * r.slots:
		return rows[slot*width:][:width]
	}
	return nil
}

// isZero reports whether a row stands for no value.
func isZero(row []float32) bool {
	return !slices.ContainsFunc(row, func(x float32) bool { return x != 0 })
}
