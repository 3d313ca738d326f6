package replica

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/replica/internal/natstest"
)

func TestAPeerWithAnotherKeyOrNoneReadsAndWritesNothing(t *testing.T) {
	t.Parallel()
	stranger := newHost(t, "stranger").start(Settings{Key: NewKey(), Listen: loopback})
	a, address := newHost(t, "a").join(stranger.addr()), stranger.addr()
	stranger.stop()
	stranger.start(Settings{Key: NewKey(), Listen: address, Peers: []string{a.addr()}})
	a.insert("private")
	stranger.insert("planted")

	_, err := nats.Connect(a.addr(), nats.Timeout(200*time.Millisecond))
	require.Error(t, err, "a plain NATS client")
	for _, h := range []*host{a, stranger} {
		h.await("refusals both ways", func() bool {
			status := h.replica.Status()
			return status.Routes[0].Error == "it has another key" && status.Refused > 0
		})
		assert.Empty(t, h.replica.Status().Peers)
		assert.Equal(t, 1, h.nodes())
	}
}

func TestOthersOnASharedClusterReadAndWriteNothing(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t).ClientURL()
	onlooker, err := nats.Connect(url, nats.NoEcho())
	require.NoError(t, err)
	defer onlooker.Close()
	everything, err := onlooker.SubscribeSync(">")
	require.NoError(t, err)
	require.NoError(t, onlooker.Flush())

	a, b := newHost(t, "secret-a").start(Settings{NATS: url}), newHost(t, "secret-b").start(Settings{NATS: url})
	stranger := newHost(t, "stranger").start(Settings{Key: NewKey(), NATS: url})
	stranger.insert("planted")
	node := a.insert("secret-node", label.Is("secret-value"))
	converge(a, b)
	require.NoError(t, a.DeleteNode(node))
	converge(a, b)

	// The onlooker sends everything again: as it was, changed, and cut short.
	seen, _, err := everything.Pending()
	require.NoError(t, err)
	require.Greater(t, seen, 10)
	for range seen {
		message, err := everything.NextMsg(forever)
		require.NoError(t, err)
		assert.NotContains(t, message.Subject+string(message.Data), "secret-")
		changed := slices.Clone(message.Data)
		changed[len(changed)/2] ^= 1
		for _, data := range [][]byte{message.Data, changed, changed[:len(changed)/2]} {
			require.NoError(t, onlooker.Publish(message.Subject, data))
		}
	}
	require.NoError(t, onlooker.Flush())

	a.insert("afterwards", count.Is(1))
	b.await("a later change", func() bool { return get(b, "afterwards", count) == 1 })
	for _, h := range []*host{a, b, stranger} {
		assert.Equal(t, 1, h.nodes())
		quarantined, err := h.Quarantine()
		require.NoError(t, err)
		assert.Empty(t, quarantined)
	}
	assert.Empty(t, stranger.replica.Status().Peers)
}
