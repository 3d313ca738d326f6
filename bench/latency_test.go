package bench

import (
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/delivery"
	"github.com/shmgraph/shmgraph/bench/internal/reference"
)

// BenchmarkLatency times a write from just before the call to the moment when another process has the event,
// and to the moment when it has also read the value.
func BenchmarkLatency(b *testing.B) {
	for _, mode := range delivery.Modes {
		worldsOf(b, reference.Nodes).run(string(mode), func(b *testing.B, w *reference.World) {
			medians := delivery.Measure(b, w, mode, delivery.Bare, delivery.Graph)
			bare, ours := medians[delivery.Bare], medians[delivery.Graph]
			b.ReportMetric(bare.Heard, "bare-ns")
			b.ReportMetric(ours.Heard, "event-ns")
			b.ReportMetric(ours.Read, "value-ns")
			b.ReportMetric(ours.Heard/bare.Heard, "event/bare")
			b.ReportMetric(ours.Read/bare.Heard, "value/bare")
		})
	}
}
