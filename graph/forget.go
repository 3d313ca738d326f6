package graph

import (
	"context"
	"errors"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Forget deletes every node and edge, at one instant and on this host alone. The site gets a new id, and its peers
// then give it what they have, as they would a new host. What it had not exported is lost. Rules and History stay.
func (g *Graph) Forget() error {
	if err := g.beginLedger(); err != nil {
		return err
	}
	return g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete, Foreign: true}, func(w *work) error {
		w.verbatim = true
		if err := w.dropRecordRows(); err != nil {
			return err
		}
		return w.eachRef(nodesByType, everyKey, func(ref shm.Ref) error {
			e := w.txn.Open(ref)
			if e == nil || living(e.Words).kind() != kindNode {
				return errBrokenIndex(nodesByType)
			}
			return w.deleteNode(e, living(e.Words))
		})
	})
}

// dropRecordRows leaves the ledger as a new site's, but for its rules and versions.
func (w *work) dropRecordRows() error {
	h, err := w.readHead()
	if err != nil {
		return err
	}
	h.renew(h.site.Host)
	h.seen, h.collected, h.buried, h.lastLife = mvreg.VersionVector{}, nil, 0, 0
	var rows []shm.Ref
	err = w.scan(rowsByKey, everyKey, func(key uint64) bool {
		words, _, _ := w.peek(shm.Ref(key), 0)
		if l, _ := labelOf(words); l.state.kind() <= changeset.EdgeRow {
			rows, h.root = append(rows, shm.Ref(key)), xor(h.root, l.digest)
		}
		return true
	})
	for _, ref := range rows {
		w.dropRow(ref)
	}
	w.writeHead(&h)
	return errors.Join(err, w.txn.Err())
}

// closeOldLedger prepares for the end of an earlier boot's stamps. An MV ledger needs them to tell what is new,
// so it absorbs everything. An LWW ledger is ordered by them, and has no peers left on their clock.
func (g *Graph) closeOldLedger() error {
	switch {
	case !g.isLedgerBegun():
		return nil
	case g.mv:
		if err := g.absorbAll(); !errors.Is(err, ErrFull) {
			return err
		}
		return g.absorbStored() // what has no row is new whatever its stamps say
	}
	return g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete, Foreign: true}, func(w *work) error {
		err := w.dropRecordRows()
		if !w.seg.FromEarlierBoot() {
			return errAdopted
		}
		return err
	})
}
