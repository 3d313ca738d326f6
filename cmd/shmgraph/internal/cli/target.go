package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
)

// finder is the look-ups that a graph and a transaction have in common.
type finder interface {
	NodeByName(string) (graph.Node, error)
	NodeByID(uint64) (graph.Node, error)
	EdgeByKey(from, to graph.Node, typ string) (graph.Edge, error)
}

// target is how a command's first operands name a node or an edge. It lets get, set and unset serve both.
type target struct {
	noun     string
	operands string
	example  string // a command line, with %s for the verb
	find     func(finder, []string) (graph.Object, error)
}

var (
	nodeTarget = target{"a node", "NODE", "shmgraph %s base",
		func(f finder, args []string) (graph.Object, error) { return findNode(f, args[0]) }}
	edgeTarget = target{"an edge", "FROM TO TYPE", "shmgraph edge %s room base RT",
		func(f finder, args []string) (graph.Object, error) { return findEdge(f, args) }}
)

func (t target) operandCount() int {
	return len(strings.Fields(t.operands))
}

// examples returns one command line for each of the given endings.
func (t target) examples(verb string, endings ...string) string {
	lines := make([]string, len(endings))
	for i, ending := range endings {
		lines[i] = "  " + strings.TrimSpace(strings.Replace(t.example, "%s", verb, 1)+" "+ending)
	}
	return strings.Join(lines, "\n")
}

// findNode takes arg as a name, or as an id if no node has that name.
func findNode(f finder, arg string) (graph.Node, error) {
	node, err := f.NodeByName(arg)
	if id, notID := strconv.ParseUint(arg, 10, 64); notID == nil && errors.Is(err, graph.ErrNotFound) {
		node, err = f.NodeByID(id)
	}
	return node, advise(err, graph.ErrNotFound, "'shmgraph ls' lists the nodes, and 'shmgraph node add NAME TYPE' adds one.")
}

func findEnds(f finder, args []string) (from, to graph.Node, err error) {
	if from, err = findNode(f, args[0]); err == nil {
		to, err = findNode(f, args[1])
	}
	return from, to, err
}

func findEdge(f finder, args []string) (graph.Edge, error) {
	from, to, err := findEnds(f, args)
	if err != nil {
		return graph.Edge{}, err
	}
	edge, err := f.EdgeByKey(from, to, args[2])
	return edge, advise(err, graph.ErrNotFound, "'shmgraph edge ls' lists the edges, and 'shmgraph edge add FROM TO TYPE' adds one.")
}
