package graph

import (
	"github.com/shmgraph/shmgraph/shm"
)

// The functions of this file run in a transaction, and report failure by dooming it.

// leafHint is the leaf of an index that was last opened, which is often the next one wanted.
type leafHint struct {
	span
	ref shm.Ref
}

// openLeaf returns the leaf for a key, or nil.
func (w *work) openLeaf(ix index, key uint64) *shm.Entry {
	hint := &w.leaves[ix]
	if hint.ref != 0 && key-hint.first <= hint.last-hint.first {
		if e := w.txn.Open(hint.ref); e != nil && page(e.Words).holds(ix, 0, key) {
			return e
		}
	}
	if hint.ref = w.guessLeaf(ix, key); hint.ref != 0 {
		if e := w.txn.Open(hint.ref); e != nil && page(e.Words).holds(ix, 0, key) {
			hint.span = page(e.Words).span()
			return e
		}
	}
	hint.ref = 0
	var buffer pathBuffer
	if path := w.openPath(ix, key, &buffer); path != nil {
		return path[0]
	}
	return nil
}

type pathBuffer [maxLevel + 1]*shm.Entry

// openPath returns the pages that hold a key, by level, or nil.
func (w *work) openPath(ix index, key uint64, path *pathBuffer) []*shm.Entry {
	if e := w.txn.Open(w.g.roots[ix]); e != nil {
		top := page(e.Words).level()
		for level := top; e != nil && page(e.Words).holds(ix, level, key); level-- {
			if path[level] = e; level == 0 {
				return path[:top+1]
			}
			_, child := page(e.Words).child(key)
			e = w.txn.Open(child)
		}
	}
	w.txn.Fail(errBrokenIndex(ix))
	return nil
}

// splice replaces n words of a page's items, from a position on, by others.
func (w *work) splice(e *shm.Entry, at, n int, with ...uint64) {
	size := len(e.Words)
	words := w.txn.Overwrite(e, max(size, size-n+len(with)))
	at += pageHeaderWords
	copy(words[at+len(with):], words[at+n:size])
	for i, word := range with {
		words[at+i] = word
	}
	e.Words = words[:size-n+len(with)]
}

func (w *work) insertKey(ix index, key uint64) {
	e := w.openLeaf(ix, key)
	if e == nil {
		return
	}
	keys := page(e.Words).items()
	if w.splice(e, int(rank(keys, 1, key)), 0, key); len(keys) >= maxLeafKeys {
		w.rebalance(ix, key)
	}
}

func (w *work) removeKey(ix index, key uint64) {
	e := w.openLeaf(ix, key)
	if e == nil {
		return
	}
	keys := page(e.Words).items()
	at := int(rank(keys, 1, key))
	if at == len(keys) || keys[at] != key {
		w.txn.Fail(errBrokenIndex(ix))
		return
	}
	if w.splice(e, at, 1); page(e.Words).sparse() && e.Ref != w.g.roots[ix] {
		w.rebalance(ix, key)
	}
}

// itemWords is the size of one of the page's items.
func (p page) itemWords() int { return 1 + min(p.level(), 1) }

func (p page) maxWords() int {
	if p.level() == 0 {
		return maxLeafKeys
	}
	return 2 * maxChildren
}

func (p page) crowded() bool { return len(p.items()) > p.maxWords() }
func (p page) sparse() bool  { return len(p.items()) < p.maxWords()/8 }

// rebalance splits and merges the pages that hold a key until none is crowded or sparse.
func (w *work) rebalance(ix index, key uint64) {
	var buffer pathBuffer
	w.leaves[ix].ref = 0
	path := w.openPath(ix, key, &buffer)
	if path == nil {
		return
	}
	for level, e := range path[:len(path)-1] {
		parent := path[level+1]
		at, _ := page(parent.Words).child(key)
		if page(e.Words).sparse() {
			e, at = w.merge(ix, parent, at)
		}
		if e == nil || page(e.Words).crowded() && !w.split(ix, parent, at, e, key) {
			return
		}
	}
	root := path[len(path)-1]
	switch p := page(root.Words); {
	case p.crowded():
		if child := w.createPage(ix, p.level(), everyKey, p.items()); child != nil {
			w.splice(root, 0, len(p.items()), 0, uint64(child.Ref))
			root.Words[0]++
			w.split(ix, root, 0, child, key)
		}
	case p.level() > 0 && len(p.items()) == 2:
		if child := w.openChild(ix, root, 0); child != nil {
			copy(w.txn.Edit(root, len(child.Words)), child.Words)
			w.txn.Delete(child)
		}
	}
}

func (w *work) createPage(ix index, level int, keys span, items []uint64) *shm.Entry {
	e := w.txn.Create(pageHeaderWords + len(items))
	if e != nil {
		e.Words[0], e.Words[1], e.Words[2] = pageWord(ix, level), keys.first, keys.last
		copy(page(e.Words).items(), items)
	}
	return e
}

func (w *work) openChild(ix index, parent *shm.Entry, at int) *shm.Entry {
	p := page(parent.Words)
	if items := p.items(); 2*at < len(items) {
		if e := w.txn.Open(shm.Ref(items[2*at+1])); e != nil && page(e.Words).holds(ix, p.level()-1, items[2*at]) {
			return e
		}
	}
	w.txn.Fail(errBrokenIndex(ix))
	return nil
}

// split moves the upper half of a parent's child to a new page. Where keys tend to arrive in order it moves
// only what lies from the latest key on, which leaves the pages full.
func (w *work) split(ix index, parent *shm.Entry, at int, e *shm.Entry, latest uint64) bool {
	p := page(e.Words)
	half := len(p.items()) / p.itemWords() / 2 * p.itemWords()
	if p.level() == 0 && !ix.isHashed() {
		half = min(max(half, int(rank(p.items(), 1, latest))), len(p.items())-1, maxLeafKeys)
	}
	upper := p.items()[half:]
	first := upper[0]
	right := w.createPage(ix, p.level(), span{first, p.span().last}, upper)
	if right == nil {
		return false
	}
	w.splice(e, half, len(upper))
	e.Words[2] = first - 1
	w.splice(parent, 2*(at+1), 0, first, uint64(right.Ref))
	return true
}

// merge joins a parent's child with a neighbour, and returns the page that is left and its position.
func (w *work) merge(ix index, parent *shm.Entry, at int) (*shm.Entry, int) {
	at = max(at-1, 0)
	left, right := w.openChild(ix, parent, at), w.openChild(ix, parent, at+1)
	if left == nil || right == nil {
		return nil, 0
	}
	if left == right {
		w.txn.Fail(errBrokenIndex(ix))
		return nil, 0
	}
	w.splice(left, len(page(left.Words).items()), 0, page(right.Words).items()...)
	left.Words[2] = page(right.Words).span().last
	w.txn.Delete(right)
	w.splice(parent, 2*(at+1), 2)
	return left, at
}
