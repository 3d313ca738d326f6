package mvreg

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// Entry is one write of one attribute. Key and Dot identify it.
type Entry[K cmp.Ordered, V any] struct {
	Key   K
	Value V
	Dot   Dot
	// Deps are the attributes that the write read or wrote, ascending; a lone blind write has none.
	// Entries and copies of records share Deps and Lineage, so neither changes in place.
	Deps []K
	// Lineage holds every write that this one had seen, and none concurrent with it. It is empty for as long
	// as the record's own vector has that property, so only a merge fills it, never a local write.
	Lineage VersionVector
	// Removed marks a removal. It stays as an entry so that it competes, and fences, as any other write does.
	Removed bool
	// Restored marks an entry that some write had replaced, and that a merge brought back with the rest of
	// its side. It is never live again, so it is never kept.
	Restored bool
}

func compareEntries[K cmp.Ordered, V any](e, f Entry[K, V]) int {
	return cmp.Or(cmp.Compare(e.Key, f.Key), e.Dot.Compare(f.Dot))
}

// Record is one version of a node or edge. The fields are open so that a storage layer can encode them, and
// decode them into slices that it reuses. The zero Record has never been inserted.
type Record[K cmp.Ordered, V any] struct {
	Dot    Dot           // the write that made it; zero in a view of several siblings
	Vector VersionVector // every write that it has seen
	Life   uint64        // inserts plus deletes: odd is alive
	Shown  []Entry[K, V] // one per attribute, ascending by key
	Kept   []Entry[K, V] // those that lost a merge, ascending by key and then by dot
}

// Alive reports whether the record is inserted and not deleted.
func (r Record[K, V]) Alive() bool { return r.Life%2 == 1 }

// Get returns the value shown for the attribute, if it has one.
func (r Record[K, V]) Get(key K) (value V, ok bool) {
	if i, found := searchKey(r.Shown, key); found && !r.Shown[i].Removed {
		return r.Shown[i].Value, true
	}
	return value, false
}

// Values returns the value shown for the attribute, if any, and then those of its conflicts.
func (r Record[K, V]) Values(key K) []V {
	var values []V
	if value, ok := r.Get(key); ok {
		values = append(values, value)
	}
	for entry := range r.Conflicts() {
		if cmp.Compare(entry.Key, key) == 0 && !entry.Removed {
			values = append(values, entry.Value)
		}
	}
	return values
}

// All yields the attributes shown, ascending by key.
func (r Record[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, entry := range r.Shown {
			if !entry.Removed && !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Conflicts yields the writes that are neither shown nor replaced. That is Kept, less the removals of
// attributes that are absent anyway.
func (r Record[K, V]) Conflicts() iter.Seq[Entry[K, V]] {
	return func(yield func(Entry[K, V]) bool) {
		for _, entry := range r.Kept {
			_, present := r.Get(entry.Key)
			if entry.Removed && !present {
				continue
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// Clone returns a copy that a write to either leaves alone. Values are copied by assignment.
func (r Record[K, V]) Clone() Record[K, V] {
	r.Vector, r.Shown, r.Kept = slices.Clone(r.Vector), slices.Clone(r.Shown), slices.Clone(r.Kept)
	return r
}

// searchKey returns the index of the first entry with the key, or where one belongs.
func searchKey[K cmp.Ordered, V any](entries []Entry[K, V], key K) (index int, found bool) {
	for end := len(entries); index < end; {
		if middle := (index + end) / 2; cmp.Less(entries[middle].Key, key) {
			index = middle + 1
		} else {
			end = middle
		}
	}
	return index, index < len(entries) && !cmp.Less(key, entries[index].Key)
}

// Entry returns the entry shown for the attribute, which may be a removal, or nil.
func (r *Record[K, V]) Entry(key K) *Entry[K, V] {
	if i, found := searchKey(r.Shown, key); found {
		return &r.Shown[i]
	}
	return nil
}

// Held returns the first sibling's copy of an entry, shown or kept, or nil if none has that write.
func (s Siblings[K, V]) Held(entry *Entry[K, V]) *Entry[K, V] {
	for i := range s {
		if held := s[i].held(entry); held != nil {
			return held
		}
	}
	return nil
}

// held returns the record's own copy of the entry, shown or kept, or nil.
func (r *Record[K, V]) held(entry *Entry[K, V]) *Entry[K, V] {
	if i, found := searchKey(r.Shown, entry.Key); found && r.Shown[i].Dot == entry.Dot {
		return &r.Shown[i]
	}
	if len(r.Kept) == 0 {
		return nil
	}
	if i, found := slices.BinarySearchFunc(r.Kept, *entry, compareEntries); found {
		return &r.Kept[i]
	}
	return nil
}

// Validate checks that a record from outside has the shape of one that Apply made.
func (r Record[K, V]) Validate() error {
	if err := r.validateVersion(); err != nil {
		return err
	}
	if !r.Alive() && len(r.Shown) > 0 {
		return fmt.Errorf("%w: a deleted record shows attribute %v", ErrInvalid, r.Shown[0].Key)
	}
	for i := range r.Shown {
		entry := &r.Shown[i]
		if i > 0 && !cmp.Less(r.Shown[i-1].Key, entry.Key) {
			return fmt.Errorf("%w: shown attribute %v is repeated or out of order", ErrInvalid, entry.Key)
		}
		if err := entry.validate(r.Vector); err != nil {
			return err
		}
	}
	for i := range r.Kept {
		entry := &r.Kept[i]
		if i > 0 && compareEntries(r.Kept[i-1], *entry) >= 0 {
			return fmt.Errorf("%w: kept attribute %v is repeated or out of order", ErrInvalid, entry.Key)
		}
		if entry.Restored || r.held(entry) != entry {
			return fmt.Errorf("%w: kept write %v of %v is also shown, or restored", ErrInvalid, entry.Dot, entry.Key)
		}
		if err := entry.validate(r.Vector); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record[K, V]) validateVersion() error {
	if err := r.Vector.Validate(); err != nil {
		return err
	}
	if !r.Vector.Contains(r.Dot) {
		return fmt.Errorf("%w: the record's vector lacks its dot %v (a view is not a sibling)", ErrInvalid, r.Dot)
	}
	for _, dot := range r.Vector {
		if dot != r.Dot && dot.Counter >= r.Dot.Counter {
			return fmt.Errorf("%w: the record's dot %v is not above %v in its vector", ErrInvalid, r.Dot, dot)
		}
	}
	// Each step of life takes a write, so Life cannot overflow before the counter does.
	if r.Life == 0 || r.Life > r.Dot.Counter {
		return fmt.Errorf("%w: life %d is impossible at dot %v", ErrInvalid, r.Life, r.Dot)
	}
	return nil
}

func (e *Entry[K, V]) validate(vector VersionVector) error {
	if !vector.Contains(e.Dot) {
		return fmt.Errorf("%w: the record's vector lacks write %v of %v", ErrInvalid, e.Dot, e.Key)
	}
	if len(e.Lineage) > 0 {
		if e.Lineage.Validate() != nil || !e.Lineage.Contains(e.Dot) || vector.Compare(e.Lineage)&Dominated != 0 {
			return fmt.Errorf("%w: write %v of %v has an impossible lineage", ErrInvalid, e.Dot, e.Key)
		}
	}
	for i := 1; i < len(e.Deps); i++ {
		if !cmp.Less(e.Deps[i-1], e.Deps[i]) {
			return fmt.Errorf("%w: the deps of %v are repeated or out of order", ErrInvalid, e.Key)
		}
	}
	return nil
}
