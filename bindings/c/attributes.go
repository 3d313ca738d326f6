//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// catch is for the calls that are too short to afford run.
func catch(result *status) {
	if cause := recover(); cause != nil {
		*result = report(errOfPanic(cause))
	}
}

// findDirectly is the quick way to an object outside any transaction. It leaves failures for run to explain.
func findDirectly(scope C.shmgraph_scope, object C.shmgraph_object, o *flat.Object) bool {
	a, found := attachments.find(uint64(scope))
	return found && a.FindNow(uint64(object), o) == nil
}

//export go_get
func go_get(scope C.shmgraph_scope, object C.shmgraph_object, key C.shmgraph_key, buffer *C.shmgraph_buffer,
	value *C.shmgraph_value, stamp *C.shmgraph_stamp,
) (result status) {
	defer catch(&result)
	var o flat.Object
	if name := flat.NameByKey(uint32(key)); name != nil && value != nil && stamp == nil && findDirectly(scope, object, &o) {
		if done, err := getScalar(&o, name, buffer, value); done {
			return report(err)
		}
	}
	return run(func(c *call) error {
		name, err := c.prepareGet(key, buffer, value)
		if err != nil {
			return err
		}
		_, o, err := c.enterObject(scope, object)
		if err != nil {
			return err
		}
		return c.get(o, name, value, stamp)
	})
}

// getScalar reports false, having done nothing, unless the attribute is a number or bool as it was last time.
func getScalar(o *flat.Object, name *flat.Name, buffer *C.shmgraph_buffer, value *C.shmgraph_value) (done bool, err error) {
	typ, size, bits, err := o.GuessScalar(name)
	if typ == flat.Absent {
		return false, nil
	}
	if buffer != nil {
		buffer.size, buffer.count = 0, 0
	}
	if err == nil {
		value._type, value.size, *bitsOf(value) = C.uint32_t(typ), C.uint32_t(size), bits
	}
	return true, err
}

func (c *call) prepareGet(key C.shmgraph_key, buffer *C.shmgraph_buffer, value *C.shmgraph_value) (*flat.Name, error) {
	if buffer != nil {
		if err := c.output(buffer); err != nil {
			return nil, err
		}
	}
	if value == nil {
		return nil, errNull("value")
	}
	return nameByKey(key)
}

func (c *call) get(o *flat.Object, name *flat.Name, value *C.shmgraph_value, stamp *C.shmgraph_stamp) error {
	s := c.Scan()
	if c.buffer == nil {
		s.CopyUpTo, s.PinRest = -1, false
	}
	if err := s.ReadAttr(o.Any(), name.Text); err != nil {
		return err
	}
	f := &s.Fields[0]
	name.NoteType(f.Type)
	bits := f.Bits
	if f.Place == graph.InBytes || f.Place == graph.InPin {
		c.Append(s.Bytes(f))
		c.Data, bits = c.Data[:f.Size], uint64(uintptr(unsafe.Pointer(&c.Data[0])))
	}
	value._type, value.size, *bitsOf(value) = C.uint32_t(f.Type), C.uint32_t(f.Size), bits
	storeStamp(stamp, f.Stamp)
	return nil
}

func storeStamp(out *C.shmgraph_stamp, stamp lww.Stamp) {
	store(out, C.shmgraph_stamp{time: C.int64_t(stamp.Time), author: C.uint32_t(stamp.Agent)})
}

// go_set takes the value in pieces, as its union must not pass for a pointer.
//
//export go_set
func go_set(scope C.shmgraph_scope, object C.shmgraph_object, key C.shmgraph_key, typ, size C.uint32_t, bits C.uint64_t) (result status) {
	defer catch(&result)
	a := flat.Attr{Name: flat.NameByKey(uint32(key))}
	if a.Name == nil {
		return report(flat.ErrKey)
	}
	if err := a.Parse(uint32(typ), uint32(size), uint64(bits)); err != nil {
		return report(err)
	}
	if a.Type == flat.Untouched {
		return report(errUnknown("shmgraph_type", typ))
	}
	var o flat.Object
	if a.Type != flat.Absent && findDirectly(scope, object, &o) {
		return report(o.Set(&a))
	}
	return onObject(scope, object, func(_ *call, _ place, o *flat.Object) error {
		if a.Type == flat.Absent {
			return o.Discard(a.Name.Text)
		}
		return o.Set(&a)
	})
}

//export go_set_attrs
func go_set_attrs(scope C.shmgraph_scope, object C.shmgraph_object, attrs *C.shmgraph_attr, count C.size_t) status {
	return onObject(scope, object, func(c *call, p place, o *flat.Object) error {
		writes, removals, err := c.parseWrites(attrs, count)
		if err != nil {
			return err
		}
		if removals == nil {
			return o.SetAll(writes...)
		}
		return p.atomically(func(tx *graph.Tx) error {
			inTx := o.In(tx)
			return setAndDiscard(&inTx, writes, removals)
		})
	})
}

// setAndDiscard is for a transaction. Only its first step can be refused.
func setAndDiscard(o *flat.Object, writes []graph.Attr, removals []string) error {
	err := o.SetAll(writes...)
	for i := 0; i < len(removals) && err == nil; i++ {
		err = o.Discard(removals[i])
	}
	return err
}

//export go_remove
func go_remove(scope C.shmgraph_scope, object C.shmgraph_object, key C.shmgraph_key) status {
	return onObject(scope, object, func(_ *call, _ place, o *flat.Object) error {
		name, err := nameByKey(key)
		if err != nil {
			return err
		}
		return o.Remove(name.Text)
	})
}
