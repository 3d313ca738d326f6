package flow

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

const patience = 10 * time.Second

// route is a simulated network, in the fake time of synctest.
type route struct {
	delay          time.Duration
	bytesPerSecond int
	lifetime       func() int // how many messages the next pipe carries each way before it loses the rest
}

type packet struct {
	data    []byte
	arrives time.Time
}

type pipeEnd struct {
	route
	in, out  chan packet
	next     *packet
	left     int
	busyTill time.Time
	sent     int
	longest  time.Duration // that a message queued
}

func (r route) pipe() (a, b *pipeEnd) {
	there, back := make(chan packet, 1024), make(chan packet, 1024)
	a, b = &pipeEnd{route: r, in: back, out: there, left: 1 << 30}, &pipeEnd{route: r, in: there, out: back, left: 1 << 30}
	if r.lifetime != nil {
		a.left, b.left = r.lifetime(), r.lifetime()
	}
	return a, b
}

func (p *pipeEnd) Send(message []byte) error {
	if p.left--; p.left < 0 {
		return nil
	}
	queued := max(time.Until(p.busyTill), 0)
	p.busyTill = time.Now().Add(queued + time.Duration(len(message))*time.Second/time.Duration(p.bytesPerSecond))
	p.sent, p.longest = p.sent+len(message), max(p.longest, queued)
	p.out <- packet{slices.Clone(message), p.busyTill.Add(p.delay)}
	return nil
}

func (p *pipeEnd) Receive(ctx context.Context, deadline <-chan time.Time) ([]byte, error) {
	for {
		in, arrival := p.in, (<-chan time.Time)(nil)
		if p.next != nil {
			in, arrival = nil, time.After(time.Until(p.next.arrives))
		}
		select {
		case next := <-in:
			p.next = &next
		case <-arrival:
			data := p.next.data
			p.next = nil
			return data, nil
		case <-deadline:
			return nil, bus.ErrTimeout
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// queue is a Source of fixed batches, and their receiver.
type queue struct {
	t       *testing.T
	batches [][][]byte
	refuse  func() bool
	done    func()

	mu                           sync.Mutex
	exported, applied, delivered int
	rowLimits                    []int
}

func (q *queue) Wait(ctx context.Context) error {
	if q.exported == len(q.batches) {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (q *queue) Export(rows, _ int) (Batch, error) {
	i := q.exported
	q.exported, q.rowLimits = i+1, append(q.rowLimits, rows)
	return Batch{Parts: q.batches[i], Delivered: func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		assert.Less(q.t, i, q.applied, "delivered before it was applied")
		assert.Equal(q.t, q.delivered, i, "delivered out of order")
		if q.delivered++; q.delivered == len(q.batches) {
			q.done()
		}
	}}, nil
}

func (q *queue) Rewind() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.exported = q.delivered
}

func (q *queue) apply(parts [][]byte, _ bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refuse != nil && q.refuse() {
		return errors.New("full")
	}
	same := func(batch [][]byte) bool { return slices.EqualFunc(batch, parts, bytes.Equal) }
	if q.applied < len(q.batches) && same(q.batches[q.applied]) {
		q.applied++
	} else {
		assert.True(q.t, slices.ContainsFunc(q.batches[:q.applied], same), "a batch was skipped or damaged")
	}
	return nil
}

// transfer uses one pipe after another until all is delivered, and returns the sending ends.
func (q *queue) transfer(r route) (used []*pipeEnd) {
	all, done := context.WithTimeout(context.Background(), 24*time.Hour)
	defer done()
	q.done = done
	sender, receiver := NewSender(q, patience), new(Receiver)
	for all.Err() == nil {
		near, far := r.pipe()
		ctx, cancel := context.WithCancel(all)
		var receiving sync.WaitGroup
		receiving.Go(func() { _ = receiver.Run(ctx, far, nil, q.apply) })
		if welcome, err := protocol.Expect[protocol.Welcome](ctx, near, time.After(patience)); err == nil {
			_ = sender.Run(ctx, near, welcome)
		}
		sender.Failed()
		cancel()
		receiving.Wait()
		used = append(used, near)
	}
	require.Equal(q.t, len(q.batches), q.delivered)
	return used
}

func randomBatches(seed byte, count, size int) (batches [][][]byte) {
	source := rand.NewChaCha8([32]byte{seed})
	random := rand.New(source)
	for range count {
		parts := [][]byte{make([]byte, 16)}
		for range random.IntN(3) {
			parts = append(parts, make([]byte, random.IntN(3)*random.IntN(size/2)))
		}
		for _, part := range parts {
			_, _ = source.Read(part)
		}
		batches = append(batches, parts)
	}
	return batches
}

func oneValue(size int) [][][]byte { return [][][]byte{{[]byte("row"), make([]byte, size)}} }

func TestBatchesArriveWholeAndInOrderOverPipesThatBreak(t *testing.T) {
	for seed := range byte(30) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			refusals := rand.New(rand.NewPCG(uint64(seed), 2))
			q := &queue{t: t, batches: randomBatches(seed, 40, 50_000), refuse: func() bool { return refusals.IntN(10) == 0 }}
			used := q.transfer(route{10 * time.Millisecond, 1e6, func() int { return random.IntN(20) }})
			assert.Greater(t, len(used), 5)
		})
	}
}

