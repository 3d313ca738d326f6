package rt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// Frame is a node's place in the tree.
type Frame struct {
	Node graph.Node
	// Parent and Edge are zero for a frame at the top, whose Depth is 0.
	Parent graph.Node
	Edge   graph.Edge
	Depth  int
	// Problem is ErrCycle or ErrTwoParents, with the details, for a frame that is at the top only because of that.
	Problem error
}

// childrenOf returns the frames whose parent this is.
func (t *Tree) childrenOf(parent Frame) ([]Frame, error) {
	var below []Frame
	for edge, err := range parent.Node.EdgesOut() {
		if err != nil {
			return nil, err
		}
		if edge.Type() == t.edgeType {
			below = append(below, Frame{Node: edge.To(), Parent: parent.Node, Edge: edge, Depth: parent.Depth + 1})
		}
	}
	children := below[:0]
	for _, child := range below {
		up, found, err := t.stepUp(child.Node, nil)
		if err != nil && !errors.Is(err, ErrTwoParents) {
			return nil, err
		}
		if found && up.parent.ID() == parent.Node.ID() {
			children = append(children, child)
		}
	}
	return children, nil
}

// descend visits the frames below one: depth first, and by name. Each has one parent, so the only loop
// that it can meet leads back to the top.
func (t *Tree) descend(top graph.Node, visit func(Frame) error) error {
	for stack := []Frame{{Node: top}}; len(stack) != 0; {
		frame := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; frame.Depth > 0 {
			if frame.Node.ID() == top.ID() {
				continue
			}
			if err := visit(frame); err != nil {
				return err
			}
		}
		children, err := t.childrenOf(frame)
		if err != nil {
			return err
		}
		sortByName(children)
		slices.Reverse(children)
		stack = append(stack, children...)
	}
	return nil
}

func sortByName(frames []Frame) {
	if len(frames) < 2 {
		return
	}
	names := make(map[uint64]string, len(frames))
	for _, f := range frames {
		names[f.Node.ID()] = f.Node.Name()
	}
	slices.SortFunc(frames, func(a, b Frame) int { return cmp.Compare(names[a.Node.ID()], names[b.Node.ID()]) })
}

// Frames lists, as of one instant, every node that one of the tree's edges touches. Each is followed by those below
// it, and siblings are in the order of their names.
func (t *Tree) Frames() (frames []Frame, err error) {
	err = t.view(func(tx *graph.Tx) (err error) {
		frames, err = t.list(tx)
		return err
	})
	return frames, err
}

func (t *Tree) list(tx *graph.Tx) (frames []Frame, err error) {
	var all []Frame
	unlisted := map[uint64]bool{}
	for edge, err := range tx.EdgesByType(t.edgeType) {
		if err != nil {
			return nil, err
		}
		for _, n := range [...]graph.Node{edge.From(), edge.To()} {
			if !unlisted[n.ID()] {
				all, unlisted[n.ID()] = append(all, Frame{Node: n}), true
			}
		}
	}
	sortByName(all)
	add := func(f Frame) error {
		frames, unlisted[f.Node.ID()] = append(frames, f), false
		return nil
	}
	var tops []Frame
	for _, f := range all {
		_, found, err := t.stepUp(f.Node, nil)
		if f.Problem = err; err != nil && !errors.Is(err, ErrTwoParents) {
			return nil, err
		}
		if !found {
			tops = append(tops, f)
		}
	}
	// What the true tops do not lead to is in or below a loop.
	for i, top := range slices.Concat(tops, all) {
		if !unlisted[top.Node.ID()] {
			continue
		}
		if i >= len(tops) {
			var above lineage
			if top.Problem = t.climb(&above, top.Node, nil); !errors.Is(top.Problem, ErrCycle) {
				return nil, top.Problem
			}
			top.Node = above.top()
		}
		if err := cmp.Or(add(top), t.descend(top.Node, add)); err != nil {
			return nil, err
		}
	}
	return frames, nil
}

// Check describes each place where the attributes "parent" and "level" disagree with the edges, as they do in many
// of DSR's files, and each loop and second parent. A top has level 0.
func (t *Tree) Check() (problems []string, err error) {
	err = t.view(func(tx *graph.Tx) (err error) {
		problems, err = t.audit(tx, false)
		return err
	})
	return problems, err
}

// Repair is Check, and at the same instant makes those attributes right and deletes the edges from the parents
// that "parent" has decided against. It leaves a loop, and parents between which nothing decides.
func (t *Tree) Repair() (problems []string, err error) {
	err = t.update(func(tx *graph.Tx) (err error) {
		problems, err = t.audit(tx, true)
		return err
	})
	return problems, err
}

func (t *Tree) audit(tx *graph.Tx, repair bool) (problems []string, err error) {
	frames, err := t.list(tx)
	if err != nil {
		return nil, err
	}
	a := auditor{tx: tx, repair: repair}
	var top Frame
	for _, f := range frames {
		if f.Depth == 0 {
			top = f
		}
		if f.Problem != nil {
			a.problems = append(a.problems, f.Problem.Error())
			continue
		}
		if t.edgeType == EdgeType && top.Problem == nil {
			expect(&a, f.Node, levelKey, int32(f.Depth))
		}
		if t.edgeType == EdgeType && f.Depth > 0 {
			expect(&a, f.Node, parentKey, f.Parent.ID())
		}
		a.expectOneParent(t, f)
	}
	if a.err != nil {
		return nil, a.err
	}
	return a.problems, nil
}

// auditor keeps its first error.
type auditor struct {
	tx       *graph.Tx
	repair   bool
	problems []string
	err      error
}

func expect[T int32 | uint64](a *auditor, n graph.Node, key graph.Key[T], want T) {
	v, found, err := readInteger(n, key)
	if !found {
		a.problems = append(a.problems, fmt.Sprintf("%s has no %s, which should be %d", label(n), key.Name(), want))
	} else if v != want {
		a.problems = append(a.problems, fmt.Sprintf("%s has %s %d, which should be %d", label(n), key.Name(), v, want))
	}
	if a.repair && err == nil {
		_, err = ensure(n, key, want)
	}
	a.err = cmp.Or(a.err, err)
}

func (a *auditor) expectOneParent(t *Tree, f Frame) {
	steps, err := t.parentsOf(f.Node, nil)
	for _, s := range steps {
		if s.parent.ID() == f.Parent.ID() {
			continue
		}
		a.problems = append(a.problems, fmt.Sprintf("%s is under %s, but also has an edge from %s", label(f.Node), label(f.Parent), label(s.parent)))
		if a.repair && err == nil {
			err = a.tx.DeleteEdge(s.edge)
		}
	}
	a.err = cmp.Or(a.err, err)
}
