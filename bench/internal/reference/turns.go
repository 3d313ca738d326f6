package reference

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/lww"
)

// Side is one of the things that InTurn compares. Run does its operation Batch times.
type Side struct {
	Batch int
	Run   func(n int) error
}

// InTurn is a benchmark's loop. It runs a batch of each side in turn, so that all meet the same drift, and
// returns the median nanoseconds of an operation of each. The first side's is the benchmark's ns/op.
func InTurn(b *testing.B, sides ...Side) []float64 {
	samples := make([][]float64, len(sides))
	for b.Loop() {
		for i, side := range sides {
			require.NoError(b, side.Run(side.Batch)) // warms the caches again
			start := lww.Now()
			err := side.Run(side.Batch)
			samples[i] = append(samples[i], float64(lww.Now()-start)/float64(side.Batch))
			require.NoError(b, err)
		}
	}
	medians := make([]float64, len(sides))
	for i := range medians {
		medians[i] = Quantile(samples[i], 0.5)
	}
	b.ReportMetric(medians[0], "ns/op")
	return medians
}

// Writes is the side that writes a scalar of one node after another. It and Reads are not inlined: in another
// package the compiler would lose sight of the generic call, and move the node to the heap.
//
//go:noinline
func (w *World) Writes() Side {
	return Side{4000, func(n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = Speed.Set(w.Next(), float32(i))
		}
		return err
	}}
}

// Reads is the side that reads a scalar of one node after another.
//
//go:noinline
func (w *World) Reads() Side {
	return Side{16_000, func(n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			_, err = Speed.Get(w.Next())
		}
		return err
	}}
}
