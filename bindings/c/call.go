//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// call is the working memory of one call from C.
type call struct {
	flat.Writer
	buffer *C.shmgraph_buffer // where the Writer writes, if anywhere
	locked *transaction
	attrs  []flat.Attr
	writes []graph.Attr
	write  dsr.Write
	object flat.Object
}

var idleCalls = sync.Pool{New: func() any {
	c := new(call)
	c.Grow = c.growBuffer
	return c
}}

// run is the frame of nearly every call.
func run(body func(*call) error) (result status) {
	c, _ := idleCalls.Get().(*call)
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = errOfPanic(cause)
		}
		c.finish(err)
		idleCalls.Put(c)
		result = report(err)
	}()
	err = body(c)
	return result
}

func (c *call) finish(err error) {
	if c.locked != nil {
		c.locked.mu.Unlock()
	}
	if err != nil {
		c.Undo(flat.Mark{})
	}
	if c.buffer != nil {
		c.buffer.size, c.buffer.count = C.size_t(len(c.Data)), C.size_t(c.Count)
	}
	c.Finish()
	c.write.Reset()
	clear(c.attrs)
	clear(c.writes)
	c.buffer, c.locked, c.attrs, c.writes, c.object = nil, nil, c.attrs[:0], c.writes[:0], flat.Object{}
}

// output makes the Writer fill the caller's buffer. It comes first in a call, so that a failure leaves that empty.
func (c *call) output(buffer *C.shmgraph_buffer) error {
	if buffer == nil {
		return errNull("the buffer")
	}
	if buffer.data == nil && buffer.capacity != 0 || buffer.capacity > math.MaxInt64/2 {
		return fmt.Errorf("%w: the buffer did not start as all zeroes", graph.ErrInvalid)
	}
	c.buffer, c.Data = buffer, unsafe.Slice((*byte)(buffer.data), buffer.capacity)[:0]
	return nil
}

func (c *call) growBuffer(data []byte, capacity int) []byte {
	grown := C.realloc(c.buffer.data, C.size_t(capacity))
	if grown == nil {
		return nil
	}
	storeAddress(&c.buffer.data, grown)
	c.buffer.capacity = C.size_t(capacity)
	return unsafe.Slice((*byte)(grown), capacity)[:len(data)]
}

func storeAddress[P any](field *P, address unsafe.Pointer) {
	*(*uintptr)(unsafe.Pointer(field)) = uintptr(address)
}

// store fills in an output that is optional.
func store[T any](out *T, value T) {
	if out != nil {
		*out = value
	}
}

// place is where a call acts.
type place struct {
	flat.Scope
	graph *flat.Graph
	tx    *transaction // nil outside any
}

// enter finds a scope. A transaction stays locked until the call ends.
func (c *call) enter(scope C.shmgraph_scope) (place, error) {
	if uint64(scope)>>tagShift != transactions.tag {
		a, err := attachments.get(uint64(scope))
		if err != nil {
			return place{}, err
		}
		return place{a.Graph.Graph, a.Graph, nil}, nil
	}
	t, err := transactions.get(uint64(scope))
	if err != nil {
		return place{}, err
	}
	t.mu.Lock()
	if c.locked = t; t.tx == nil {
		return place{}, transactions.ended
	}
	return place{t.tx, t.graph, t}, nil
}

// enterObject is enter, and finds an object there.
func (c *call) enterObject(scope C.shmgraph_scope, object C.shmgraph_object) (place, *flat.Object, error) {
	p, err := c.enter(scope)
	if err == nil {
		err = p.graph.Find(p.Scope, uint64(object), &c.object)
	}
	return p, &c.object, err
}

func (p place) node(handle C.shmgraph_object) (graph.Node, error) {
	return p.graph.FindNode(p.Scope, uint64(handle))
}

func (p place) handle(token uint64) C.shmgraph_object {
	return C.shmgraph_object(p.graph.Handle(token))
}

