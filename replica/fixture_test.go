package replica

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

const (
	forever  = 2 * time.Minute // only turns a hang into a failure
	loopback = "127.0.0.1:0"
)

var (
	testKey = NewKey()
	count   = graph.NewKey[uint64]("count")
	label   = graph.NewKey[string]("label")
	image   = graph.NewKey[[]byte]("image")
)

func TestMain(m *testing.M) { proctest.Main(m) }

// host is a graph, and a replica of it once it is started.
type host struct {
	*graph.Graph
	t       testing.TB
	replica *Replica
}

func newHost(t testing.TB, name string, adjust ...func(*graph.GraphSettings)) *host {
	t.Helper()
	settings := graphtest.Settings(t)
	settings.Strategy, settings.Host = graph.MVRegister, name
	for _, change := range adjust {
		change(&settings)
	}
	return &host{Graph: graphtest.Attach(t, settings), t: t}
}

func (h *host) start(settings Settings) *host {
	h.t.Helper()
	if settings.Key.secret == nil {
		settings.Key = testKey
	}
	r, err := Start(h.Graph, settings)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { assert.NoError(h.t, r.Close()) })
	h.replica = r
	return h
}

// join listens, and connects to the given addresses.
func (h *host) join(peers ...string) *host { return h.start(Settings{Listen: loopback, Peers: peers}) }

func (h *host) addr() string { return h.replica.Addr() }

func (h *host) stop() { require.NoError(h.t, h.replica.Close()) }

func newPair(t testing.TB) (a, b *host) {
	a = newHost(t, "a").join()
	return a, newHost(t, "b").join(a.addr())
}

func (h *host) insert(name string, attrs ...graph.Attr) graph.Node {
	h.t.Helper()
	node, err := h.InsertNode(name, "thing", attrs...)
	require.NoError(h.t, err)
	return node
}

func (h *host) node(name string) graph.Node {
	h.t.Helper()
	node, err := h.NodeByName(name)
	require.NoError(h.t, err)
	return node
}

// get returns the zero value for a node or attribute that is not there.
func get[T graph.Storable](h *host, name string, key graph.Key[T]) (value T) {
	node, err := h.NodeByName(name)
	if err == nil {
		value, err = key.Get(node)
	}
	if !errors.Is(err, graph.ErrNotFound) {
		require.NoError(h.t, err)
	}
	return value
}

func (h *host) nodes() int {
	stats, err := h.Stat()
	require.NoError(h.t, err)
	return stats.Nodes
}

// peer returns the zero value if there is no such peer.
func (h *host) peer(name string) Peer {
	for _, p := range h.replica.Status().Peers {
		if p.Host == name {
			return p
		}
	}
	return Peer{}
}

func (h *host) await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(forever); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.Failf(h.t, "timed out", "waiting for %s: %+v", what, h.readStatus())
		}
	}
}

// exportedRoot is quick, and leaves out the latest local writes.
func (h *host) exportedRoot() graph.Digest {
	root, err := h.Root()
	require.NoError(h.t, err)
	return root
}

func (h *host) root() graph.Digest {
	tree, err := h.Merkle()
	require.NoError(h.t, err)
	return tree.Root()
}

func agree(hosts []*host, root func(*host) graph.Digest) bool {
	first := root(hosts[0])
	return !slices.ContainsFunc(hosts[1:], func(h *host) bool { return root(h) != first })
}

// converge waits until the graphs are equal, and requires that cursors alone have made them so.
func converge(hosts ...*host) {
	first := hosts[0]
	first.t.Helper()
	first.await("equal graphs", func() bool { return agree(hosts, (*host).exportedRoot) && agree(hosts, (*host).root) })
	for _, h := range hosts {
		status := h.readStatus()
		if h.replica != nil {
			status = h.replica.Status() // which is fresher
		}
		for _, p := range status.Peers {
			assert.Zero(h.t, p.Repaired, "rows that the cursor for %s missed", p.Host)
		}
	}
}

// cable forwards connections to an address, and can be slow or cut.
type cable struct {
	net.Listener
	bytesPerSecond atomic.Int64 // 0 is no limit
	carried        atomic.Int64

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func newCable(t testing.TB, to string) *cable {
	listener, err := net.Listen("tcp", loopback)
	require.NoError(t, err)
	c := &cable{Listener: listener}
	t.Cleanup(func() { _ = listener.Close(); c.setCut(true) })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			c.connect(near, to)
		}
	}()
	return c
}

func (c *cable) addr() string { return c.Addr().String() }

func (c *cable) connect(near net.Conn, to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isCut {
		if far, err := net.Dial("tcp", to); err == nil {
			c.conns = append(c.conns, near, far)
			go c.forward(near, far)
			go c.forward(far, near)
			return
		}
	}
	_ = near.Close()
}

func (c *cable) forward(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if rate := c.bytesPerSecond.Load(); rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		c.carried.Add(int64(n))
		_, _ = to.Write(buffer[:n])
	}
}

func (c *cable) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut = cut; cut {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
		c.conns = nil
	}
}
