package graph

import (
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
)

// concurrentValues returns the value of an attribute that is shown, if any, and then those in conflict with it.
// A transaction that has read them runs again if another arrives.
func (h handle) concurrentValues(k *key) (values []Value, err error) {
	var shown Value
	err = h.get(k, &shown)
	if err == nil {
		values = append(values, shown)
	} else if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	g, w := h.scope.g, h.scope.work.Load()
	if !g.mv || !g.isLedgerBegun() || w.mode == direct && !g.mayHaveConflicts() {
		return values, err
	}
	if w.mode == direct {
		err = g.viewUntilDone(func(view *scope) (err error) {
			values, err = view.adopt(h).concurrentValues(k)
			return err
		})
		return values, err
	}
	lost, failure := w.lostValues(h, k)
	if failure = w.conclude(failure); failure != nil {
		return nil, failure
	}
	for _, v := range lost {
		if !slices.ContainsFunc(values, v.Equal) {
			values, err = append(values, v), nil
		}
	}
	return values, err
}

func (w *work) lostValues(h handle, k *key) (values []Value, err error) {
	words, birth, _ := w.peek(h.object.ref(), 0)
	p, err := w.admit(h, words, birth)
	if err != nil {
		return nil, err
	}
	sym, err := w.g.symbolOf(k.name, &k.memo)
	if err == nil {
		w.keyBuffer, err = w.appendKey(w.keyBuffer[:0], p)
	}
	if err != nil || sym == 0 {
		return nil, err
	}
	self, words, err := w.findRow(w.keyBuffer)
	stored, body, _ := w.bodyOf(words)
	if stored.object != h.object && stored.object != 0 || stored.state&isConflicted == 0 {
		return nil, err
	}
	var r row
	if new(changeset.Decoder).Decode(body, &r.Row) != nil {
		return nil, errMalformed(self.ref())
	}
	// A local write that the row has not absorbed yet has replaced them all.
	entry := r.view().Entry(changeset.Name(sym))
	i, found := p.search(sym)
	if placed := entry != nil && entry.Value.Form == changeset.Placed; found != placed || found && !isPlacedIn(&entry.Value, p.slot(i)) {
		return nil, nil
	}
	for _, kept := range r.view().Kept {
		if v, err := ValueFromBytes(k.typ, kept.Value.Data); kept.Key == changeset.Name(sym) && !kept.Removed && Type(kept.Value.Type) == k.typ && err == nil {
			values = append(values, v)
		}
	}
	return values, nil
}
