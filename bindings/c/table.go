//go:build cshared

package main

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/graph"
)

// table gives out handles: the table's tag (8 bits) and a serial number (56 bits), which is never used again.
// The serial number's low bits are the slot. Looking up takes no lock.
type table[T any] struct {
	tag   uint64
	what  string
	ended error // what a handle gives once it has been removed

	slots [tableSlots]atomic.Pointer[slot[T]]
	mu    sync.Mutex
	count int
	last  atomic.Uint64
}

type slot[T any] struct {
	handle uint64
	value  T
}

const (
	tagShift   = 56
	tableSlots = 1 << 14
)

func (t *table[T]) add(value T) (uint64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == tableSlots {
		return 0, fmt.Errorf("%w: the process has %d of shmgraph_%s open; release some", graph.ErrLimit, tableSlots, t.what)
	}
	serial := t.last.Load() + 1
	for t.slots[serial%tableSlots].Load() != nil {
		serial++
	}
	t.last.Store(serial)
	t.count++
	handle := t.tag<<tagShift | serial
	t.slots[serial%tableSlots].Store(&slot[T]{handle, value})
	return handle, nil
}

// find reports false for any handle but one that is open.
func (t *table[T]) find(handle uint64) (value T, found bool) {
	if s := t.slots[handle%tableSlots].Load(); s != nil && s.handle == handle {
		return s.value, true
	}
	return value, false
}

func (t *table[T]) get(handle uint64) (T, error) {
	value, found := t.find(handle)
	if found {
		return value, nil
	}
	if serial := handle ^ t.tag<<tagShift; serial-1 < t.last.Load() {
		return value, t.ended
	}
	return value, fmt.Errorf("%w: %#x is no shmgraph_%s", graph.ErrInvalid, handle, t.what)
}

// remove succeeds for only one caller.
func (t *table[T]) remove(handle uint64) (T, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, err := t.get(handle)
	if err == nil {
		t.slots[handle%tableSlots].Store(nil)
		t.count--
	}
	return value, err
}

// all is for rare calls: it looks at every slot.
func (t *table[T]) all(yield func(uint64, T) bool) {
	for i := range t.slots {
		if s := t.slots[i].Load(); s != nil && !yield(s.handle, s.value) {
			return
		}
	}
}
