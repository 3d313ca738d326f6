package bus

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/replica/internal/natstest"
)

var secret, otherSecret = &Secret{1}, &Secret{2}

func listen(t *testing.T) *Server {
	t.Helper()
	s, err := Listen(secret, "127.0.0.1", 0)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func join(t *testing.T, target Target) *Bus {
	t.Helper()
	b, err := Connect(t.Context(), secret, target)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	require.NoError(t, b.Flush())
	return b
}

func peer(t *testing.T, secret *Secret, address string) Target {
	t.Helper()
	target, err := Peer(secret, address)
	require.NoError(t, err)
	return target
}

func receive(t *testing.T, p *Pipe) []byte {
	t.Helper()
	message, err := p.Receive(t.Context(), time.After(time.Minute))
	require.NoError(t, err)
	return message
}

func openPipe(t *testing.T, from, to *Bus, name Nonce) (near, far *Pipe) {
	t.Helper()
	near, err := from.Knock(Bulk, to.ID, name, name[:], new(Meter))
	require.NoError(t, err)
	notice, err := to.NextNotice()
	require.NoError(t, err)
	far, err = to.Accept(Bulk, Nonce(notice), new(Meter))
	require.NoError(t, err)
	require.NoError(t, far.Send([]byte("welcome")))
	require.Equal(t, "welcome", string(receive(t, near)))
	return near, far
}

func TestHostsWithTheKeyTalkThroughAnEmbeddedServer(t *testing.T) {
	s := listen(t)
	near, far := openPipe(t, join(t, peer(t, secret, s.Addr())), join(t, s.Target()), NewNonce())
	require.NoError(t, near.Send([]byte("hello")))
	assert.Equal(t, "hello", string(receive(t, far)))
	assert.Zero(t, s.Refused())
}

func TestAnEmbeddedServerSaysNothingToAClientWithoutTheKey(t *testing.T) {
	s := listen(t)
	other, err := otherSecret.tlsConfig()
	require.NoError(t, err)
	for name, wrap := range map[string]func(net.Conn) net.Conn{
		"no TLS":         func(c net.Conn) net.Conn { return c },
		"no certificate": func(c net.Conn) net.Conn { return tls.Client(c, &tls.Config{InsecureSkipVerify: true}) },
		"another key": func(c net.Conn) net.Conn {
			return tls.Client(c, &tls.Config{InsecureSkipVerify: true, Certificates: other.Certificates})
		},
	} {
		t.Run(name, func(t *testing.T) {
			raw, err := net.Dial("tcp", s.Addr())
			require.NoError(t, err)
			defer raw.Close()
			conn := wrap(raw)
			_, _ = conn.Write([]byte("CONNECT {}\r\nSUB > 1\r\nPING\r\n"))
			answer := make([]byte, 4)
			_, _ = io.ReadFull(conn, answer)
			assert.NotContains(t, []string{"INFO", "PONG", "+OK\r"}, string(answer))
		})
	}
	assert.Eventually(t, func() bool { return s.Refused() == 2 }, time.Minute, time.Millisecond, "those that spoke TLS")
}

func TestAFailedConnectionNamesItsCause(t *testing.T) {
	_, err := Connect(t.Context(), otherSecret, peer(t, otherSecret, listen(t).Addr()))
	assert.ErrorIs(t, Explain(err), ErrOtherKey)

	_, err = Connect(t.Context(), secret, peer(t, secret, natstest.Start(t).Addr().String()))
	assert.ErrorContains(t, Explain(err), "not shmgraph sync")

	_, err = Connect(t.Context(), secret, Target{URL: natstest.Start(t, natstest.MaxPayload(512)).ClientURL()})
	assert.ErrorContains(t, err, "max_payload")
}

func TestATakenPortIsAnError(t *testing.T) {
	_, err := Listen(secret, "127.0.0.1", listen(t).nats.Addr().(*net.TCPAddr).Port)
	assert.ErrorContains(t, err, "address already in use")
}

func TestABusEndsWithItsServer(t *testing.T) {
	s := listen(t)
	b := join(t, peer(t, secret, s.Addr()))
	s.Close()
	_, err := b.NextNotice()
	assert.Error(t, err)
}

func TestMessagesAreCutToTheServersPayload(t *testing.T) {
	target := Target{URL: natstest.Start(t, natstest.MaxPayload(minPayload)).ClientURL()}
	near, far := openPipe(t, join(t, target), join(t, target), NewNonce())
	room := minPayload - frameOverhead
	for _, size := range []int{0, 1, room, room + 1, 2 * room, 300_000} {
		message := bytes.Repeat([]byte{byte(size)}, size)
		require.NoError(t, near.Send(message))
		assert.Equal(t, message, receive(t, far))
	}
}

// captured returns what p sends for a message, and keeps it from the other end.
func captured(t *testing.T, p, other *Pipe, message string) []byte {
	t.Helper()
	require.NoError(t, p.Send([]byte(message)))
	return (<-other.frames).Data
}

func TestAPipeTakesEachFrameOnceAndOnlyItsOwn(t *testing.T) {
	url := natstest.Start(t).ClientURL()
	a, b, name := join(t, Target{URL: url}), join(t, Target{URL: url}), NewNonce()
	near, far := openPipe(t, a, b, name)
	stale := captured(t, near, far, "of an earlier pipe of that name")
	near.Close()
	far.Close()

	near, far = openPipe(t, a, b, name)
	first, second := captured(t, near, far, "first"), captured(t, near, far, "second")
	reflected := captured(t, far, near, "of the other direction")
	changed := slices.Clone(first)
	changed[numberBytes] ^= 1
	assert.NotContains(t, string(first), "first")
	for _, frame := range [][]byte{nil, []byte("short"), stale, reflected, changed, first, first, second} {
		far.frames <- &nats.Msg{Data: slices.Clone(frame)}
	}
	assert.Equal(t, "first", string(receive(t, far)))
	assert.Equal(t, "second", string(receive(t, far)))

	captured(t, near, far, "lost")
	require.NoError(t, near.Send([]byte("after the gap")))
	_, err := far.Receive(t.Context(), nil)
	assert.ErrorIs(t, err, ErrGap)
}

func TestANoticeWithoutTheKeyIsIgnored(t *testing.T) {
	url := natstest.Start(t).ClientURL()
	a, b := join(t, Target{URL: url}), join(t, Target{URL: url})
	forged, err := otherSecret.sealNotice([]byte("forged"))
	require.NoError(t, err)
	for _, data := range [][]byte{nil, []byte("plain"), forged} {
		require.NoError(t, a.conns[Prompt].Publish(a.prefix+everyone, data))
	}
	a.Announce([]byte("true"))
	notice, err := b.NextNotice()
	require.NoError(t, err)
	assert.Equal(t, "true", string(notice))
}
