// Package lww is the last-write-wins rule: a stamp, the order of stamps, the join of two stamped values,
// and a register for use inside one process. Stamps compare only on one host and within one boot.
package lww

import (
	"cmp"
	"sync"

	"github.com/shmgraph/shmgraph/shm"
)

// Now returns the host's CLOCK_MONOTONIC in nanoseconds, whatever time namespace the process is in.
func Now() int64 { return shm.Now() }

// Stamp says when a value was written, and by which agent.
type Stamp struct {
	Time  int64 // a reading of Now; 0 for a value written before this boot
	Agent uint32
}

// Compare orders stamps by time, and equal times by agent id. It returns -1, 0 or 1.
func (s Stamp) Compare(t Stamp) int {
	if s.Time != t.Time {
		return cmp.Compare(s.Time, t.Time)
	}
	return cmp.Compare(s.Agent, t.Agent)
}

// Next returns the stamp for a write, at the clock reading now, that replaces a value stamped s.
// It is always the later of the two, although the clock may not have moved.
func (s Stamp) Next(now int64, agent uint32) Stamp { return Stamp{max(now, s.Time+1), agent} }

// Entry is a value with its stamp.
type Entry[T any] struct {
	Value T
	Stamp Stamp
}

// Join returns the entry with the later stamp. It is commutative, associative and idempotent as long as no
// two writes share a stamp, which holds when every writer has its own agent id.
func Join[T any](a, b Entry[T]) Entry[T] {
	if b.Stamp.Compare(a.Stamp) > 0 {
		return b
	}
	return a
}

// Register is a last-write-wins register in the memory of one process, safe for concurrent use.
// The zero Register holds T's zero value and writes as agent 0. Its errors are always nil: they are there
// so that it is a graph.Register.
type Register[T any] struct {
	mu    sync.Mutex
	agent uint32
	entry Entry[T]
}

// NewRegister returns a register that stamps its writes with this agent id.
func NewRegister[T any](agent uint32) *Register[T] { return &Register[T]{agent: agent} }

// Set writes a value that wins over all that the register has seen.
func (r *Register[T]) Set(value T) error {
	now := Now()
	r.mu.Lock()
	r.entry = Entry[T]{value, r.entry.Stamp.Next(now, r.agent)}
	r.mu.Unlock()
	return nil
}

// Entry returns the value with its stamp, as another register's Join takes it.
func (r *Register[T]) Entry() Entry[T] {
	r.mu.Lock()
	entry := r.entry
	r.mu.Unlock()
	return entry
}

// Get returns the value.
func (r *Register[T]) Get() (T, error) { return r.Entry().Value, nil }

// Values returns every concurrent value, of which this rule leaves one.
func (r *Register[T]) Values() ([]T, error) { return []T{r.Entry().Value}, nil }

// Join merges another register's entry into this one.
func (r *Register[T]) Join(other Entry[T]) {
	r.mu.Lock()
	r.entry = Join(r.entry, other)
	r.mu.Unlock()
}
