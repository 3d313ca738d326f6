//go:build failpoints

package failpoints

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"
)

// BenchmarkSlowestCallBesideAPausedAgent pauses an agent at each stop in turn, and reports the slowest call of
// the others. The target is 10 ms.
func BenchmarkSlowestCallBesideAPausedAgent(b *testing.B) {
	b.Run("operations", func(b *testing.B) {
		reportSlowest(b, slices.Concat(operations, ledgerOperations), func(t testing.TB, s *scenario, at stop) timing {
			tr := s.stage(t, at)
			if tr.victim.proceed() {
				tr.victim.pause()
				tr.work()
			}
			return tr.slowest
		})
	})
	for _, s := range lifecycles {
		b.Run(s.name, func(b *testing.B) {
			reportSlowest(b, []*scenario{s}, func(t testing.TB, s *scenario, at stop) timing {
				victim, o := s.stageLifecycle(t, at)
				if victim.proceed() {
					victim.pause()
					o.moveIn()
				}
				return o.slowest
			})
		})
	}
}

// reportSlowest gives two figures. A delay that the paused agent causes comes every time, and one that the
// machine causes does not: so the first counts each stop's best of three tries, and the second every try.
func reportSlowest(b *testing.B, scenarios []*scenario, measure func(testing.TB, *scenario, stop) timing) {
	const tries, shown = 3, 3
	byStop, ever := map[string]timing{}, time.Duration(0)
	byTime := func(x, y timing) int { return cmp.Compare(x.took, y.took) }
	for b.Loop() {
		for _, s := range scenarios {
			for _, at := range s.rehearse(b).stops {
				var timings [tries]timing
				for i := range timings {
					scope := &scope{TB: b}
					timings[i] = measure(scope, s, at)
					scope.end()
				}
				byStop[s.name+" at "+at.String()] = slices.MinFunc(timings[:], byTime)
				ever = max(ever, slices.MaxFunc(timings[:], byTime).took)
			}
		}
	}
	stops := slices.SortedFunc(maps.Keys(byStop), func(x, y string) int { return byTime(byStop[y], byStop[x]) })
	for _, name := range stops[:min(shown, len(stops))] {
		b.Logf("%v: %s, beside %s", byStop[name].took, byStop[name].call, name)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(stops)), "stops")
	b.ReportMetric(byStop[stops[0]].took.Seconds()*1000, "ms-slowest")
	b.ReportMetric(ever.Seconds()*1000, "ms-slowest-of-any-try")
}
