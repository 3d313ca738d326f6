package viewer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// watchedRole is a viewer with a page that has the scene, the inspector and a plot open, and never lags.
var watchedRole = agentRole("watched", func(ctx context.Context, g *graph.Graph) error {
	server, err := Listen(g, Options{Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx) })
	get := func(path string, reply any) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.origin()+path, nil)
		request.Header.Set("Authorization", "Bearer "+server.options.Token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", path, response.Status)
		}
		err = json.NewDecoder(response.Body).Decode(reply)
		_, _ = io.Copy(io.Discard, response.Body) // frees the connection
		return err
	}
	// The periods are the page's.
	follow := func(period time.Duration, load func() error) {
		group.Go(func() (err error) {
			for err == nil {
				start := time.Now()
				err = load()
				time.Sleep(period - time.Since(start))
			}
			return err
		})
	}
	var h hint
	var s struct {
		Version uint64
		Rest    float64
	}
	if err := errors.Join(get("/api/structure", new(struct{})), get("/api/scene", &s)); err != nil {
		return err
	}
	follow(0, func() error { return get(fmt.Sprint("/api/hint?after=", h.Tick), &h) })
	follow(33*time.Millisecond, func() error {
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(s.Rest * float64(time.Second))):
		}
		return get(fmt.Sprint("/api/scene?since=", s.Version), &s)
	})
	follow(100*time.Millisecond, func() error { return get(about("object", 500), new(inspection)) })
	follow(40*time.Millisecond, func() error { return get(about("numbers", 500, "attr", "speed", "count", "1"), new(sample)) })
	follow(time.Second, func() error { return get("/api/status", new(status)) })
	proctest.Say("ready")
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
})

// BenchmarkWriterBesideViewer times the writes of an agent with a core of its own, on 10,000 nodes: by turns alone,
// and with a viewer and its page on another core. Each iteration is one such pair, and it reports their medians.
func BenchmarkWriterBesideViewer(b *testing.B) {
	for _, load := range []struct {
		name  string
		write func(*crowd) error
		every time.Duration
	}{
		{"numbers/100k_a_second", (*crowd).writeNumbers, time.Millisecond},
		{"numbers/flat_out", (*crowd).writeNumbers, 0},
		{"poses/100k_a_second", (*crowd).writePoses, time.Millisecond},
		{"poses/flat_out", (*crowd).writePoses, 0},
	} {
		b.Run(load.name, func(b *testing.B) {
			settings := graphtest.Settings(b)
			c, err := newCrowd(graphtest.Attach(b, settings))
			require.NoError(b, err)
			b.Setenv("SHMGRAPH_DIR", settings.Dir)
			b.Setenv("SHMGRAPH_NAME", settings.Name)
			viewerCore, writerCore := twoCores(b)
			timeWrites := func() (mean, typical float64) {
				require.NoError(b, unix.SchedSetaffinity(0, writerCore))
				return nanosecondsPerWrite(b, func() error { return load.write(c) }, load.every)
			}
			var alone, watched, slowdowns, typicalSlowdowns []float64
			for b.Loop() {
				before, typicalBefore := timeWrites()
				require.NoError(b, unix.SchedSetaffinity(0, viewerCore)) // which the child inherits
				viewer := proctest.Start(b, watchedRole)
				viewer.Read()
				beside, typicalBeside := timeWrites()
				viewer.Finish()
				alone, watched, slowdowns = append(alone, before), append(watched, beside), append(slowdowns, 100*(beside/before-1))
				typicalSlowdowns = append(typicalSlowdowns, 100*(typicalBeside/typicalBefore-1))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(alone), "ns/write-alone")
			b.ReportMetric(median(watched), "ns/write-watched")
			b.ReportMetric(median(slowdowns), "%-slower")
			b.ReportMetric(median(typicalSlowdowns), "%-slower-median-burst")
		})
	}
}

// twoCores gives the first core and the last, and locks the caller to its thread until the benchmark ends.
func twoCores(b *testing.B) (first, last *unix.CPUSet) {
	var allowed unix.CPUSet
	runtime.LockOSThread()
	require.NoError(b, unix.SchedGetaffinity(0, &allowed))
	b.Cleanup(func() {
		require.NoError(b, unix.SchedSetaffinity(0, &allowed))
		runtime.UnlockOSThread()
	})
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	if len(cores) < 2 {
		b.Skip("the writer needs a core of its own")
	}
	first, last = new(unix.CPUSet), new(unix.CPUSet)
	first.Set(cores[0])
	last.Set(cores[len(cores)-1])
	return first, last
}

// nanosecondsPerWrite counts the time that is spent writing in three seconds, after a warm-up. The median burst
// leaves out preemptions, so a mean that is far above it tells that the core was not the writer's own.
func nanosecondsPerWrite(b *testing.B, writeBurst func() error, every time.Duration) (mean, typical float64) {
	for _, length := range []time.Duration{200 * time.Millisecond, 3 * time.Second} {
		var spent time.Duration
		bursts := make([]float64, 0, 1<<20)
		for start := time.Now(); time.Since(start) < length; {
			began := time.Now()
			err := writeBurst()
			took := time.Since(began)
			spent, bursts = spent+took, append(bursts, float64(took)/burst)
			require.NoError(b, err)
			for time.Since(began) < every { // a sleep would let the core go cold
			}
		}
		mean, typical = float64(spent)/float64(len(bursts)*burst), median(bursts)
	}
	return mean, typical
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
