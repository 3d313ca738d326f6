package rt

import (
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// DSR's agents find their way by these two attributes. This package keeps them right, and follows the edges.
var (
	parentKey = graph.NewKey[uint64]("parent")
	levelKey  = graph.NewKey[int32]("level")
)

// readInteger reads an attribute that old files have in other integer types.
func readInteger[T int32 | uint64](n graph.Node, key graph.Key[T]) (v T, found bool, err error) {
	if v, err = key.Get(n); !errors.Is(err, graph.ErrType) {
		return v, err == nil, unlessAbsent(err)
	}
	attr, err := n.Attr(key.Name())
	switch other := attr.Value().Any().(type) {
	case int32:
		return T(other), true, nil
	case uint32:
		return T(other), true, nil
	case uint64:
		return T(other), true, nil
	}
	return 0, false, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, graph.ErrNotFound) {
		return nil
	}
	return err
}

// ensure gives an attribute a value and DSR's type, and reports whether that took a write.
func ensure[T int32 | uint64](n graph.Node, key graph.Key[T], want T) (wrote bool, err error) {
	v, err := key.Get(n)
	if err == nil && v == want {
		return false, nil
	}
	if errors.Is(err, graph.ErrType) {
		err = key.Remove(n)
	}
	if err = unlessAbsent(err); err != nil {
		return false, err
	}
	return true, key.Set(n, want)
}

func number(n, parent graph.Node, level int32) (wrote bool, err error) {
	if _, err := ensure(n, parentKey, parent.ID()); err != nil {
		return false, err
	}
	return ensure(n, levelKey, level)
}

// isNumbered reports whether a child's attributes agree with its parent's, or need not.
func (t *Tree) isNumbered(parent, child graph.Node) bool {
	if t.edgeType != EdgeType {
		return true
	}
	id, idErr := parentKey.Get(child)
	level, levelErr := levelKey.Get(child)
	above, aboveErr := levelKey.Get(parent)
	return idErr == nil && levelErr == nil && aboveErr == nil && id == parent.ID() && level == above+1
}

// renumber makes "parent" and "level" right from the top of a lineage down to a child of its first node,
// and below that child if it has moved or its level was wrong. The top keeps its level, or gets 0.
func (t *Tree) renumber(above *lineage, child graph.Node, moved bool) error {
	parent := above.top()
	level, _, err := readInteger(parent, levelKey)
	if err != nil {
		return err
	}
	wrote, err := ensure(parent, levelKey, level)
	for _, n := range slices.Backward(slices.Concat([]graph.Node{child}, above.nodes[:len(above.edges)])) {
		if level++; err == nil {
			wrote, err = number(n, parent, level)
		}
		parent = n
	}
	if err != nil || !moved && !wrote {
		return err
	}
	return t.descend(child, func(f Frame) error {
		_, err := number(f.Node, f.Parent, level+int32(f.Depth))
		return err
	})
}
