package replica

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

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
			before := p.settle()
			for _, node := range nodes {
				farNodes = append(farNodes, p.far.node(node.Name()))
			}
			round := uint64(0)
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
			b.ReportMetric(float64(p.settle()-before)/changes, "bytes/change")
		})
	}
}

// BenchmarkLatency times a write until the far host's sleeping agent has read it. In turn with it, the same agent
// publishes to the same agent by bare NATS, through the same server with the same TLS (x-nats), and to a subscriber
// inside that server's process, which is one hop short (x-nats-in-server).
func BenchmarkLatency(b *testing.B) {
	p := newBenchPair(b)
	node := p.insert("small")
	p.settle()
	payload := make([]byte, 64)
	for b.Loop() {
		require.NoError(b, sentAt.Set(node, uint64(lww.Now())))
		time.Sleep(time.Millisecond)
		for _, subject := range []string{toAgent, toServer} {
			binary.LittleEndian.PutUint64(payload, uint64(lww.Now()))
			require.NoError(b, p.bare.Publish(subject, payload))
			time.Sleep(time.Millisecond)
		}
	}
	_, graphP50, graphP99 := delaysAt(b, p.watching, "small")
	_, bareP50, _ := delaysAt(b, p.watching, toAgent)
	_, shortP50, _ := delaysAt(b, p.server, toServer)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(graphP50/1e3, "p50-µs")
	b.ReportMetric(graphP99/1e3, "p99-µs")
	b.ReportMetric(bareP50/1e3, "nats-p50-µs")
	b.ReportMetric(graphP50/bareP50, "x-nats")
	b.ReportMetric(graphP50/shortP50, "x-nats-in-server")
}

// BenchmarkSmallBesideLarge times small writes while a camera publishes 5 MB thirty times a second. Each goes to
// a node of its own in turn, so a late one is not hidden by the next. Bare NATS messages show what the load alone costs.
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
		require.NoError(b, p.bare.Publish(toAgent, binary.LittleEndian.AppendUint64(nil, uint64(lww.Now()))))
		time.Sleep(time.Millisecond)
	}
	stop()
	filming.Wait()
	p.settle()
	_, p50, p99 := delaysAt(b, p.watching, "small")
	_, _, bareP99 := delaysAt(b, p.watching, toAgent)
	frames, frameP50, _ := delaysAt(b, p.watching, "large")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p50/1e6, "p50-ms")
	b.ReportMetric(p99/1e6, "p99-ms")
	b.ReportMetric(bareP99/1e6, "nats-p99-ms")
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
