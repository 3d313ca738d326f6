package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

// The benchmarks run two hosts on loopback, as four processes: the benchmark is the near host's agent, and the
// far host's agent watches. Each host's replica is a process too, and the far one listens.

// The subjects of bare NATS messages.
const toAgent, toServer = "agent", "server"

var sentAt = graph.NewKey[uint64]("sent")

// replicaRole takes a directory, a graph and any peers, and prints its address.
var replicaRole = proctest.Register("replica", func(args []string) error {
	return onGraph(args, func(g *graph.Graph, key Key, log *delays) error {
		r, err := Start(g, Settings{Key: key, Listen: loopback, Peers: args[2:]})
		if err != nil {
			return err
		}
		proctest.Say(r.Addr())
		return log.followBare(r.server.Target(), toServer)
	})
})

// watcherRole takes a directory, a graph and a server's address.
var watcherRole = proctest.Register("watcher", func(args []string) error {
	return onGraph(args, func(g *graph.Graph, key Key, log *delays) error {
		target, err := bus.Peer(key.secret, args[2])
		defer proctest.Say("ready")
		return errors.Join(err, log.followBare(target, toAgent), log.followGraph(g))
	})
})

// onGraph calls start, and then prints the delays of each kind that the benchmark asks for.
func onGraph(args []string, start func(*graph.Graph, Key, *delays) error) error {
	key, err := ReadKey(keyFixture)
	if err != nil {
		return err
	}
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: args[1]})
	if err != nil {
		return err
	}
	var log delays
	if err := start(g, key, &log); err != nil {
		return err
	}
	for kind, ok := proctest.Hear(); ok; kind, ok = proctest.Hear() {
		proctest.Say(log.take(kind)...)
	}
	return nil
}

// delays has, by kind, how long timed messages took. A kind is a subject, or a node's name up to a slash.
type delays struct {
	sync.Mutex
	byKind map[string][]int64
}

func (d *delays) add(kind string, sent uint64, arrived int64) {
	d.Lock()
	defer d.Unlock()
	if d.byKind == nil {
		d.byKind = map[string][]int64{}
	}
	d.byKind[kind] = append(d.byKind[kind], arrived-int64(sent))
}

// take returns the count, the median and the 99th percentile, and starts afresh.
func (d *delays) take(kind string) []any {
	d.Lock()
	defer d.Unlock()
	sorted := slices.Sorted(slices.Values(d.byKind[kind]))
	delete(d.byKind, kind)
	if len(sorted) == 0 {
		return []any{0, 0, 0}
	}
	return []any{len(sorted), sorted[len(sorted)/2], sorted[len(sorted)*99/100]}
}

func (d *delays) followBare(server bus.Target, subject string) error {
	conn, err := nats.Connect(server.URL, server.Options...)
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(subject, func(m *nats.Msg) { d.add(subject, binary.LittleEndian.Uint64(m.Data), lww.Now()) })
	return errors.Join(err, conn.Flush())
}

func (d *delays) followGraph(g *graph.Graph) error {
	watcher, err := g.Watch(graph.Filter{Attrs: []string{sentAt.Name()}})
	if err != nil {
		return err
	}
	go func() {
		for event, err := watcher.Next(context.Background()); err == nil; event, err = watcher.Next(context.Background()) {
			if sent, err := sentAt.Get(event.Node); err == nil {
				kind, _, _ := strings.Cut(event.Name, "/")
				d.add(kind, sent, lww.Now())
			}
		}
	}()
	return nil
}

type benchPair struct {
	*host
	far              *host
	server, watching *proctest.Process
	bare             *nats.Conn
}

func newBenchPair(b *testing.B) *benchPair {
	dir := graphtest.Dir(b)
	open := func(name string) *host {
		return &host{Graph: graphtest.Attach(b, graph.GraphSettings{Dir: dir, Name: name, Host: name, Strategy: graph.MVRegister}), t: b}
	}
	p := &benchPair{host: open("near"), far: open("far")}
	p.server = proctest.Start(b, replicaRole, dir, "far")
	address := p.server.Read()
	proctest.Start(b, replicaRole, dir, "near", address).Read()
	p.watching = proctest.Start(b, watcherRole, dir, "far", address)
	p.watching.Read()

	key, err := ReadKey(keyFixture)
	require.NoError(b, err)
	target, err := bus.Peer(key.secret, address)
	require.NoError(b, err)
	p.bare, err = nats.Connect(target.URL, target.Options...)
	require.NoError(b, err)
	b.Cleanup(p.bare.Close)
	return p
}

// settle waits until the far host has everything, and returns how many bytes it has been sent.
func (p *benchPair) settle() int64 {
	converge(p.host, p.far)
	time.Sleep(2 * upkeep) // for a fresh status
	return p.readStatus().Peers[0].SentBytes
}

func delaysAt(b *testing.B, process *proctest.Process, kind string) (count int, p50, p99 float64) {
	process.Send(kind)
	_, err := fmt.Sscan(process.Read(), &count, &p50, &p99)
	require.NoError(b, err)
	require.Positive(b, count)
	return count, p50, p99
}
