package shm

import "github.com/shmgraph/shmgraph/internal/failpoint"

// A single write replaces one record by another of the same size, with the same blobs:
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
	head  head
	block Addr
	class int
	epoch uint64
}

// Begin takes a lane for single writes to one object. The caller must Release it.
func (s *Segment) Begin(ref Ref) (*Lane, error) { return s.acquire(laneCritical, ref) }

// Draft returns a whole, private copy of the object's record, to be changed in place. It returns nil if
// the object is absent or needs a transaction.
func (l *Lane) Draft(birth uint32) ([]uint64, error) {
	s, ref := l.seg, l.busy.ref()
	if !s.backed(uint64(ref) + 1) {
		return nil, nil
	}
	word := s.word(uint64(ref))
	for {
		failpoint.At("write/begun")
		h := head(word.Load())
		epoch := epochWord(s.epoch.Load()) // Pair 5; after the head, so that a fence on that head stops this write
		failpoint.At("write/epoch-read")
		class, start := headClass, h.addr().index()+headerWords
		if h.state() == headRecord && s.backed(start) {
			old := s.record(h.addr())
			size := old.size()
			if old.birth == birth && size-1 < maxClassWords-headerWords && s.backed(start+size) && s.isRecordOf(ref, h.addr(), old.tag) {
				class = classOf(headerWords + size)
				if cache := l.cache[class]; len(cache) != 0 && !epoch.fencing() {
					block := Addr(cache[len(cache)-1])
					words := s.words(block.index()+headerWords, size)
					copy(words, s.words(start, size))
					fresh := s.record(block)
					fresh.shape, fresh.birth, fresh.prev = old.shape, birth, old.prev
					if (Seen{word, uint64(h)}).Unchanged() {
						l.draft = draft{h, block, class, epoch.number()}
						return words, nil
					}
					continue
				}
			}
		}
		if again, err := l.prepareDraft(ref, h, class); !again {
			return nil, err
		}
	}
}

// prepareDraft removes whatever kept Draft from copying the record, and reports whether to try again.
// The class is headClass if the head led to no record that could be copied.
func (l *Lane) prepareDraft(ref Ref, h head, class int) (again bool, err error) {
	s := l.seg
	l.setBusy(laneTaken, 0)
	switch {
	case h.state() == headPending:
		err = s.dislodge(ref, h, noPriority)
	case class == headClass:
		if (Seen{s.word(uint64(ref)), uint64(h)}).Unchanged() {
			return false, nil
		}
	case len(l.cache[class]) == 0:
		err = l.refill(class, NeedReplace)
	default:
		s.settledEpoch()
	}
	l.reenter(ref)
	return err == nil, err
}

// Publish makes the draft the object's record and sends the message, unless the object has changed since
// Draft. The message must be at most MaxMessageWords long.
func (l *Lane) Publish(time int64, message []uint64) bool {
	s, d, ref := l.seg, &l.draft, l.busy.ref()
	old, fresh := d.head.addr(), s.record(d.block)
	keep := fresh.epoch() != d.epoch && s.snapshotBetween(fresh.epoch(), d.epoch)
	if keep {
		fresh.prev = old
	}
	size := fresh.size()
	fresh.shape = d.epoch<<sizeBits | size
	next := d.head.next(headRecord, uint32(d.block))
	s.setTag(d.block, publishedTag(tagRecord, ref, next.version()))
	failpoint.At("write/tagged")
	storeRelease(&l.shared.target, uint64(ref))
	storeRelease(&l.shared.intended, uint64(next))
	l.announce(slotSingle, d.epoch, time, message)
	failpoint.At("write/announced")
	if !s.word(uint64(ref)).CompareAndSwap(uint64(d.head), uint64(next)) { // Pair 4
		failpoint.At("write/lost")
		l.finishMessage(slotCancelled, len(message))
		s.setTag(d.block, l.held)
		l.reenter(ref) // so that a writer who keeps losing holds up no sweep
		return false
	}
	failpoint.At("write/swapped")
	l.finishMessage(slotDone, len(message))
	failpoint.At("write/finished")
	cache := l.cache[d.class]
	if !keep && old >= l.poolStart {
		s.setTag(old, l.held)
		cache[len(cache)-1] = uint32(old)
	} else {
		l.cache[d.class] = cache[:len(cache)-1]
		l.retire(old, size, keep, d.epoch)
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
