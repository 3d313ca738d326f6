// Package flow delivers batches over pipes that may break: in pieces, with acknowledgements, and no faster than
// the route takes them. A batch that one pipe delivered in part is finished on the next.
package flow

import (
	"context"
	"time"

	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

// Pipe is what this package needs of a bus.Pipe.
type Pipe interface {
	protocol.Receiver
	Send(message []byte) error
}

// Batch is what a receiver applies as one.
type Batch struct {
	Parts     [][]byte // at least one
	Heartbeat bool
	// Delivered is called once the receiver has applied the batch, in the order of sending.
	Delivered func()
}

// Source is where a Sender's batches come from.
type Source interface {
	// Wait returns when Export may have something.
	Wait(ctx context.Context) error
	// Export returns the next batch of about that size at most, or one with no parts.
	Export(rows, bytes int) (Batch, error)
	// Rewind makes all that was exported and not delivered pending again.
	Rewind()
}

// Backoff returns how long to wait after so many failures in a row: nothing after none, and then 50 ms to 2 s.
func Backoff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	return min(50*time.Millisecond<<min(failures-1, 6), 2*time.Second)
}
