package replica

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/replica/internal/natstest"
)

func (h *host) awaitPeers(names ...string) {
	h.t.Helper()
	h.await(fmt.Sprint("the peers ", names), func() bool {
		connected := slices.DeleteFunc(h.replica.Status().Peers, func(p Peer) bool { return !p.Connected })
		return slices.EqualFunc(connected, names, func(p Peer, name string) bool { return p.Host == name })
	})
}

func TestAClusterWithAPasswordAndASmallPayloadOutlivesOneServer(t *testing.T) {
	t.Parallel()
	member := func(options *server.Options) {
		options.Username, options.Password, options.MaxPayload = "robot", "sesame", 4096
		options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT}
	}
	first := natstest.Start(t, member)
	second := natstest.Start(t, member, func(options *server.Options) {
		options.Routes = server.RoutesFromStr("nats://" + first.ClusterAddr().String())
	})
	url := func(addr net.Addr) string { return "nats://robot:sesame@" + addr.String() }
	a := newHost(t, "a").start(Settings{NATS: url(first.Addr()) + "," + url(second.Addr())})
	b := newHost(t, "b").start(Settings{NATS: url(second.Addr())})
	a.insert("camera", image.Is(noise(2<<20)))
	converge(a, b)

	first.Shutdown()
	a.insert("later")
	converge(a, b)
	assert.Equal(t, 2, b.nodes())
	assert.NotContains(t, a.replica.Status().Routes[0].Address, "sesame")

	refused := newHost(t, "c").start(Settings{NATS: second.ClientURL()})
	refused.await("the refusal", func() bool {
		return strings.Contains(strings.ToLower(refused.replica.Status().Routes[0].Error), "authorization")
	})
}

func TestHostsOnAClusterExchangeThroughHubs(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t).ClientURL()
	var hosts []*host
	for _, name := range []string{"d", "c", "b", "a"} {
		hosts = append(hosts, newHost(t, name).start(Settings{NATS: url}))
	}
	d, c, b, a := hosts[0], hosts[1], hosts[2], hosts[3]
	d.awaitPeers("a", "b")
	b.awaitPeers("a", "c", "d")

	a.stop()
	d.awaitPeers("b", "c")

	e := newHost(t, "e").start(Settings{NATS: url, Hub: true})
	d.awaitPeers("e")
	b.awaitPeers("e")
	d.insert("from d")
	converge(b, c, d, e)
	assert.Equal(t, 1, b.nodes())
}

// startFleet links so many hosts: on a cluster, or with each naming the one before it and the one at half its number.
func startFleet(t testing.TB, size int, onCluster bool) (hosts []*host) {
	var url string
	if onCluster {
		url = natstest.Start(t).ClientURL()
	}
	for i := range size {
		switch h := newHost(t, fmt.Sprintf("host%02d", i)); {
		case onCluster:
			hosts = append(hosts, h.start(Settings{NATS: url}))
		case i == 0:
			hosts = append(hosts, h.join())
		default:
			hosts = append(hosts, h.join(hosts[i-1].addr(), hosts[i/2].addr()))
		}
	}
	return hosts
}

// writeEverywhere has each host insert nodes of its own and write to one that all share.
func writeEverywhere(t testing.TB, hosts []*host, round, nodes int) {
	for i, h := range hosts {
		for n := range nodes {
			h.insert(fmt.Sprint(round, "/", i, "/", n), count.Is(uint64(n)))
		}
		require.NoError(t, count.Set(h.node("shared"), uint64(i)))
	}
}

func Test32SitesConverge(t *testing.T) {
	for name, onCluster := range map[string]bool{"peers": false, "cluster": true} {
		t.Run(name, func(t *testing.T) {
			hosts := startFleet(t, 32, onCluster)
			hosts[0].insert("shared")
			converge(hosts...)
			writeEverywhere(t, hosts, 0, 5)
			converge(hosts...)
			for _, h := range hosts {
				assert.Equal(t, 1+32*5, h.nodes())
				assert.Equal(t, get(hosts[0], "shared", count), get(h, "shared", count))
			}
		})
	}
}
