package rt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// EdgeType is the type of the edges that join frames.
const EdgeType = "RT"

// Tree is a graph's frames. It is safe for concurrent use. It remembers the paths that it has been asked for,
// which is what makes it fast, so make one for a graph and keep it.
type Tree struct {
	*shared
	tx *graph.Tx // nil outside a transaction
}

type shared struct {
	g        *graph.Graph
	edgeType string
	attrs    *graph.Selection
	clock    wallClock
	paths    cache[ends, path]
	links    cache[[2]graph.Node, link]
}

// New returns the tree that a graph's RT edges make.
func New(g *graph.Graph) *Tree { return NewOver(g, EdgeType) }

// NewOver returns the tree that the edges of any type make, such as DSR's VRT. The attributes "parent" and "level"
// describe the RT edges, so only their tree writes them.
func NewOver(g *graph.Graph, edgeType string) *Tree {
	attrs, _ := g.Select(attrNames[:]...) // they are few, short and different
	return &Tree{shared: &shared{g: g, edgeType: edgeType, attrs: attrs}}
}

// In returns the tree as a transaction or view sees it: its calls read and write through tx, so that several
// take effect, or are read, at one instant.
func (t *Tree) In(tx *graph.Tx) *Tree { return &Tree{t.shared, tx} }

// view runs read on one instant.
func (t *Tree) view(read func(*graph.Tx) error) (err error) {
	if t.tx != nil {
		return read(t.tx)
	}
	const attempts = 16
	for range attempts {
		if err = t.g.View(read); !errors.Is(err, graph.ErrRevoked) {
			break
		}
	}
	return err
}

// update runs change as part of a transaction.
func (t *Tree) update(change func(*graph.Tx) error) error {
	if t.tx != nil {
		return change(t.tx)
	}
	return t.g.Update(change)
}

// step is the way from a frame to its parent.
type step struct {
	edge   graph.Edge
	parent graph.Node
}

// parentsOf adds the steps to every node that has an edge to the child.
func (t *Tree) parentsOf(child graph.Node, steps []step) ([]step, error) {
	for edge, err := range child.EdgesIn() {
		if err != nil {
			return steps, err
		}
		if edge.Type() == t.edgeType {
			steps = append(steps, step{edge, edge.From()})
		}
	}
	return steps, nil
}

// stepUp returns the way to a frame's parent, if it has one. With versions, it first adds what that depends on.
func (t *Tree) stepUp(child graph.Node, versions *[]graph.Version) (up step, found bool, err error) {
	if versions != nil {
		*versions = child.AppendEdgesInVersions(*versions)
	}
	var buffer [2]step
	steps, err := t.parentsOf(child, buffer[:0])
	if err != nil || len(steps) == 0 {
		return step{}, false, err
	}
	if len(steps) == 1 {
		return steps[0], true, nil
	}
	if versions != nil {
		*versions = append(*versions, child.Version())
		for _, s := range steps {
			*versions = append(*versions, s.parent.Version()) // for its id
		}
	}
	id, named, err := readInteger(child, parentKey)
	if err != nil {
		return step{}, false, err
	}
	for _, s := range steps {
		if named && s.parent.ID() == id {
			return s, true, nil
		}
	}
	if named && t.g.Strategy() == graph.MVRegister {
		// Hosts that insert one name settle on one id, and "parent" may hold the other. They must still agree.
		return slices.MinFunc(steps, func(a, b step) int { return cmp.Compare(a.parent.Name(), b.parent.Name()) }), true, nil
	}
	return step{}, false, fmt.Errorf(`%w: %s has %s edges from %s and %s, and its attribute "parent" does not decide`,
		ErrTwoParents, label(child), t.edgeType, label(steps[0].parent), label(steps[1].parent))
}

// lineage is a frame and its ancestors. Edge i is from node i+1 to node i.
type lineage struct {
	nodes []graph.Node
	edges []graph.Edge
}

func (l *lineage) top() graph.Node { return l.nodes[len(l.nodes)-1] }

// climb finds a frame's ancestors. After an error it has those that it could.
func (t *Tree) climb(l *lineage, frame graph.Node, versions *[]graph.Version) error {
	l.nodes, l.edges = append(l.nodes[:0], frame), l.edges[:0]
	for {
		up, found, err := t.stepUp(l.top(), versions)
		if !found {
			return err
		}
		// A loop brings the climb to the node that it had reached half as many steps ago.
		if earlier := l.nodes[len(l.nodes)/2]; up.parent.ID() == earlier.ID() {
			return fmt.Errorf("%w: the %s edges above %s make %s its own ancestor", ErrCycle, t.edgeType, label(frame), label(earlier))
		}
		l.nodes, l.edges = append(l.nodes, up.parent), append(l.edges, up.edge)
	}
}

// parentStep is stepUp for a frame that must have a parent.
func (t *Tree) parentStep(child graph.Node) (step, error) {
	up, found, err := t.stepUp(child, nil)
	if !found && err == nil {
		err = fmt.Errorf("%w: no %s edge leads to %s", ErrNoPath, t.edgeType, label(child))
	}
	return up, err
}

// Parent returns the node whose edge leads to a frame. Of several, the frame's attribute "parent" picks one.
func (t *Tree) Parent(child graph.Node) (parent graph.Node, err error) {
	err = t.view(func(tx *graph.Tx) error {
		up, err := t.parentStep(tx.Node(child))
		parent = up.parent
		return err
	})
	return parent, err
}

// readEdge calls use with an edge's poses in place. It has the duties of the callback of graph.Fields.Read.
func (t *Tree) readEdge(edge graph.Edge, r *ring, extras columnSet, use func() error) error {
	var f graph.Fields
	err := f.Read(t.attrs, edge, func() error {
		if err := r.read(&f, extras); err != nil {
			return err
		}
		return use()
	})
	if err != nil {
		return t.onEdge(edge, err)
	}
	return nil
}

// readChild is readEdge for the edge from a frame's parent, with all its columns.
func (t *Tree) readChild(child graph.Node, r *ring, use func() error) error {
	if t.tx == nil {
		// If the child has no other edge before and after, it had none when this one was read.
		var buffer [4]graph.Version
		var steps [1]step
		versions := child.AppendEdgesInVersions(buffer[:0])
		up, err := t.parentsOf(t.g.Node(child), steps[:0])
		if err == nil && len(up) == 1 && t.readEdge(up[0].edge, r, extraColumns, use) == nil && t.g.FirstChanged(versions) < 0 {
			return nil
		}
	}
	return t.view(func(tx *graph.Tx) error {
		up, err := t.parentStep(tx.Node(child))
		if err != nil {
			return err
		}
		return t.readEdge(up.edge, r, extraColumns, use)
	})
}

// Pose returns a frame's pose under its parent, with its time, velocity and covariances. Those that were not
// given, or are all zeroes, are nil.
func (t *Tree) Pose(child graph.Node, q Query) (pose Pose, fit Fit, err error) {
	wanted, err := q.request()
	if err != nil {
		return Pose{}, Fit{}, err
	}
	var r ring
	err = t.readChild(child, &r, func() (err error) {
		pose, fit, err = r.sample(wanted)
		return err
	})
	if err != nil {
		return Pose{}, Fit{}, err
	}
	return pose, fit, nil
}

// History returns the poses that are kept for a frame, newest first.
func (t *Tree) History(child graph.Node) (poses []Pose, err error) {
	var r ring
	err = t.readChild(child, &r, func() error {
		poses = poses[:0]
		for age := range r.count() {
			poses = append(poses, r.pose(r.slotAt(age)))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return poses, nil
}
