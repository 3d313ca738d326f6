//go:build failpoints

package schedule

import (
	"math/rand/v2"
	"slices"
)

// policy picks who takes the next step, from those that can. The last to run is nil at first, or may have ended.
type policy func(ready []*actor, last *actor) *actor

func newPolicy(random *rand.Rand) policy {
	return []func(*rand.Rand) policy{randomWalk, priorities, ambushes, ambushes}[random.IntN(4)](random)
}

func anyOf[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// randomWalk switches anywhere, at a rate that differs from run to run.
func randomWalk(random *rand.Rand) policy {
	stint := anyOf(random, []int{1, 3, 10, 30})
	return func(ready []*actor, last *actor) *actor {
		if slices.Contains(ready, last) && random.IntN(stint) != 0 {
			return last
		}
		return anyOf(random, ready)
	}
}

// priorities is PCT (Burckhardt et al., ASPLOS 2010): the highest priority runs, and at a few steps the runner
// drops below all others. It finds the bugs that need one agent to be away for long.
func priorities(random *rand.Rand) policy {
	rank, drops := map[*actor]float64{}, map[int]bool{}
	length := anyOf(random, []int{50, 200, 800})
	for range 1 + random.IntN(6) {
		drops[random.IntN(length)] = true
	}
	step := 0
	return func(ready []*actor, last *actor) (first *actor) {
		if step++; drops[step] {
			rank[last] = -float64(step)
		}
		for _, a := range ready {
			if _, ranked := rank[a]; !ranked {
				rank[a] = random.Float64()
			}
			if first == nil || rank[a] > rank[first] {
				first = a
			}
		}
		return first
	}
}

// ambushes switches only at some of the points, chosen by name, so that a point which is passed once counts as
// much as one in a loop.
func ambushes(random *rand.Rand) policy {
	chosen := someNames(random, anyOf(random, []int{3, 6, 12}))
	return func(ready []*actor, last *actor) *actor {
		if slices.Contains(ready, last) && !chosen(last.at) {
			return last
		}
		return anyOf(random, ready)
	}
}

// someNames returns a set that has each name with a chance of one in n.
func someNames(random *rand.Rand, n int) func(string) bool {
	decided := map[string]bool{}
	return func(name string) bool {
		if _, ok := decided[name]; !ok {
			decided[name] = random.IntN(n) == 0
		}
		return decided[name]
	}
}
