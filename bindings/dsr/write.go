package dsr

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// Write is one call that writes a draft.
type Write struct {
	Editor
	Agent *Agent
	Draft Draft
	Out   *flat.Writer // gets the next base, if WantsBase
	// WantsBase is false if the caller has no further use for its copy.
	WantsBase bool

	since  int64 // when a write of large values began
	locked bool
}

// Reset lets go of the caller's memory, and makes the Write ready for another call.
func (w *Write) Reset() {
	if w.Out != nil || len(w.entries) != 0 {
		clear(w.entries)
		clear(w.writes)
		*w = Write{Editor: Editor{entries: w.entries[:0], writes: w.writes[:0]}}
	}
}

// lockLarge comes before the first write to the graph, and unlock after the next base has been made.
func (w *Write) lockLarge() {
	if w.large && w.WantsBase && !w.locked {
		w.Agent.largeWrites.Lock()
		w.since, w.locked = lww.Now(), true
	}
}

func (w *Write) unlock() {
	if w.locked {
		w.Agent.largeWrites.Unlock()
	}
}

func (w *Write) finish(o *flat.Object, h *heading) error {
	if !w.WantsBase {
		return nil
	}
	return w.putNextBase(w.Out, w.Agent, o, h, w.since)
}

// NewEdge is an edge that leaves a node that is being inserted.
type NewEdge struct {
	To    uint64
	Type  string
	Attrs []graph.Attr
}

// InsertNode inserts the draft and its edges at one instant.
func (w *Write) InsertNode(keepID *uint64, name, typ string, edges []NewEdge) error {
	defer w.unlock()
	typeName, err := flat.NameOf(typ)
	if err == nil {
		err = w.compare(&w.Draft)
	}
	if err == nil {
		err = w.planWhole()
	}
	if err != nil {
		return err
	}
	w.lockLarge()
	var o flat.Object
	h := heading{typ: typeName}
	err = w.Agent.Update(func(tx *graph.Tx) (err error) {
		if o.Node, h.name, err = w.insertUnderFreeName(tx, keepID, name, typ); err != nil {
			return err
		}
		for _, e := range edges {
			to, err := tx.NodeByID(e.To)
			if err == nil {
				_, err = tx.SetEdge(o.Node, to, e.Type, e.Attrs...)
			}
			if err != nil && !isNotFound(err) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.finish(&o, &h)
}

func (w *Write) insertUnderFreeName(tx *graph.Tx, keepID *uint64, wish, typ string) (graph.Node, string, error) {
	for clashed := wish == ""; ; {
		var id uint64
		if keepID != nil {
			id = *keepID
		} else {
			id = newID(w.Agent.AgentID(), time.Now())
		}
		name := wish
		if clashed {
			name = nameOnClash(typ, id)
		}
		n, err := tx.InsertNodeWithID(id, name, typ, w.writes...)
		if !errors.Is(err, graph.ErrExists) || clashed && keepID != nil {
			return n, name, err
		}
		if _, err := tx.NodeByName(name); err == nil {
			clashed = true
		} else if keepID != nil {
			return graph.Node{}, "", fmt.Errorf("node with id %d: %w", id, graph.ErrExists)
		}
	}
}

// UpdateNode writes what the draft has changed.
func (w *Write) UpdateNode(id uint64, name string) error {
	defer w.unlock()
	a, base := w.Agent, w.Draft.Base
	copied := base != nil && base.ID == id && base.Time == int64(a.Salt) && base.Flags&flat.IsEdge == 0
	var o flat.Object
	var err error
	if copied {
		o.Node, err = a.FindNode(a.Graph.Graph, base.Object)
	} else {
		o.Node, err = a.NodeByID(id)
	}
	if err == nil {
		err = w.updateFoundNode(&o, name, copied)
	}
	if copied && isNotFound(err) {
		return fmt.Errorf("%w: node %.200q with id %d has been deleted", graph.ErrInvalid, base.Name(), id)
	}
	return err
}

func (w *Write) updateFoundNode(o *flat.Object, name string, copied bool) (err error) {
	var h heading
	if copied {
		h.name, h.typ = w.Draft.Base.Name(), flat.NameByKey(w.Draft.Base.TypeKey)
	} else {
		var c graph.Scan
		if err := c.ReadHeading(&o.Node); err != nil {
			return err
		}
		h.name = string(c.Name)
	}
	if h.name != name {
		return fmt.Errorf("%w: the node with id %d is named %.200q, not %.200q, and cannot be renamed",
			graph.ErrInvalid, o.Node.ID(), h.name, name)
	}
	if h.typ == nil {
		if h.typ, err = flat.NameOf(o.Node.Type()); err != nil {
			return err
		}
	}
	if err := w.compare(&w.Draft); err != nil {
		return err
	}
	if copied {
		err = w.writeChanges(o, &h)
	} else if err = w.planWhole(); err == nil {
		err = w.writePlan(o, &h, nil)
	}
	if err != nil {
		return err
	}
	return w.finish(o, &h)
}

// writeChanges writes where the draft differs from its base, which is a copy of the object.
func (w *Write) writeChanges(o *flat.Object, h *heading) error {
	var removals []string
	var last *flat.Attr
	w.writes, w.large = w.writes[:0], false
	for i := range w.entries {
		switch e := &w.entries[i]; {
		case e.state == removed && e.base != nil:
			removals = append(removals, e.name().Text)
		case e.state == changed || e.state == reassigned && !w.graphHas(o, e.attr):
			w.writes, w.large, last = append(w.writes, e.attr.ToGraph()), w.large || isLarge(e.attr), e.attr
		}
	}
	if len(w.writes) == 1 && removals == nil && flat.IsScalar(last.Type) && o.Set(last) == nil {
		return nil
	}
	return w.writePlan(o, h, removals)
}

func (w *Write) graphHas(o *flat.Object, a *flat.Attr) bool {
	if flat.IsScalar(a.Type) {
		if typ, _, bits, err := o.GuessScalar(a.Name); typ != flat.Absent {
			return err == nil && typ == a.Type && bits == a.Bits
		}
	}
	s := w.Out.Scan()
	if s.ReadAttr(o.Any(), a.Name.Text) != nil || s.Fields[0].Type != a.Type {
		return false
	}
	f := &s.Fields[0]
	if a.Name.NoteType(f.Type); f.Place == graph.InBits {
		return f.Bits == a.Bits
	}
	return bytes.Equal(s.Bytes(f), a.Data)
}

// writePlan makes the writes and the removals at one instant.
func (w *Write) writePlan(o *flat.Object, h *heading, removals []string) error {
	w.lockLarge()
	if removals == nil {
		err := o.SetAll(w.writes...)
		if err == nil && len(w.writes) == 0 {
			w.Agent.signalUnchanged(o, h)
		}
		if !errors.Is(err, graph.ErrType) {
			return err
		}
	}
	target, writes := *o, w.writes
	return w.Agent.Update(func(tx *graph.Tx) error {
		inTx := target.In(tx)
		for _, name := range removals {
			if err := inTx.Discard(name); err != nil {
				return err
			}
		}
		return setRetyping(&inTx, writes)
	})
}

// setRetyping is for a transaction. As in DSR, a value replaces one of another type: old files have such.
func setRetyping(o *flat.Object, writes []graph.Attr) error {
	if err := o.SetAll(writes...); !errors.Is(err, graph.ErrType) {
		return err
	}
	for _, a := range writes {
		if err := o.Discard(a.Name()); err != nil {
			return err
		}
	}
	return o.SetAll(writes...)
}
