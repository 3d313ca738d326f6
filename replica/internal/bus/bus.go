package bus

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	connectTimeout = 5 * time.Second
	pingInterval   = 2 * time.Second
	missedPings    = 4
	// minPayload has room for a notice, which is never cut up.
	minPayload = 1024
	// queuedNotices has room for a large fleet that starts at once. Notices are repeated, so more can be dropped.
	queuedNotices = 4096
	everyone      = "all"
)

// ErrOtherKey is returned by Connect for an embedded server that has another secret.
var ErrOtherKey = errors.New("it has another key")

// Target is a server or cluster to connect to.
type Target struct {
	URL     string
	Options []nats.Option
}

// Peer leads to the embedded server of another host.
func Peer(secret *Secret, address string) (Target, error) {
	config, err := secret.tlsConfig()
	if err != nil {
		return Target{}, err
	}
	return Target{(&url.URL{Scheme: "tls", Host: address}).String(), []nats.Option{nats.Secure(config), nats.TLSHandshakeFirst()}}, nil
}

// Class picks one of the two connections of a Bus, so that bulk data never queues in front of small changes.
type Class int

// The classes.
const (
	Prompt Class = iota
	Bulk
)

// Bus is one stay on a server or cluster. It does not reconnect.
type Bus struct {
	// ID is the address of this stay, for Knock.
	ID Nonce

	secret  *Secret
	prefix  string
	conns   [2]*nats.Conn
	notices chan *nats.Msg
	ctx     context.Context
	end     context.CancelCauseFunc
}

// Connect joins a bus, until ctx ends or a connection does. The caller must Close it.
func Connect(ctx context.Context, secret *Secret, target Target) (*Bus, error) {
	prefix, err := secret.subjectPrefix()
	if err != nil {
		return nil, err
	}
	b := &Bus{ID: NewNonce(), secret: secret, prefix: prefix, notices: make(chan *nats.Msg, queuedNotices)}
	b.ctx, b.end = context.WithCancelCause(ctx)
	if err := b.connect(target); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Bus) connect(target Target) (err error) {
	options := slices.Concat([]nats.Option{
		nats.Name("shmgraph"), nats.Timeout(connectTimeout), nats.SetCustomDialer(dialer{b.ctx}), nats.SkipHostLookup(),
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(missedPings), nats.FlusherTimeout(missedPings * pingInterval),
		nats.WriteBufferSize(1), // the publisher writes, which saves waking a goroutine for it
	}, target.Options, []nats.Option{
		nats.NoReconnect(), nats.NoEcho(), nats.RetryOnFailedConnect(false),
		nats.ClosedHandler(func(conn *nats.Conn) { b.end(cmp.Or(conn.LastError(), nats.ErrConnectionClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // a pipe notices that by itself
				b.end(err)
			}
		}),
	})
	for class := range b.conns {
		if b.conns[class], err = nats.Connect(target.URL, options...); err != nil {
			return err
		}
		if most := b.conns[class].MaxPayload(); most < minPayload {
			return fmt.Errorf("the server's max_payload is %d bytes, and %d are needed", most, minPayload)
		}
	}
	for _, subject := range []string{b.prefix + everyone, b.subject(b.ID, "")} {
		if _, err := b.conns[Prompt].ChanSubscribe(subject, b.notices); err != nil {
			return err
		}
	}
	return nil
}

// Explain names the cause of an error that Connect gave for a Peer.
func Explain(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return ErrOtherKey
	}
	if errors.Is(err, nats.ErrNoServers) || errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("nothing listens there")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return errors.New("what listens there is not shmgraph sync")
	}
	return err
}

// Context ends with the bus, and its cause says why.
func (b *Bus) Context() context.Context { return b.ctx }

// Close leaves the bus.
func (b *Bus) Close() {
	b.end(nil)
	for _, conn := range b.conns {
		if conn != nil {
			conn.Close()
		}
	}
}

// Announce sends a notice to all others on the bus, or ends the bus.
func (b *Bus) Announce(notice []byte) {
	if _, err := b.notify(Prompt, b.prefix+everyone, notice); err != nil {
		b.end(err)
	}
}

// Flush returns when the server has what was announced, or the bus has ended.
func (b *Bus) Flush() error {
	ctx, cancel := context.WithTimeout(b.ctx, connectTimeout)
	defer cancel()
	return b.conns[Prompt].FlushWithContext(ctx)
}

func (b *Bus) notify(class Class, subject string, notice []byte) (sent int, err error) {
	sealed, err := b.secret.sealNotice(notice)
	if err != nil {
		return 0, err
	}
	return len(sealed), b.conns[class].Publish(subject, sealed)
}

// NextNotice waits for a notice that was sealed with the secret. It may be the replay of an old one.
func (b *Bus) NextNotice() ([]byte, error) {
	for {
		select {
		case message := <-b.notices:
			if notice, err := b.secret.openNotice(message.Data); err == nil {
				return notice, nil
			}
		case <-b.ctx.Done():
			return nil, context.Cause(b.ctx)
		}
	}
}

func (b *Bus) subject(name Nonce, suffix string) string {
	return b.prefix + hex.EncodeToString(name[:]) + suffix
}

// dialer makes connections that end with ctx, so that nothing waits for a time-out then.
type dialer struct{ ctx context.Context }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	return conn, nil
}
