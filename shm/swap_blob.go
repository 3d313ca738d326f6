package shm

import "github.com/shmgraph/shmgraph/internal/failpoint"

// A single write can also replace blobs by others of the same size:
//
//	1. DraftBlob     after Draft, take a block from the lane's cache, and let the draft refer to it
//	2. PublishBlobs  tag the new blobs; Publish; retire the old ones, or take the new ones back
//
// As with the record itself, a writer that stops in between leaves blocks that no head leads to, for a sweep.

// BlobSwap is a blob that a draft has replaced.
type BlobSwap struct{ Old, Fresh Addr }

// DraftBlob returns a private block for a blob of this length, or 0 if the lane caches none: a single write
// must not wait for memory. The caller must PublishBlobs or ReturnBlobs before its next Draft.
func (l *Lane) DraftBlob(length int) Addr {
	words := blobWords(length)
	if words > maxClassWords {
		return 0
	}
	cache := &l.cache[classOf(words)]
	top := len(*cache) - 1
	if top < 0 || top == 0 && l.draft.cached == &(*cache)[0] {
		l.lacking = classOf(words)
		return 0
	}
	if d := &l.draft; d.cached == &(*cache)[top] {
		// The draft's own block stays on top.
		(*cache)[top-1], (*cache)[top], d.cached = (*cache)[top], (*cache)[top-1], &(*cache)[top-1]
	}
	block := Addr((*cache)[top])
	*cache = (*cache)[:top]
	return block
}

// DraftIsCurrent reports whether the object is as Draft found it, and so whether its blobs have been whole.
func (l *Lane) DraftIsCurrent() bool { return Seen{l.draft.word, uint64(l.draft.head)}.Unchanged() }

// PublishBlobs is Publish for a draft whose blobs have been replaced.
func (l *Lane) PublishBlobs(time int64, message []uint64, swaps []BlobSwap) bool {
	s, ref, epoch := l.seg, l.busy.ref(), l.draft.epoch
	for _, swap := range swaps {
		s.record(swap.Fresh).shape = epoch << sizeBits
		s.setTag(swap.Fresh, publishedTag(tagBlob, ref, l.draft.head.version()+1))
		failpoint.At("write/blob-tagged")
	}
	if !l.Publish(time, message) {
		l.ReturnBlobs(swaps)
		return false
	}
	for _, swap := range swaps {
		l.retireBlob(ref, swap.Old, epoch)
		failpoint.At("write/blob-retired")
	}
	return true
}

// ReturnBlobs takes back the blobs of a draft that is given up.
func (l *Lane) ReturnBlobs(swaps []BlobSwap) {
	for _, swap := range swaps {
		l.recycleBlob(swap.Fresh)
	}
}

func (l *Lane) recycleBlob(block Addr) {
	if class, small := l.seg.pageState(block.page()).class(); small {
		l.recycle(block, uint64(classWords[class]))
	} else {
		l.seg.free(block)
	}
}
