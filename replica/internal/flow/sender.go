package flow

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

const (
	maxRows       = 256
	maxBatchBytes = 256 << 10
	maxHalvings   = 8 // down to one row
	// maxPieces in flight bounds how many outdated values of a fast attribute can be queued.
	maxPieces = 32
	// recovery is how many batches in a row must arrive before they may be twice as large again.
	recovery = 4
)

// Sender sends the batches of one Source, over one pipe after another.
type Sender struct {
	source   Source
	patience time.Duration
	buffer   []byte
	sending  *outgoing     // the batch that has pieces left to send
	room     chan struct{} // signalled by each acknowledgement

	mu          sync.Mutex
	window      window
	flying      []flight // the unacknowledged pieces, oldest first
	flyingBytes int
	confirmed   uint64    // pieces on this pipe
	progressed  time.Time // when something was last acknowledged, or nothing was in flight
	unhurried   load      // sent since the last urgent piece
	halvings    int       // of the batch size
	streak      int       // batches delivered since halvings changed
	failures    int       // of pipes, since a batch was delivered
	failed      time.Time
	roundTrip   time.Duration
}

type load struct{ pieces, bytes int }

type outgoing struct {
	Batch
	id    uint64
	sizes []int
	total int
}

type flight struct {
	batch   *outgoing
	bytes   int
	last    bool
	urgent  bool
	wasFull bool
	sent    time.Time
}

// NewSender returns a sender that gives up a pipe on which nothing is acknowledged for as long as patience.
func NewSender(source Source, patience time.Duration) *Sender {
	return &Sender{source: source, patience: patience, room: make(chan struct{}, 1)}
}

// RoundTrip returns how long the latest urgent piece took to be acknowledged.
func (s *Sender) RoundTrip() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roundTrip
}

// Failed records that a pipe has failed, and returns how long to wait. Batches are half as large for a while.
func (s *Sender) Failed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.failed) > 3*s.patience {
		s.failures = 0
	}
	s.failures, s.failed = s.failures+1, time.Now()
	s.halvings, s.streak = min(s.halvings+1, maxHalvings), 0
	return Backoff(s.failures)
}

// Run sends until the pipe fails or ctx ends. The pipe's first message was welcome.
func (s *Sender) Run(ctx context.Context, pipe Pipe, welcome protocol.Welcome) error {
	held := s.restart(welcome)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.takeAcks(ctx, pipe) })
	group.Go(func() error {
		if held != nil {
			if err := s.finish(ctx, pipe, held, welcome.HeldBytes); err != nil {
				return err
			}
		}
		s.source.Rewind()
		return s.sendAll(ctx, pipe)
	})
	return group.Wait()
}

// restart forgets the last pipe, and returns the batch that the receiver was at, if it can be finished.
func (s *Sender) restart(welcome protocol.Welcome) (held *outgoing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unconfirmed := s.flying
	if s.sending != nil {
		unconfirmed = append(unconfirmed, flight{batch: s.sending})
	}
	at := slices.IndexFunc(unconfirmed, func(f flight) bool { return f.batch.id == welcome.HeldBatch })
	if at >= 0 && welcome.HeldBytes <= unconfirmed[at].batch.total {
		held = unconfirmed[at].batch
		deliver(unconfirmed[:at]) // the receiver takes batches in order
	}
	s.flying, s.flyingBytes, s.confirmed, s.unhurried = nil, 0, 0, load{}
	s.window, s.sending = window{bytes: minWindow}, held
	return held
}

// finish sends the rest of a batch and waits for its delivery, which must come before the source is rewound.
func (s *Sender) finish(ctx context.Context, pipe Pipe, batch *outgoing, offset int) error {
	if err := s.send(ctx, pipe, batch, offset); err != nil {
		return err
	}
	return s.await(ctx, func() bool { return len(s.flying) == 0 })
}

func (s *Sender) sendAll(ctx context.Context, pipe Pipe) error {
	for {
		if err := s.source.Wait(ctx); err != nil {
			return err
		}
		// Exporting only when there is room lets later writes replace earlier ones meanwhile.
		if err := s.await(ctx, s.hasRoom); err != nil {
			return err
		}
		batch, err := s.source.Export(s.limits())
		if err != nil {
			return err
		}
		if len(batch.Parts) == 0 {
			continue
		}
		out := &outgoing{Batch: batch, id: rand.Uint64() | 1}
		for _, part := range batch.Parts {
			out.sizes, out.total = append(out.sizes, len(part)), out.total+len(part)
		}
		if err := s.send(ctx, pipe, out, 0); err != nil {
			return err
		}
	}
}

func (s *Sender) limits() (rows, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maxRows >> s.halvings, min(maxBatchBytes>>s.halvings, s.window.bytes/2)
}

func (s *Sender) hasRoom() bool { return len(s.flying) < maxPieces && s.flyingBytes < s.window.bytes }

// await waits until ready, which is called under the lock, is true.
func (s *Sender) await(ctx context.Context, ready func() bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		done := ready()
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-s.room:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// send sends a batch from offset on.
func (s *Sender) send(ctx context.Context, pipe Pipe, batch *outgoing, offset int) error {
	s.sending = batch
	for {
		if err := s.await(ctx, s.hasRoom); err != nil {
			return err
		}
		piece := s.launch(batch, offset)
		s.buffer = piece.Append(s.buffer[:0])
		if err := pipe.Send(s.buffer); err != nil {
			return err
		}
		if offset += len(piece.Data); offset == batch.total {
			s.sending = nil
			return nil
		}
	}
}

// launch cuts the next piece, and counts it as in flight.
func (s *Sender) launch(batch *outgoing, offset int) protocol.Piece {
	s.mu.Lock()
	defer s.mu.Unlock()
	piece := protocol.Piece{Batch: batch.id, Offset: offset, Heartbeat: batch.Heartbeat, Data: batch.cut(offset, s.window.piece())}
	if offset == 0 {
		piece.Sizes = batch.sizes
	}
	size := len(piece.Data)
	s.unhurried = load{s.unhurried.pieces + 1, s.unhurried.bytes + size}
	if batch.Heartbeat || s.unhurried.pieces >= maxPieces/4 || s.unhurried.bytes >= s.window.bytes/4 {
		piece.Urgent, s.unhurried = true, load{}
	}
	now := time.Now()
	if len(s.flying) == 0 {
		s.progressed = now
	}
	s.flyingBytes += size
	s.flying = append(s.flying, flight{batch, size, offset+size == batch.total, piece.Urgent, s.flyingBytes >= s.window.bytes/2, now})
	return piece
}

// cut returns up to so many bytes from offset on, all of one part.
func (o *outgoing) cut(offset, most int) []byte {
	for _, part := range o.Parts {
		if offset < len(part) {
			return part[offset:min(len(part), offset+most)]
		}
		offset -= len(part)
	}
	return nil
}
