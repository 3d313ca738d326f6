//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// lent is memory that C uses between calls. Small values are in Go's memory, and must be pinned there too.
type lent struct {
	source interface{ Release() }
	pinner runtime.Pinner
}

func (l *lent) expose(data []byte) unsafe.Pointer {
	if len(data) == 0 {
		return unsafe.Pointer(&emptyValue)
	}
	l.pinner.Pin(&data[0])
	return unsafe.Pointer(&data[0])
}

// emptyValue is where a list without elements points.
var emptyValue uint64

func (l *lent) release() {
	l.pinner.Unpin()
	l.source.Release()
}

var pins = table[*lent]{tag: 0xa3, what: "pin", ended: fmt.Errorf("%w: the pin has been released", graph.ErrInvalid)}

// addPin takes over the source of some data, and returns where that is.
func addPin(source interface{ Release() }, data []byte, out *C.shmgraph_pin) (unsafe.Pointer, error) {
	l := &lent{source: source}
	address := l.expose(data)
	handle, err := pins.add(l)
	if err != nil {
		l.release()
		return nil, err
	}
	*out = C.shmgraph_pin(handle)
	return address, nil
}

// pinnedList is a graph.Pinned of any element type.
type pinnedList struct {
	source interface{ Release() }
	data   []byte
	stamp  lww.Stamp
}

func pinAs[E shm.Element](key graph.Key[[]E], o *flat.Object) (pinnedList, error) {
	p, err := graph.Pin(key, o.Any())
	if err != nil {
		return pinnedList{}, err
	}
	return pinnedList{p, shm.Cast[byte](p.Data), p.Stamp}, nil
}

func pinList(o *flat.Object, name *flat.Name, typ graph.Type) (pinnedList, error) {
	switch typ {
	case graph.Bytes:
		return pinAs(flat.KeyOf[[]byte](name, typ), o)
	case graph.Float32s:
		return pinAs(flat.KeyOf[[]float32](name, typ), o)
	case graph.Uint64s:
		return pinAs(flat.KeyOf[[]uint64](name, typ), o)
	default:
		return pinnedList{}, graph.ErrType
	}
}

//export go_pin_value
func go_pin_value(scope C.shmgraph_scope, object C.shmgraph_object, key C.shmgraph_key, value *C.shmgraph_value,
	stamp *C.shmgraph_stamp, out *C.shmgraph_pin,
) status {
	return onObject(scope, object, func(c *call, _ place, o *flat.Object) error {
		name, err := nameByKey(key)
		if err != nil {
			return err
		}
		if value == nil || out == nil {
			return errNull("value or pin")
		}
		typ := name.LastType()
		pinned, err := pinList(o, name, typ)
		for errors.Is(err, graph.ErrType) {
			var found C.shmgraph_value
			if err := c.get(o, name, &found, nil); err != nil {
				return err
			}
			if typ = graph.Type(found._type); !flat.IsList(typ) {
				return fmt.Errorf("%w: attribute %.200q is %v, which is no list", graph.ErrType, name.Text, typ)
			}
			pinned, err = pinList(o, name, typ)
		}
		if err != nil {
			return err
		}
		address, err := addPin(pinned.source, pinned.data, out)
		value._type, value.size, *bitsOf(value) = C.uint32_t(typ), C.uint32_t(len(pinned.data)), uint64(uintptr(address))
		storeStamp(stamp, pinned.stamp)
		return err
	})
}

//export go_unpin
func go_unpin(handle C.shmgraph_pin) status {
	return run(func(*call) error {
		l, err := pins.remove(uint64(handle))
		if err == nil {
			l.release()
		}
		return err
	})
}

// loan is a graph.Loan of any element type.
type loan struct {
	lent
	mu      sync.Mutex
	publish func(graph.Object, ...graph.Attr) error
}

var loans = table[*loan]{tag: 0xa4, what: "loan", ended: fmt.Errorf("%w: the loan has been released", graph.ErrInvalid)}

func borrowAs[E shm.Element](g *graph.Graph, key graph.Key[[]E], size int) (*loan, []byte, error) {
	l, err := graph.Borrow(g, key, size/shm.SizeOf[E]())
	if err != nil {
		return nil, nil, err
	}
	return &loan{lent: lent{source: l}, publish: l.Publish}, shm.Cast[byte](l.Data), nil
}

func borrow(g *graph.Graph, name *flat.Name, typ graph.Type, size int) (*loan, []byte, error) {
	switch typ {
	case graph.Bytes:
		return borrowAs(g, flat.KeyOf[[]byte](name, typ), size)
	case graph.Float32s:
		return borrowAs(g, flat.KeyOf[[]float32](name, typ), size)
	default:
		return borrowAs(g, flat.KeyOf[[]uint64](name, typ), size)
	}
}

//export go_borrow
func go_borrow(handle C.shmgraph_graph, key C.shmgraph_key, code C.uint32_t, size C.size_t, data *unsafe.Pointer, out *C.shmgraph_loan) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		name, err := nameByKey(key)
		typ := graph.Type(min(code, C.SHMGRAPH_ABSENT))
		switch {
		case err != nil:
			return err
		case data == nil || out == nil:
			return errNull("data or loan")
		case !flat.IsList(typ):
			return errUnknown("type of list", code)
		}
		if err := flat.CheckSize(name, typ, uint64(size)); err != nil {
			return err
		}
		l, room, err := borrow(a.Graph.Graph, name, typ, int(size))
		if err != nil {
			return err
		}
		address := l.expose(room)
		added, err := loans.add(l)
		if err != nil {
			l.release()
			return err
		}
		storeAddress(data, address)
		*out = C.shmgraph_loan(added)
		return nil
	})
}

//export go_publish
func go_publish(handle C.shmgraph_loan, scope C.shmgraph_scope, object C.shmgraph_object, with *C.shmgraph_attr, count C.size_t) status {
	return onObject(scope, object, func(c *call, p place, o *flat.Object) error {
		l, err := loans.get(uint64(handle))
		if err != nil {
			return err
		}
		writes, removals, err := c.parseWrites(with, count)
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if removals == nil {
			return l.publish(o.Any(), writes...)
		}
		return p.atomically(func(tx *graph.Tx) error {
			inTx := o.In(tx)
			if err := l.publish(inTx.Any(), writes...); err != nil {
				return err
			}
			return setAndDiscard(&inTx, nil, removals)
		})
	})
}

//export go_release_loan
func go_release_loan(handle C.shmgraph_loan) status {
	return run(func(*call) error {
		l, err := loans.remove(uint64(handle))
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.release()
		return nil
	})
}
