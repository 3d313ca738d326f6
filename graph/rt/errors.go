package rt

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/shmgraph/shmgraph/graph"
)

// The errors of this package. Each also matches the graph's error that is named here.
var (
	// ErrNoPath (graph.ErrNotFound) is returned for two frames without a common ancestor, and for the parent or
	// pose of a frame that has no parent.
	ErrNoPath error = &cause{"no path", graph.ErrNotFound}
	// ErrNoPose (graph.ErrNotFound) is returned for an edge whose translation or rotation is missing or unusable.
	ErrNoPose error = &cause{"no pose", graph.ErrNotFound}
	// ErrTwoParents (graph.ErrNotFound) is returned for a frame with several parents whose attribute "parent"
	// names none of them.
	ErrTwoParents error = &cause{"more than one parent", graph.ErrNotFound}
	// ErrCycle (graph.ErrInvalid) is returned by a write that would make a frame its own ancestor, and for a frame
	// that is in or below such a loop.
	ErrCycle error = &cause{"cycle", graph.ErrInvalid}
)

type cause struct {
	text    string
	general error
}

func (c *cause) Error() string { return c.text }
func (c *cause) Unwrap() error { return c.general }

// label names a node in an error.
func label(n graph.Node) string {
	if name := n.Name(); name != "" {
		return fmt.Sprintf("%.200q", name)
	}
	return "node " + strconv.FormatUint(n.ID(), 10)
}

// onEdge says which edge has no pose. Other errors pass as they are.
func (t *Tree) onEdge(edge graph.Edge, err error) error {
	if errors.Is(err, ErrNoPose) {
		return fmt.Errorf("%s edge from %s to %s: %w", t.edgeType, label(edge.From()), label(edge.To()), err)
	}
	return err
}
