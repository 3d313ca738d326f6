// Package mvreg is the multi-value rule: causality alone orders writes, and concurrent ones are all kept.
// It uses no clock and no shared memory.
//
// A [Register] holds one value and exchanges [Delta]s. [Siblings] holds a whole [Record] of attributes, and
// merges concurrent records so that attributes decided together come from one side.
//
// Every writer needs a [SiteID] of its own, and takes a new one if it loses or rolls back its state.
package mvreg

import "errors"

var (
	// ErrInvalid is returned for a vector, span, delta, record or change that is malformed.
	ErrInvalid = errors.New("mvreg: invalid input")
	// ErrExists is returned for an Insert into a record that is alive.
	ErrExists = errors.New("mvreg: the record exists")
	// ErrNotFound is returned for an Update or Delete of a record that is not alive.
	ErrNotFound = errors.New("mvreg: the record does not exist")
	// ErrSiteReused is returned by Siblings.Join for two concurrent records by one site: two writers share
	// an id, or one went back to an older state and kept its id.
	ErrSiteReused = errors.New("mvreg: concurrent writes by one site")
	// ErrExhausted is returned for a write after a counter has reached its maximum, which takes damaged input.
	ErrExhausted = errors.New("mvreg: the counter is exhausted")
)
