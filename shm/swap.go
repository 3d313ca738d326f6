package shm

import (
	"cmp"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// A single write replaces one record by another with the same blobs:
//
//	1. Begin     announce the Ref in the lane
//	2. Draft     load the head, then the epoch; copy the record to a block of the lane's cache
//	3. Publish   tag the copy; announce the message in the ring; swap the head; mark the message done;
//	             keep the old record for a snapshot, or cache its block
//	4. Release
//
// Until the swap nothing has happened for anybody else. A writer that stops after it leaves an unfinished
// message, which watchers settle by looking at the head, and a block that no head leads to, which a sweep
// frees once the writer is dead.

type draft struct {
	word   *atomic.Uint64
	head   head
	epoch  uint64
	cached *uint32 // the top of the cache, which has the copy's block
	fresh  *recordHeader
	moved  uint64 // the old record's size, if Resize has put the copy in another class
}

// Begin takes a lane for single writes to one object. The caller must Release it.
func (s *Segment) Begin(ref Ref) (*Lane, error) {
	if uint64(ref) < s.limit.Load() {
		// Both arrive while the caller reads the clock. Otherwise the copy would wait for the record,
		// and the CAS for readers to give up the head's cache line.
		word := s.word(uint64(ref))
		prefetch(uintptr(unsafe.Pointer(word)), uintptr(s.base)+uintptr(head(word.Load()).addr())*16)
	}
	return s.acquire(laneCritical, ref, lanesPerAgent)
}

// Draft returns a whole, private copy of the object's record, to be changed in place. It returns nil if
// the object is absent or needs a transaction.
func (l *Lane) Draft(birth uint32) ([]uint64, error) {
	s, ref := l.seg, l.busy.ref()
	base, limit := s.base, s.limit.Load()
	if uint64(ref) >= limit {
		return l.redraft(birth)
	}
	failpoint.At("write/begun")
	word := wordAt(base, uint64(ref))
	h := head(word.Load())
	epoch := epochWord(s.epoch.Load()) // Pair 5; after the head, so that a fence on that head stops this write
	failpoint.At("write/epoch-read")
	start := h.addr().index()
	if h.state() != headRecord || epoch.fencing() || start+headerWords > limit {
		return l.redraft(birth)
	}
	old := recordAt(base, h.addr())
	size := old.size()
	if !old.isDraftable(ref, birth, size) || start+headerWords+size > limit {
		return l.redraft(birth)
	}
	cache := l.cache[classOf(headerWords+size)]
	if len(cache) == 0 {
		return l.redraft(birth)
	}
	cached := &cache[len(cache)-1]
	fresh := recordAt(base, Addr(*cached))
	d := &l.draft // field by field: a whole struct would be built on the stack and stall on being copied
	d.word, d.head, d.epoch, d.cached, d.fresh, d.moved = word, h, epoch.number(), cached, fresh, 0
	words := wordsAt(base, Addr(*cached).index()+1, headerWords-1+size) // all but the tag
	copy(words, wordsAt(base, start+1, headerWords-1+size))
	if !(Seen{word, uint64(h)}).Unchanged() {
		return l.redraft(birth)
	}
	return words[headerWords-1:], nil
}

func (r *recordHeader) isDraftable(ref Ref, birth uint32, size uint64) bool {
	return r.birth == birth && r.tag.isRecordOf(ref) && size-1 < maxClassWords-headerWords
}

// redraft removes whatever has kept Draft from copying the record, and tries again.
func (l *Lane) redraft(birth uint32) ([]uint64, error) {
	// A record that keeps changing under the copy is left to a transaction, which can claim it.
	const maxRedrafts = 16
	s, ref := l.seg, l.busy.ref()
	if l.redrafts == maxRedrafts {
		return nil, nil
	}
	l.setBusy(laneTaken)
	block, seen := s.current(ref)
	words, header := s.payload(block)
	var err error
	switch h, size := head(seen.value), uint64(len(words)); {
	case h.state() == headPending:
		err = s.dislodge(ref, h, noPriority)
	case !header.isDraftable(ref, birth, size):
		if seen.Unchanged() {
			return nil, nil
		}
	case len(l.cache[classOf(headerWords+size)]) == 0:
		err = l.refill(classOf(headerWords+size), NeedReplace)
	}
	if err != nil {
		return nil, err
	}
	s.settledEpoch()
	l.reenter(ref)
	l.redrafts++
	words, err = l.Draft(birth)
	l.redrafts--
	return words, err
}

// Resize gives the draft another size, once, and returns its new words. These may be another block, into which
// the caller must copy all that it needs of the old ones. It returns nil if the lane has no block at hand.
func (l *Lane) Resize(size int) []uint64 {
	d, words := &l.draft, headerWords+uint64(size)
	if words > maxClassWords {
		return nil
	}
	if old := d.fresh.size(); classOf(words) != classOf(headerWords+old) {
		cache := l.cache[classOf(words)]
		if len(cache) == 0 || Addr(cache[len(cache)-1]) < l.poolStart { // the reserve is not for growth
			l.lacking = classOf(words)
			return nil
		}
		d.cached, d.moved = &cache[len(cache)-1], old
		fresh := l.seg.record(Addr(*d.cached))
		fresh.shape, fresh.birth, fresh.prev = d.fresh.shape, d.fresh.birth, d.fresh.prev
		d.fresh = fresh
	}
	d.fresh.shape = d.fresh.shape&^MaxRecordWords | uint64(size)
	return l.seg.words(Addr(*d.cached).index()+headerWords, uint64(size))
}

// Restock ends a draft that has been given up, and fetches what Resize or DraftBlob has lacked. The transaction
// that does the write instead may well take another lane, and so leave this one short for ever.
func (l *Lane) Restock() {
	class := l.lacking
	if l.lacking = headClass; class == headClass || len(l.cache[class]) == cap(l.cache[class]) && l.cache[class] != nil {
		return
	}
	l.setBusy(laneTaken)
	had := slices.Clone(l.cache[class])
	l.cache[class] = l.cache[class][:0]
	_ = l.refill(class, NeedRoom) // the transaction reports a lack of room
	for _, block := range had {
		l.recycle(Addr(block), uint64(classWords[class]))
	}
}

// Publish makes the draft the object's record and sends the message, unless the object has changed since
// Draft. The message must have the Ref in the high half of its first word, and at most MaxMessageWords.
func (l *Lane) Publish(time int64, message []uint64) bool {
	d := &l.draft
	fresh, old := d.fresh, d.head.addr()
	keep := fresh.epoch() != d.epoch && l.seg.snapshotBetween(fresh.epoch(), d.epoch)
	if keep {
		fresh.prev = old
	}
	size := fresh.size()
	fresh.shape = d.epoch<<sizeBits | size
	next := d.head.next(headRecord, *d.cached)
	fresh.setTag(publishedTag(tagRecord, l.busy.ref(), next.version()))
	failpoint.At("write/tagged")
	l.announce(slotSingle, d.epoch, time, next, message)
	failpoint.At("write/announced")
	if !d.word.CompareAndSwap(uint64(d.head), uint64(next)) { // Pair 4
		failpoint.At("write/lost")
		l.finishMessage(slotCancelled)
		fresh.setTag(l.held)
		l.reenter(l.busy.ref()) // so that a writer who keeps losing holds up no sweep
		return false
	}
	failpoint.At("write/swapped")
	l.finishMessage(slotDone)
	failpoint.At("write/finished")
	if !keep && old >= l.poolStart && d.moved == 0 {
		l.seg.setTag(old, l.held)
		*d.cached = uint32(old)
	} else {
		cache := &l.cache[classOf(headerWords+size)]
		*cache = (*cache)[:len(*cache)-1]
		l.retire(old, cmp.Or(d.moved, size), keep, d.epoch)
	}
	failpoint.At("write/retired")
	return true
}

// retire disposes of a record that this lane has replaced at this epoch.
func (l *Lane) retire(block Addr, size uint64, keep bool, epoch uint64) {
	if keep {
		l.seg.keep(block, tagKeptRecord, epoch)
	} else {
		l.recycle(block, headerWords+size)
	}
}
