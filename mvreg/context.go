package mvreg

import (
	"fmt"
	"slices"
)

// Span is the dots of one site with counters from First to Last, both included.
type Span struct {
	Site        SiteID
	First, Last uint64
}

// Context is a causal context: a set of dots that, unlike a version vector, may have gaps.
//
// Its spans ascend by site and then by counter, and neither overlap nor touch. So equal sets are equal slices,
// and a context without gaps has one span per site. The nil Context is empty.
type Context []Span

// Validate checks a context from outside. The other methods give no useful answer for one that fails it.
func (c Context) Validate() error {
	for i, span := range c {
		if err := span.validate(); err != nil {
			return err
		}
		if i > 0 && !c[i-1].endsBefore(span.Site, span.First-1) {
			return fmt.Errorf("%w: span %v is out of order, or touches the one before it", ErrInvalid, span)
		}
	}
	return nil
}

func (s Span) validate() error {
	if s.First == 0 || s.First > s.Last {
		return fmt.Errorf("%w: site %d has a span from %d to %d", ErrInvalid, s.Site, s.First, s.Last)
	}
	return nil
}

func (s Span) endsBefore(site SiteID, counter uint64) bool {
	return s.Site < site || s.Site == site && s.Last < counter
}

// search returns the index of the first span that does not end before the given dot.
func (c Context) search(site SiteID, counter uint64) int {
	from, to := 0, len(c)
	for from < to {
		half := (from + to) / 2
		if c[half].endsBefore(site, counter) {
			from = half + 1
		} else {
			to = half
		}
	}
	return from
}

// Contains reports whether the dot is in the set. Only spans of the dot's own site count.
func (c Context) Contains(dot Dot) bool {
	i := c.search(dot.Site, dot.Counter)
	return i < len(c) && c[i].Site == dot.Site && c[i].First <= dot.Counter
}

// Add puts the span's dots into the set, in place.
func (c *Context) Add(span Span) error {
	if err := span.validate(); err != nil {
		return err
	}
	c.add(span)
	return nil
}

// add fuses the span with all that it overlaps or touches.
func (c *Context) add(span Span) {
	spans := *c
	start := spans.search(span.Site, span.First-1)
	end := start
	for ; end < len(spans) && spans[end].Site == span.Site && spans[end].First-1 <= span.Last; end++ {
		span.First, span.Last = min(span.First, spans[end].First), max(span.Last, spans[end].Last)
	}
	if end == start+1 {
		spans[start] = span
		return
	}
	*c = slices.Replace(spans, start, end, span)
}

// Join returns the union, as a new context.
func (c Context) Join(other Context) Context {
	joined := slices.Clone(c)
	joined.addAll(other)
	return joined
}

func (c *Context) addAll(other Context) {
	for _, span := range other {
		c.add(span)
	}
}

// Vector returns the part of the set that has no gaps: for each site, the dots before its first missing one.
func (c Context) Vector() VersionVector {
	var vector VersionVector
	for _, span := range c {
		if span.First == 1 {
			vector = append(vector, Dot{span.Last, span.Site})
		}
	}
	return vector
}
