package graph

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/shmgraph/shmgraph/shm"
)

// page is a node of an index's B+tree:
//
//	word 0     kindIndex (4 bits), zeroes, the index (8 bits), the level (8 bits), which is 0 for a leaf
//	words 1-2  the first and last key that belong here
//	then       a leaf's keys, or for each child its first key and its Ref
//
// Since a page says which keys are its own, a leaf proves by itself that it is the right one. A transaction
// can therefore find it without reading its ancestors, and inserts into different leaves do not conflict.
type page []uint64

const (
	pageHeaderWords = 3
	// A leaf is copied whole for each change, an inner page only when a child splits.
	maxLeafKeys = 48
	maxChildren = 256
	// maxLevel is more than a segment can fill.
	maxLevel = 12
)

func pageWord(ix index, level int) uint64 {
	return uint64(kindIndex)<<60 | uint64(ix)<<8 | uint64(level)
}

func (p page) level() int      { return int(uint8(p[0])) }
func (p page) span() span      { return span{p[1], p[2]} }
func (p page) items() []uint64 { return p[pageHeaderWords:] }

// holds reports whether p is the page of this index and level for a key. It is safe on anything.
func (p page) holds(ix index, level int, key uint64) bool {
	if len(p) < pageHeaderWords || p[0] != pageWord(ix, level) || key < p[1] || key > p[2] {
		return false
	}
	n := len(p) - pageHeaderWords
	return level == 0 && n <= len(keyBuffer{}) || level > 0 && level <= maxLevel && n >= 2 && n%2 == 0
}

// rank returns the offset of the first of the sorted items, each of step words, that begins with this key or more.
// It has no branch that depends on the keys, since hashes make those unpredictable.
func rank(items []uint64, step uint, key uint64) uint {
	at, n := uint(0), uint(len(items))
	for n > step {
		half := n >> 1 & -step
		_, below := bits.Sub64(items[at+half], key, 0)
		at += half & uint(-below)
		n -= half
	}
	if at < uint(len(items)) {
		_, below := bits.Sub64(items[at], key, 0)
		at += step & uint(-below)
	}
	return at
}

// child returns the position and Ref of the child of an inner page that a key belongs to.
func (p page) child(key uint64) (int, shm.Ref) {
	items := p.items()
	at := max(rank(items, 2, min(key, math.MaxUint64-1)+1), 2) - 2 // no child begins with the greatest key
	return int(at / 2), shm.Ref(items[at+1])
}

// glance is peek, but in a transaction it leaves the object out of the read set.
func (w *work) glance(ref shm.Ref) (page, shm.Seen) {
	if w.mode == viewing {
		words, _, seen := w.snapshot.Peek(ref)
		return words, seen
	}
	if e := w.txn.Find(ref); e != nil {
		return e.Words, shm.Seen{}
	}
	words, _, seen := w.seg.Peek(ref)
	return words, seen
}

// guessLeaf returns the leaf for a key, or 0 or a wrong one if the tree has changed on the way.
func (w *work) guessLeaf(ix index, key uint64) shm.Ref {
	ref := w.g.roots[ix]
	p, seen := w.glance(ref)
	if len(p) == 0 {
		return 0
	}
	for level := p.level(); level > 0; level-- {
		if !p.holds(ix, level, key) {
			return 0
		}
		if _, ref = p.child(key); !seen.Unchanged() {
			return 0
		}
		if level > 1 {
			p, seen = w.glance(ref)
		}
	}
	return ref
}

func errBrokenIndex(ix index) error { return shm.Damaged("index %d is broken", ix) }

// keyBuffer holds the keys of any leaf, even one that is about to be split.
type keyBuffer [maxLeafKeys + 1]uint64

// maxTornReads is how often a read in place is tried before it is done in a view, which cannot be torn.
const maxTornReads = 32

// readLeaf copies out the keys in a span that the span's first leaf has, and returns the last key of that leaf.
func (w *work) readLeaf(ix index, keys span, into *keyBuffer) (n int, last uint64, err error) {
	for range maxTornReads {
		var p page
		var seen shm.Seen
		if w.mode == updating {
			if e := w.openLeaf(ix, keys.first); e != nil {
				p = e.Words
			}
		} else if ref := w.guessLeaf(ix, keys.first); ref != 0 {
			p, seen = w.glance(ref)
		}
		if p.holds(ix, 0, keys.first) {
			items := p.items()
			if keys.first != p.span().first {
				items = items[rank(items, 1, keys.first):]
			}
			if n, last = len(items), p.span().last; keys.last < last {
				for n = 0; n < len(items) && items[n] <= keys.last; {
					n++
				}
			}
			copy(into[:], items[:n])
			if seen.Unchanged() {
				return n, last, nil
			}
		}
		if w.mode != direct {
			return 0, 0, w.conclude(errBrokenIndex(ix))
		}
	}
	err = w.g.viewUntilDone(func(s *scope) (err error) {
		n, last, err = s.work.Load().readLeaf(ix, keys, into)
		return err
	})
	return n, last, err
}

// scan visits the keys in a span, leaf by leaf, until visit returns false. Visit may change the index.
func (w *work) scan(ix index, keys span, visit func(key uint64) bool) error {
	var buffer keyBuffer
	for {
		n, last, err := w.readLeaf(ix, keys, &buffer)
		if err != nil {
			return err
		}
		for _, key := range buffer[:n] {
			if !visit(key) {
				return nil
			}
		}
		if last >= keys.last {
			return nil
		}
		keys.first = last + 1
	}
}

// eachRef is scan for a visit that can fail.
func (w *work) eachRef(ix index, keys span, visit func(shm.Ref) error) (failure error) {
	err := w.scan(ix, keys, func(key uint64) bool {
		failure = visit(shm.Ref(key))
		return failure == nil
	})
	return cmp.Or(failure, err)
}

// isEmpty reports whether an index is known to have had no key at one instant during the call.
// It is not for transactions.
func (w *work) isEmpty(ix index) bool {
	words, _, seen := w.peek(w.g.roots[ix], 0)
	return len(words) == pageHeaderWords && seen.Unchanged()
}
