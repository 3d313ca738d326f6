package graph

import (
	"fmt"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

const (
	// MaxNameLength is the most bytes in the name of a node, a type or an attribute.
	MaxNameLength = 1<<16 - 1
	// MaxAttrs is the most attributes on one node or edge.
	MaxAttrs = 8192
)

// Attr is a named value: one to write, from Key.Is or NewAttr, or one that was read, with its stamp.
// Writing it always stamps it anew, unless it comes from RestoredAttr.
type Attr struct {
	name     string
	memo     *atomic.Uint64 // of the Key that made it, if any
	value    Value
	stamp    lww.Stamp
	blob     shm.Addr // where the value is, if it is already in the segment
	restored bool
}

// NewAttr names a value.
func NewAttr(name string, value Value) Attr { return Attr{name: name, value: value} }

// RestoredAttr is NewAttr for a value that was saved. On a node or edge that is being inserted it keeps this
// stamp, with the time capped at the present, so that every later write wins over it.
func RestoredAttr(name string, value Value, stamp lww.Stamp) Attr {
	return Attr{name: name, value: value, stamp: stamp, restored: true}
}

// Name returns the attribute's name.
func (a Attr) Name() string { return a.name }

// Value returns the attribute's value.
func (a Attr) Value() Value { return a.value }

// Stamp returns when the value was written, and by whom. The time of a write that a transaction has not yet
// committed is 0.
func (a Attr) Stamp() lww.Stamp { return a.stamp }

// AttrInfo describes an attribute without its value.
type AttrInfo struct {
	Name  string
	Type  Type
	Size  int // in bytes
	Stamp lww.Stamp
}

func checkName(what, name string) error {
	if len(name) > MaxNameLength {
		return fmt.Errorf("%w: %s %s is longer than %d bytes", ErrLimit, what, quote(name), MaxNameLength)
	}
	return nil
}

func checkSize(name string, size int) error {
	if size > MaxValueSize {
		return fmt.Errorf("%w: attribute %s has more than %d bytes", ErrLimit, quote(name), MaxValueSize)
	}
	return nil
}

func (a *Attr) check() error {
	if a.restored && a.stamp.Agent > shm.MaxAgentID {
		return fmt.Errorf("%w: attribute %s has the author %d", ErrInvalid, quote(a.name), a.stamp.Agent)
	}
	return checkSize(a.name, len(a.value.list))
}
