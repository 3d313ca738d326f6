// Package floor measures the least that a stamped write can cost: one clock reading and one uncontended CAS.
// Benchmarks report their times as multiples of it, because the speed of a machine drifts.
package floor

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shmgraph/shmgraph/lww"
)

var word atomic.Int64

// Nanoseconds measures the floor. It is a median, which leaves out interruptions that would flatter a ratio.
func Nanoseconds() float64 {
	const n = 2000
	var samples [21]float64
	for i := range samples {
		start := lww.Now()
		for range n {
			word.CompareAndSwap(word.Load(), lww.Now())
		}
		samples[i] = float64(lww.Now()-start) / n
	}
	slices.Sort(samples[:])
	return samples[len(samples)/2]
}

// Report stops the timer, and reports the time that b.N operations have taken, in nanoseconds and in floors.
func Report(b *testing.B, elapsed time.Duration) {
	b.StopTimer()
	floor, each := Nanoseconds(), float64(elapsed)/float64(b.N)
	b.ReportAllocs()
	b.ReportMetric(each, "ns/op")
	b.ReportMetric(floor, "floor-ns")
	b.ReportMetric(each/floor, "floors")
}
