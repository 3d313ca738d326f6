package mvreg

import (
	"math"
	"sync"
)

// Register is a multi-value register in the memory of one process, safe for concurrent use. The zero Register
// is empty and writes as site 0. Values are copied by assignment, so what they point to must not change.
type Register[T any] struct {
	mu      sync.Mutex
	site    SiteID
	counter uint64 // the highest counter of this site in state.Context
	state   Delta[T]
}

// NewRegister returns an empty register that writes as this site.
func NewRegister[T any](site SiteID) *Register[T] { return &Register[T]{site: site} }

// Set replaces every value that the register holds. Only the first call allocates.
func (r *Register[T]) Set(value T) error {
	r.mu.Lock()
	err := r.set(value)
	r.mu.Unlock()
	return err
}

func (r *Register[T]) set(value T) error {
	if r.counter == math.MaxUint64 {
		return ErrExhausted
	}
	r.counter++
	if len(r.state.Versions) > 1 {
		clear(r.state.Versions) // so that the replaced values can be collected
	}
	r.state.Versions = append(r.state.Versions[:0], Version[T]{Dot{r.counter, r.site}, value})
	r.state.Context.add(Span{r.site, 1, r.counter})
	return nil
}

// Write is Set, and returns the write as a delta whose size does not depend on the number of sites: it names
// this site's writes and the values just replaced. A receiver that lacks the delta of one of those values
// still shows what that value had replaced, until the delta or a State arrives.
func (r *Register[T]) Write(value T) (Delta[T], error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	context := make(Context, 0, len(r.state.Versions)+1)
	for i := range r.state.Versions {
		dot := r.state.Versions[i].Dot
		context.add(Span{dot.Site, dot.Counter, dot.Counter})
	}
	if err := r.set(value); err != nil {
		return Delta[T]{}, err
	}
	context.add(Span{r.site, 1, r.counter})
	return Delta[T]{[]Version[T]{r.state.Versions[0]}, context}, nil
}

// Get returns the value with the highest dot, so registers that hold the same values choose the same one.
// An empty register gives T's zero value. The error is always nil.
func (r *Register[T]) Get() (value T, err error) {
	r.mu.Lock()
	if n := len(r.state.Versions); n > 0 {
		value = r.state.Versions[n-1].Value
	}
	r.mu.Unlock()
	return value, nil
}

// Values returns every concurrent value, Get's choice first. The error is always nil.
func (r *Register[T]) Values() ([]T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := make([]T, len(r.state.Versions))
	for i := range values {
		values[i] = r.state.Versions[len(values)-1-i].Value
	}
	return values, nil
}

// State returns a copy of the whole state, which stands in for every delta made or joined here.
func (r *Register[T]) State() Delta[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.clone()
}

// Join merges a delta from Write or State into the register. A malformed one changes nothing.
func (r *Register[T]) Join(delta Delta[T]) error {
	if err := delta.Validate(); err != nil {
		return err
	}
	r.mu.Lock()
	r.state.absorb(delta)
	// A register that is loaded from its own saved state must go on after its last dot.
	for _, span := range delta.Context {
		if span.Site == r.site {
			r.counter = max(r.counter, span.Last)
		}
	}
	r.mu.Unlock()
	return nil
}
