package graph

import (
	"fmt"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Key is the name and type of an attribute. Declare one per attribute with NewKey, and use it on any node
// or edge of any graph.
type Key[T any] struct{ *key }

type key struct {
	memo    atomic.Uint64 // the name's symbol in the graph where it was last used
	typ     Type
	isShort bool // as its type says, but in one load
	name    string
}

var errZeroKey = fmt.Errorf("%w: the key was not made by NewKey", ErrInvalid)

// NewKey declares an attribute.
func NewKey[T Storable](name string) Key[T] {
	return Key[T]{&key{name: name, typ: typeOf[T](), isShort: typeOf[T]().isShort()}}
}

// Name returns the attribute's name.
func (k Key[T]) Name() string {
	if k.key == nil {
		return ""
	}
	return k.name
}

// Is pairs the key with a value, for the calls that write several attributes at once.
func (k Key[T]) Is(v T) Attr {
	if k.key == nil {
		return Attr{value: Value{typ: typeCount}}
	}
	return Attr{name: k.name, memo: &k.memo, value: makeValue(k.typ, v)}
}

// Get returns the attribute's value. A string or slice is the caller's own copy; see also Append and Pin.
func (k Key[T]) Get(o Object) (v T, err error) {
	// The work is not generic, since the compiler can lose track of what a generic function does with o, and allocate it.
	err = k.get(o, &v)
	return v, err
}

// Set writes the attribute, and adds it if need be.
func (k Key[T]) Set(o Object, v T) error { return k.set(o, &v) }

// Remove takes the attribute away.
func (k Key[T]) Remove(o Object) error {
	if k.key == nil {
		return errZeroKey
	}
	return handleOf(o).Remove(k.name)
}

// Stamp returns when the attribute was last written, and by which agent.
func (k Key[T]) Stamp(o Object) (stamp lww.Stamp, err error) {
	err = handleOf(o).readKey(k.key, func(_ *work, f field) error {
		stamp = f.stamp()
		return nil
	})
	return stamp, err
}

// Append adds the elements of a list attribute to buf. It allocates nothing if they fit.
func Append[E byte | float32 | uint64](buf []E, k Key[[]E], o Object) ([]E, error) {
	return appendList(buf, k.key, handleOf(o))
}

// AppendString adds the bytes of a string attribute to buf. It allocates nothing if they fit.
func AppendString(buf []byte, k Key[string], o Object) ([]byte, error) {
	return appendList(buf, k.key, handleOf(o))
}

func appendList[E shm.Element](buf []E, k *key, h handle) ([]E, error) {
	out := buf
	if err := h.readBytes(k, func(_ field, raw []byte) { out = append(out[:len(buf)], shm.Cast[E](raw)...) }); err != nil {
		return buf, err
	}
	return out, nil
}

// Register is one value that several writers share. It is implemented by lww.Register, mvreg.Register and Key.Of.
type Register[T any] interface {
	Get() (T, error)
	Set(T) error
	// Values returns every concurrent value, first the one that Get gives. Under LWW there is one.
	Values() ([]T, error)
}

var _ Register[int] = (*lww.Register[int])(nil)

// Of binds the attribute of one node or edge as a Register.
func (k Key[T]) Of(o Object) Register[T] { return boundAttr[T]{k, o} }

type boundAttr[T any] struct {
	key    Key[T]
	object Object
}

func (b boundAttr[T]) Get() (T, error) { return b.key.Get(b.object) }
func (b boundAttr[T]) Set(v T) error   { return b.key.Set(b.object, v) }

func (b boundAttr[T]) Values() ([]T, error) {
	all, err := handleOf(b.object).concurrentValues(b.key.key)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(all))
	for i := range all {
		values[i] = as[T](&all[i])
	}
	return values, nil
}