// atomically runs several steps at one instant: in the place's transaction, or else in one of their own.
func (p place) atomically(steps func(*graph.Tx) error) error {
	if p.tx != nil {
		return steps(p.tx.tx)
	}
	return p.graph.Update(steps)
}

// text views a C string in place, so it must not be kept. NULL is "".
func text(s *C.char) string {
	n := 0
	for s != nil && *(*byte)(unsafe.Add(unsafe.Pointer(s), n)) != 0 {
		n++
	}
	return unsafe.String((*byte)(unsafe.Pointer(s)), n)
}

// list views a C array in place.
func list[T any](first *T, count C.size_t, what string) ([]T, error) {
	switch {
	case count == 0:
		return nil, nil
	case first == nil:
		return nil, errNull(what)
	case count > math.MaxInt32:
		return nil, fmt.Errorf("%w: %s has %d elements", graph.ErrLimit, what, uint64(count))
	}
	return unsafe.Slice(first, count), nil
}

// texts copies an array of C strings.
func texts(first **C.char, count C.size_t, what string) ([]string, error) {
	pointers, err := list(first, count, what)
	if slices.Contains(pointers, nil) {
		return nil, errNull("an element of " + what)
	}
	copies := make([]string, len(pointers))
	for i, s := range pointers {
		copies[i] = C.GoString(s)
	}
	return copies, err
}

func nameOf(s *C.char) (*flat.Name, error) {
	if s == nil {
		return nil, errNull("a name")
	}
	return flat.NameOf(text(s))
}

func nameByKey(key C.shmgraph_key) (*flat.Name, error) {
	if name := flat.NameByKey(uint32(key)); name != nil {
		return name, nil
	}
	return nil, flat.ErrKey
}

func bitsOf(v *C.shmgraph_value) *uint64 { return (*uint64)(unsafe.Pointer(&v.as)) }

// parseAttrs checks attributes. The result is good until it is next called.
func (c *call) parseAttrs(first *C.shmgraph_attr, count C.size_t) ([]flat.Attr, error) {
	if count > 2*graph.MaxAttrs { // so many may be removed, and as many added
		return nil, fmt.Errorf("%w: a node or edge has at most %d attributes", graph.ErrLimit, graph.MaxAttrs)
	}
	given, err := list(first, count, "attrs")
	clear(c.attrs)
	c.attrs = slices.Grow(c.attrs[:0], len(given))[:len(given)]
	for i := 0; i < len(given) && err == nil; i++ {
		from, a := &given[i], &c.attrs[i]
		if a.Time = int64(from.time); from.key != 0 {
			a.Name, err = nameByKey(from.key)
		} else {
			a.Name, err = nameOf(from.name)
		}
		if err == nil {
			err = a.Parse(uint32(from.value._type), uint32(from.value.size), *bitsOf(&from.value))
		}
	}
	return c.attrs, err
}

// parseWrites is parseAttrs for the graph's own calls. Of two attributes with one name, the last counts.
func (c *call) parseWrites(first *C.shmgraph_attr, count C.size_t) (writes []graph.Attr, removals []string, err error) {
	attrs, err := c.parseAttrs(first, count)
	if err != nil {
		return nil, nil, err
	}
	var last map[*flat.Name]int
	if slices.ContainsFunc(attrs, func(a flat.Attr) bool { return a.Type == flat.Absent }) {
		last = map[*flat.Name]int{}
		for i := range attrs {
			last[attrs[i].Name] = i
		}
	}
	clear(c.writes)
	c.writes = c.writes[:0]
	for i := range attrs {
		switch a := &attrs[i]; {
		case a.Type == flat.Untouched:
			return nil, nil, errUnknown("shmgraph_type", uint32(a.Type))
		case last != nil && last[a.Name] != i:
		case a.Type == flat.Absent:
			removals = append(removals, a.Name.Text)
		default:
			c.writes = append(c.writes, a.ToGraph())
		}
	}
	return c.writes, removals, nil
}
