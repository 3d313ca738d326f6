package graph

import (
	"errors"

	"github.com/shmgraph/shmgraph/shm"
)

// object names a node or an edge for good: its Ref (32 bits) and birth (32 bits).
type object uint64

func newObject(ref shm.Ref, birth uint32) object { return object(ref)<<32 | object(birth) }
func (o object) ref() shm.Ref                    { return shm.Ref(o >> 32) }
func (o object) birth() uint32                   { return uint32(o) }

// handle is what Node and Edge share. Besides the scope it holds only what never changes.
type handle struct {
	scope    *scope
	object   object
	identity uint64
	shape    shape // only the bits of handleShape
}

const handleShape shape = 15<<60 | maxSymbol<<32

// newHandle takes the first two words of the object's record.
func newHandle(s *scope, ref shm.Ref, birth uint32, first shape, identity uint64) handle {
	return handle{s, newObject(ref, birth), identity, first & handleShape}
}

// Object is a Node or an Edge.
type Object interface {
	Type() string
	Set(attrs ...Attr) error
	Remove(names ...string) error
	Attr(name string) (Attr, error)
	Attrs() ([]Attr, error)
	List() ([]AttrInfo, error)
	sealed()
}

func (handle) sealed() {}

// handleOf unwraps by type, because calling a method of o would make the caller allocate it.
func handleOf(o Object) handle {
	switch o := o.(type) {
	case Node:
		return o.handle
	case Edge:
		return o.handle
	}
	return handleOfPointer(o)
}

func handleOfPointer(o Object) handle {
	if n, ok := o.(*Node); ok && n != nil {
		return n.handle
	}
	if e, ok := o.(*Edge); ok && e != nil {
		return e.handle
	}
	return handle{}
}

// Type returns the type of the node or edge.
func (h handle) Type() string {
	if h.scope == nil {
		return ""
	}
	name, _ := h.typeName()
	return name
}

func (h handle) typeName() (string, error) {
	name, err := h.scope.g.nameOf(h.shape.typ())
	if err != nil {
		return "", err
	}
	return name[0], nil
}

func (h handle) errGone() error {
	if h.shape.kind() == kindEdge {
		return errEdgeGone
	}
	return errNodeGone
}

// admit parses a record if it is that of the handle's object, and the object exists.
func (w *work) admit(h handle, r record, birth uint32) (parts, error) {
	p, ok := r.parse()
	switch {
	case r == nil:
		return p, h.errGone()
	case !ok && (birth == h.object.birth() || len(r) == 0):
		return p, errMalformed(h.object.ref())
	case birth != h.object.birth() || p.kind() != h.shape.kind() || p.kind() == kindEdge && !w.endsExist(h.identity):
		return p, h.errGone()
	}
	return p, nil
}

// endsExist reports whether an edge's nodes both exist. The caller must afterwards find the edge unchanged.
func (w *work) endsExist(ends uint64) bool {
	if w.mode != updating && w.isEmpty(dyingNodes) {
		return true
	}
	from, to := splitEnds(ends)
	return w.nodeAt(from).object != 0 && w.nodeAt(to).object != 0
}

// errWantsView is how a read in direct mode asks to be run again where memory holds still.
var errWantsView = errors.New("read needs a view")

// read calls use with the object's record until that has been whole throughout the call. Use must survive
// garbage. In a transaction, reads are the attributes that it depends on.
func (h handle) read(reads uint64, use func(*work, parts) error) error {
	if h.scope == nil {
		return errZeroHandle
	}
	w := h.scope.work.Load()
	for range maxTornReads {
		r, birth, seen := w.peek(h.object.ref(), reads)
		p, err := w.admit(h, r, birth)
		if err == nil {
			err = use(w, p)
		}
		if err == errWantsView { //nolint:errorlint // never wrapped
			break
		}
		if seen.Unchanged() {
			if err == nil && w.mode != updating {
				return nil
			}
			return w.conclude(err)
		}
	}
	return w.g.viewUntilDone(func(view *scope) error { return view.adopt(h).read(reads, use) })
}

func (h handle) exists() error {
	if h.scope != nil && h.shape.kind() == kindNode {
		if w := h.scope.work.Load(); w.mode != updating && w.nodeAt(h.object.ref()).object == h.object {
			return nil
		}
	}
	return h.read(0, func(*work, parts) error { return nil })
}

// open returns a transaction's copy of the object.
func (w *work) open(h handle) (*shm.Entry, parts, error) {
	if err := w.g.owns(h); err != nil {
		return nil, parts{}, err
	}
	e := w.txn.Open(h.object.ref())
	if e == nil {
		return nil, parts{}, h.errGone()
	}
	p, err := w.admit(h, e.Words, e.Birth)
	return e, p, err
}

// change runs an operation on the object in its scope's transaction, or in one of its own.
func (h handle) change(need shm.Need, op func(*work, *shm.Entry, parts) error) error {
	if h.scope == nil {
		return errZeroHandle
	}
	return h.scope.write(need, func(w *work) error {
		e, p, err := w.open(h)
		if err != nil {
			return err
		}
		return op(w, e, p)
	})
}
