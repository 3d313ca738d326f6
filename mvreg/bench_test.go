package mvreg_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

func measure(b *testing.B, name string, step func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := step(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// registerAmong returns the register of site 1, which has heard from all the sites.
func registerAmong(b *testing.B, sites int) *mvreg.Register[int] {
	r := mvreg.NewRegister[int](1)
	for id := range mvreg.SiteID(sites) {
		require.NoError(b, r.Join(mvreg.Delta[int]{Context: mvreg.Context{span(id+1, 1, 1)}}))
	}
	return r
}

func BenchmarkRegister(b *testing.B) {
	access := func(name string, r graph.Register[int]) {
		measure(b, "set/"+name, func() error { return r.Set(1) })
		measure(b, "get/"+name, func() error { _, err := r.Get(); return err })
	}
	plain := lww.NewRegister[int](1)
	access("lww", plain)
	entry := plain.Entry()
	measure(b, "join/lww", func() error { entry.Stamp.Time++; plain.Join(entry); return nil })

	for _, sites := range []int{2, 32} {
		name, r := fmt.Sprintf("mv-%d-sites", sites), registerAmong(b, sites)
		access(name, r)
		measure(b, "write-delta/"+name, func() error { _, err := r.Write(1); return err })

		// Each delta is the sender's next write, so every join replaces the value.
		receiver := registerAmong(b, sites)
		delta := mvreg.Delta[int]{Versions: []mvreg.Version[int]{{Dot: dot(1, 2)}}, Context: mvreg.Context{span(2, 1, 1)}}
		measure(b, "join/"+name, func() error {
			delta.Versions[0].Dot.Counter++
			delta.Context[0].Last++
			return receiver.Join(delta)
		})
	}
}

func BenchmarkRecord(b *testing.B) {
	type writes = []mvreg.Write[int, int]
	lone, decision := simChange{Writes: writes{{Key: 3}}}, simChange{Writes: writes{{Key: 3}, {Key: 4}}, Reads: []int{5}}
	for _, sites := range []mvreg.SiteID{2, 32} {
		var ours simSiblings
		apply := func(s *simSiblings, site mvreg.SiteID, c simChange) error { _, err := s.Apply(site, c); return err }
		require.NoError(b, apply(&ours, 0, simChange{Op: mvreg.Insert}))
		for i := range 40 {
			require.NoError(b, apply(&ours, mvreg.SiteID(i)%sites, simChange{Writes: writes{{Key: i % 10}}}))
		}
		theirs, name := joinAll(b, ours), fmt.Sprintf("/%d-sites", sites)
		measure(b, "set"+name, func() error { return apply(&ours, 0, lone) })
		measure(b, "decide"+name, func() error { return apply(&ours, 0, decision) })

		require.NoError(b, apply(&theirs, 1, lone))
		rivals := joinAll(b, ours, theirs)
		measure(b, "view-of-two"+name, func() error { rivals.View(); return nil })
		measure(b, "set-and-join"+name, func() error {
			if err := apply(&ours, 0, lone); err != nil {
				return err
			}
			_, err := theirs.Join(ours[0])
			return err
		})
	}
}
