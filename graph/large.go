package graph

import (
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Loan is room in the segment for one large value, to be filled in place and then published.
// It is for one goroutine at a time.
type Loan[E byte | float32 | uint64] struct {
	// Data starts with whatever was in that memory before, so fill all of it.
	// It must not be touched after Publish or Release.
	Data []E

	g    *Graph
	key  *key
	raw  []byte
	blob shm.Loan
	over bool
}

// Borrow takes room for n elements of an attribute. The caller must Publish or Release it.
func Borrow[E byte | float32 | uint64](g *Graph, k Key[[]E], n int) (*Loan[E], error) {
	if k.key == nil {
		return nil, errZeroKey
	}
	if n < 0 {
		return nil, fmt.Errorf("%w: cannot borrow %d elements", ErrInvalid, n)
	}
	size := min(n, MaxValueSize+1) * shm.SizeOf[E]()
	err := checkSize(k.name, size)
	l := &Loan[E]{g: g, key: k.key}
	switch {
	case err != nil:
	case size <= maxInline:
		l.raw, err = shm.Cast[byte](make([]E, n)), g.seg.Err()
	default:
		l.raw, err = l.blob.Borrow(g.seg, size)
	}
	if err != nil {
		return nil, err
	}
	l.Data = shm.Cast[E](l.raw)
	return l, nil
}

// Publish makes the loan the attribute's value on a node or edge, at the same instant as the other attributes
// given. If it fails, the loan is still the caller's. Inside Update the loan ends when the transaction commits,
// so a callback that runs again can publish it again.
func (l *Loan[E]) Publish(o Object, with ...Attr) error {
	h := handleOf(o)
	if err := l.g.owns(h); err != nil {
		return err
	}
	large := len(l.raw) > maxInline
	if l.over || l.blob.Offered() || large && !l.blob.Open() {
		return fmt.Errorf("%w: the loan has been published or released", ErrInvalid)
	}
	if err := l.g.seg.Hold(); err != nil {
		return err
	}
	defer l.g.seg.Drop()
	var buffer [8]Attr
	attrs := append(append(buffer[:0], with...), Attr{name: l.key.name, memo: &l.key.memo, value: Value{typ: l.key.typ, list: l.raw}})
	err := h.change(shm.NeedRoom, func(w *work, e *shm.Entry, p parts) error {
		if large {
			attrs[len(attrs)-1].blob = l.blob.Addr()
		}
		err := w.setAttrs(e, p, attrs)
		if err == nil && large {
			w.txn.Offer(&l.blob)
		}
		return err
	})
	if err == nil && h.scope.work.Load().mode == direct {
		l.Release()
	}
	return err
}

// Release gives the room back, unless it has been published. It may be called more than once.
func (l *Loan[E]) Release() {
	l.blob.Return()
	l.Data, l.over = nil, true
}

// Pinned is a value read in place. It stays as it is, whatever is written or deleted, until Release.
type Pinned[E byte | float32 | uint64] struct {
	// Data is shared with every agent: it must not be changed, nor touched after Release.
	Data  []E
	Stamp lww.Stamp

	pin shm.Pin
}

// Pin returns a list attribute without copying it, unless it is small. The caller must Release it.
// Inside View or Update it is the value that those see, and it outlasts them.
func Pin[E byte | float32 | uint64](k Key[[]E], o Object) (*Pinned[E], error) {
	pinned := new(Pinned[E])
	err := handleOf(o).readKey(k.key, func(w *work, f field) error {
		pinned.Release()
		raw, err := w.bytesOf(f)
		pinned.Data, pinned.Stamp = shm.Cast[E](raw), f.stamp()
		switch {
		case err != nil:
		case !f.isBlob() || w.mode == updating && w.txn.Owns(f.blob()):
			pinned.Data = slices.Clone(pinned.Data)
		default:
			pinned.pin, err = w.seg.Pin(f.blob())
		}
		return err
	})
	if err != nil {
		pinned.Release()
		return nil, err
	}
	return pinned, nil
}

// Release lets the value's memory be reused. It may be called more than once.
func (p *Pinned[E]) Release() {
	p.pin.Release()
	p.Data = nil
}
