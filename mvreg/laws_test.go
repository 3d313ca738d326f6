package mvreg_test

import (
	"cmp"
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shmgraph/shmgraph/mvreg"
)

// TestMain makes the property tests repeatable. The command line overrides these defaults.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// Some of these ids are equal in their low 32 bits.
var siteIDs = []mvreg.SiteID{0, 1, 1 << 32, 1<<32 + 1, math.MaxUint64}

const maxCounter = 12

func requireJoinLaws[S any](t *rapid.T, states *rapid.Generator[S], join func(S, S) S) {
	a, b, c := states.Draw(t, "a"), states.Draw(t, "b"), states.Draw(t, "c")
	require.Equal(t, a, join(a, a), "idempotent")
	require.Equal(t, join(a, b), join(b, a), "commutative")
	require.Equal(t, join(join(a, b), c), join(a, join(b, c)), "associative")
}

var vectors = rapid.Custom(func(t *rapid.T) (vector mvreg.VersionVector) {
	for _, id := range siteIDs {
		if counter := rapid.Uint64Range(0, 2).Draw(t, "counter"); counter > 0 {
			vector = append(vector, mvreg.Dot{Counter: counter, Site: id})
		}
	}
	return vector
})

var spans = rapid.Custom(func(t *rapid.T) mvreg.Span {
	first := rapid.Uint64Range(1, maxCounter-2).Draw(t, "first")
	last := first + rapid.Uint64Range(0, 2).Draw(t, "extent")
	return mvreg.Span{Site: rapid.SampledFrom(siteIDs).Draw(t, "site"), First: first, Last: last}
})

func contextOf(t require.TestingT, spans []mvreg.Span) (context mvreg.Context) {
	for _, span := range spans {
		require.NoError(t, context.Add(span))
	}
	return context
}

func TestVectorJoinLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { requireJoinLaws(t, vectors, mvreg.VersionVector.Join) })
}

func TestVectorOrderAgreesWithJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, w := vectors.Draw(t, "v"), vectors.Draw(t, "w")
		want := mvreg.Concurrent
		switch joined := v.Join(w); {
		case slices.Equal(v, w):
			want = mvreg.Equal
		case slices.Equal(joined, v):
			want = mvreg.Dominates
		case slices.Equal(joined, w):
			want = mvreg.Dominated
		}
		require.Equal(t, want, v.Compare(w))
	})
}

func TestContextJoinLaws(t *testing.T) {
	contexts := rapid.Custom(func(t *rapid.T) mvreg.Context { return contextOf(t, rapid.SliceOf(spans).Draw(t, "spans")) })
	rapid.Check(t, func(t *rapid.T) { requireJoinLaws(t, contexts, mvreg.Context.Join) })
}

func TestContextHoldsExactlyTheDotsAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		added := rapid.SliceOfN(spans, 0, 30).Draw(t, "spans")
		context := contextOf(t, added)
		require.NoError(t, context.Validate())
		for _, id := range siteIDs {
			unbroken := true
			for counter := uint64(1); counter <= maxCounter+1; counter++ {
				want := slices.ContainsFunc(added, func(s mvreg.Span) bool {
					return s.Site == id && s.First <= counter && counter <= s.Last
				})
				unbroken = unbroken && want
				dot := mvreg.Dot{Counter: counter, Site: id}
				require.Equal(t, want, context.Contains(dot), dot)
				require.Equal(t, unbroken, context.Vector().Contains(dot), dot)
			}
		}
	})
}

// drawDeltas runs registers that write and exchange deltas at random. It returns every delta and state that
// they made, and the values that no writer saw.
func drawDeltas(t *rapid.T) (deltas []mvreg.Delta[int], standing []int) {
	registers := make([]*mvreg.Register[int], len(siteIDs))
	for i, id := range siteIDs {
		registers[i] = mvreg.NewRegister[int](id)
	}
	for step := range rapid.IntRange(1, 40).Draw(t, "steps") {
		r := registers[rapid.IntRange(0, len(registers)-1).Draw(t, "register")]
		if step > 0 && rapid.Bool().Draw(t, "receive") {
			require.NoError(t, r.Join(rapid.SampledFrom(deltas).Draw(t, "delta")))
			deltas = append(deltas, r.State())
			continue
		}
		seen := valuesOf(t, r)
		standing = append(slices.DeleteFunc(standing, func(v int) bool { return slices.Contains(seen, v) }), step)
		delta, err := r.Write(step)
		require.NoError(t, err)
		deltas = append(deltas, delta)
	}
	return deltas, standing
}

func TestDeltaJoinLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		deltas, _ := drawDeltas(t)
		requireJoinLaws(t, rapid.SampledFrom(deltas), func(a, b mvreg.Delta[int]) mvreg.Delta[int] {
			joined, err := a.Join(b)
			require.NoError(t, err)
			return joined
		})
	})
}

func TestDeltasInAnyOrderLeaveTheValuesThatNobodyReplaced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		deltas, standing := drawDeltas(t)
		var inOrder, shuffled mvreg.Register[int]
		for _, delta := range deltas {
			require.NoError(t, inOrder.Join(delta))
		}
		for _, delta := range rapid.Permutation(slices.Concat(deltas, deltas)).Draw(t, "order") {
			require.NoError(t, shuffled.Join(delta))
		}
		require.ElementsMatch(t, standing, valuesOf(t, &shuffled))
		require.Equal(t, inOrder.State(), shuffled.State())
	})
}

// drawSiblings returns the states that the sites of one simulated history pass through.
func drawSiblings(t *rapid.T) *rapid.Generator[simSiblings] {
	w := newWorld(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
	var states []simSiblings
	for range 4 {
		w.run(20)
		for _, s := range w.sites {
			states = append(states, joinAll(t, s.siblings))
		}
	}
	return rapid.SampledFrom(states)
}

func TestSiblingJoinLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireJoinLaws(t, drawSiblings(t), func(a, b simSiblings) simSiblings { return joinAll(t, a, b) })
	})
}

// Hosts may number the same attribute names differently.
func TestViewDoesNotDependOnHowKeysSort(t *testing.T) {
	mirror := func(record simRecord) simRecord {
		record = record.Clone()
		for _, entries := range [][]mvreg.Entry[int, int]{record.Shown, record.Kept} {
			for i := range entries {
				var deps []int
				for _, key := range slices.Backward(entries[i].Deps) {
					deps = append(deps, -key)
				}
				entries[i].Key, entries[i].Deps = -entries[i].Key, deps
			}
			slices.SortStableFunc(entries, func(e, f mvreg.Entry[int, int]) int { return cmp.Compare(e.Key, f.Key) })
		}
		return record
	}
	rapid.Check(t, func(t *rapid.T) {
		states := drawSiblings(t)
		siblings := joinAll(t, states.Draw(t, "a"), states.Draw(t, "b"), states.Draw(t, "c"))
		var mirrored simSiblings
		for _, record := range siblings {
			mirrored = append(mirrored, mirror(record))
		}
		require.Equal(t, siblings.View(), mirror(mirrored.View()))
	})
}
