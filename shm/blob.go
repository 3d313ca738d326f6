package shm

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// A blob is a block of bytes that one record refers to: a tag, the epoch in which it was published, and after
// a cache line the bytes. Its length is for the record to say. It never changes once published.
const blobHeaderWords = 8

// BlobsFlag must be set in the first word of a record that refers to any blob.
const BlobsFlag = 1 << 53

func hasBlobs(record []uint64) bool { return len(record) != 0 && record[0]&BlobsFlag != 0 }

func blobWords(length int) uint64 { return blobHeaderWords + uint64(length+7)/8 }

// Blob returns a blob's bytes, or nil if they lie outside the file. They are stable only under a Pin or in
// a snapshot.
func (s *Segment) Blob(block Addr, length int) []byte {
	if block.page() < s.firstPage || !s.backed(block.index()+blobWords(length)) {
		return nil
	}
	return Cast[byte](s.words(block.index()+blobHeaderWords, blobWords(length)-blobHeaderWords))[:length:length]
}

// Loan is a blob that its agent is still filling.
type Loan struct {
	seg   *Segment
	block Addr
	// While a transaction has been offered the loan, Return is put off until that attempt ends.
	offered, returned bool
}

// Borrow makes l a blob of this length and returns its bytes, which hold whatever was there before.
func (l *Loan) Borrow(s *Segment, length int) ([]byte, error) {
	if err := s.Hold(); err != nil {
		return nil, err
	}
	lane, err := s.acquire(laneTaken, 0, lanesPerAgent)
	if err == nil {
		l.block, err = lane.alloc(blobWords(length), NeedRoom)
		lane.Release()
	}
	if err != nil {
		s.Drop()
		return nil, err
	}
	l.seg = s
	failpoint.At("blob/borrowed")
	return s.Blob(l.block, length), nil
}

// Open reports whether the loan has been neither published nor returned.
func (l *Loan) Open() bool { return l.seg != nil }

// Addr returns the blob, for a record to refer to.
func (l *Loan) Addr() Addr { return l.block }

// Offered reports whether a transaction is about to publish the loan.
func (l *Loan) Offered() bool { return l.offered }

// Return frees the blob, unless a transaction publishes it.
func (l *Loan) Return() {
	if l.returned = true; l.Open() && !l.offered {
		l.seg.free(l.block)
		l.end()
	}
}

func (l *Loan) end() {
	s := l.seg
	*l = Loan{}
	s.Drop()
}

// heldBlob is a blob that a transaction may publish.
type heldBlob struct {
	block  Addr
	length int
	loan   *Loan // nil if the transaction itself has stored it
	staged bool
}

// Store copies bytes into a new blob, which is published if a record of the transaction refers to it.
// It returns 0 if that dooms the attempt.
func (t *Tx) Store(data []byte) Addr {
	// A retry stores the same values in the same order, and should not copy them while it holds claims.
	for ; !t.Policy.Foreign && t.storedBlobs < len(t.blobs); t.storedBlobs++ {
		if b := t.blobs[t.storedBlobs]; b.loan == nil {
			t.storedBlobs++
			return b.block
		}
	}
	if !t.takeLane() {
		return 0
	}
	block, err := t.lane.alloc(blobWords(len(data)), NeedRoom)
	if err != nil {
		t.Fail(err)
		return 0
	}
	copy(t.seg.Blob(block, len(data)), data)
	failpoint.At("blob/stored")
	t.hold(heldBlob{block: block, length: len(data)})
	t.storedBlobs = len(t.blobs)
	return block
}

// Offer lets a record of the transaction refer to a loan. The loan ends if that is committed.
// The caller must Hold the segment until Run returns.
func (t *Tx) Offer(loan *Loan) {
	loan.offered = true
	if !t.Owns(loan.block) {
		t.hold(heldBlob{block: loan.block, loan: loan})
	}
}

// Owns reports whether a blob is one that the transaction has stored or been offered.
func (t *Tx) Owns(block Addr) bool { return t.held(block) != nil }

func (t *Tx) held(block Addr) *heldBlob {
	if i, ok := t.blobIndex[block]; ok {
		return &t.blobs[i]
	}
	return nil
}

func (t *Tx) hold(b heldBlob) {
	if t.blobIndex == nil {
		t.blobIndex = map[Addr]int{}
	}
	t.blobIndex[b.block] = len(t.blobs)
	t.blobs = append(t.blobs, b)
}

