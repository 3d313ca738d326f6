package shm

import "github.com/shmgraph/shmgraph/internal/failpoint"

const (
	// Up to this many objects, checking them all after each read is cheaper than a snapshot.
	maxRevalidated = 24
	// A record that changes this often while it is being copied is read from a snapshot.
	maxTornCopies = 8

	// Room after each copy, so that adding a key to an index page need not copy it again.
	spareWords = 2
)

func (t *Tx) inSnapshot() bool { return t.snapshot.slot != nil }

// Open returns the transaction's copy of an object, or nil if there is no such object or the attempt is doomed.
func (t *Tx) Open(ref Ref) *Entry {
	if t.err != nil {
		return nil
	}
	t.ShowProgress()
	if e := t.Find(ref); e != nil {
		if e.Words == nil {
			return nil
		}
		return e
	}
	e := t.spareEntry(ref)
	if !t.loadSettled(e) && !t.load(e) {
		return nil
	}
	e.Words, e.Birth = e.Base, e.header.birth
	t.add(e)
	if t.claiming && !t.claim(e) {
		return nil
	}
	return e
}

// loadSettled is load for the usual case. It reports false for all others.
func (t *Tx) loadSettled(e *Entry) bool {
	words, _, seen := t.seg.Peek(e.Ref)
	h := head(seen.value)
	if len(words) == 0 || h.state() != headRecord || t.inSnapshot() || len(words) > arenaWords {
		return false
	}
	e.head, e.block, e.header = h, h.addr(), *t.seg.record(h.addr())
	failpoint.At("tx/head-loaded")
	e.Base = t.allocate(len(words) + spareWords)[:len(words)]
	copy(e.Base, words)
	return seen.Unchanged()
}

// load copies an object's record into the Base of e, and reports whether it has one.
func (t *Tx) load(e *Entry) bool {
	s := t.seg
	for torn := 0; ; torn++ {
		if torn == maxTornCopies && !t.claiming {
			t.enterSnapshot()
		}
		if !s.Usable() {
			t.doom(s.Err())
		}
		if t.err != nil {
			return false
		}
		var words []uint64
		var seen Seen
		if e.head = 0; t.inSnapshot() {
			e.block, words, e.header = t.snapshot.find(e.Ref)
			seen = t.snapshot.seen()
		} else {
			if e.block, seen = s.current(e.Ref); head(seen.value).state() == headRecord {
				e.head = head(seen.value)
			}
			words, e.header = s.payload(e.block)
		}
		failpoint.At("tx/head-loaded")
		if seen.Unchanged() { // so that a garbage length costs no memory
			e.Base = t.allocate(len(words) + spareWords)[:len(words)]
			copy(e.Base, words)
			if seen.Unchanged() {
				if words != nil && len(words) == 0 {
					t.doom(Damaged("the record of object %d lies outside the file", e.Ref))
				}
				return len(words) != 0
			}
			t.deallocate(e.Base)
		}
		if t.inSnapshot() {
			t.Retry()
		}
	}
}

// refresh brings an entry up to date, or dooms the attempt if that would change what was read.
func (t *Tx) refresh(e *Entry) bool {
	latest := Entry{Ref: e.Ref}
	found := t.load(&latest)
	if found && latest.block == e.block && latest.header.tag == e.header.tag {
		t.deallocate(latest.Base)
		e.head = latest.head
		return true
	}
	if !found || latest.header.birth != e.Birth || !t.schema.Rebase(e, latest.Base) {
		t.Retry()
		return false
	}
	if e.Base, e.head, e.block, e.header = latest.Base, latest.head, latest.block, latest.header; !e.dirty {
		e.Words = e.Base
	}
	return true
}

// Validate makes sure that everything read so far was true at one instant, or dooms the attempt.
func (t *Tx) Validate() error {
	switch {
	case t.err != nil:
	case t.claiming:
		if t.active && status(t.lane.shared.status.Load()).state() != txActive {
			t.Retry()
		}
	case t.inSnapshot():
		if !t.snapshot.seen().Unchanged() {
			t.Retry()
		}
	case len(t.entries) > maxRevalidated || !t.allCurrent():
		t.enterSnapshot()
	}
	return t.err
}

func (t *Tx) allCurrent() bool {
	for _, e := range t.entries {
		if e.Base != nil && head(t.seg.word(uint64(e.Ref)).Load()) != e.head {
			return false
		}
	}
	return true
}

// enterSnapshot moves the transaction to the present instant and keeps it there.
func (t *Tx) enterSnapshot() {
	if t.inSnapshot() {
		return
	}
	snapshot, err := t.seg.Snapshot()
	if t.snapshot = snapshot; err != nil {
		t.doom(err)
		return
	}
	for _, e := range t.entries {
		if e.Base != nil && !t.refresh(e) {
			return
		}
	}
}

func (t *Tx) leaveSnapshot() {
	if t.inSnapshot() {
		t.snapshot.Close()
	}
}
