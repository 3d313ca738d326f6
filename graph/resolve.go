package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Resolver runs in the transaction that settles a conflict, as the callback of Update does. What it leaves alone
// stays as it is shown.
type Resolver func(tx *Tx, c Conflict) error

// KeepShown is the default Resolver. Every host shows the same side, so hosts that use it at once agree.
func KeepShown(*Tx, Conflict) error { return nil }

// TakeLost is the Resolver that makes the lost write again. If its node or edge is gone it inserts that, with those
// values alone. For an edge whose node is gone it fails with ErrNotFound.
func TakeLost(tx *Tx, c Conflict) error {
	node, err := tx.NodeByName(c.Name)
	var o Object = node
	switch {
	case c.IsEdge && err == nil:
		var to Node
		if to, err = tx.NodeByName(c.To); err == nil {
			o, err = tx.SetEdge(node, to, c.Type)
		}
	case c.Kind == Retyped && err == nil:
		o, err = retype(tx, node, c.Lost.Type)
	case !c.IsEdge && errors.Is(err, ErrNotFound):
		o, err = tx.InsertNode(c.Name, cmp.Or(c.Lost.Type, c.Type))
	}
	if err != nil {
		return err
	}
	removals := c.Lost.Removed
	for _, a := range c.Lost.Values {
		if shown, err := o.Attr(a.name); err == nil && shown.value.typ != a.value.typ {
			removals = append(removals[:len(removals):len(removals)], a.name)
		}
	}
	for _, name := range removals {
		if err := o.Remove(name); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return o.Set(c.Lost.Values...)
}

// retype replaces a node by one of another type, with the same id, attributes and edges.
func retype(tx *Tx, old Node, typ string) (Node, error) {
	node, err := old.Copy()
	var edges []EdgeCopy
	for _, list := range [...]iter.Seq2[Edge, error]{old.EdgesOut(), old.EdgesIn()} {
		for edge, failure := range list {
			c, copyFailure := edge.Copy()
			edges, err = append(edges, c), cmp.Or(err, failure, copyFailure)
		}
	}
	if err == nil {
		err = tx.DeleteNode(old)
	}
	if err != nil {
		return Node{}, err
	}
	fresh, err := tx.InsertNodeWithID(node.ID, node.Name, typ, node.Attrs...)
	for i := 0; i < len(edges) && err == nil; i++ {
		from, errFrom := tx.NodeByID(edges[i].From)
		to, errTo := tx.NodeByID(edges[i].To)
		if err = cmp.Or(errFrom, errTo); err == nil {
			_, err = tx.SetEdge(from, to, edges[i].Type, edges[i].Attrs...)
		}
	}
	return fresh, err
}

// Resolve settles a conflict, on every host, by the resolver or if that is nil by KeepShown. Other conflicts over
// the same attributes go with it. If the conflict is no longer open it fails with ErrNotFound.
func (g *Graph) Resolve(id uint64, resolver Resolver) error {
	all, err := g.Conflicts()
	for _, c := range all {
		if c.ID == id {
			if open, err := g.settle(context.Background(), c, resolver); open || err != nil {
				return err
			}
		}
	}
	return cmp.Or(err, fmt.Errorf("conflict %d: %w", id, ErrNotFound))
}

// ResolveAll settles each conflict as it appears, until ctx ends or the resolver fails. If it runs on several hosts,
// the resolver must write the same on each.
func (g *Graph) ResolveAll(ctx context.Context, resolver Resolver) error {
	return g.settleEach(ctx, resolver, func(Conflict) bool { return true })
}

// Rederive is ResolveAll for the conflicts that this agent has lost, so that it can decide again on what is shown.
// It knows them by its id and host; give the agent a fixed AgentID if it is to find them after a restart.
func (g *Graph) Rederive(ctx context.Context, resolver Resolver) error {
	site, err := g.Site()
	if err != nil {
		return err
	}
	return g.settleEach(ctx, resolver, func(c Conflict) bool { return c.Lost.Author == g.agentID && c.Lost.Site.Host == site.Host })
}

func (g *Graph) settleEach(ctx context.Context, resolver Resolver, pick func(Conflict) bool) (err error) {
	stopped := g.watchConflicts(ctx, func(c Conflict) bool {
		if pick(c) {
			_, err = g.settle(ctx, c, resolver)
		}
		return err == nil
	})
	return cmp.Or(err, stopped)
}

// settle reports whether the conflict was still open.
func (g *Graph) settle(ctx context.Context, c Conflict, resolver Resolver) (open bool, err error) {
	if err := g.beginLedger(); err != nil {
		return false, err
	}
	key := appendRowKey(nil, changeset.NodeRow, c.Name)
	if c.IsEdge {
		key = changeset.EdgeKey([]byte{byte(changeset.EdgeRow)}, c.Name, c.To, c.Type)
	}
	l := g.takeLedger()
	defer g.putLedger(l)
	err = g.UpdateContext(ctx, func(tx *Tx) error {
		w := tx.work.Load()
		w.strict, w.settling, w.txn.Policy.Need = true, true, shm.NeedReplace
		current, err := l.dropLost(w, key, c.ID)
		if open = current != nil; !open || err != nil || resolver == nil {
			return err
		}
		return resolver(tx, *current)
	})
	return open, err
}

// dropLost replaces the lost entries of a conflict by writing the shown ones again. It returns nil if there are none.
func (l *ledger) dropLost(w *work, key []byte, id uint64) (found *Conflict, err error) {
	if err := l.open(w); err != nil {
		return nil, err
	}
	r, err := l.rowFor(key)
	if err == nil {
		err = l.absorb(r)
	}
	if err != nil {
		return nil, err
	}
	var change mvreg.Change[changeset.Name, changeset.Cell]
	view, stamp := r.view(), l.now()
	err = l.eachConflict(r, func(c Conflict, lost []*changeset.Entry) {
		for i := 0; c.ID == id && i < len(lost); i++ {
			write := mvreg.Write[changeset.Name, changeset.Cell]{Key: lost[i].Key, Remove: true}
			if shown := view.Entry(write.Key); shown != nil {
				write.Value, write.Remove, change.Reads = shown.Value, shown.Removed, append(change.Reads, shown.Deps...)
			}
			write.Value.Stamp, write.Value.Decided = stamp, false
			found, change.Writes = &c, append(change.Writes, write)
		}
	})
	if found == nil || err != nil {
		return nil, err
	}
	if found.Kind == Orphaned {
		r.Deleted = stamp
	}
	if r.announce = true; found.Kind == Orphaned || found.Kind == Overtaken {
		change = mvreg.Change[changeset.Name, changeset.Cell]{Op: mvreg.Delete}
	}
	if err := l.write(r, change); err != nil {
		return nil, err
	}
	l.seal()
	return found, l.store()
}
