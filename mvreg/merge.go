package mvreg

import (
	"cmp"
	"slices"
)

// pair is the two sides of a merge. Side 0 comes first in site order, and the rival of a side is 1 - side.
type pair[K cmp.Ordered, V any] [2]*Record[K, V]

// newPair copies the vectors, because merged entries keep them as lineages.
func newPair[K cmp.Ordered, V any](first, second Record[K, V]) pair[K, V] {
	first.Vector, second.Vector = slices.Clone(first.Vector), slices.Clone(second.Vector)
	return pair[K, V]{&first, &second}
}

// merge returns a new record. The side with the higher life is shown whole; at equal lives each group of
// tied attributes comes from one side. Every live entry that is not shown is kept.
func (p pair[K, V]) merge() Record[K, V] {
	merged := Record[K, V]{Vector: p[0].Vector.Join(p[1].Vector), Life: max(p[0].Life, p[1].Life)}
	switch cmp.Compare(p[0].Life, p[1].Life) {
	case 1:
		merged.Shown = p.carryShown(0)
	case -1:
		merged.Shown = p.carryShown(1)
	default:
		merged.Shown = p.chooseShown()
	}
	merged.Kept = p.losers(merged.Shown)
	return merged
}

// live reports whether a side's entry still stands: neither side knows of a write that replaced it.
func (p pair[K, V]) live(side int, entry *Entry[K, V]) bool {
	if entry == nil || entry.Restored {
		return false
	}
	rival := p[1-side]
	if !rival.Vector.Contains(entry.Dot) {
		return true
	}
	twin := rival.held(entry)
	return twin != nil && !twin.Restored
}

// follows reports whether the author of a side's entry had seen the write. Of two writes that are not
// concurrent, the later has the higher counter.
func (p pair[K, V]) follows(side int, entry *Entry[K, V], write Dot) bool {
	if entry == nil || entry.Dot.Counter <= write.Counter {
		return false
	}
	if len(entry.Lineage) == 0 {
		return p[side].Vector.Contains(write)
	}
	return entry.Lineage.Contains(write)
}

// carry copies a side's entry for the merged record. The merged vector can stand for the entry's lineage only
// if the vectors of both sides did.
func (p pair[K, V]) carry(side int, entry *Entry[K, V]) Entry[K, V] {
	carried := *entry
	carried.Restored = !p.live(side, entry)
	if len(entry.Lineage) == 0 {
		if twin := p[1-side].held(entry); twin != nil {
			carried.Lineage = twin.Lineage
		} else {
			carried.Lineage = p[side].Vector
		}
	}
	return carried
}

func (p pair[K, V]) carryShown(side int) []Entry[K, V] {
	shown := slices.Clone(p[side].Shown)
	for i := range shown {
		shown[i] = p.carry(side, &shown[i])
	}
	return shown
}

// losers returns the live entries of both sides that are not among those shown.
func (p pair[K, V]) losers(shown []Entry[K, V]) []Entry[K, V] {
	var kept []Entry[K, V]
	for side, record := range p {
		for _, entries := range [...][]Entry[K, V]{record.Shown, record.Kept} {
			for i := range entries {
				entry := &entries[i]
				at, found := searchKey(shown, entry.Key)
				if (!found || shown[at].Dot != entry.Dot) && p.live(side, entry) {
					kept = append(kept, p.carry(side, entry))
				}
			}
		}
	}
	slices.SortFunc(kept, compareEntries)
	return slices.CompactFunc(kept, func(e, f Entry[K, V]) bool { return compareEntries(e, f) == 0 })
}
