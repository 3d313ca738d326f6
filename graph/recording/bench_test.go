package recording_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func populate(b *testing.B, size int) (*graph.Graph, []graph.Node) {
	g, nodes := graphtest.Open(b), make([]graph.Node, size)
	attrs := []graph.Attr{count.Is(0)}
	for i := range 9 {
		attrs = append(attrs, attr(fmt.Sprint("attr", i), float32(i)))
	}
	for i := range nodes {
		nodes[i] = insert(b, g, uint64(i), fmt.Sprint("node", i), "thing", attrs...)
		link(b, g, nodes[i/2], nodes[i], "has")
	}
	return g, nodes
}

func cpuTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now)
	return time.Duration(now.Nano())
}

// BenchmarkWriter gives the CPU time of a writer with a recorder as a multiple of that without one.
func BenchmarkWriter(b *testing.B) {
	g, nodes := populate(b, 1000)
	for _, c := range []struct {
		name  string
		burst int
		pause time.Duration
	}{{"100_each_ms", 100, time.Millisecond}, {"flat_out", 20_000, 0}} {
		b.Run(c.name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			var alone, recorded time.Duration
			write := func(total *time.Duration) {
				for round := range 50 {
					start := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
					for i := range c.burst {
						if err := count.Set(nodes[(round*c.burst+i)%len(nodes)], 1); err != nil {
							b.Fatal(err)
						}
					}
					*total += cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - start
					time.Sleep(c.pause)
				}
			}
			for b.Loop() {
				write(&alone)
				record(b, g, recording.Options{}, func() { write(&recorded) })
			}
			b.ReportMetric(float64(alone)/float64(b.N*50*c.burst), "ns/write-alone")
			b.ReportMetric(float64(recorded)/float64(alone), "x-recorded")
		})
	}
}

// BenchmarkRecorder gives the share of a core that recording takes, with what it records.
func BenchmarkRecorder(b *testing.B) {
	g, nodes := populate(b, 1000)
	image, noise := make([]byte, 640*480*3), rand.New(rand.NewPCG(1, 2))
	for i := range image {
		image[i] = byte(i/3%640/4 + noise.IntN(4))
	}
	for _, c := range []struct {
		name   string
		period time.Duration
		attrs  []graph.Attr
	}{{"idle", time.Second, nil}, {"1_kHz", time.Millisecond, []graph.Attr{count.Is(1)}}, {"vga_30_Hz", time.Second / 30, []graph.Attr{attr("image", image)}}} {
		b.Run(c.name, func(b *testing.B) {
			recorder, err := recording.Start(g, io.Discard, recording.Options{})
			require.NoError(b, err)
			start, ticks := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID), time.Tick(c.period)
			for b.Loop() {
				<-ticks
				require.NoError(b, nodes[0].Set(c.attrs...))
			}
			_, err = recorder.Stop()
			require.NoError(b, err)
			b.ReportMetric(100*float64(cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)-start)/float64(b.Elapsed()), "%core")
		})
	}
}

func BenchmarkSnapshot(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			g, _ := populate(b, size)
			file, _ := record(b, g, recording.Options{}, func() {})
			b.Run("record", func(b *testing.B) {
				for b.Loop() {
					record(b, g, recording.Options{}, func() {})
				}
				b.ReportMetric(float64(len(file))/float64(size), "file-B/node")
			})
			b.Run("replay", func(b *testing.B) {
				for b.Loop() {
					begin(b, file, g, recording.Replace)
				}
			})
		})
	}
}
