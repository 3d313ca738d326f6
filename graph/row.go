package graph

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// The kinds of row that never leave the graph.
const (
	headRow changeset.Kind = 15 - iota
	memoRow
	localRulesRow
)

// state is a row's changeset.Kind (4 bits) and what is known of it.
type state uint32

const (
	isWaiting    state = 16 << iota // an edge that is alive but not in the graph
	isOrphaned                      // a waiting edge whose node has been deleted
	isBuried                        // a tombstone: deleted, with no conflict
	isConflicted                    // it has a conflict
	isDue                           // its object has been deleted, or it is a new version, and that has no dot yet
)

func (s state) kind() changeset.Kind { return changeset.Kind(s & 15) }

// label is the start of a row's record, which has the state in place of a type. The body follows, or the Addr
// of a blob that has it. A body begins with the kind and the key.
type label struct {
	state  state
	hash   uint64 // of the key
	object object // the node or edge that has the row's Placed values
	digest [2]uint64
	links  uint64       // its groups in rowsByName or tombstones
	serial uint64       // the head's, when cursors were last told of the row
	source mvreg.SiteID // a site that has the row as it is, or 0
	stamp  lww.Stamp    // of the commit that made it due
	size   int          // of the body
}

const (
	objectWord    = 2
	labelWords    = 10
	maxInlineBody = 4096
)

func labelOf(r record) (l label, ok bool) {
	if len(r) < labelWords || shape(r[0]).kind() != kindRow {
		return l, false
	}
	return label{
		state(shape(r[0]).typ()), r[1], object(r[objectWord]), [2]uint64{r[3], r[4]}, r[5], r[6], mvreg.SiteID(r[7]),
		lww.Stamp{Time: int64(r[8]), Agent: uint32(r[9] >> 32 & shm.MaxAgentID)}, int(uint32(r[9])),
	}, true
}

func (l *label) put(r record) {
	s := newShape(kindRow, symbol(l.state), 0)
	if l.size > maxInlineBody {
		s |= flagBlobs
	}
	copy(r, []uint64{
		uint64(s), l.hash, uint64(l.object), l.digest[0], l.digest[1], l.links, l.serial, uint64(l.source),
		uint64(l.stamp.Time), uint64(l.stamp.Agent)<<32 | uint64(l.size),
	})
}

// standsAlone reports whether the row of a node or an edge cannot be found through its object.
func (l *label) standsAlone() bool { return l.object == 0 || l.state&isDue != 0 }

func (l *label) listings() (all [4]listing, n int) {
	add := func(when bool, ix index, group uint32) {
		if when && n < len(all) {
			all[n], n = listing{ix, group}, n+1
		}
	}
	first, second := uint32(l.links>>32), uint32(l.links)
	add(l.state != 0 && l.state.kind() != headRow, rowsByKey, uint32(l.hash>>32))
	add(l.state&isWaiting != 0 || l.state.kind() == changeset.VersionRow, rowsByName, second)
	add(l.state&isWaiting != 0 && first != second, rowsByName, first)
	add(l.state&isBuried != 0, tombstones, second)
	add(l.state&isConflicted != 0, conflicted, 0)
	return all, n
}

// A row's key, in this package, is its kind and then its changeset.Row.Key.
func appendRowKey[S ~string | ~[]byte](buf []byte, k changeset.Kind, key S) []byte {
	return append(append(buf, byte(k)), key...)
}

func hashKey(key []byte) uint64 { return xxhash.Sum64(key) }

// keyIn returns the changeset.Row.Key in a body.
func keyIn(body []byte) []byte {
	in := wire.NewReader(body)
	in.Take(1)
	return in.Bytes()
}

// appendKey adds the key of the row of a node or an edge. The transaction may have deleted the edge's nodes.
func (w *work) appendKey(buf []byte, p parts) ([]byte, error) {
	if p.kind() == kindNode {
		return appendRowKey(buf, changeset.NodeRow, p.name()), nil
	}
	from, to := p.ends()
	typ, err := w.g.nameOf(p.typ())
	if err != nil {
		return buf, err
	}
	return changeset.EdgeKey(append(buf, byte(changeset.EdgeRow)), w.nameAt(from), w.nameAt(to), typ[0]), nil
}

