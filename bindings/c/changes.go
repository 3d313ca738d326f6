//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"fmt"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

//export go_insert_node
func go_insert_node(scope C.shmgraph_scope, id *C.uint64_t, name, typ *C.char, attrs *C.shmgraph_attr, count C.size_t,
	out *C.shmgraph_object,
) status {
	return inScope(scope, func(c *call, p place) error {
		n, err := c.insertNode(p, id, name, typ, attrs, count)
		store(out, p.handle(n.Token()))
		return err
	})
}

func (c *call) insertNode(p place, id *C.uint64_t, name, typ *C.char, attrs *C.shmgraph_attr, count C.size_t) (graph.Node, error) {
	switch writes, _, err := c.parseWrites(attrs, count); {
	case err != nil:
		return graph.Node{}, err
	case name == nil || typ == nil:
		return graph.Node{}, errNull("a node's name or type")
	case id == nil:
		return p.InsertNode(text(name), text(typ), writes...)
	default:
		return p.InsertNodeWithID(uint64(*id), text(name), text(typ), writes...)
	}
}

//export go_set_edge
func go_set_edge(scope C.shmgraph_scope, from, to C.shmgraph_object, typ *C.char, attrs *C.shmgraph_attr, count C.size_t,
	out *C.shmgraph_object,
) status {
	return inScope(scope, func(c *call, p place) error {
		e, err := c.setEdge(p, from, to, typ, attrs, count)
		store(out, p.handle(e.Token()))
		return err
	})
}

func (c *call) setEdge(p place, from, to C.shmgraph_object, typ *C.char, attrs *C.shmgraph_attr, count C.size_t) (graph.Edge, error) {
	if typ == nil {
		return graph.Edge{}, errNull("an edge's type")
	}
	writes, removals, err := c.parseWrites(attrs, count)
	if err != nil {
		return graph.Edge{}, err
	}
	fromNode, toNode, err := p.nodes(from, to)
	if err != nil {
		return graph.Edge{}, err
	}
	if removals == nil {
		return p.SetEdge(fromNode, toNode, text(typ), writes...)
	}
	var o flat.Object
	err = p.atomically(func(tx *graph.Tx) (err error) {
		if o.Edge, err = tx.SetEdge(fromNode, toNode, text(typ), writes...); err != nil {
			return err
		}
		return setAndDiscard(&o, nil, removals)
	})
	if err != nil {
		return graph.Edge{}, err
	}
	return o.Edge, nil
}

//export go_delete
func go_delete(scope C.shmgraph_scope, object C.shmgraph_object) status {
	return onObject(scope, object, func(_ *call, p place, o *flat.Object) error { return p.delete(o) })
}

func (p place) delete(o *flat.Object) error {
	if o.IsEdge() {
		return p.DeleteEdge(o.Edge)
	}
	return p.DeleteNode(o.Node)
}

//export go_apply
func go_apply(scope C.shmgraph_scope, first *C.shmgraph_change, count C.size_t, out *C.shmgraph_object) status {
	return inScope(scope, func(c *call, p place) error {
		changes, err := list(first, count, "changes")
		if err != nil {
			return err
		}
		results := make([]C.shmgraph_object, 0, len(changes))
		err = p.atomically(func(tx *graph.Tx) error {
			inTx := place{tx, p.graph, &transaction{tx: tx}}
			for results = results[:0]; len(results) < len(changes); {
				result, err := c.change(inTx, &changes[len(results)], results)
				if err != nil {
					return fmt.Errorf("change %d: %w", len(results)+1, err)
				}
				results = append(results, result)
			}
			return nil
		})
		if err != nil && p.tx != nil && len(results) != 0 {
			p.tx.spoiled = err
		}
		if err == nil && out != nil {
			outputs, _ := list(out, count, "results")
			copy(outputs, results)
		}
		return err
	})
}

func (c *call) change(p place, ch *C.shmgraph_change, earlier []C.shmgraph_object) (C.shmgraph_object, error) {
	if latest := max(ch.object_of, ch.to_of); int(latest) > len(earlier) {
		return 0, errUnknown("earlier change", latest)
	}
	object, to := ch.object, ch.to
	if ch.object_of != 0 {
		object = earlier[ch.object_of-1]
	}
	if ch.to_of != 0 {
		to = earlier[ch.to_of-1]
	}
	switch ch.operation {
	case C.SHMGRAPH_INSERT_NODE:
		id := &ch.id
		if ch.id == 0 {
			id = nil
		}
		n, err := c.insertNode(p, id, ch.name, ch._type, ch.attrs, ch.count)
		return p.handle(n.Token()), err
	case C.SHMGRAPH_SET_EDGE:
		e, err := c.setEdge(p, object, to, ch._type, ch.attrs, ch.count)
		return p.handle(e.Token()), err
	case C.SHMGRAPH_SET_ATTRS, C.SHMGRAPH_DELETE:
		return object, c.changeObject(p, object, ch)
	default:
		return 0, errUnknown("shmgraph_operation", ch.operation)
	}
}

func (c *call) changeObject(p place, object C.shmgraph_object, ch *C.shmgraph_change) error {
	if err := p.graph.Find(p.Scope, uint64(object), &c.object); err != nil {
		return err
	}
	if ch.operation == C.SHMGRAPH_DELETE {
		return p.delete(&c.object)
	}
	writes, removals, err := c.parseWrites(ch.attrs, ch.count)
	if err != nil {
		return err
	}
	return setAndDiscard(&c.object, writes, removals)
}