// dropBlobs lets go of the transaction's blobs. Those that are still staged have been published.
func (t *Tx) dropBlobs() {
	if len(t.blobs) == 0 {
		return
	}
	for _, b := range t.blobs {
		switch {
		case b.loan == nil && !b.staged:
			t.lane.recycle(b.block, blobWords(b.length))
		case b.loan == nil:
		case b.staged:
			b.loan.end()
		default:
			if b.loan.offered = false; b.loan.returned {
				b.loan.Return()
			}
		}
	}
	clear(t.blobs)
	clear(t.blobIndex)
	t.blobs = t.blobs[:0]
}

// blobsOnlyIn returns the blobs that one record refers to and another does not.
func (t *Tx) blobsOnlyIn(words, other []uint64) []Addr {
	if t.before = t.seg.blobsOf(words, t.before[:0]); len(t.before) == 0 {
		return nil
	}
	t.after = t.seg.blobsOf(other, t.after[:0])
	slices.Sort(t.after)
	return slices.DeleteFunc(t.before, func(block Addr) bool {
		_, found := slices.BinarySearch(t.after, block)
		return found
	})
}

// stageBlobs tags the new blobs of an entry as published.
func (t *Tx) stageBlobs(e *Entry) {
	for _, block := range t.blobsOnlyIn(e.Words, e.Base) {
		if b := t.held(block); b != nil {
			t.seg.setTag(block, publishedTag(tagBlob, e.Ref, e.pending.version()))
			b.staged = true
		}
	}
}

// retireBlobs disposes of the blobs that an entry no longer refers to. Its head has been settled.
func (t *Tx) retireBlobs(e *Entry, epoch uint64) {
	for _, block := range t.blobsOnlyIn(e.Base, e.Words) {
		t.lane.retireBlob(e.Ref, block, epoch)
		failpoint.At("blob/retired")
	}
}

// retireBlob disposes of a blob that an object has ceased to refer to in this epoch.
func (l *Lane) retireBlob(ref Ref, block Addr, epoch uint64) {
	switch s := l.seg; {
	case !s.isBlobOf(ref, block): // damage, which Check reports
	case s.snapshotBetween(s.record(block).epoch(), epoch) || s.pinned(block):
		s.keep(block, tagKeptBlob, epoch)
	default:
		l.recycleBlob(block)
	}
}

func (s *Segment) isBlobOf(ref Ref, block Addr) bool {
	if block.page() < s.firstPage || !s.backed(block.index()+blobHeaderWords) {
		return false
	}
	t := s.tagOf(block)
	return t.kind() == tagBlob && t.ref() == ref
}

// MaxPinsPerAgent keeps one agent from taking the whole table.
const MaxPinsPerAgent = 1024

// Pin keeps a blob from being freed. Its slot holds the Holder (32 bits) and the blob's Addr (32 bits).
type Pin struct {
	seg  *Segment
	slot *atomic.Uint64
}

// Pin publishes a pin. It protects the blob only if the record that led to it is afterwards found unchanged.
func (s *Segment) Pin(block Addr) (Pin, error) {
	failpoint.At("pin/blob-found")
	err := s.Hold()
	if err != nil {
		return Pin{}, err
	}
	var index int
	if s.pinCount.Add(1) > MaxPinsPerAgent {
		err = fmt.Errorf("%w: this agent has %d values pinned; release some", ErrLimit, MaxPinsPerAgent)
	} else {
		index, err = s.takeSlot("values pinned", maxPins, &s.pinMark, func(i int) bool {
			old := s.pins[i].Load()
			return (old == 0 || !s.Alive(Holder(old>>32))) &&
				s.pins[i].CompareAndSwap(old, uint64(s.self)<<32|uint64(block)) // Pair 14
		})
	}
	if err != nil {
		s.pinCount.Add(-1)
		s.Drop()
		return Pin{}, err
	}
	failpoint.At("pin/published")
	return Pin{s, &s.pins[index]}, nil
}

// Release ends a pin. It does nothing to the zero Pin, or a second time.
func (p *Pin) Release() {
	if s := p.seg; s != nil {
		storeRelease(p.slot, 0)
		*p = Pin{}
		s.pinCount.Add(-1)
		s.Drop()
	}
}

func (s *Segment) pinned(block Addr) bool {
	pins := used(s.pins[:], &s.pinMark)
	for i := range pins {
		if pin := pins[i].Load(); Addr(pin) == block && s.Alive(Holder(pin>>32)) { // Pair 14
			return true
		}
	}
	failpoint.At("pin/none-found")
	return false
}
