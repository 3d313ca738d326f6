package peers

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bench/internal/delivery"
	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// serve runs a server until the benchmark ends, and returns once it has printed that it is ready.
func serve(b *testing.B, ready string, line ...string) {
	server := exec.Command(line[0], line[1:]...)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := server.StdoutPipe()
	require.NoError(b, err)
	server.Stderr = server.Stdout
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		if b.Failed() { // on SIGTERM, RouDi would signal the ids of clients that have died
			_ = server.Process.Kill()
		}
		_ = server.Process.Signal(syscall.SIGTERM)
		said, _ := io.ReadAll(output)
		assert.NoError(b, server.Wait(), "%s", said)
	})
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); said = append(said, lines.Text()) {
		if strings.Contains(strings.ToLower(lines.Text()), ready) {
			return
		}
	}
	b.Fatalf("%s has ended: %q", line[0], said)
}

func serveRedis(b *testing.B, dir string) {
	serve(b, "ready to accept", "redis-server", "--port", "0", "--unixsocket", redisSocket(dir), "--dir", dir, "--save", "", "--appendonly", "no")
}

// lockedMap is what the threads of one process would share. It has an entry for each attribute.
type lockedMap struct {
	sync.Mutex
	values map[int]float32
	world  *reference.World
}

const attrsPerNode = 10

func newLockedMap(w *reference.World) *lockedMap {
	m := &lockedMap{values: map[int]float32{}, world: w}
	for key := range reference.Nodes * attrsPerNode {
		m.values[key] = 1
	}
	return m
}

func (m *lockedMap) write(n int) error {
	for i := range n {
		m.Lock()
		m.values[m.world.NextIndex()*attrsPerNode] = float32(i)
		m.Unlock()
	}
	return nil
}

func (m *lockedMap) read(n int) error {
	for range n {
		m.Lock()
		_, found := m.values[m.world.NextIndex()*attrsPerNode]
		m.Unlock()
		if !found {
			return graph.ErrNotFound
		}
	}
	return nil
}

type peer struct {
	name  string
	batch int
	run   func(n int) error
}

// compare reports each peer's time, and how many times as fast shmgraph is.
func compare(b *testing.B, w *reference.World, ours reference.Side, peers ...peer) {
	serveRedis(b, w.Settings.Dir)
	require.NoError(b, redisOpen(w.Settings.Dir))
	defer redisClose()
	require.NoError(b, redisFill())
	require.NoError(b, lmdbOpen(w.Settings.Dir))
	defer lmdbClose()

	sides := []reference.Side{ours}
	for _, p := range peers {
		sides = append(sides, reference.Side{Batch: p.batch, Run: p.run})
	}
	times := reference.InTurn(b, sides...)
	for i, p := range peers {
		b.ReportMetric(times[i+1], p.name+"-ns")
		b.ReportMetric(times[i+1]/times[0], "x-"+p.name)
	}
}

// BenchmarkWrite writes one attribute, so that any other agent can read it once the call returns.
// The pipelined writes are known to have arrived only by the hundred.
func BenchmarkWrite(b *testing.B) {
	reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
		w := reference.New(b, strategy, reference.Nodes)
		compare(b, w, w.Writes(), peer{"lmdb", 1000, lmdbWrite}, peer{"redis", 20, redisWrite},
			peer{"redis-pipelined", 500, redisWritePipelined}, peer{"map", 16_000, newLockedMap(w).write})
	})
}

// BenchmarkRead reads the latest value of one attribute.
func BenchmarkRead(b *testing.B) {
	reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
		w := reference.New(b, strategy, reference.Nodes)
		compare(b, w, w.Reads(), peer{"lmdb", 4000, lmdbRead}, peer{"redis", 20, redisRead}, peer{"map", 16_000, newLockedMap(w).read})
	})
}

// BenchmarkDelivery times a value until another process has it in hand. The others have one topic, so the graph
// has one node.
func BenchmarkDelivery(b *testing.B) {
	for _, mode := range delivery.Modes {
		b.Run(string(mode), func(b *testing.B) {
			reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
				w := reference.New(b, strategy, 1)
				serve(b, "ready for clients", "iox-roudi", "--log-level", "error", "--config-file", "roudi.toml")
				routes := []string{delivery.Graph, delivery.Bare, iceoryx}
				if mode == delivery.Sleeping {
					serveRedis(b, w.Settings.Dir)
					routes = append(routes, redis)
				}
				medians := delivery.Measure(b, w, mode, routes...)
				ours := medians[delivery.Graph]
				b.ReportMetric(ours.Read, "ns/op")
				b.ReportMetric(ours.Heard, "event-ns")
				for _, name := range routes[1:] {
					b.ReportMetric(medians[name].Read, name+"-ns")
					b.ReportMetric(medians[name].Read/ours.Read, "x-"+name)
				}
			})
		})
	}
}
