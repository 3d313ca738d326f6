package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// The kinds of sprint.
const (
	apart        = "Apart"        // each process writes nodes of its own
	oneAttribute = "OneAttribute" // all write the same attribute
	oneCounter   = "OneCounter"   // all add to the same attribute, in transactions
)

// sprinter has a range of the nodes. For each line it writes flat out between two instants, and says how often.
var sprinter = agentRole("sprinter", func(g *graph.Graph, args []string) (err error) {
	first, _ := strconv.Atoi(args[0])
	size, _ := strconv.Atoi(args[1])
	nodes := make([]graph.Node, size)
	for i := range nodes {
		if nodes[i], err = g.NodeByName(reference.Name(first + i)); err != nil {
			return err
		}
	}
	shared, err := g.NodeByName(reference.Name(0))
	if err != nil {
		return err
	}
	steps := map[string]func(i int) error{
		apart:        func(i int) error { return reference.Speed.Set(nodes[i%size], 1) },
		oneAttribute: func(int) error { return reference.Speed.Set(shared, 1) },
		oneCounter:   func(int) error { return g.Update(func(tx *graph.Tx) error { return increment(tx.Node(shared)) }) },
	}
	proctest.Say("ready")
	for line, ok := proctest.Hear(); ok; line, ok = proctest.Hear() {
		var kind string
		var start, end int64
		if _, err := fmt.Sscan(line, &kind, &start, &end); err != nil {
			return err
		}
		time.Sleep(time.Duration(start - lww.Now()))
		step, done := steps[kind], 0
		for lww.Now() < end {
			for range 100 {
				if err := step(done); err != nil {
					return err
				}
				done++
			}
		}
		proctest.Say(done)
	}
	return nil
})

func increment(n graph.Node) error {
	v, err := reference.Count.Get(n)
	if err != nil {
		return err
	}
	return reference.Count.Set(n, v+1)
}

func startSprinters(b *testing.B, w *reference.World, n int) (team []*proctest.Process) {
	share := len(w.All) / n
	for i := range n {
		team = append(team, startAgent(b, w, sprinter, i*share, share))
	}
	return team
}

// sprint returns the writes a second of a team. They share one window, so those that wait for a core add nothing.
func sprint(b *testing.B, kind string, team []*proctest.Process) (rate float64) {
	const notice, window = 5 * time.Millisecond, 100 * time.Millisecond
	start := lww.Now() + int64(notice)
	for _, child := range team {
		child.Send(kind, start, start+int64(window))
	}
	for _, child := range team {
		rate += readNumber(b, child) / window.Seconds()
	}
	return rate
}

// BenchmarkProcesses lets so many processes write flat out, by turns with one of them alone.
func BenchmarkProcesses(b *testing.B) {
	sizes(b, "agents", []int{1, 2, 8, 64}, func(b *testing.B, agents int) {
		teams := newFixtures(b, func(b *testing.B, strategy graph.Strategy) []*proctest.Process {
			return startSprinters(b, reference.New(b, strategy, reference.Nodes), agents)
		})
		for _, kind := range []string{apart, oneAttribute, oneCounter} {
			teams.run(kind, func(b *testing.B, team []*proctest.Process) {
				var rates, gains []float64
				for b.Loop() {
					alone, together := sprint(b, kind, team[:1]), sprint(b, kind, team)
					rates, gains = append(rates, together), append(gains, together/alone)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(reference.Quantile(rates, 0.5), "writes/s")
				b.ReportMetric(reference.Quantile(gains, 0.5), "x-one")
			})
		}
	})
}
