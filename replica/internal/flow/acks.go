package flow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

var errFalseAck = errors.New("the peer acknowledged what was not sent")

func (s *Sender) takeAcks(ctx context.Context, pipe Pipe) error {
	check := time.NewTicker(s.patience / 4)
	defer check.Stop()
	for {
		ack, err := protocol.Expect[protocol.Ack](ctx, pipe, check.C)
		if errors.Is(err, bus.ErrTimeout) && !s.stalled() {
			continue
		}
		if err != nil {
			return err
		}
		if err := s.confirm(ack.Pieces); err != nil {
			return err
		}
		select {
		case s.room <- struct{}{}:
		default:
		}
	}
}

func (s *Sender) stalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.flying) > 0 && time.Since(s.progressed) > s.patience
}

// confirm takes the pipe's first so many pieces as received.
func (s *Sender) confirm(pieces uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pieces <= s.confirmed || pieces-s.confirmed > uint64(len(s.flying)) {
		return errFalseAck
	}
	landed := s.flying[:pieces-s.confirmed]
	bytes, wasFull := 0, false
	for _, piece := range landed {
		bytes, wasFull = bytes+piece.bytes, wasFull || piece.wasFull
	}
	s.confirmed, s.flyingBytes, s.progressed = pieces, s.flyingBytes-bytes, time.Now()
	if newest := landed[len(landed)-1]; newest.urgent { // other acknowledgements are held back
		s.roundTrip = s.progressed.Sub(newest.sent)
		s.window.acknowledged(bytes, s.roundTrip, wasFull)
	}
	if delivered := deliver(landed); delivered > 0 {
		s.failures, s.streak = 0, s.streak+delivered
	}
	if s.streak >= recovery {
		s.halvings, s.streak = max(s.halvings-1, 0), 0
	}
	s.flying = slices.Delete(s.flying, 0, len(landed))
	return nil
}

// deliver reports the batches that end among the pieces, and counts those that are not heartbeats.
func deliver(pieces []flight) (batches int) {
	for _, piece := range pieces {
		if !piece.last {
			continue
		}
		piece.batch.Delivered()
		if !piece.batch.Heartbeat {
			batches++
		}
	}
	return batches
}
