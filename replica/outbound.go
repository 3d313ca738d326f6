package replica

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/flow"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

// outbound sends one lane of a peer's cursor. It is the flow.Source of its sender.
type outbound struct {
	peer    *peer
	lane    protocol.Lane
	sender  *flow.Sender
	trouble atomic.Pointer[trouble]

	cursor *graph.Cursor
	// untilBeat ends when the small lane's next heartbeat is due. Wait leaves it nil if one is due now.
	untilBeat context.Context
	endBeat   context.CancelFunc
}

// trouble is a failure that the status shows until a time.
type trouble struct {
	err   error
	until time.Time
}

func newOutbound(p *peer, lane protocol.Lane) *outbound {
	o := &outbound{peer: p, lane: lane}
	o.sender = flow.NewSender(o, patience)
	return o
}

func (o *outbound) keepSending() {
	p := o.peer
	for way := p.awaitWay(); way != nil; way = p.awaitWay() {
		err := o.sendBy(way)
		if way.ctx.Err() != nil || p.ctx.Err() != nil {
			continue
		}
		p.mesh.endIfFatal(err)
		pause := o.sender.Failed()
		if refusal, ok := errors.AsType[protocol.Refusal](err); ok && len(refusal.Rows) > 0 {
			p.include(refusal.Rows)
		} else if refusal.Reason != reasonPassing {
			o.trouble.Store(&trouble{err, time.Now().Add(pause + beat)})
		}
		ctx, cancel := p.on(way)
		sleep(ctx, pause)
		cancel()
	}
}

func (o *outbound) sendBy(way *presence) error {
	ctx, cancel := o.peer.on(way)
	defer cancel()
	pipe, err := o.peer.knock(way, o.lane)
	if err != nil {
		return err
	}
	defer pipe.Close()
	welcome, err := protocol.Expect[protocol.Welcome](ctx, pipe, time.After(patience))
	if err != nil {
		return err
	}
	if o.cursor, err = o.peer.openCursor(welcome.Position); err != nil {
		return err
	}
	o.untilBeat = nil
	return o.sender.Run(ctx, pipe, welcome)
}

// Wait implements flow.Source.
func (o *outbound) Wait(ctx context.Context) error {
	if o.lane == protocol.Large {
		return o.cursor.WaitLarge(ctx)
	}
	if o.untilBeat == nil {
		o.untilBeat, o.endBeat = context.WithTimeout(ctx, beat)
	}
	err := o.cursor.Wait(o.untilBeat)
	if o.untilBeat.Err() != nil {
		o.endBeat()
		o.untilBeat = nil
		return ctx.Err()
	}
	return err
}

// Export implements flow.Source.
func (o *outbound) Export(rows, bytes int) (flow.Batch, error) {
	var changes *graph.Changeset
	var err error
	heartbeat := o.lane == protocol.Small && o.untilBeat == nil
	switch limits := (graph.Limits{Rows: rows, Bytes: bytes}); {
	case heartbeat:
		changes, err = o.cursor.Heartbeat()
	case o.lane == protocol.Small:
		changes, err = o.cursor.Export(limits)
	default:
		changes, err = o.cursor.ExportLarge(limits)
	}
	if err != nil || changes == nil || changes.Data == nil {
		return flow.Batch{}, err
	}
	if !heartbeat {
		o.peer.auditor.stirred.Store(true)
	}
	cursor := o.cursor
	parts := append([][]byte{changes.Data}, changes.Large...)
	return flow.Batch{Parts: parts, Heartbeat: heartbeat, Delivered: func() { cursor.Ack(changes) }}, nil
}

// Rewind implements flow.Source.
func (o *outbound) Rewind() {
	if o.lane == protocol.Small {
		o.cursor.Rewind()
	} else {
		o.cursor.RewindLarge()
	}
}
