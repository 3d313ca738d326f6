package mvreg

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// SiteID names one writer. Any value will do, and ids need not be dense.
type SiteID uint64

// Dot names one write. Counters start at 1, so the zero Dot names none.
type Dot struct {
	Counter uint64
	Site    SiteID
}

// Compare orders dots by counter, then by site. The order breaks ties; it is not causality.
func (d Dot) Compare(e Dot) int {
	if d.Counter != e.Counter {
		return cmp.Compare(d.Counter, e.Counter)
	}
	return cmp.Compare(d.Site, e.Site)
}

// String returns "counter@site".
func (d Dot) String() string { return fmt.Sprintf("%d@%d", d.Counter, d.Site) }

// Order is how one version vector stands to another.
type Order uint8

// Each bit says that one side has seen a write that the other has not.
const (
	Equal      Order = 0
	Dominates  Order = 1
	Dominated  Order = 2
	Concurrent Order = Dominates | Dominated
)

// String returns the order's name in lower case.
func (o Order) String() string {
	if o > Concurrent {
		return fmt.Sprintf("Order(%d)", uint8(o))
	}
	return [...]string{"equal", "dominates", "dominated", "concurrent"}[o]
}

// VersionVector is the latest dot seen from each site, in ascending order of site. Each stands for all the
// earlier dots of its own site too. The nil vector has seen nothing.
type VersionVector []Dot

// Validate checks a vector from outside. The other methods give no useful answer for one that fails it.
func (v VersionVector) Validate() error {
	for i, dot := range v {
		if dot.Counter == 0 {
			return fmt.Errorf("%w: the vector has counter 0 for site %d", ErrInvalid, dot.Site)
		}
		if i > 0 && v[i-1].Site >= dot.Site {
			return fmt.Errorf("%w: site %d is repeated or out of order in the vector", ErrInvalid, dot.Site)
		}
	}
	return nil
}

// search returns where the site is, or belongs. It is written out because it is on the path of every write,
// where a comparison through a function value costs more than the search.
func (v VersionVector) search(site SiteID) (index int, found bool) {
	low, high := 0, len(v)
	for low < high {
		if middle := (low + high) / 2; v[middle].Site < site {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(v) && v[low].Site == site
}

// Counter returns the latest counter seen from the site, or 0.
func (v VersionVector) Counter(site SiteID) uint64 {
	if i, found := v.search(site); found {
		return v[i].Counter
	}
	return 0
}

// Contains reports whether the vector has seen the write.
func (v VersionVector) Contains(dot Dot) bool {
	return dot.Counter != 0 && dot.Counter <= v.Counter(dot.Site)
}

// Compare returns how v stands to w: Dominates if v has seen all that w has, and more.
func (v VersionVector) Compare(w VersionVector) Order {
	order := Equal
	for len(v) > 0 && len(w) > 0 && order != Concurrent {
		switch ours, theirs := v[0], w[0]; {
		case ours.Site < theirs.Site:
			order, v = order|Dominates, v[1:]
		case ours.Site > theirs.Site:
			order, w = order|Dominated, w[1:]
		default:
			if ours.Counter > theirs.Counter {
				order |= Dominates
			} else if ours.Counter < theirs.Counter {
				order |= Dominated
			}
			v, w = v[1:], w[1:]
		}
	}
	if len(v) > 0 {
		order |= Dominates
	}
	if len(w) > 0 {
		order |= Dominated
	}
	return order
}

// Join returns a new vector that has seen what either has.
func (v VersionVector) Join(w VersionVector) VersionVector {
	joined := slices.Clone(v)
	for _, dot := range w {
		joined.raise(dot)
	}
	return joined
}

// Meet returns a new vector that has seen what both have.
func (v VersionVector) Meet(w VersionVector) (met VersionVector) {
	for _, dot := range v {
		if counter := min(dot.Counter, w.Counter(dot.Site)); counter != 0 {
			met = append(met, Dot{counter, dot.Site})
		}
	}
	return met
}

// Covers reports whether v has seen all that w has.
func (v VersionVector) Covers(w VersionVector) bool { return v.Compare(w)&Dominated == 0 }

// Advance records a write by the site, in place, and returns its dot. The counter is 1 + the vector's maximum,
// so a write's dot compares above that of every write it has seen.
func (v *VersionVector) Advance(site SiteID) (Dot, error) { return v.advance(site, 0) }

func (v *VersionVector) advance(site SiteID, highest uint64) (Dot, error) {
	for _, dot := range *v {
		highest = max(highest, dot.Counter)
	}
	if highest == math.MaxUint64 {
		return Dot{}, ErrExhausted
	}
	dot := Dot{highest + 1, site}
	v.raise(dot)
	return dot, nil
}

func (v *VersionVector) raise(dot Dot) {
	if i, found := v.search(dot.Site); found {
		(*v)[i].Counter = max((*v)[i].Counter, dot.Counter)
	} else {
		*v = slices.Insert(*v, i, dot)
	}
}
