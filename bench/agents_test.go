package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// agentRole registers a child that opens the graph in the directory that is its first argument.
func agentRole(name string, run func(g *graph.Graph, args []string) error) string {
	return proctest.Register(name, func(args []string) error {
		g, err := graph.Open(reference.SettingsIn(args[0]))
		if err != nil {
			return err
		}
		return errors.Join(run(g, args[1:]), g.Close())
	})
}

// startAgent returns once the child has said that it is ready.
func startAgent(b *testing.B, w *reference.World, role string, args ...any) *proctest.Process {
	line := []string{w.Settings.Dir}
	for _, arg := range args {
		line = append(line, fmt.Sprint(arg))
	}
	child := proctest.Start(b, role, line...)
	child.Read()
	return child
}

func readNumber(b *testing.B, child *proctest.Process) float64 {
	n, err := strconv.ParseFloat(child.Read(), 64)
	must(b, err)
	return n
}

const dismissal = "stop"

// untilDismissed says that the child is ready, and returns a context that ends with its input, or at a dismissal.
func untilDismissed() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	proctest.Say("ready")
	go func() {
		for line, ok := proctest.Hear(); ok && line != dismissal; line, ok = proctest.Hear() {
			proctest.Say(cpuNanoseconds())
		}
		cancel()
	}()
	return ctx
}

// cpuOf asks a child that runs untilDismissed for the nanoseconds of CPU that it has used.
func cpuOf(b *testing.B, child *proctest.Process) float64 {
	child.Send("cpu")
	return readNumber(b, child)
}

// follower sleeps on a watcher: of a node of its own, or with "all" of the whole graph.
var follower = agentRole("follower", func(g *graph.Graph, args []string) error {
	var filter graph.Filter
	if args[0] != "all" {
		own, err := g.InsertNode(args[0], "agent")
		if err != nil {
			return err
		}
		filter.Nodes = []graph.Node{own}
	}
	watcher, err := g.Watch(filter)
	if err != nil {
		return err
	}
	for range watcher.Events(untilDismissed()) {
	}
	if err := watcher.Err(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
})

var exporter = agentRole("exporter", func(g *graph.Graph, _ []string) error {
	cursor, err := g.Changes(nil)
	if err == nil {
		_, err = reference.Pending(cursor)
	}
	if err != nil {
		return err
	}
	return reference.Export(untilDismissed(), cursor)
})

// BenchmarkSleepers writes by turns to a graph on whose other nodes processes sleep, and to one without them.
func BenchmarkSleepers(b *testing.B) {
	sizes(b, "watchers", []int{1, 8, 64}, func(b *testing.B, watchers int) {
		reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
			watched, alone := reference.New(b, strategy, reference.Nodes), reference.New(b, strategy, reference.Nodes)
			for i := range watchers {
				startAgent(b, watched, follower, fmt.Sprint("sleeper_", i))
			}
			times := reference.InTurn(b, watched.Writes(), alone.Writes())
			b.ReportMetric(times[0]/times[1], "x-alone")
		})
	})
}

// BenchmarkWatchers times a write that wakes so many sleeping processes, in the writer.
func BenchmarkWatchers(b *testing.B) {
	sizes(b, "watchers", []int{0, 1, 8, 64}, func(b *testing.B, watchers int) {
		reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
			w := reference.New(b, strategy, reference.Nodes)
			for range watchers {
				startAgent(b, w, follower, "all")
			}
			var samples []int64
			for b.Loop() {
				time.Sleep(5 * time.Millisecond)
				start := lww.Now()
				must(b, reference.Speed.Set(w.Next(), 1))
				samples = append(samples, lww.Now()-start)
			}
			b.ReportMetric(reference.Quantile(samples, 0.5), "ns/op")
		})
	})
}

// BenchmarkIdleAgent gives the CPU of a process that has the graph open and sleeps on a watcher.
func BenchmarkIdleAgent(b *testing.B) {
	reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
		w := reference.New(b, strategy, reference.Nodes)
		child := startAgent(b, w, follower, "all")
		// Agents share their upkeep, so the child has to be the only one.
		must(b, w.Close())
		time.Sleep(time.Second)
		before := cpuOf(b, child)
		for b.Loop() {
			time.Sleep(3 * time.Second)
		}
		b.ReportMetric(100*(cpuOf(b, child)-before)/float64(b.Elapsed()), "%core")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkOpenAmong opens a graph that has so many other agents.
func BenchmarkOpenAmong(b *testing.B) {
	sizes(b, "agents", []int{1, 2, 8, 64}, func(b *testing.B, agents int) {
		reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
			w := reference.New(b, strategy, reference.Nodes)
			for range agents - 1 {
				graphtest.Attach(b, w.Settings)
			}
			for b.Loop() {
				must(b, closed(graph.Open(w.Settings)))
			}
		})
	})
}
