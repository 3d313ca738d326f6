package dsr

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// NodeRef gives a node by its name or by its id.
type NodeRef struct {
	ByName bool
	Name   string
	ID     uint64
}

// Node looks a node up.
func (a *Agent) Node(ref NodeRef) (graph.Node, error) {
	if ref.ByName {
		return a.NodeByName(ref.Name)
	}
	return a.NodeByID(ref.ID)
}

func (a *Agent) edge(from, to NodeRef, typ string) (graph.Edge, error) {
	fromNode, err := a.Node(from)
	if err != nil {
		return graph.Edge{}, err
	}
	toNode, err := a.Node(to)
	if err != nil {
		return graph.Edge{}, err
	}
	return a.EdgeByKey(fromNode, toNode, typ)
}

// GetNode writes the copy of a node.
func (a *Agent) GetNode(w *flat.Writer, ref NodeRef) error {
	n, err := a.Node(ref)
	if err != nil {
		return err
	}
	return w.PutNode(a.Graph, n, a.style.Load())
}

// IdentifyNode writes a node's record without attributes and edges.
func (a *Agent) IdentifyNode(w *flat.Writer, ref NodeRef) error {
	n, err := a.Node(ref)
	if err != nil {
		return err
	}
	return w.PutNode(a.Graph, n, &flat.Style{})
}

// GetNodes writes the copies of the nodes of some types, or with nil of all, by id.
func (a *Agent) GetNodes(w *flat.Writer, types []string) (err error) {
	var nodes []graph.Node
	if types == nil {
		nodes, err = collect(nodes, a.Nodes())
	}
	for i := 0; i < len(types) && err == nil; i++ {
		if !slices.Contains(types[:i], types[i]) {
			nodes, err = collect(nodes, a.NodesByType(types[i]))
		}
	}
	if err != nil {
		return err
	}
	slices.SortFunc(nodes, func(a, b graph.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return flat.PutEach(w, a.Graph, each(nodes), a.style.Load(), (*flat.Writer).PutNode)
}

func collect[T any](items []T, listing iter.Seq2[T, error]) ([]T, error) {
	for item, err := range listing {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := 0; i < len(items) && yield(items[i], nil); i++ {
		}
	}
}

// GetEdge writes the copy of an edge.
func (a *Agent) GetEdge(w *flat.Writer, from, to NodeRef, typ string) error {
	e, err := a.edge(from, to, typ)
	if err != nil {
		return err
	}
	return w.PutEdge(a.Graph, e, a.style.Load())
}

// GetEdges writes the copies of the edges of a listing.
func (a *Agent) GetEdges(w *flat.Writer, listing iter.Seq2[graph.Edge, error]) error {
	return flat.PutEach(w, a.Graph, listing, a.style.Load(), (*flat.Writer).PutEdge)
}

// CheckNotIgnored gives ErrNotFound for an attribute that the agent ignores.
func (a *Agent) CheckNotIgnored(name *flat.Name) error {
	if ignored := a.style.Load().Ignored; ignored != nil && ignored[name] {
		return fmt.Errorf("attribute %.200q is ignored: %w", name.Text, graph.ErrNotFound)
	}
	return nil
}

// GetAttrs writes a record with those of the attributes that a node has, all in place.
func (a *Agent) GetAttrs(w *flat.Writer, id uint64, names []*flat.Name) error {
	n, err := a.NodeByID(id)
	if err != nil {
		return err
	}
	style := *a.style.Load()
	style.Edges, style.Only = false, map[*flat.Name]bool{}
	for _, name := range names {
		style.Only[name] = true
	}
	return w.PutNode(a.Graph, n, &style)
}

// RemoveNode deletes a node with its edges.
func (a *Agent) RemoveNode(ref NodeRef) error {
	n, err := a.Node(ref)
	if err != nil {
		return err
	}
	return a.DeleteNode(n)
}

// RemoveEdge deletes an edge.
func (a *Agent) RemoveEdge(from, to NodeRef, typ string) error {
	e, err := a.edge(from, to, typ)
	if err != nil {
		return err
	}
	return a.DeleteEdge(e)
}

func isNotFound(err error) bool { return err != nil && errors.Is(err, graph.ErrNotFound) }
