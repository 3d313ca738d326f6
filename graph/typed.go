package graph

import (
	"math"

	"github.com/shmgraph/shmgraph/shm"
)

// get reads an attribute into a pointer to the key's Go type. It is getScalar for the call that agents make most,
// with no other call on its way, and so nothing to save on the stack.
func (k *key) get(o Object, into any) error {
	if n, isNode := o.(Node); isNode && k != nil && n.scope != nil && k.isShort {
		if w := n.scope.work.Load(); w.mode == direct {
			seen := w.seg.Look(n.object.ref())
			if r := w.seg.Window(seen); r != nil {
				sym := k.memo.Load() ^ w.g.symbols.serial
				// As in record.guess.
				if i := sym - r.Words[fixedWords]>>44; i < r.Words[0]>>16&0xffff && i < uint64(len(r.Words)-fixedWords)/2 {
					s := slot{r.Words[fixedWords+2*i], r.Words[fixedWords+2*i+1]}
					if s.key>>44 == sym && s.typ() == k.typ && r.Has(n.object.birth(), fixedWords+2*i+1) && seen.Unchanged() && w.seg.Usable() {
						storeScalar(into, s.key)
						return nil
					}
				}
			}
		}
	}
	return k.getScalar(handleOf(o), into)
}

// getScalar is the quick way for a scalar. If anything is unusual it leaves the explanation to getAny.
func (k *key) getScalar(h handle, into any) error {
	if k == nil || h.scope == nil || !k.typ.isScalar() {
		return k.getAny(h, into)
	}
	w := h.scope.work.Load()
	sym := w.g.symbols.recall(&k.memo)
	var r record
	var birth uint32
	var seen shm.Seen
	if w.mode == direct {
		r, birth, seen = w.seg.Peek(h.object.ref())
	} else if sym != 0 {
		r, birth, seen = w.peek(h.object.ref(), sym.bit())
		w.noteRead(h.object.ref(), sym)
	}
	// A dying node has no attributes, and no other kind has this birth.
	at := r.guess(sym)
	if at == 0 {
		at = r.locate(sym)
	}
	if at == 0 || birth != h.object.birth() {
		return k.getAny(h, into)
	}
	s := slot{r[at], r[at+1]}
	bits := s.key
	if !k.typ.isShort() && s.offset() < len(r) {
		bits = r[s.offset()]
	} else if !k.typ.isShort() {
		return k.getAny(h, into)
	}
	if s.typ() != k.typ || h.shape.kind() == kindEdge && !w.endsExist(h.identity) || !seen.Unchanged() ||
		w.mode == updating && w.txn.Validate() != nil {
		return k.getAny(h, into)
	}
	storeScalar(into, bits)
	return nil
}

func storeScalar(into any, bits uint64) {
	switch v := into.(type) {
	case *float32:
		*v = math.Float32frombits(uint32(bits))
	case *int32:
		*v = int32(bits)
	case *uint32:
		*v = uint32(bits)
	case *bool:
		*v = uint8(bits) != 0
	case *uint64:
		*v = bits
	case *float64:
		*v = math.Float64frombits(bits)
	}
}

func (k *key) getAny(h handle, into any) error {
	var value Value
	err := h.get(k, &value)
	if err == nil {
		value.store(into)
	}
	return err
}

// set writes what a pointer to the key's Go type points to.
func (k *key) set(o Object, from any) error {
	h := handleOf(o)
	if k == nil {
		return h.Set(Attr{value: Value{typ: typeCount}})
	}
	var bits uint64
	switch v := from.(type) {
	case *float32:
		bits = uint64(math.Float32bits(*v))
	case *int32:
		bits = uint64(uint32(*v))
	case *uint32:
		bits = uint64(*v)
	case *bool:
		if *v {
			bits = 1
		}
	case *uint64:
		bits = *v
	case *float64:
		bits = math.Float64bits(*v)
	default:
		return h.Set(Attr{name: k.name, memo: &k.memo, value: listOrArray(k.typ, from)})
	}
	if h.scope != nil {
		if done, err := h.patchScalar(k, bits); done {
			return err
		}
	}
	return h.Set(Attr{name: k.name, memo: &k.memo, value: Value{typ: k.typ, fixed: [3]uint64{bits}}})
}

func listOrArray(typ Type, from any) Value {
	switch v := from.(type) {
	case *string:
		return makeValue(typ, *v)
	case *[]byte:
		return makeValue(typ, *v)
	case *[]float32:
		return makeValue(typ, *v)
	case *[]uint64:
		return makeValue(typ, *v)
	case *[2]float32:
		return makeValue(typ, *v)
	case *[3]float32:
		return makeValue(typ, *v)
	case *[4]float32:
		return makeValue(typ, *v)
	case *[6]float32:
		return makeValue(typ, *v)
	}
	return Value{typ: typeCount}
}

// store gives the Go value, which shares the memory of a slice, to a pointer to the value's type.
func (v *Value) store(into any) {
	switch out := into.(type) {
	case *string:
		*out = string(v.list)
	case *[]byte:
		*out = v.list
	case *[]float32:
		*out = shm.Cast[float32](v.list)
	case *[]uint64:
		*out = shm.Cast[uint64](v.list)
	case *float32:
		storeFixed(out, v)
	case *int32:
		storeFixed(out, v)
	case *uint32:
		storeFixed(out, v)
	case *bool:
		storeFixed(out, v)
	case *uint64:
		storeFixed(out, v)
	case *float64:
		storeFixed(out, v)
	case *[2]float32:
		storeFixed(out, v)
	case *[3]float32:
		storeFixed(out, v)
	case *[4]float32:
		storeFixed(out, v)
	case *[6]float32:
		storeFixed(out, v)
	}
}

func storeFixed[T any](into *T, value *Value) { *into = shm.GetFixed[T](&value.fixed) }
