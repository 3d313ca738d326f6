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
	// Seal is called when every object is claimed. It may still edit the dirty entries, or Retry. It returns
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
