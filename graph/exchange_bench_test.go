package graph_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// BenchmarkExchange changes one attribute of ten on each of so many nodes, and carries that to another graph.
func BenchmarkExchange(b *testing.B) {
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		for _, rows := range []int{1, 256} {
			b.Run(fmt.Sprintf("rows=%d/%v", rows, strategy), func(b *testing.B) {
				from, to := newSite(b, strategy, "a"), newSite(b, strategy, "b")
				var keys []graph.Key[float32]
				var attrs []graph.Attr
				for i := range 10 {
					keys = append(keys, graph.NewKey[float32](fmt.Sprint("attr", i)))
					attrs = append(attrs, keys[i].Is(0))
				}
				nodes := make([]graph.Node, 1000)
				for i := range nodes {
					nodes[i] = insert(b, from, fmt.Sprint("object_", i), attrs...)
				}
				p := connect(b, from, to)
				p.flush()
				var exporting, applying time.Duration
				bytes, written := 0, 0
				b.ReportAllocs()
				for b.Loop() {
					for range rows {
						written++
						_ = keys[written/len(nodes)%len(keys)].Set(nodes[written*387%len(nodes)], float32(written))
					}
					start := time.Now()
					cs := must(p.Export(graph.Limits{}))
					exported := time.Now()
					if must(to.Apply(cs.Data)).Changed != rows {
						b.Fatal("a change is missing")
					}
					p.Ack(cs)
					exporting, applying, bytes = exporting+exported.Sub(start), applying+time.Since(exported), bytes+len(cs.Data)
				}
				b.ReportMetric(float64(exporting)/float64(written), "export-ns/row")
				b.ReportMetric(float64(applying)/float64(written), "apply-ns/row")
				b.ReportMetric(float64(bytes)/float64(written), "bytes/row")
			})
		}
	}
}
