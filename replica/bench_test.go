package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// The benchmarks run two hosts as two processes on loopback. The far one listens.

const bareSubject = "bare"

var sentAt = graph.NewKey[uint64]("sent")

// farHost prints its address, and then the delays of each kind that it is asked for. A write's kind is its node's
// name, up to a slash.
var farHost = proctest.Register("far host", func(args []string) error {
	key, err := ReadKey(keyFixture)
	if err != nil {
		return err
	}
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: "far", Host: "far", Strategy: graph.MVRegister})
	if err != nil {
		return err
	}
	defer g.Close()
	r, err := Start(g, Settings{Key: key, Listen: loopback})
	if err != nil {
		return err
	}
	defer r.Close()
	var log delays
	if err := errors.Join(log.followBare(r.server.Target()), log.followGraph(g)); err != nil {
		return err
	}
	proctest.Say(r.Addr())
	for kind, ok := proctest.Hear(); ok; kind, ok = proctest.Hear() {
		proctest.Say(log.take(kind)...)
	}
	return nil
})

// delays has, by kind, how long timed messages took.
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

func (d *delays) followBare(server bus.Target) error {
	conn, err := nats.Connect(server.URL, server.Options...)
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(bareSubject, func(m *nats.Msg) { d.add("bare", binary.LittleEndian.Uint64(m.Data), lww.Now()) })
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
	b   *testing.B
	far *proctest.Process
	// farGraph is the far host's graph, which shares this machine.
	farGraph *host
	bare     *nats.Conn
}

func newBenchPair(b *testing.B) *benchPair {
	key, err := ReadKey(keyFixture)
	require.NoError(b, err)
	dir := graphtest.Dir(b)
	p := &benchPair{b: b, far: proctest.Start(b, farHost, dir)}
	address := p.far.Read()
	p.host = newHost(b, "near").start(Settings{Key: key, Peers: []string{address}})
	p.farGraph = &host{Graph: graphtest.Attach(b, graph.GraphSettings{Dir: dir, Name: "far"}), t: b}
	target, err := bus.Peer(key.secret, address)
	require.NoError(b, err)
	p.bare, err = nats.Connect(target.URL, target.Options...)
	require.NoError(b, err)
	b.Cleanup(p.bare.Close)
	return p
}

func (p *benchPair) settle() {
	p.await("rest", func() bool { return p.peer("far").InStep })
}

func (p *benchPair) delays(kind string) (count int, p50, p99 float64) {
	p.far.Send(kind)
	_, err := fmt.Sscan(p.far.Read(), &count, &p50, &p99)
	require.NoError(p.b, err)
	require.Positive(p.b, count)
	return count, p50, p99
}

// BenchmarkThroughput writes each attribute once a round, and waits until all have arrived, so none is left out.
func BenchmarkThroughput(b *testing.B) {
	for _, shape := range []struct{ nodes, attrs int }{{1000, 10}, {10_000, 10}, {20_000, 1}} {
		b.Run(fmt.Sprintf("%d_nodes_of_%d", shape.nodes, shape.attrs), func(b *testing.B) {
			p := newBenchPair(b)
			var keys []graph.Key[uint64]
			for i := range shape.attrs {
				keys = append(keys, graph.NewKey[uint64]("attr"+strconv.Itoa(i)))
			}
			var nodes, farNodes []graph.Node
			for i := range shape.nodes {
				nodes = append(nodes, p.insert("node"+strconv.Itoa(i)))
			}
			p.settle()
			for _, node := range nodes {
				farNodes = append(farNodes, p.farGraph.node(node.Name()))
			}
			round, before := uint64(0), p.peer("far").SentBytes
			for b.Loop() {
				round++
				for _, node := range nodes {
					for _, key := range keys {
						if err := key.Set(node, round); err != nil {
							b.Fatal(err)
						}
					}
				}
				for _, node := range farNodes {
					for _, key := range keys {
						for value, _ := key.Get(node); value != round; value, _ = key.Get(node) {
							time.Sleep(200 * time.Microsecond)
						}
					}
				}
			}
			changes := float64(b.N * shape.nodes * shape.attrs)
			b.ReportMetric(changes/b.Elapsed().Seconds(), "changes/s")
			b.ReportMetric(float64(p.peer("far").SentBytes-before)/changes, "bytes/change")
		})
	}
}

// BenchmarkLatency times a write until a sleeping watcher on the far host has read it. In turn with it, a plain
// NATS client with the default options publishes to a subscriber there, through the same server and the same TLS.
func BenchmarkLatency(b *testing.B) {
	p := newBenchPair(b)
	node := p.insert("small")
	p.settle()
	payload := make([]byte, 64)
	for b.Loop() {
		require.NoError(b, sentAt.Set(node, uint64(lww.Now())))
		time.Sleep(time.Millisecond)
		binary.LittleEndian.PutUint64(payload, uint64(lww.Now()))
		require.NoError(b, p.bare.Publish(bareSubject, payload))
		time.Sleep(time.Millisecond)
	}
	_, graphP50, graphP99 := p.delays("small")
	_, bareP50, _ := p.delays("bare")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(graphP50/1e3, "p50-µs")
	b.ReportMetric(graphP99/1e3, "p99-µs")
	b.ReportMetric(bareP50/1e3, "nats-p50-µs")
	b.ReportMetric(graphP50/bareP50, "x-nats")
}

// BenchmarkSmallBesideLarge times small writes while a camera publishes 5 MB thirty times a second. Each goes to
// a node of its own in turn, so a late one is not hidden by the next.
func BenchmarkSmallBesideLarge(b *testing.B) {
	p := newBenchPair(b)
	var nodes []graph.Node
	for i := range 500 {
		nodes = append(nodes, p.insert("small/"+strconv.Itoa(i)))
	}
	camera, frame := p.insert("large"), noise(5_000_000)
	p.settle()
	ctx, stop := context.WithCancel(b.Context())
	var filming sync.WaitGroup
	filming.Go(func() {
		for tick := time.Tick(time.Second / 30); ctx.Err() == nil; <-tick {
			binary.LittleEndian.PutUint64(frame, uint64(lww.Now()))
			if err := camera.Set(image.Is(frame), sentAt.Is(uint64(lww.Now()))); err != nil {
				b.Error(err)
			}
		}
	})
	for i := 0; b.Loop(); i++ {
		require.NoError(b, sentAt.Set(nodes[i%len(nodes)], uint64(lww.Now())))
		time.Sleep(time.Millisecond)
	}
	stop()
	filming.Wait()
	p.settle()
	_, p50, p99 := p.delays("small")
	frames, frameP50, _ := p.delays("large")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p50/1e6, "p50-ms")
	b.ReportMetric(p99/1e6, "p99-ms")
	b.ReportMetric(float64(frames)/b.Elapsed().Seconds(), "frames/s")
	b.ReportMetric(frameP50/1e6, "frame-p50-ms")
}

// Benchmark32Sites times how long 32 sites in one process take to agree on 10 new nodes of each, and on one that all write.
func Benchmark32Sites(b *testing.B) {
	for _, topology := range []string{"peers", "cluster"} {
		b.Run(topology, func(b *testing.B) {
			hosts := startFleet(b, 32, topology == "cluster")
			hosts[0].insert("shared")
			converge(hosts...)
			for round := 0; b.Loop(); round++ {
				writeEverywhere(b, hosts, round, 10)
				converge(hosts...)
			}
		})
	}
}
