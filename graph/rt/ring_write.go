package rt

import (
	"cmp"
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// errReshape is how an edit in place says that the edge's attributes need other lengths or types.
var errReshape = errors.New("the edge needs reshaping")

// writePose adds a pose to an edge whose attributes have room for it.
func (t *Tree) writePose(edge graph.Edge, p *Pose) error {
	var f graph.Fields
	return f.Edit(t.attrs, edge, func() error {
		present := columnSet(f.Present())
		static, _ := f.Bool(int(staticFlag))
		if static != p.Static {
			return errReshape
		}
		slot, slots := 0, 1
		if !p.timeless() {
			at := toMillis(p.Time)
			if at == 0 {
				at = t.clock.at(f.Now())
			}
			if slot, slots = advance(&f, at); slots == 0 || p.History != 0 && slots != p.History {
				return errReshape
			}
		} else if present.has(timestamps) || present.has(headIndex) {
			return errReshape
		}
		moves, turns := f.EditFloat32s(int(translations)), f.EditFloat32s(int(rotations))
		if len(moves) != 3*slots || len(turns) != 3*slots {
			return errReshape
		}
		storeRow(moves[3*slot:], p.Translation[:])
		storeRow(turns[3*slot:], p.Angles[:])
		if present.has(quaternions) {
			if row := f.EditFloat32s(int(quaternions)); len(row) == 4 {
				q := p.Angles.Quaternion()
				storeRow(row, []float64{q.X, q.Y, q.Z, q.W})
			}
		}
		for rest := present&extraColumns | p.extras(); rest != 0; rest = rest.others() {
			if !writeExtra(&f, rest.first(), slot, slots, p) {
				return errReshape
			}
		}
		return nil
	})
}

func storeRow(row []float32, numbers []float64) {
	row = row[:len(numbers)]
	for i, x := range numbers {
		row[i] = float32(x)
	}
}

// advance gives a time its slot, and makes that the newest. Slots is 0 if the edge has no ring.
func advance(f *graph.Fields, at millis) (slot, slots int) {
	times := f.EditUint64s(int(timestamps))
	head, hasHead := f.Int32(int(headIndex))
	if !hasHead || len(times) == 0 || head < 0 || int(head) > 3*len(times) {
		return 0, 0
	}
	r := timeline{times: times, slots: len(times)}
	r.newest = r.findNewest(int(head) / 3)
	// A pose replaces all that are not older, so that after a clock is set back the new ones win.
	slot = r.after(r.newest)
	for last, latest := r.newest, times[r.newest]; at <= times[last] && times[last] <= latest; last = r.before(last) {
		slot, latest, times[last] = last, times[last], 0
	}
	// Another writer's ring may have a later time left there, which would pass for the newest.
	if next := r.after(slot); times[next] >= at {
		times[next] = 0
	}
	times[slot] = at
	f.SetInt32(int(headIndex), int32(3*slot+3))
	return slot, r.slots
}

// writeExtra stores what travels with a pose, or clears its slot, and reports whether the column had room.
// Without numbers it leaves a column alone that is not part of a ring.
func writeExtra(f *graph.Fields, c column, slot, slots int, p *Pose) bool {
	width, rows, numbers := c.width(), f.Float32s(int(c)), p.numbers(c)
	if len(rows) != width*slots {
		return numbers == nil
	}
	if numbers == nil && (p.timeless() || isZero(rows[slot*width:][:width])) {
		return true
	}
	if rows = f.EditFloat32s(int(c)); len(rows) != width*slots {
		return false
	}
	row := rows[slot*width:][:width]
	clear(row)
	storeRow(row, numbers)
	return true
}

// reshape gives an edge, in a transaction, the attributes that a pose needs, with as much of its history as fits.
func (t *Tree) reshape(edge graph.Edge, p *Pose) error {
	attrs, err := copyColumns(edge)
	if err != nil {
		return err
	}
	var old ring
	if old.readCopy(attrs) != nil {
		old = ring{timeline: timeline{slots: 1}} // it has no pose to keep
	}
	slots := p.History
	if p.timeless() {
		slots = 1
	} else if slots == 0 {
		slots = cmp.Or(ringLength(attrs), DefaultHistory)
	}
	var kept []int
	for age := min(old.count(), slots) - 1; age >= 0 && old.times != nil && !p.timeless(); age-- {
		kept = append(kept, old.slotAt(age))
	}

	var next []graph.Attr
	var obsolete []string
	for c := range ringColumns {
		switch inRing := (old.slots > 1 || old.times != nil) && len(old.rows[c]) == c.width()*old.slots; {
		case p.numbers(c) != nil || inRing && slots > 1:
			next = append(next, newAttr(c, old.gather(c, kept, slots)))
		case inRing:
			obsolete = append(obsolete, attrNames[c])
		}
	}
	if p.timeless() {
		obsolete = append(obsolete, attrNames[timestamps], attrNames[headIndex])
	} else {
		times := make([]millis, slots)
		for i, slot := range kept {
			times[i] = old.times[slot]
		}
		next = append(next, newAttr(timestamps, times), newAttr(headIndex, int32(3*len(kept))))
	}
	if p.Static {
		next = append(next, newAttr(staticFlag, true))
	} else {
		obsolete = append(obsolete, attrNames[staticFlag])
	}
	return replaceAttrs(edge, attrs, next, obsolete)
}

func newAttr[T graph.Storable](c column, v T) graph.Attr {
	return graph.NewAttr(attrNames[c], graph.ValueOf(v))
}

// copyColumns copies the attributes that hold an edge's poses, and no other, which may be large.
func copyColumns(edge graph.Edge) (attrs []graph.Attr, err error) {
	infos, err := edge.List()
	for _, info := range infos {
		if err == nil && slices.Contains(attrNames[:], info.Name) {
			var attr graph.Attr
			attr, err = edge.Attr(info.Name)
			attrs = append(attrs, attr)
		}
	}
	return attrs, err
}

// ringLength returns how many times an edge has room for, even if its poses have been overwritten.
func ringLength(attrs []graph.Attr) int {
	for _, attr := range attrs {
		if times, ok := attr.Value().Any().([]millis); ok && attr.Name() == attrNames[timestamps] {
			return min(len(times), MaxHistory)
		}
	}
	return 0
}

// gather returns a column of so many slots, which begins with the rows of the kept ones.
func (r *ring) gather(c column, kept []int, slots int) []float32 {
	rows := make([]float32, c.width()*slots)
	for i, slot := range kept {
		if row := r.row(c, slot); len(row) == c.width() {
			copy(rows[i*len(row):], row)
		} else if c == rotations {
			angles := r.quaternion(slot).Angles()
			storeRow(rows[3*i:], angles[:])
		}
	}
	return rows
}

// replaceAttrs sets attributes, whatever type those that an object has of their names are, and removes others.
func replaceAttrs(o graph.Object, has, next []graph.Attr, obsolete []string) error {
	var remove []string
	for _, old := range has {
		retyped := func(a graph.Attr) bool { return a.Name() == old.Name() && a.Value().Type() != old.Value().Type() }
		if slices.Contains(obsolete, old.Name()) || slices.ContainsFunc(next, retyped) {
			remove = append(remove, old.Name())
		}
	}
	if len(remove) != 0 {
		if err := o.Remove(remove...); err != nil {
			return err
		}
	}
	return o.Set(next...)
}