func TestALargeValueGoesOnWhereItsPipeBroke(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 2 << 20
		used := (&queue{t: t, batches: oneValue(size)}).transfer(route{time.Millisecond, 1e7, func() int { return 20 }})
		sent := 0
		for _, pipe := range used {
			sent += pipe.sent
		}
		assert.Greater(t, len(used), 3)
		assert.Less(t, sent, size*101/100)
	})
}

func TestFailedBatchesAreRetriedSmallerAndGrowAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusals := 3
		q := &queue{t: t, batches: randomBatches(1, 200, 10), refuse: func() bool { refusals--; return refusals >= 0 }}
		q.transfer(route{delay: time.Millisecond, bytesPerSecond: 1e7})
		assert.Equal(t, []int{256, 128, 64, 32, 64, 128, 256}, slices.Compact(q.rowLimits))
	})
}

func TestTheWindowFillsARouteWithoutQueueingMuch(t *testing.T) {
	for name, r := range map[string]route{
		"poor Wi-Fi": {delay: 20 * time.Millisecond, bytesPerSecond: 250e3},
		"good Wi-Fi": {delay: 2 * time.Millisecond, bytesPerSecond: 10e6},
		"far away":   {delay: 50 * time.Millisecond, bytesPerSecond: 5e6},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				used := (&queue{t: t, batches: oneValue(5 * r.bytesPerSecond)}).transfer(r)
				assert.Less(t, time.Since(start), 6500*time.Millisecond)
				assert.Less(t, used[0].longest, 80*time.Millisecond+4*r.delay)
			})
		})
	}
}

func TestBackoffDoublesUpToALimit(t *testing.T) {
	assert.Zero(t, Backoff(0))
	assert.Equal(t, 2*Backoff(1), Backoff(2))
	assert.Equal(t, 2*time.Second, Backoff(1<<30))
}

func TestAnAcknowledgementOfWhatWasNotSentIsRefused(t *testing.T) {
	assert.ErrorIs(t, NewSender(nil, patience).confirm(1), errFalseAck)
}

// FuzzReceiver gives a receiver three arbitrary messages.
func FuzzReceiver(f *testing.F) {
	f.Add(protocol.Piece{Batch: 1, Sizes: []int{1, 3}, Data: []byte("ab")}.Append(nil),
		protocol.Piece{Batch: 1, Offset: 2, Data: []byte("cd")}.Append(nil),
		protocol.Piece{Batch: 1, Offset: 4}.Append(nil))
	f.Fuzz(func(t *testing.T, a, b, c []byte) {
		var receiver Receiver
		for _, data := range [][]byte{a, b, c} {
			message, _ := protocol.Decode(data)
			if piece, ok := message.(protocol.Piece); ok {
				_ = receiver.take(piece, func(parts [][]byte, _ bool) error {
					require.NotEmpty(t, parts)
					require.LessOrEqual(t, len(slices.Concat(parts...)), len(a)+len(b)+len(c))
					return nil
				})
			}
		}
	})
}
