package rt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// SetPose adds a child's newest pose under a parent, and leaves the edge's other attributes alone. A pose replaces
// those that are not older than it, so it wins even if its writer's clock has been set back.
//
// If the child had no parent or another, it is moved at the same instant: its former edge goes, with its history,
// and "parent" and "level" are made right on it and below it. A move under itself fails with ErrCycle.
func (t *Tree) SetPose(parent, child graph.Node, pose Pose) error {
	if err := pose.check(); err != nil {
		return err
	}
	if t.tx == nil {
		if edge, settled := t.settledEdge(parent, child); settled {
			if err := t.writePose(edge, &pose); err == nil || err != errReshape && !errors.Is(err, graph.ErrNotFound) { //nolint:errorlint // never wrapped
				return err
			}
		}
	}
	return t.update(func(tx *graph.Tx) error { return t.place(tx, tx.Node(parent), tx.Node(child), &pose) })
}

// Insert adds a node together with its pose under a parent, so that nobody sees it without.
func (t *Tree) Insert(parent graph.Node, name, typ string, pose Pose, attrs ...graph.Attr) (child graph.Node, err error) {
	if err := pose.check(); err != nil {
		return graph.Node{}, err
	}
	err = t.update(func(tx *graph.Tx) error {
		var above lineage
		if err := t.climb(&above, tx.Node(parent), nil); err != nil {
			return err
		}
		if child, err = tx.InsertNode(name, typ, attrs...); err != nil {
			return err
		}
		return t.attach(tx, &above, child, &pose)
	})
	if err != nil {
		return graph.Node{}, err
	}
	return child, nil
}

// Reparent moves a child under another frame of its tree without moving it in the world, as when a gripper takes
// a cup. The new pose has no time, so it holds until the next is set.
func (t *Tree) Reparent(parent, child graph.Node) error {
	return t.update(func(tx *graph.Tx) error {
		inside := t.In(tx)
		m, err := inside.Transform(parent, child)
		if err != nil {
			return err
		}
		if now, err := inside.Parent(child); err == nil && now.ID() == parent.ID() {
			return nil
		}
		return inside.SetPose(parent, child, Pose{Translation: m.Translation(), Angles: m.Angles(), History: NoHistory})
	})
}

// place is SetPose in a transaction.
func (t *Tree) place(tx *graph.Tx, parent, child graph.Node, pose *Pose) error {
	if edge, only := t.onlyEdge(tx, parent, child); only && t.isNumbered(parent, child) {
		if err := t.writePose(edge, pose); err != errReshape { //nolint:errorlint // never wrapped
			return err
		}
	}
	var above lineage
	err := t.climb(&above, parent, nil)
	if err == nil || errors.Is(err, ErrCycle) || errors.Is(err, ErrTwoParents) {
		if slices.ContainsFunc(above.nodes, func(n graph.Node) bool { return n.ID() == child.ID() }) {
			return fmt.Errorf("%w: %s cannot go under %s, which is itself or below it", ErrCycle, label(child), label(parent))
		}
	}
	if err != nil {
		return err
	}
	return t.attach(tx, &above, child, pose)
}

// attach gives a child one edge, from the first node of a lineage, and adds a pose to it.
func (t *Tree) attach(tx *graph.Tx, above *lineage, child graph.Node, pose *Pose) error {
	parent := above.nodes[0]
	steps, err := t.parentsOf(child, nil)
	if err != nil {
		return err
	}
	edge, err := tx.SetEdge(parent, child, t.edgeType)
	if err != nil {
		return err
	}
	moved := len(steps) != 1
	for _, former := range steps {
		if former.parent.ID() != parent.ID() {
			if moved, err = true, tx.DeleteEdge(former.edge); err != nil {
				return err
			}
		}
	}
	if t.edgeType == EdgeType {
		if err := t.renumber(above, child, moved); err != nil {
			return err
		}
	}
	if err := t.writePose(edge, pose); err != errReshape { //nolint:errorlint // never wrapped
		return err
	}
	if err := t.reshape(edge, pose); err != nil {
		return err
	}
	return t.writePose(edge, pose)
}

// link is the one edge of a child, for as long as the versions last. The last is the child's own.
type link struct {
	edge     graph.Edge
	versions []graph.Version
	room     [3]graph.Version // for the usual number, which spares a cache miss
}

// settledEdge returns the edge from parent to child, if a pose needs no other change than to that edge.
func (t *Tree) settledEdge(parent, child graph.Node) (edge graph.Edge, settled bool) {
	key := [2]graph.Node{parent, child}
	entry, known, held := t.links.lock(hashPair(parent.ID(), child.ID()), &key)
	l, changed := &entry.value, 0
	if known {
		changed = t.g.FirstChanged(l.versions)
	} else {
		entry.key = key
	}
	if settled = changed < 0 || t.trace(l, t.g.Node(parent), t.g.Node(child), changed); !settled {
		l.versions = append(l.room[:0], graph.Version{})
	}
	edge = l.edge
	held.Unlock()
	return edge, settled
}

// trace brings a link up to date, and reports whether it is settled.
func (t *Tree) trace(l *link, parent, child graph.Node, changed int) bool {
	if changed == 0 || changed != len(l.versions)-1 {
		l.versions = append(child.AppendEdgesInVersions(l.room[:0]), graph.Version{})
		var only bool
		if l.edge, only = t.onlyEdge(t.g, parent, child); !only {
			return false
		}
	}
	l.versions[len(l.versions)-1] = child.Version()
	return t.isNumbered(parent, child)
}

// onlyEdge returns a child's edge if it has just one, and that is from this parent.
func (t *Tree) onlyEdge(in finder, parent, child graph.Node) (graph.Edge, bool) {
	var buffer [2]step
	steps, err := t.parentsOf(child, buffer[:0])
	if err != nil || len(steps) != 1 || parent.ID() == child.ID() {
		return graph.Edge{}, false
	}
	if steps[0].parent == parent {
		return steps[0].edge, true
	}
	// Hosts can change a node's id, and then its older handles differ from the newer.
	edge, err := in.EdgeByKey(parent, child, t.edgeType)
	return edge, err == nil
}

// Amend gives a velocity or covariances to one of the poses that a child already has under a parent: the one
// nearest to extra.Time, or with no time the newest. It uses no other field of extra.
func (t *Tree) Amend(parent, child graph.Node, extra Pose) error {
	if err := extra.check(); err != nil {
		return err
	}
	return t.update(func(tx *graph.Tx) error {
		edge, err := tx.EdgeByKey(parent, child, t.edgeType)
		if err != nil {
			return err
		}
		var r ring
		var next []graph.Attr
		attrs, err := copyColumns(edge)
		if err == nil {
			err = t.onEdge(edge, r.readCopy(attrs))
		}
		if err != nil {
			return err
		}
		slot := r.choose(request{at: toMillis(extra.Time)}, new(Fit)).nearest()
		for rest := extra.extras(); rest != 0; rest = rest.others() {
			c := rest.first()
			rows := make([]float32, c.width()*r.slots)
			for i := range r.slots {
				copy(rows[i*c.width():], r.row(c, i))
			}
			storeRow(rows[slot*c.width():], extra.numbers(c))
			next = append(next, newAttr(c, rows))
		}
		return replaceAttrs(edge, attrs, next, nil)
	})
}
