package bench

import (
	"fmt"
	"io"
	"iter"
	"runtime"
	"syscall"
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/floor"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// extra is an attribute that no node has.
var extra = graph.NewKey[int32]("extra")

// must is cheap enough for a timed loop, which require.NoError is not.
func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func closed(c io.Closer, err error) error {
	if err != nil {
		return err
	}
	return c.Close()
}

func drain[T any](all iter.Seq2[T, error]) error {
	for _, err := range all {
		if err != nil {
			return err
		}
	}
	return nil
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func sizes(b *testing.B, of string, all []int, run func(b *testing.B, size int)) {
	for _, size := range all {
		b.Run(fmt.Sprint(of, "=", size), func(b *testing.B) { run(b, size) })
	}
}

// fixtures has what the sub-benchmarks of one benchmark share, under each strategy. It builds each on first use,
// so that one which -bench leaves out costs nothing.
type fixtures[F any] struct {
	owner *testing.B
	build func(*testing.B, graph.Strategy) F
	built map[graph.Strategy]F
}

func newFixtures[F any](owner *testing.B, build func(*testing.B, graph.Strategy) F) fixtures[F] {
	return fixtures[F]{owner, build, map[graph.Strategy]F{}}
}

func worldsOf(owner *testing.B, size int) fixtures[*reference.World] {
	return newFixtures(owner, func(b *testing.B, s graph.Strategy) *reference.World { return reference.New(b, s, size) })
}

// run runs name/lww and name/mv.
func (f fixtures[F]) run(name string, run func(*testing.B, F)) {
	f.owner.Run(name, func(b *testing.B) {
		reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
			if _, ok := f.built[strategy]; !ok {
				f.built[strategy] = f.build(f.owner, strategy)
				runtime.GC()
				b.ResetTimer()
			}
			run(b, f.built[strategy])
		})
	})
}

// time is run for a loop over one step.
func (f fixtures[F]) time(name string, step func(fixture F, i int) error) {
	f.run(name, func(b *testing.B, fixture F) {
		before := cpuNanoseconds()
		for i := 0; b.Loop(); i++ {
			must(b, step(fixture, i))
		}
		b.ReportMetric(float64(cpuNanoseconds()-before)/float64(b.N), "cpu-ns")
		floor.Report(b, b.Elapsed())
	})
}
