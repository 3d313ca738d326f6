package mvreg

import (
	"cmp"
	"slices"
)

// attribute is one key as the two sides of a merge show it.
type attribute[K cmp.Ordered, V any] struct {
	key     K
	entries [2]*Entry[K, V] // nil where the side has none
	differs bool
	live    [2]bool // set only where the sides differ
	relied  [2]bool // a live entry of the side has it among its deps
	parent  int     // union-find link: the attributes under one root are a group
	claims  [2]claim
}

// news reports whether the side's state of a differing attribute is not simply out of date.
func (a *attribute[K, V]) news(side int) bool { return a.live[side] || !a.live[1-side] }

// claim is one side's case for a group. It is gathered at the group's root.
type claim struct {
	news   bool // the side has news in the group
	unseen bool // it shows a write that the rival has never seen
	stale  int  // attributes that its live entries relied on, and of which the rival has news
	latest Dot
}

// fence is the attributes of both sides, ascending by key.
type fence[K cmp.Ordered, V any] []attribute[K, V]

// chooseShown merges the entries shown by two records of equal life.
func (p pair[K, V]) chooseShown() []Entry[K, V] {
	f := p.align()
	f.tieByDeps()
	f.gatherClaims(p)
	for f.tieRestored(p) {
		f.gatherClaims(p)
	}
	shown := make([]Entry[K, V], 0, len(f))
	for i := range f {
		side := f.side(i)
		if entry := f[i].entries[side]; entry != nil {
			shown = append(shown, p.carry(side, entry))
		}
	}
	return shown
}

// align pairs up the entries shown, by key, each attribute in a group of its own.
func (p pair[K, V]) align() fence[K, V] {
	rest := [2][]Entry[K, V]{p[0].Shown, p[1].Shown}
	f := make(fence[K, V], 0, max(len(rest[0]), len(rest[1])))
	for len(rest[0])+len(rest[1]) > 0 {
		a := attribute[K, V]{parent: len(f)}
		if len(rest[1]) == 0 || len(rest[0]) > 0 && cmp.Less(rest[0][0].Key, rest[1][0].Key) {
			a.key = rest[0][0].Key
		} else {
			a.key = rest[1][0].Key
		}
		for side, entries := range rest {
			if len(entries) > 0 && cmp.Compare(entries[0].Key, a.key) == 0 {
				a.entries[side], rest[side] = &entries[0], entries[1:]
			}
		}
		a.differs = a.entries[0] == nil || a.entries[1] == nil || a.entries[0].Dot != a.entries[1].Dot
		if a.differs {
			a.live = [2]bool{p.live(0, a.entries[0]), p.live(1, a.entries[1])}
		}
		f = append(f, a)
	}
	return f
}

func (f fence[K, V]) root(i int) int {
	for f[i].parent != i {
		f[i].parent = f[f[i].parent].parent
		i = f[i].parent
	}
	return i
}

func (f fence[K, V]) unite(i, j int) { f[f.root(j)].parent = f.root(i) }

// differing returns the index of the attribute, if the sides differ on it.
func (f fence[K, V]) differing(key K) (int, bool) {
	i, found := slices.BinarySearchFunc(f, key, func(a attribute[K, V], key K) int { return cmp.Compare(a.key, key) })
	return i, found && f[i].differs
}

// tieByDeps groups each live entry with its deps. Replaced entries tie nothing: otherwise the attributes of
// one insert could never again be written independently.
func (f fence[K, V]) tieByDeps() {
	for i := range f {
		for side, entry := range f[i].entries {
			if !f[i].live[side] {
				continue
			}
			for _, key := range entry.Deps {
				if dep, ok := f.differing(key); ok {
					f[dep].relied[side] = true
					f.unite(i, dep)
				}
			}
		}
	}
}

// tieRestored finds the replaced entries that their groups would bring back beside a dep from the rival whose
// author had not seen them. That would be a mixed record, so it ties each to that dep, and reports whether
// there were any. It finds all before it ties any, so the outcome does not depend on how keys sort.
func (f fence[K, V]) tieRestored(p pair[K, V]) bool {
	var ties [][2]int
	for i := range f {
		side := f.side(i)
		entry := f[i].entries[side]
		if !f[i].differs || entry == nil || f[i].live[side] {
			continue
		}
		for _, key := range entry.Deps {
			if dep, ok := f.differing(key); ok && f.side(dep) != side && !p.follows(1-side, f[dep].entries[1-side], entry.Dot) {
				ties = append(ties, [2]int{i, dep})
			}
		}
	}
	for _, tie := range ties {
		f.unite(tie[0], tie[1])
	}
	return len(ties) > 0
}

// side returns the side that the attribute comes from, as the groups stand.
func (f fence[K, V]) side(i int) int { return winner(f[f.root(i)].claims) }

func (f fence[K, V]) gatherClaims(p pair[K, V]) {
	for i := range f {
		f[i].claims = [2]claim{}
	}
	for i := range f {
		a := &f[i]
		if !a.differs {
			continue
		}
		for side, entry := range a.entries {
			c := &f[f.root(i)].claims[side]
			c.news = c.news || a.news(side)
			if a.relied[side] && a.news(1-side) {
				c.stale++
			}
			if entry == nil {
				continue
			}
			c.unseen = c.unseen || !p[1-side].Vector.Contains(entry.Dot)
			if entry.Dot.Compare(c.latest) > 0 {
				c.latest = entry.Dot
			}
		}
	}
}

// winner returns the side that a group comes from: the only one with news, else the one that decided on
// fresher data, else the one with the highest dot. Where each side has seen all that the other shows, both
// have merged these writes before, and staleness no longer tells them apart.
func winner(claims [2]claim) int {
	first, second := claims[0], claims[1]
	var secondWins bool
	switch {
	case first.news != second.news:
		secondWins = second.news
	case (first.unseen || second.unseen) && first.stale != second.stale:
		secondWins = second.stale < first.stale
	default:
		secondWins = second.latest.Compare(first.latest) > 0
	}
	if secondWins {
		return 1
	}
	return 0
}
