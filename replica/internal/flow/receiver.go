package flow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

const (
	// ackDelay keeps the acknowledgement of a lone change from competing with the agents that the change wakes.
	ackDelay = 5 * time.Millisecond
	// keptBuffer has room for a camera's frames. Beyond it, memory is taken only as the data arrives.
	keptBuffer = 32 << 20
)

var errMisfit = errors.New("a piece does not fit its batch")

// Apply takes a whole batch, and must not keep its parts.
type Apply func(parts [][]byte, heartbeat bool) error

// Receiver puts the batches of one Sender together. It serves one pipe at a time.
type Receiver struct {
	batch   uint64 // the latest that was begun
	sizes   []int
	total   int
	data    []byte // what has come of it, until it is applied
	applied bool
}

// Run welcomes the sender, and applies its batches until the pipe fails, ctx ends or apply returns an error.
func (r *Receiver) Run(ctx context.Context, pipe Pipe, position []byte, apply Apply) error {
	if err := pipe.Send(protocol.Welcome{Position: position, HeldBatch: r.batch, HeldBytes: r.held()}.Append(nil)); err != nil {
		return err
	}
	acks := acknowledger{pipe: pipe, timer: time.NewTimer(time.Hour)}
	defer acks.timer.Stop()
	for {
		piece, err := protocol.Expect[protocol.Piece](ctx, pipe, acks.due)
		if err == nil {
			if err := r.take(piece, apply); err != nil {
				_ = acks.flush() // what went before does not have to be sent again
				return err
			}
			err = acks.count(piece.Urgent)
		} else if errors.Is(err, bus.ErrTimeout) {
			err = acks.flush()
		}
		if err != nil {
			return err
		}
	}
}

func (r *Receiver) held() int {
	if r.applied {
		return r.total
	}
	return len(r.data)
}

func (r *Receiver) take(piece protocol.Piece, apply Apply) error {
	if piece.Offset == 0 {
		*r = Receiver{batch: piece.Batch, sizes: piece.Sizes, data: r.data[:0]}
		for _, size := range r.sizes {
			r.total += size
		}
	}
	if piece.Batch != r.batch || piece.Offset != r.held() || piece.Offset+len(piece.Data) > r.total {
		*r = Receiver{}
		return errMisfit
	}
	if r.applied {
		return nil // only its acknowledgement was lost
	}
	whole := piece.Data
	if len(whole) < r.total {
		r.reserve(len(piece.Data))
		r.data = append(r.data, piece.Data...)
		if whole = r.data; len(whole) < r.total {
			return nil
		}
	}
	parts := make([][]byte, len(r.sizes))
	for i, size := range r.sizes {
		parts[i], whole = whole[:size:size], whole[size:]
	}
	if err := apply(parts, piece.Heartbeat); err != nil {
		*r = Receiver{}
		return err
	}
	if r.applied = true; cap(r.data) > keptBuffer {
		r.data = nil
	}
	return nil
}

// reserve makes room for so many more bytes, in few steps.
func (r *Receiver) reserve(bytes int) {
	if have := len(r.data); have+bytes > cap(r.data) {
		r.data = slices.Grow(r.data, min(r.total-have, max(keptBuffer, 3*have)))
	}
}

// acknowledger confirms pieces: urgent ones at once, and others within ackDelay.
type acknowledger struct {
	pipe        Pipe
	taken, told uint64
	timer       *time.Timer
	due         <-chan time.Time // nil unless an acknowledgement is held back
}

func (a *acknowledger) count(urgent bool) error {
	a.taken++
	if urgent {
		return a.flush()
	}
	if a.due == nil {
		a.timer.Reset(ackDelay)
		a.due = a.timer.C
	}
	return nil
}

func (a *acknowledger) flush() error {
	if a.taken == a.told {
		return nil
	}
	a.timer.Stop()
	a.told, a.due = a.taken, nil
	return a.pipe.Send(protocol.Ack{Pieces: a.taken}.Append(nil))
}