func (w *work) nameAt(node shm.Ref) []byte {
	r, _, _ := w.peek(node, 0)
	if r == nil && w.mode == updating {
		if e := w.txn.Find(node); e != nil {
			r = e.Base
		}
	}
	if p := living(r); p.kind() == kindNode {
		return p.name()
	}
	return nil
}

// The functions below run in a view or a transaction. What they return is valid if that is.

func (w *work) bodyOf(r record) (l label, body []byte, ok bool) {
	if l, ok = labelOf(r); !ok {
		return l, nil, false
	}
	if r = r[labelWords:]; l.size <= maxInlineBody && l.size <= 8*len(r) {
		return l, shm.WordBytes(r)[:l.size], true
	}
	if len(r) == 1 && l.size > maxInlineBody {
		body = w.seg.Blob(shm.Addr(r[0]), l.size)
	}
	return l, body, body != nil
}

// findRow returns the row that has a key, or 0.
func (w *work) findRow(key []byte) (found object, r record, err error) {
	hash := hashKey(key)
	matches := func(ref shm.Ref) bool {
		var birth uint32
		if r, birth, _ = w.peek(ref, 0); len(r) > 1 && r[1] == hash {
			if l, body, ok := w.bodyOf(r); ok && l.state.kind() == changeset.Kind(key[0]) && bytes.Equal(keyIn(body), key[1:]) {
				found = newObject(ref, birth)
			}
		}
		return found != 0
	}
	place := listing{rowsByKey, uint32(hash >> 32)}
	recent := w.g.recent.entry(place)
	if guess := recent.Load(); uint32(guess>>32) == place.group && guess != 0 && matches(shm.Ref(guess)) {
		return found, r, nil
	}
	err = w.scan(rowsByKey, group(place.group), func(key uint64) bool { return !matches(shm.Ref(key)) })
	if found == 0 || err != nil {
		return 0, nil, err
	}
	recent.Store(place.key(found.ref()))
	return found, r, nil
}

// putRow makes a row, or replaces the one given, and lists it.
func (w *work) putRow(old object, l label, body []byte) *shm.Entry {
	var e *shm.Entry
	var before label
	if old == 0 {
		e = w.txn.Create(labelWords + wordsFor(min(len(body), maxInlineBody)))
	} else if e = w.txn.Open(old.ref()); e != nil {
		before, _ = labelOf(e.Words)
	}
	if e == nil {
		w.txn.Fail(errBrokenIndex(rowsByKey))
		return nil
	}
	w.fillRow(e, l, body)
	w.relist(e.Ref, &before, &l)
	return e
}

func (w *work) fillRow(e *shm.Entry, l label, body []byte) {
	if l.size = len(body); l.size > maxInlineBody {
		w.txn.Policy.Foreign = true // another attempt may store another body
		w.txn.Edit(e, labelWords+1)[labelWords] = uint64(w.txn.Store(body))
	} else {
		putBytes(w.txn.Edit(e, labelWords+wordsFor(l.size))[labelWords:], body)
	}
	l.put(e.Words)
}

func (w *work) relist(ref shm.Ref, before, after *label) {
	if before.state&^isDue == after.state&^isDue && before.links == after.links {
		return
	}
	old, nOld := before.listings()
	now, nNow := after.listings()
	skip := min(nOld, nNow, 1) // the key never changes
	for _, l := range old[skip:nOld] {
		w.removeKey(l.index, l.key(ref))
	}
	for _, l := range now[skip:nNow] {
		w.insertKey(l.index, l.key(ref))
	}
}

// dropRow deletes a row, and returns its label.
func (w *work) dropRow(ref shm.Ref) (l label) {
	e := w.txn.Open(ref)
	if e == nil || shape(e.Words[0]).kind() != kindRow {
		w.txn.Fail(errBrokenIndex(rowsByKey))
		return l
	}
	l, _ = labelOf(e.Words)
	w.relist(ref, &l, &label{})
	w.txn.Delete(e)
	return l
}
