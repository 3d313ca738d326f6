package mvreg

import (
	"cmp"
	"fmt"
	"slices"
)

// Siblings is a multi-value register of whole records: those that no other has seen, ascending by the site
// that wrote them. The nil Siblings is empty. It is not safe for concurrent use, and Join and Apply work in
// place: send a Clone of each record to other sites.
type Siblings[K cmp.Ordered, V any] []Record[K, V]

// Join adds a copy of a record from another site and drops the siblings that it has seen. It reports false
// for a record that is known already. It is commutative, associative and idempotent, and after an error
// nothing has changed.
func (s *Siblings[K, V]) Join(record Record[K, V]) (changed bool, err error) {
	if err := record.Validate(); err != nil {
		return false, err
	}
	if changed, err = s.Adopt(record); changed {
		i := s.place(record.Dot.Site)
		(*s)[i] = record.Clone()
	}
	return changed, err
}

// Adopt is Join for a record that has passed Validate, and whose memory the caller gives up.
func (s *Siblings[K, V]) Adopt(record Record[K, V]) (changed bool, err error) {
	for i := range *s {
		sibling := &(*s)[i]
		switch order := sibling.Vector.Compare(record.Vector); {
		case order == Equal, order == Dominates:
			return false, nil
		case order == Concurrent && sibling.Dot.Site == record.Dot.Site:
			return false, fmt.Errorf("%w: %v and %v", ErrSiteReused, sibling.Dot, record.Dot)
		}
	}
	rivals := slices.DeleteFunc(*s, func(sibling Record[K, V]) bool {
		return sibling.Vector.Compare(record.Vector) == Dominated
	})
	*s = slices.Insert(rivals, rivals.place(record.Dot.Site), record)
	return true, nil
}

func (s Siblings[K, V]) place(site SiteID) int {
	i, _ := slices.BinarySearchFunc(s, site, func(sibling Record[K, V], site SiteID) int {
		return cmp.Compare(sibling.Dot.Site, site)
	})
	return i
}

// View returns what agents see, as a record of the caller's own. Merging is not associative, so it always
// starts from the siblings and takes them in site order: the order of their arrival cannot matter.
func (s Siblings[K, V]) View() Record[K, V] {
	switch len(s) {
	case 0:
		return Record[K, V]{}
	case 1:
		return s[0].Clone()
	}
	view := s[0]
	for _, sibling := range s[1:] {
		view = newPair(view, sibling).merge()
	}
	return view
}

// Apply makes a local write to the view, which becomes the only sibling. See Record.Apply.
func (s *Siblings[K, V]) Apply(site SiteID, change Change[K, V]) (Dot, error) {
	if len(*s) == 1 {
		return (*s)[0].Apply(site, change)
	}
	view := s.View()
	dot, err := view.Apply(site, change)
	if err == nil {
		*s = Siblings[K, V]{view}
	}
	return dot, err
}

// Outlive makes a write that changes no entry of the view, and that has seen the writes in seen and the end of
// the life given. A site that has collected a tombstone makes up for it so, when a record that it had replaced returns.
// After is as in Change.
func (s *Siblings[K, V]) Outlive(site SiteID, after uint64, seen VersionVector, life uint64) (Dot, error) {
	view := s.View()
	view.Vector = view.Vector.Join(seen)
	if view.Life <= life {
		view.Life = life + life%2 + view.Life%2
	}
	dot, err := view.Vector.advance(site, max(after, view.Life))
	if err == nil {
		view.Dot = dot
		*s = Siblings[K, V]{view}
	}
	return dot, err
}
