package mvreg

import (
	"cmp"
	"fmt"
	"slices"
)

// Op is what a Change does to the record as a whole.
type Op uint8

const (
	// Update writes at least one attribute of a record that is alive.
	Update Op = iota
	// Insert brings a new or deleted record to life, with any attributes.
	Insert
	// Delete ends the record's life and replaces all its entries, conflicts included. On a deleted record
	// that has kept entries, it drops them.
	Delete
)

// Write sets one attribute, or removes it. The entry of a removal keeps the Value, which can say who made it.
type Write[K cmp.Ordered, V any] struct {
	Key    K
	Value  V
	Remove bool
}

// Change is all that one transaction, or one Set, does to one record.
type Change[K cmp.Ordered, V any] struct {
	Op     Op
	Writes []Write[K, V] // in any order, each key once
	Reads  []K           // the attributes, present or not, that the writes were derived from
	// After is a counter that the write's must be above too, for a site that counts its writes to all records as one.
	After uint64
}

// Apply makes a local write, in place, and returns its dot. The record must be a view of all that the site
// has seen. Only the entries of the attributes written are replaced, so other conflicts stay.
// After an error the record is as it was.
//
// Writing existing attributes allocates nothing, unless the site is new to the record, or their deps change
// or number more than 16.
func (r *Record[K, V]) Apply(site SiteID, change Change[K, V]) (Dot, error) {
	life, err := r.lifeAfter(change.Op, len(change.Writes))
	if err != nil {
		return Dot{}, err
	}
	var deps []K
	if len(change.Writes) > 1 || len(change.Writes) == 1 && len(change.Reads) > 0 {
		if deps, err = r.depsOf(change); err != nil {
			return Dot{}, err
		}
	}
	dot, err := r.Vector.advance(site, change.After)
	if err != nil {
		return Dot{}, err
	}
	r.Dot, r.Life = dot, life
	if change.Op == Delete {
		r.Shown, r.Kept = nil, nil
	}
	for i := range change.Writes {
		r.replace(&change.Writes[i], deps)
	}
	return dot, nil
}

// lifeAfter checks that the operation is possible, and returns the life that it leads to.
func (r *Record[K, V]) lifeAfter(op Op, writes int) (uint64, error) {
	alive := r.Life%2 == 1
	switch {
	case op > Delete:
		return 0, fmt.Errorf("%w: unknown operation %d", ErrInvalid, op)
	case op == Update && writes == 0:
		return 0, fmt.Errorf("%w: an update must write an attribute", ErrInvalid)
	case op == Delete && writes > 0:
		return 0, fmt.Errorf("%w: a delete cannot write attributes", ErrInvalid)
	case op == Insert && alive:
		return 0, ErrExists
	case op == Insert, op == Delete && alive:
		return r.Life + 1, nil
	case alive, op == Delete && len(r.Kept) > 0:
		return r.Life, nil
	}
	return 0, ErrNotFound
}

// depsOf returns the keys read or written. A control loop repeats one change, so the entry being replaced
// usually has that very slice already.
func (r *Record[K, V]) depsOf(change Change[K, V]) ([]K, error) {
	var onStack [16]K
	keys := onStack[:0]
	for i := range change.Writes {
		keys = append(keys, change.Writes[i].Key)
	}
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if !cmp.Less(keys[i-1], keys[i]) {
			return nil, fmt.Errorf("%w: attribute %v is written twice", ErrInvalid, keys[i])
		}
	}
	for _, key := range change.Reads {
		if i, found := slices.BinarySearch(keys, key); !found {
			keys = append(keys, key)
			copy(keys[i+1:], keys[i:])
			keys[i] = key
		}
	}
	if i, found := searchKey(r.Shown, change.Writes[0].Key); found && slices.Equal(r.Shown[i].Deps, keys) {
		return r.Shown[i].Deps, nil
	}
	deps := make([]K, len(keys))
	copy(deps, keys)
	return deps, nil
}

// replace makes the write, under the record's dot, the only entry of its attribute.
func (r *Record[K, V]) replace(write *Write[K, V], deps []K) {
	i, found := searchKey(r.Shown, write.Key)
	if !found {
		r.Shown = slices.Insert(r.Shown, i, Entry[K, V]{})
	}
	entry := &r.Shown[i]
	*entry = Entry[K, V]{Key: write.Key, Value: write.Value, Dot: r.Dot, Deps: deps, Removed: write.Remove}
	if len(r.Kept) > 0 {
		r.Kept = slices.DeleteFunc(r.Kept, func(kept Entry[K, V]) bool { return cmp.Compare(kept.Key, write.Key) == 0 })
	}
}

// Keep makes conflicts of entries that the record's latest writes have replaced without their authors seeing them.
// The vector is the one that the record had before those writes. It must not have left the site since.
func (r *Record[K, V]) Keep(replaced []Entry[K, V], before VersionVector) {
	for _, entry := range replaced {
		if len(entry.Lineage) == 0 {
			entry.Lineage = before
		}
		r.Kept = append(r.Kept, entry)
	}
	slices.SortFunc(r.Kept, compareEntries)
}
