package shm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Schema is what a transaction needs to know of the records that it carries.
type Schema interface {
	// Rebase is told that an entry's object now has another record. It reports whether all that the
	// transaction has read of it still holds, and if so applies the entry's changes to that record.
	Rebase(e *Entry, current []uint64) bool
	// Seal is called when every object is claimed. It may still edit the dirty entries, and returns
	// the message for watchers, which is empty or at least two words long.
	Seal() (time int64, message []uint64)
	// Committed is called when the change has taken effect, to Wake whom it concerns.
	Committed()
}

// Entry is a transaction's private copy of one object.
type Entry struct {
	Ref   Ref
	Birth uint32
	Words []uint64 // as the transaction sees it; nil once deleted
	Base  []uint64 // as it was read; nil if the transaction made the object
	Reads uint64   // for the Schema to note what was read

	dirty  bool
	head   head // when last found current; 0 if it was pending or in a snapshot
	block  Addr
	header recordHeader

	claim   Addr // 0 until claimed
	pending head
	fresh   Addr // the record that is to be published
	keep    bool
}

// Dirty reports whether the transaction has made, changed or deleted the object.
func (e *Entry) Dirty() bool { return e.dirty }

// Policy says how a transaction runs.
type Policy struct {
	Need Need
	// ReadOnly retries on a snapshot, where other transactions claim as they read.
	ReadOnly bool
	// Foreign marks a body that is the application's: it may keep conflicting for reasons of its own, so it
	// is given up in the end, and it may not store the same blobs each time.
	Foreign bool
}

const (
	// Up to this many objects, checking them all after each read is cheaper than a snapshot.
	maxRevalidated = 24
	// A record that changes this often while it is being copied is read from a snapshot.
	maxTornCopies = 8

	// Room after each copy, so that adding a key to an index page need not copy it again.
	spareWords = 2

	// From this attempt on, writers wait for a transaction while it shows progress.
	insistFrom = 2
	// A foreign transaction is given up when it has run for minPersist and either has made minAttempts,
	// or has twice been too long for those writers.
	minAttempts = 16
	minPersist  = 2 * time.Second
)

var errRetry = fmt.Errorf("%w: it will run again", ErrConflict)

// Tx is a transaction. It reads private copies, so its body is plain sequential code; the copies are of one
// instant only after Validate. A Tx can Run many times, in one goroutine at a time.
type Tx struct {
	seg    *Segment
	schema Schema
	Policy Policy
	workspace

	err       error // dooms the attempt
	dirty     bool
	claiming  bool
	insisting bool
	active    bool
	since     uint64
	lane      *Lane
	snapshot  Snapshot

	nextClaim, claimsEnd Addr
	claimBlocks          []Addr
	blobs                []heldBlob
	blobIndex            map[Addr]int
	storedBlobs          int
	before, after        []Addr
}

// Init prepares a Tx for use.
func (t *Tx) Init(s *Segment, schema Schema) { t.seg, t.schema = s, schema }

