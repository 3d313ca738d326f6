package bus

import (
	"context"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// A frame is an 8-byte number, which counts from 0 and is the cipher's nonce, and then, sealed, a part of a
// message and a byte that is 1 if more parts follow. The first frame of the side that accepts is preceded by
// that side's Nonce. Each direction's key depends on both sides' nonces, so no frame is valid in another pipe.
const (
	numberBytes   = 8
	frameOverhead = len(Nonce{}) + numberBytes + 1 + 16
	// queuedFrames holds all that a sender has in flight, even at the smallest payload.
	queuedFrames = 8192
	// MaxMessage is the longest message that a pipe carries.
	MaxMessage = 16 << 20

	forward, backward = ".forward", ".backward"
)

var (
	// ErrTimeout is returned by Receive when its deadline passes. The pipe stays usable.
	ErrTimeout = errors.New("no answer in time")
	// ErrGap is returned by Receive when NATS has lost a message.
	ErrGap = errors.New("a message was lost on the way")

	errTooLong = errors.New("a message is too long")
)

// Meter counts the bytes of sealed messages.
type Meter struct{ Sent, Received atomic.Int64 }

// Pipe carries messages both ways between two hosts, in order, each once, until it breaks.
// One goroutine may Send while another Receives.
type Pipe struct {
	bus   *Bus
	conn  *nats.Conn
	name  Nonce
	meter *Meter

	subject  string
	sealer   cipher.AEAD
	sent     counter
	outgoing []byte // the buffer of Send; before the first frame, what precedes it

	subscription *nats.Subscription
	frames       chan *nats.Msg
	opener       cipher.AEAD // at the side that knocked, nil until the first frame
	received     counter
	partial      []byte
}

// counter is a frame's number as a nonce.
type counter [12]byte

func (c *counter) number() uint64 { return binary.LittleEndian.Uint64(c[:]) }
func (c *counter) advance()       { binary.LittleEndian.PutUint64(c[:], c.number()+1) }

// Knock sends the notice, which must tell name, to the stay with the ID to. If that calls Accept and sends a
// message, the pipe receives it. Only then can the pipe send.
func (b *Bus) Knock(class Class, to, name Nonce, notice []byte, meter *Meter) (*Pipe, error) {
	p, err := b.newPipe(class, name, forward, backward, meter)
	if err != nil {
		return nil, err
	}
	// On the pipe's own connection, the notice cannot overtake the subscription.
	sent, err := b.notify(class, b.subject(to, ""), notice)
	if err != nil {
		p.Close()
		return nil, err
	}
	meter.Sent.Add(int64(sent))
	return p, nil
}

// Accept returns the other end of the pipe that a Knock named.
func (b *Bus) Accept(class Class, name Nonce, meter *Meter) (*Pipe, error) {
	p, err := b.newPipe(class, name, backward, forward, meter)
	if err != nil {
		return nil, err
	}
	own := NewNonce()
	p.outgoing = own[:]
	if p.sealer, p.opener, err = p.ciphers(backward, forward, own); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (b *Bus) newPipe(class Class, name Nonce, out, in string, meter *Meter) (p *Pipe, err error) {
	p = &Pipe{bus: b, conn: b.conns[class], name: name, meter: meter, subject: b.subject(name, out)}
	p.frames = make(chan *nats.Msg, queuedFrames)
	p.subscription, err = p.conn.ChanSubscribe(b.subject(name, in), p.frames)
	return p, err
}

func (p *Pipe) ciphers(out, in string, acceptor Nonce) (sealer, opener cipher.AEAD, err error) {
	if sealer, err = p.bus.secret.cipher(out, p.name, acceptor); err != nil {
		return nil, nil, err
	}
	opener, err = p.bus.secret.cipher(in, p.name, acceptor)
	return sealer, opener, err
}

// Close ends this side of the pipe. The other side is not told.
func (p *Pipe) Close() { _ = p.subscription.Unsubscribe() }

// Send sends one message, and does not keep it.
func (p *Pipe) Send(message []byte) error {
	if len(message) > MaxMessage {
		return errTooLong
	}
	room := max(int(p.conn.MaxPayload()), minPayload) - frameOverhead
	for more := byte(1); more == 1; {
		part := message[:min(room, len(message))]
		if message = message[len(part):]; len(message) == 0 {
			more = 0
		}
		frame := binary.LittleEndian.AppendUint64(p.outgoing, p.sent.number())
		start := len(frame)
		frame = append(append(frame, part...), more)
		frame = p.sealer.Seal(frame[:start], p.sent[:], frame[start:], nil)
		p.sent.advance()
		p.outgoing = frame[:0]
		p.meter.Sent.Add(int64(len(frame)))
		if err := p.conn.Publish(p.subject, frame); err != nil {
			return err
		}
	}
	return nil
}

// Receive waits for the next message, until ctx ends or deadline fires. A nil deadline never does.
func (p *Pipe) Receive(ctx context.Context, deadline <-chan time.Time) ([]byte, error) {
	for {
		select {
		case frame := <-p.frames:
			message, whole, err := p.take(frame.Data)
			if whole || err != nil {
				return message, err
			}
		case <-deadline:
			return nil, ErrTimeout
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// take adds a frame to the message under way. It ignores forged and repeated frames.
func (p *Pipe) take(frame []byte) (message []byte, whole bool, err error) {
	number, part, err := p.open(frame)
	if err != nil || number < p.received.number() {
		return nil, false, nil
	}
	if number > p.received.number() {
		return nil, false, ErrGap
	}
	p.received.advance()
	p.meter.Received.Add(int64(len(frame)))
	part, more := part[:len(part)-1], part[len(part)-1] == 1
	if p.partial == nil && !more {
		return part, true, nil
	}
	if len(p.partial)+len(part) > MaxMessage {
		return nil, false, errTooLong
	}
	if p.partial = append(p.partial, part...); more {
		return nil, false, nil
	}
	message, p.partial = p.partial, nil
	return message, true, nil
}

// open decrypts a frame in place. The first that opens gives the side that knocked its keys.
func (p *Pipe) open(frame []byte) (number uint64, part []byte, err error) {
	var sealer cipher.AEAD
	opener := p.opener
	if opener == nil {
		var acceptor Nonce
		frame = frame[copy(acceptor[:], frame):]
		if sealer, opener, err = p.ciphers(forward, backward, acceptor); err != nil {
			return 0, nil, err
		}
	}
	var nonce counter
	sealed := frame[copy(nonce[:numberBytes], frame):]
	if part, err = opener.Open(sealed[:0], nonce[:], sealed, nil); err != nil || len(part) == 0 {
		return 0, nil, errForged
	}
	if p.opener == nil {
		p.sealer, p.opener = sealer, opener
	}
	return nonce.number(), part, nil
}
