package graph

import (
	"context"
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Own makes the node go, with its edges, when the calling agent closes or dies. To insert a node that is owned
// from its first instant, do both in one Update.
func (n Node) Own() error {
	if n.scope == nil {
		return errZeroHandle
	}
	n.scope.g.ownsNodes.Store(true)
	return n.setOwner(shm.NeedRoom, n.scope.g.seg.Self())
}

// Disown makes the node outlast every agent again.
func (n Node) Disown() error { return n.setOwner(shm.NeedDelete, 0) }

// Owner returns the id of the agent with which the node goes, or 0.
func (n Node) Owner() (agentID uint32, err error) {
	if err = n.read(0, func(_ *work, p parts) error { agentID = p.owner().ID(); return nil }); err != nil {
		return 0, err
	}
	return agentID, nil
}

func (n Node) setOwner(need shm.Need, owner shm.Holder) error {
	return n.change(need, func(w *work, e *shm.Entry, p parts) error {
		h := p.heading()
		before := h.owner
		if h.owner = owner; before == owner {
			return nil
		}
		if err := w.rewrite(e, h, p, nil, nil); err != nil {
			return err
		}
		if before != 0 {
			w.removeKey(ownedNodes, listing{ownedNodes, uint32(before)}.key(e.Ref))
		}
		if owner != 0 {
			w.insertKey(ownedNodes, listing{ownedNodes, uint32(owner)}.key(e.Ref))
		}
		return w.txn.Err()
	})
}

// upkeep finishes what agents that have died, or are paused, have left. Whatever fails is tried again next time.
func (g *Graph) upkeep() {
	if g.seg.Members() != g.reapedAt.Load() {
		g.reapOwned()
	}
	if !g.direct.isEmpty(dyingNodes) {
		_ = g.clearDying()
	}
}

// first returns the first key in a span of an index.
func (w *work) first(ix index, keys span) (first uint64, found bool, err error) {
	err = w.scan(ix, keys, func(key uint64) bool {
		first, found = key, true
		return false
	})
	return first, found, err
}

// reapOwned deletes the nodes of owners that are no longer attached.
func (g *Graph) reapOwned() {
	members := g.seg.Members()
	for keys := everyKey; ; {
		key, found, err := g.direct.first(ownedNodes, keys)
		if err != nil {
			return
		}
		owner := shm.Holder(key >> 32)
		if found && !g.seg.Alive(owner) && g.deleteOwnedBy(owner) != nil {
			return
		}
		next := group(uint32(owner)).last + 1
		if !found || next <= keys.first {
			break
		}
		keys.first = next
	}
	g.reapedAt.Store(members)
}

// drain runs step on the first object in a group of an index, in a transaction each time, until there is none.
func (g *Graph) drain(l listing, step func(*work, *shm.Entry, parts) error) (err error) {
	for found := true; found && err == nil; {
		err = g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete}, func(w *work) (err error) {
			var key uint64
			if key, found, err = w.first(l.index, group(l.group)); !found || err != nil {
				return err
			}
			if e := w.txn.Open(shm.Ref(key)); e != nil {
				if p, ok := record(e.Words).parse(); ok && isListed(p, l) {
					return step(w, e, p)
				}
			}
			return errBrokenIndex(l.index)
		})
	}
	return err
}

func (g *Graph) deleteOwnedBy(owner shm.Holder) error {
	return g.drain(listing{ownedNodes, uint32(owner)}, (*work).deleteNode)
}

// clearDying deletes the edges of dying nodes, a batch at a time, and then the nodes.
func (g *Graph) clearDying() error {
	return g.drain(listing{dyingNodes, 0}, func(w *work, e *shm.Entry, p parts) error {
		var buffer [edgeBatch]shm.Ref
		edges, err := w.edgesAt(e.Ref, buffer[:0])
		if err != nil {
			return err
		}
		if w.clearing = true; len(edges) != 0 {
			return w.deleteEdges(edges)
		}
		err = w.unlink(e.Ref, p)
		w.txn.Delete(e)
		return err
	})
}

// adoptEarlierBoot takes over a segment that has outlived its host's clock. Such a file may have been written out
// only in part, so it is checked first. Then every stamp's time becomes 0, below any reading of the new clock.
func (g *Graph) adoptEarlierBoot() error {
	if _, err := g.verify(); err != nil {
		return fmt.Errorf("it is from an earlier boot, and has been left as it is: %w", err)
	}
	err := g.closeOldLedger()
	g.seg.EachRef(func(ref shm.Ref) {
		if err == nil {
			err = g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete}, func(w *work) error { return w.backdate(ref) })
		}
	})
	if errors.Is(err, errAdopted) {
		return nil
	}
	if err == nil {
		g.seg.Counter(lastStructureTime).Store(0)
		g.seg.AdoptBoot()
	}
	return err
}

var errAdopted = errors.New("another agent has adopted the segment")

func (w *work) backdate(ref shm.Ref) error {
	e := w.txn.Open(ref)
	// After the read: if the record has a stamp of this boot, the adoption was over before it was read.
	if !w.seg.FromEarlierBoot() {
		return errAdopted
	}
	if e == nil || living(e.Words).count() == 0 && living(e.Words).shape&flagNotes == 0 {
		return nil
	}
	e.Reads, w.verbatim = allAttrs, true
	p := living(w.txn.Edit(e, living(e.Words).notesStart()))
	p.words[0] &^= uint64(flagNotes)
	for i := range p.count() {
		p.setStamp(i, lww.Stamp{Agent: p.slot(i).stamp().Agent})
	}
	return nil
}