// Run calls body until it can commit what body did, or body fails on a consistent state.
func (t *Tx) Run(ctx context.Context, policy Policy, body func() error) error {
	t.Policy, t.since = policy, 0
	defer t.finish()
	overlong, began := 0, int64(0)
	for attempt := 0; ; attempt++ {
		t.insisting = attempt >= insistFrom
		if t.err = t.seg.Err(); t.err != nil {
			return t.err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if t.claiming = attempt > 0 && !policy.ReadOnly; attempt > 0 && policy.ReadOnly {
			t.enterSnapshot()
		}
		err := body()
		if err == nil && t.dirty && t.err == nil {
			t.commit()
		} else {
			_ = t.Validate()
		}
		if t.err == nil {
			return err
		}
		if !errors.Is(t.err, errRetry) {
			return t.err
		}
		t.rollBack()
		now := Now()
		if t.insisting && time.Duration(now-began) > progressPatience {
			overlong++
		}
		began = now
		if time.Duration(now-int64(t.age())) > minPersist && policy.Foreign && (attempt >= minAttempts || overlong >= 2) {
			return fmt.Errorf("%w: gave up after %d attempts", ErrConflict, attempt+1)
		}
		failpoint.At("tx/retrying")
	}
}

// age returns when the transaction first met another.
func (t *Tx) age() uint64 {
	if t.since == 0 {
		t.since = uint64(Now())
	}
	return t.since
}

// Err returns what has doomed this attempt, or nil.
func (t *Tx) Err() error { return t.err }

// Fail dooms this attempt. If what it has read was not one instant it is retried; otherwise Run returns err.
func (t *Tx) Fail(err error) {
	if t.Validate() == nil {
		t.err = err
	}
}

// Retry dooms this attempt and asks for another.
func (t *Tx) Retry() { t.doom(errRetry) }

func (t *Tx) doom(err error) {
	if t.err == nil {
		t.err = err
	}
}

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
		if !s.usable() {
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

// Create makes an object with a record of n words, all of which the caller must set. It returns nil if that
// dooms the attempt.
func (t *Tx) Create(n int) *Entry {
	if !t.takeLane() {
		return nil
	}
	index, err := t.lane.pop(headClass, t.Policy.Need)
	if err != nil {
		t.Fail(err)
		return nil
	}
	// A new birth, even if an attempt that was rolled back has shown this head to the application.
	word := t.seg.word(uint64(index))
	held := head(word.Load()).next(headHeld, uint32(t.seg.self))
	storeRelease(word, uint64(held))
	if t.Find(Ref(index)) != nil {
		// The transaction has read an object that has since been deleted.
		t.lane.recycleHead(Ref(index))
		t.Retry()
		return nil
	}
	e := t.spareEntry(Ref(index))
	e.Words, e.Birth, e.head, e.dirty, t.dirty = t.allocate(n), held.version(), held, true, true
	t.add(e)
	return e
}

// Edit makes an entry's record n words long, keeping its start, and returns it to be changed.
func (t *Tx) Edit(e *Entry, n int) []uint64 {
	if !e.dirty || n > cap(e.Words) {
		room := n
		if e.dirty {
			room *= 2
		}
		words := t.allocate(room)
		copy(words, e.Words)
		e.Words = words
	}
	e.Words, e.dirty, t.dirty = e.Words[:n], true, true
	return e.Words
}

// Overwrite is Edit for a record whose Base nobody will look at, beyond its first word, and which is never rebased.
func (t *Tx) Overwrite(e *Entry, n int) []uint64 {
	e.dirty = true
	return t.Edit(e, n)
}

// ShowProgress tells those who wait for a transaction that keeps being aborted that it is still running.
func (t *Tx) ShowProgress() {
	if t.insisting && t.active {
		storeRelease(&t.lane.shared.progress, t.lane.shared.progress.Load()+1)
	}
}

// Delete ends an object.
func (t *Tx) Delete(e *Entry) { e.Words, e.dirty, t.dirty = nil, true, true }

func (t *Tx) takeLane() bool {
	if t.lane == nil && t.err == nil {
		among := uint32(lanesPerAgent)
		if t.Policy.Foreign {
			among = lanesForCallbacks
		}
		t.lane, t.err = t.seg.acquire(laneTaken, 0, among)
	}
	return t.err == nil
}

// rollBack ends an attempt that has not committed.
func (t *Tx) rollBack() {
	t.leaveSnapshot()
	if t.active {
		t.lane.shared.abort()
		failpoint.At("tx/aborted")
	}
	if t.lane != nil {
		t.withdraw()
	}
	if t.Policy.Foreign {
		t.dropBlobs()
	}
	t.dirty, t.storedBlobs = false, 0
	t.reset()
}

func (t *Tx) finish() {
	t.rollBack()
	t.dropBlobs()
	if t.lane != nil {
		t.lane.Release()
		t.lane = nil
	}
	t.shrink()
}
