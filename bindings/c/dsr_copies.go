//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

func recordOf(r *C.shmgraph_record) *flat.Record { return (*flat.Record)(unsafe.Pointer(r)) }

func nodeRef(name *C.char, id C.uint64_t) dsr.NodeRef {
	return dsr.NodeRef{ByName: name != nil, Name: text(name), ID: uint64(id)}
}

func onRecord(r *C.shmgraph_record, body func(*flat.Record) error) status {
	return run(func(*call) error {
		if r == nil {
			return errNull("record")
		}
		return body(recordOf(r))
	})
}

//export go_dsr_release
func go_dsr_release(r *C.shmgraph_record) status { return onRecord(r, (*flat.Record).Release) }

//export go_dsr_retain
func go_dsr_retain(r *C.shmgraph_record) status { return onRecord(r, (*flat.Record).Retain) }

//export go_dsr_read_held
func go_dsr_read_held(field *C.shmgraph_field, into unsafe.Pointer) status {
	return run(func(*call) error {
		if field == nil || into == nil {
			return errNull("field or into")
		}
		return (*flat.Field)(unsafe.Pointer(field)).UseHeld(func(data []byte) { copy(unsafe.Slice((*byte)(into), len(data)), data) })
	})
}

//export go_dsr_get_node
func go_dsr_get_node(handle C.shmgraph_graph, name *C.char, id C.uint64_t, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error { return a.GetNode(&c.Writer, nodeRef(name, id)) })
}

//export go_dsr_identify_node
func go_dsr_identify_node(handle C.shmgraph_graph, name *C.char, id C.uint64_t, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error { return a.IdentifyNode(&c.Writer, nodeRef(name, id)) })
}

//export go_dsr_get_nodes
func go_dsr_get_nodes(handle C.shmgraph_graph, first **C.char, count C.size_t, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		types, err := texts(first, count, "types")
		if err != nil {
			return err
		}
		if first == nil {
			types = nil
		}
		return a.GetNodes(&c.Writer, types)
	})
}

//export go_dsr_get_edge
func go_dsr_get_edge(handle C.shmgraph_graph, fromName *C.char, from C.uint64_t, toName *C.char, to C.uint64_t, typ *C.char,
	out *C.shmgraph_buffer,
) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		if typ == nil {
			return errNull("type")
		}
		return a.GetEdge(&c.Writer, nodeRef(fromName, from), nodeRef(toName, to), text(typ))
	})
}

//export go_dsr_get_edges
func go_dsr_get_edges(handle C.shmgraph_graph, listing C.uint32_t, id C.uint64_t, typ *C.char, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		edges, err := listEdges(a.Graph.Graph, listing, typ, func() (graph.Node, error) { return a.NodeByID(uint64(id)) })
		if err != nil {
			return err
		}
		return a.GetEdges(&c.Writer, edges)
	})
}

//export go_dsr_get_attr
func go_dsr_get_attr(handle C.shmgraph_graph, id C.uint64_t, key C.shmgraph_key, buffer *C.shmgraph_buffer,
	value *C.shmgraph_value,
) (result status) {
	defer catch(&result)
	a, found := attachments.find(uint64(handle))
	if name := flat.NameByKey(uint32(key)); found && name != nil && value != nil && a.CheckNotIgnored(name) == nil {
		if n, err := a.NodeByID(uint64(id)); err == nil {
			if done, err := getScalar(&flat.Object{Node: n}, name, buffer, value); done {
				return report(err)
			}
		}
	}
	return run(func(c *call) error {
		name, err := c.prepareGet(key, buffer, value)
		if err == nil {
			a, err = attachments.get(uint64(handle))
		}
		if err == nil {
			err = a.CheckNotIgnored(name)
		}
		if err == nil {
			c.object.Node, err = a.NodeByID(uint64(id))
		}
		if err != nil {
			return err
		}
		return c.get(&c.object, name, value, nil)
	})
}

//export go_dsr_get_attrs
func go_dsr_get_attrs(handle C.shmgraph_graph, id C.uint64_t, first *C.shmgraph_key, count C.size_t, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		keys, err := list(first, count, "keys")
		names := make([]*flat.Name, len(keys))
		for i := 0; i < len(keys) && err == nil; i++ {
			names[i], err = nameByKey(keys[i])
		}
		if err != nil {
			return err
		}
		return a.GetAttrs(&c.Writer, uint64(id), names)
	})
}

