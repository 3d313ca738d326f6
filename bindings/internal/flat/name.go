// Package flat translates between the graph and the flat memory of bindings/c/include/shmgraph.h. It needs no cgo.
package flat

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/shmgraph/shmgraph/graph"
)

// Name is an attribute name or a type. It lasts as long as the process, so records can point to its text.
type Name struct {
	Text string
	Key  uint32

	firstType atomic.Uint32 // 1 + the type that it was first met with
	lastType  atomic.Uint32 // a guess for the next read
	keys      [typeCount]atomic.Value
}

// maxNames is what one graph can hold.
const maxNames = 1<<20 - 1

var names struct {
	byText sync.Map
	byKey  atomic.Pointer[[]*Name] // only appended to
	mu     sync.Mutex
	pinner runtime.Pinner // never unpinned
}

// NameOf returns the one Name of a text, of which it keeps a copy.
func NameOf(text string) (*Name, error) {
	if n := FindName(text); n != nil {
		return n, nil
	}
	if len(text) > graph.MaxNameLength {
		return nil, fmt.Errorf("%w: the name %.80q... is longer than %d bytes", graph.ErrLimit, text, graph.MaxNameLength)
	}
	names.mu.Lock()
	defer names.mu.Unlock()
	if n := FindName(text); n != nil {
		return n, nil
	}
	var all []*Name
	if known := names.byKey.Load(); known != nil {
		all = *known
	}
	if len(all) == maxNames {
		return nil, fmt.Errorf("%w: the process has seen %d different attribute names and types", graph.ErrLimit, maxNames)
	}
	terminated := append([]byte(text), 0)
	names.pinner.Pin(&terminated[0])
	n := &Name{Text: unsafe.String(&terminated[0], len(text)), Key: uint32(len(all) + 1)}
	all = append(all, n)
	names.byKey.Store(&all)
	names.byText.Store(n.Text, n)
	return n, nil
}

// FindName returns the Name of a text, or nil if it has none yet.
func FindName(text string) *Name {
	found, _ := names.byText.Load(text)
	n, _ := found.(*Name)
	return n
}

// ErrKey is returned for a number that is no key.
var ErrKey = fmt.Errorf("%w: the key does not come from shmgraph_key_of", graph.ErrInvalid)

// NameByKey returns the Name that has a key, or nil.
func NameByKey(key uint32) *Name {
	if all := names.byKey.Load(); all != nil && uint(key-1) < uint(len(*all)) {
		return (*all)[key-1]
	}
	return nil
}

// address is that of the text, after which there is a NUL.
func (n *Name) address() uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(n.Text))) }

// OfferType returns the type that the name was first offered or read with, or Absent. Absent offers none.
func (n *Name) OfferType(t graph.Type) graph.Type {
	if n.firstType.Load() == 0 && t != Absent {
		n.firstType.CompareAndSwap(0, uint32(t)+1)
	}
	return graph.Type(n.firstType.Load() - 1)
}

// KeyOf returns the name as a key. T must be the Go type of t.
func KeyOf[T graph.Storable](n *Name, t graph.Type) graph.Key[T] {
	key, ok := n.keys[t].Load().(graph.Key[T])
	if !ok {
		key = graph.NewKey[T](n.Text)
		n.keys[t].Store(key)
	}
	return key
}
