package mvreg

import (
	"fmt"
	"slices"
)

// Version is a value with the dot of its write.
type Version[T any] struct {
	Dot   Dot
	Value T
}

// Delta is a piece of a Register's state, up to the whole of it. A dot that is in Context but not in Versions
// has been replaced. Deltas may be joined in any order, any number of times. The zero Delta changes nothing.
type Delta[T any] struct {
	Versions []Version[T] // ascending by Dot.Compare
	Context  Context
}

// Validate checks a delta from outside.
func (d Delta[T]) Validate() error {
	if err := d.Context.Validate(); err != nil {
		return err
	}
	for i := range d.Versions {
		dot := d.Versions[i].Dot
		if !d.Context.Contains(dot) {
			return fmt.Errorf("%w: the delta's context lacks its own dot %v", ErrInvalid, dot)
		}
		if i > 0 && d.Versions[i-1].Dot.Compare(dot) >= 0 {
			return fmt.Errorf("%w: dot %v is repeated or out of order in the delta", ErrInvalid, dot)
		}
	}
	return nil
}

// Join returns one new delta with the effect of both. It is commutative, associative and idempotent.
func (d Delta[T]) Join(other Delta[T]) (Delta[T], error) {
	if err := d.Validate(); err != nil {
		return Delta[T]{}, err
	}
	if err := other.Validate(); err != nil {
		return Delta[T]{}, err
	}
	joined := d.clone()
	joined.absorb(other)
	return joined, nil
}

func (d Delta[T]) clone() Delta[T] {
	return Delta[T]{slices.Clone(d.Versions), slices.Clone(d.Context)}
}

func (d Delta[T]) search(dot Dot) (index int, found bool) {
	return slices.BinarySearchFunc(d.Versions, dot, func(v Version[T], dot Dot) int { return v.Dot.Compare(dot) })
}

// absorb joins in place. A version survives unless one side has seen it and no longer holds it.
func (d *Delta[T]) absorb(other Delta[T]) {
	d.Versions = slices.DeleteFunc(d.Versions, func(version Version[T]) bool {
		if !other.Context.Contains(version.Dot) {
			return false
		}
		_, held := other.search(version.Dot)
		return !held
	})
	for _, version := range other.Versions {
		if !d.Context.Contains(version.Dot) {
			i, _ := d.search(version.Dot)
			d.Versions = append(d.Versions, version)
			copy(d.Versions[i+1:], d.Versions[i:])
			d.Versions[i] = version
		}
	}
	d.Context.addAll(other.Context)
}