func (c *call) parseDraft(d *C.shmgraph_dsr_draft) (draft dsr.Draft, err error) {
	if d == nil {
		return draft, errNull("draft")
	}
	if draft.Base, draft.Partial = recordOf(d.base), bool(d.partial); d.base != nil {
		if err := draft.Base.Check(); err != nil {
			return draft, err
		}
	}
	draft.Attrs, err = c.parseAttrs(d.attrs, d.count)
	return draft, err
}

// withDraft is run for a call that writes a draft.
func withDraft(handle C.shmgraph_graph, d *C.shmgraph_dsr_draft, nextBase *C.shmgraph_buffer, body func(*call, *dsr.Write) error) status {
	return run(func(c *call) (err error) {
		if nextBase != nil {
			if d != nil && d.base != nil && uintptr(unsafe.Pointer(d.base))-uintptr(nextBase.data) < uintptr(nextBase.capacity) {
				return fmt.Errorf("%w: next_base is the buffer that holds the base", graph.ErrInvalid)
			}
			if err := c.output(nextBase); err != nil {
				return err
			}
		}
		w := &c.write
		w.Out, w.WantsBase = &c.Writer, nextBase != nil
		if w.Agent, err = attachments.get(uint64(handle)); err != nil {
			return err
		}
		if w.Draft, err = c.parseDraft(d); err != nil {
			return err
		}
		return body(c, w)
	})
}

//export go_dsr_insert_node
func go_dsr_insert_node(handle C.shmgraph_graph, keepID *C.uint64_t, name, typ *C.char, d *C.shmgraph_dsr_draft,
	first *C.shmgraph_dsr_new_edge, count C.size_t, nextBase *C.shmgraph_buffer,
) status {
	return withDraft(handle, d, nextBase, func(_ *call, w *dsr.Write) error {
		if typ == nil || nextBase == nil {
			return errNull("type or next_base")
		}
		given, err := list(first, count, "edges")
		if err != nil {
			return err
		}
		edges := make([]dsr.NewEdge, len(given))
		var scratch call
		for i, e := range given {
			if e._type == nil {
				return errNull("an edge's type")
			}
			writes, _, err := scratch.parseWrites(e.attrs, e.count)
			if err != nil {
				return err
			}
			edges[i] = dsr.NewEdge{To: uint64(e.to), Type: text(e._type), Attrs: slices.Clone(writes)}
		}
		return w.InsertNode((*uint64)(unsafe.Pointer(keepID)), text(name), text(typ), edges)
	})
}

//export go_dsr_update_node
func go_dsr_update_node(handle C.shmgraph_graph, id C.uint64_t, name *C.char, d *C.shmgraph_dsr_draft, nextBase *C.shmgraph_buffer) status {
	return withDraft(handle, d, nextBase, func(_ *call, w *dsr.Write) error {
		if name == nil {
			return errNull("name")
		}
		return w.UpdateNode(uint64(id), text(name))
	})
}

//export go_dsr_assign_edge
func go_dsr_assign_edge(handle C.shmgraph_graph, from, to C.uint64_t, typ *C.char, d *C.shmgraph_dsr_draft, nextBase *C.shmgraph_buffer) status {
	return withDraft(handle, d, nextBase, func(_ *call, w *dsr.Write) error {
		if typ == nil {
			return errNull("type")
		}
		return w.AssignEdge(uint64(from), uint64(to), text(typ))
	})
}

//export go_dsr_delete_node
func go_dsr_delete_node(handle C.shmgraph_graph, name *C.char, id C.uint64_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error { return a.RemoveNode(nodeRef(name, id)) })
}

//export go_dsr_delete_edge
func go_dsr_delete_edge(handle C.shmgraph_graph, fromName *C.char, from C.uint64_t, toName *C.char, to C.uint64_t, typ *C.char) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if typ == nil {
			return errNull("type")
		}
		return a.RemoveEdge(nodeRef(fromName, from), nodeRef(toName, to), text(typ))
	})
}
