package graph

import (
	"bytes"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/shm"
)

// claimID returns the id under which to show a node. Of two names with one id, the lesser keeps it.
func (l *ledger) claimID(id uint64, name []byte) (uint64, error) {
	q := wantID(id)
	holder, taken, err := l.search(&q)
	if !taken || err != nil {
		l.g.keepIDsAbove(id)
		return id, err
	}
	held := l.partsOf(holder.object)
	if bytes.Compare(held.name(), name) < 0 && !l.isLocalOnly(held) {
		return l.spareID(name)
	}
	spare, err := l.spareID(held.name())
	if err != nil {
		return 0, err
	}
	// The holder's row is absorbed on both sides of the change, since it may be one that is still to be shown.
	other, _, err := l.rowAt(holder.object.ref())
	if other == nil || l.absorb(other) != nil {
		return 0, errors.Join(err, errMalformed(holder.object.ref()))
	}
	l.renumber(holder.object.ref(), spare)
	if other.object == 0 {
		return id, nil
	}
	other.record = l.partsOf(other.object)
	if wanted, _, err := l.identity(other); err != nil || wanted != id {
		return id, err
	}
	other.announce = true
	return id, l.absorbIdentity(other, other.record)
}

// spareID returns a free id that depends only on the name, unless that one is taken too.
func (l *ledger) spareID(name []byte) (uint64, error) {
	for id := 1<<52 | xxhash.Sum64(name)>>12; ; id++ {
		q := wantID(id)
		if holder, taken, err := l.search(&q); !taken || err != nil || bytes.Equal(l.partsOf(holder.object).name(), name) {
			return id, err
		}
	}
}

// renumber changes a node's id in place, so that handles to it stay good.
func (l *ledger) renumber(node shm.Ref, id uint64) {
	if e := l.txn.Open(node); e != nil {
		l.seg.RaiseFlags(hasRenumbered)
		l.removeKey(nodesByID, listing{nodesByID, hashID(e.Words[1])}.key(node))
		l.txn.Edit(e, len(e.Words))[1], l.renumbered = id, true
		l.insertKey(nodesByID, listing{nodesByID, hashID(id)}.key(node))
	}
}
