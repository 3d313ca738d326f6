package dsr

import (
	"slices"
	"strings"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// AssignEdge writes what the draft has changed, or without a base of the edge makes the edge equal to the draft.
func (w *Write) AssignEdge(from, to uint64, typ string) error {
	defer w.unlock()
	typeName, err := flat.NameOf(typ)
	if err == nil {
		err = w.compare(&w.Draft)
	}
	if err != nil {
		return err
	}
	h := heading{typ: typeName, from: from, to: to}
	var o flat.Object
	if base := w.Draft.Base; base != nil && base.Flags&flat.IsEdge != 0 && base.From == from && base.To == to &&
		base.TypeKey == typeName.Key && w.Agent.FindNow(base.Object, &o) == nil {
		if err := w.writeChanges(&o, &h); err == nil {
			return w.finish(&o, &h)
		} else if !isNotFound(err) {
			return err
		}
	}
	if err := w.planWhole(); err != nil {
		return err
	}
	if o, err = w.replaceEdge(h); err != nil {
		return err
	}
	return w.finish(&o, &h)
}

func (w *Write) replaceEdge(h heading) (o flat.Object, err error) {
	w.lockLarge()
	a, writes := w.Agent, w.writes
	from, err := a.NodeByID(h.from)
	if err != nil {
		return o, err
	}
	to, err := a.NodeByID(h.to)
	if err != nil {
		return o, err
	}
	ignored, wrote := a.style.Load().Ignored, false
	err = a.Update(func(tx *graph.Tx) (err error) {
		if o.Edge, err = tx.EdgeByKey(from, to, h.typ.Text); isNotFound(err) {
			o.Edge, err = tx.SetEdge(from, to, h.typ.Text, writes...)
			wrote = true
			return err
		} else if err != nil {
			return err
		}
		had, err := o.Edge.List()
		wrote = len(writes) != 0
		for i := 0; i < len(had) && err == nil; i++ {
			if name := had[i].Name; !hasName(writes, name) && !ignored[flat.FindName(name)] {
				err, wrote = o.Edge.Remove(name), true
			}
		}
		if err != nil {
			return err
		}
		return setRetyping(&o, writes)
	})
	if err == nil && !wrote {
		a.signalUnchanged(&o, &h)
	}
	return o, err
}

func hasName(sorted []graph.Attr, name string) bool {
	_, found := slices.BinarySearchFunc(sorted, name, func(a graph.Attr, name string) int { return strings.Compare(a.Name(), name) })
	return found
}
