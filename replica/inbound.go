package replica

import (
	"context"
	"errors"
	"sync"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/flow"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

const (
	// reasonPassing is no fault: the hosts differ on who is present or a hub, until the next hello.
	reasonPassing = "not now"
	// maxWanted bounds the rows that one message asks for. The next asks for more.
	maxWanted = 4096
)

// inbound receives one lane of a peer, from the latest pipe that the peer has opened for it.
type inbound struct {
	stop context.CancelFunc // ends the latest pipe; guarded by mesh.mu

	serving  sync.Mutex
	receiver flow.Receiver
}

// accept serves the pipe that a host has asked for. p is nil if that host is not a peer.
func accept(p *peer, from *presence, open protocol.Open) {
	meter := new(bus.Meter)
	if p != nil {
		meter = &p.meter
	}
	pipe, err := from.bus.Accept(open.Lane.Class(), open.Pipe, meter)
	if err != nil {
		return // the bus has ended
	}
	defer pipe.Close()
	refusal := protocol.Refusal{Reason: reasonPassing}
	if p != nil {
		err := p.serve(from, open.Lane, pipe)
		if err == nil {
			return
		}
		p.mesh.endIfFatal(err)
		if refusal.Reason = err.Error(); errors.Is(err, context.Canceled) || errors.Is(err, errGone) {
			refusal.Reason = reasonPassing
		}
		if incomplete, ok := errors.AsType[*graph.IncompleteError](err); ok {
			refusal.Rows = incomplete.Keys[:min(len(incomplete.Keys), maxWanted)]
		}
	}
	_ = pipe.Send(refusal.Append(nil)) // if it is lost, the sender's patience runs out
}

// serve returns nil only at the end of an audit.
func (p *peer) serve(from *presence, lane protocol.Lane, pipe *bus.Pipe) error {
	ctx, cancel := p.on(from)
	defer cancel()
	in := &p.inbound[lane]
	p.mesh.mu.Lock()
	if in.stop != nil {
		in.stop()
	}
	in.stop = cancel
	p.mesh.mu.Unlock()

	in.serving.Lock()
	defer in.serving.Unlock()
	if lane == protocol.Audit {
		return p.answerAudit(ctx, pipe)
	}
	position, err := p.mesh.graph.Position()
	if err != nil {
		return err
	}
	return in.receiver.Run(ctx, pipe, position, p.apply)
}

func (p *peer) apply(parts [][]byte, heartbeat bool) error {
	applied, err := p.mesh.graph.Apply(parts[0], parts[1:]...)
	switch {
	case errors.Is(err, graph.ErrInvalid):
		// It is in the quarantine, and would be no better the next time. An audit finds the rows that it had.
	case err != nil:
		return err
	case heartbeat:
		p.heartbeat(applied.InStep)
	case applied.Changed > 0:
		p.auditor.stirred.Store(true)
		p.auditor.inStep.Store(false)
	}
	return nil
}
