//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// inScope is run for a call in a graph or a transaction.
func inScope(scope C.shmgraph_scope, body func(*call, place) error) status {
	return run(func(c *call) error {
		p, err := c.enter(scope)
		if err != nil {
			return err
		}
		return body(c, p)
	})
}

// onObject is run for a call on a node or edge.
func onObject(scope C.shmgraph_scope, object C.shmgraph_object, body func(*call, place, *flat.Object) error) status {
	return run(func(c *call) error {
		p, o, err := c.enterObject(scope, object)
		if err != nil {
			return err
		}
		return body(c, p, o)
	})
}

//export go_own
func go_own(scope C.shmgraph_scope, node C.shmgraph_object, owned C.bool) status {
	return inScope(scope, func(_ *call, p place) error {
		switch n, err := p.node(node); {
		case err != nil:
			return err
		case bool(owned):
			return n.Own()
		default:
			return n.Disown()
		}
	})
}

// lookUp is inScope for a call that finds a token.
func lookUp(scope C.shmgraph_scope, out *C.shmgraph_object, find func(place) (uint64, error)) status {
	return inScope(scope, func(_ *call, p place) error {
		if out == nil {
			return errNull("the output")
		}
		token, err := find(p)
		*out = p.handle(token)
		return err
	})
}

//export go_node_by_name
func go_node_by_name(scope C.shmgraph_scope, name *C.char, out *C.shmgraph_object) status {
	return lookUp(scope, out, func(p place) (uint64, error) {
		if name == nil {
			return 0, errNull("name")
		}
		n, err := p.NodeByName(text(name))
		return n.Token(), err
	})
}

//export go_node_by_id
func go_node_by_id(scope C.shmgraph_scope, id C.uint64_t, out *C.shmgraph_object) status {
	return lookUp(scope, out, func(p place) (uint64, error) {
		n, err := p.NodeByID(uint64(id))
		return n.Token(), err
	})
}

func (p place) nodes(first, second C.shmgraph_object) (a, b graph.Node, err error) {
	if a, err = p.node(first); err == nil {
		b, err = p.node(second)
	}
	return a, b, err
}

//export go_edge_by_key
func go_edge_by_key(scope C.shmgraph_scope, from, to C.shmgraph_object, typ *C.char, out *C.shmgraph_object) status {
	return lookUp(scope, out, func(p place) (uint64, error) {
		if typ == nil {
			return 0, errNull("type")
		}
		fromNode, toNode, err := p.nodes(from, to)
		if err != nil {
			return 0, err
		}
		e, err := p.EdgeByKey(fromNode, toNode, text(typ))
		return e.Token(), err
	})
}

//export go_edge_ends
func go_edge_ends(scope C.shmgraph_scope, edge C.shmgraph_object, from, to *C.shmgraph_object) status {
	return onObject(scope, edge, func(c *call, p place, o *flat.Object) error {
		if !o.IsEdge() {
			return fmt.Errorf("%w: a node was given for an edge", graph.ErrInvalid)
		}
		fromToken, toToken := o.Edge.From().Token(), o.Edge.To().Token()
		if err := c.Scan().ReadHeading(o.Any()); err != nil { // an edge that is there now was there for both
			return err
		}
		store(from, p.handle(fromToken))
		store(to, p.handle(toToken))
		return nil
	})
}

func styleOf(detail C.uint32_t) (flat.Style, error) {
	if detail&^(C.SHMGRAPH_WITH_LARGE|C.SHMGRAPH_WITH_EDGES) != 0 {
		return flat.Style{}, errUnknown("combination of shmgraph_detail", detail)
	}
	return flat.Style{
		Fields: detail&C.SHMGRAPH_WITH_LARGE != 0,
		Large:  detail&C.SHMGRAPH_WITH_LARGE > C.SHMGRAPH_WITH_FIELDS,
		Edges:  detail&C.SHMGRAPH_WITH_EDGES != 0,
	}, nil
}

//export go_read
func go_read(scope C.shmgraph_scope, object C.shmgraph_object, detail C.uint32_t, out *C.shmgraph_buffer) status {
	return run(func(c *call) error {
		style, err := styleOf(detail)
		if err := cmp.Or(c.output(out), err); err != nil {
			return err
		}
		p, o, err := c.enterObject(scope, object)
		if err != nil {
			return err
		}
		return c.Put(p.graph, o, &style)
	})
}

//export go_list
func go_list(scope C.shmgraph_scope, listing C.uint32_t, node C.shmgraph_object, typ *C.char, detail C.uint32_t,
	out *C.shmgraph_buffer,
) status {
	return run(func(c *call) error {
		style, err := styleOf(detail)
		if err := cmp.Or(c.output(out), err); err != nil {
			return err
		}
		p, err := c.enter(scope)
		if err != nil {
			return err
		}
		if listing == C.SHMGRAPH_NODES {
			nodes := p.Nodes()
			if typ != nil {
				nodes = p.NodesByType(text(typ))
			}
			return flat.PutEach(&c.Writer, p.graph, nodes, &style, (*flat.Writer).PutNode)
		}
		edges, err := listEdges(p.Scope, listing, typ, func() (graph.Node, error) { return p.node(node) })
		if err != nil {
			return err
		}
		return flat.PutEach(&c.Writer, p.graph, edges, &style, (*flat.Writer).PutEdge)
	})
}

// listEdges asks for the node only if the listing has one.
func listEdges(s flat.Scope, listing C.uint32_t, typ *C.char, node func() (graph.Node, error)) (iter.Seq2[graph.Edge, error], error) {
	switch {
	case listing == C.SHMGRAPH_EDGES && typ == nil:
		return s.Edges(), nil
	case listing == C.SHMGRAPH_EDGES:
		return s.EdgesByType(text(typ)), nil
	case listing != C.SHMGRAPH_EDGES_OUT && listing != C.SHMGRAPH_EDGES_IN:
		return nil, errUnknown("listing of edges", listing)
	}
	n, err := node()
	edges, wanted := n.EdgesOut(), text(typ)
	if listing == C.SHMGRAPH_EDGES_IN {
		edges = n.EdgesIn()
	}
	return func(yield func(graph.Edge, error) bool) {
		for e, err := range edges {
			if (err != nil || typ == nil || e.Type() == wanted) && !yield(e, err) {
				return
			}
		}
	}, err
}
