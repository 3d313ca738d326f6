//go:build failpoints

package schedule

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run; the default suits CI")
)

func TestEveryInterleavingIsSerializableAndLeavesTheGraphWhole(t *testing.T) {
	count := *seedCount
	if count == 0 {
		if count = 2000; testing.Short() {
			count = 150
		}
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { explore(t, seed) }) {
			t.Fatalf("seed %d has failed; to repeat it and see its steps:\n"+
				"go test -tags failpoints ./proof/schedule -run TestEveryInterleaving -seed %[1]d -seeds 1", seed)
		}
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(30) {
		var runs [2]string
		for i := range runs {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { runs[i] = explore(t, seed) })
		}
		assert.Equal(t, runs[0], runs[1], "seed %d", seed)
	}
}

// run is one seed's agents, their scripts and their fate.
type run struct {
	*world
	random *rand.Rand
	// Few cells and few kinds of call in a run make its calls collide.
	nodes  int
	kinds  []kind
	wide   bool
	agents map[*actor]*agent
	ready  []*actor
	trace  []string
}

// explore runs one seed, and returns all that happened.
func explore(t *testing.T, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	r := &run{
		world:  newWorld(t, anyOf(random, [][]int{everyLength, everyLength, {2}, {30}, {9000}})),
		random: random, nodes: 1 + random.IntN(nodeCount), wide: random.IntN(8) == 0, agents: map[*actor]*agent{},
	}
	defer func() {
		if t.Failed() && *seedCount == 1 {
			t.Log("\n", strings.Join(r.trace, "\n"))
		}
	}()
	for range 2 + random.IntN(4) {
		r.kinds = append(r.kinds, anyOf(random, kinds))
	}
	r.addBallast()
	for id := range uint32(2 + random.IntN(3)) {
		a := r.attach(id + 1)
		if random.IntN(4) != 0 {
			require.NoError(t, a.warmUp())
		}
		r.cast(a, nil)
	}
	watching := r.addFollower()
	release := r.maybeFill()
	r.interleave()
	release()
	require.False(t, t.Failed())
	watching.requireFinalState()
	r.requireSound()
	return strings.Join(r.trace, "\n") + r.describe()
}

func (r *run) addBallast() {
	const ballastNodes = 32
	for i := 0; r.wide && i < ballastNodes; i++ {
		_, err := r.judge.g.InsertNode(fmt.Sprint(ballastType, i), ballastType)
		require.NoError(r.t, err)
	}
}

// maybeFill leaves some runs only a few pages, so that writers scrape, revoke views and use the reserve.
func (r *run) maybeFill() (release func()) {
	const page = 64 << 10 / 8
	var loans []*graph.Loan[uint64]
	if r.random.IntN(8) == 0 {
		for {
			loan, err := graph.Borrow(r.judge.g, r.judge.list, page-8)
			if errors.Is(err, graph.ErrFull) {
				break
			}
			require.NoError(r.t, err)
			loans = append(loans, loan)
		}
		for _, loan := range loans[:r.random.IntN(20)] {
			loan.Release()
		}
	}
	return func() {
		for _, loan := range loans {
			loan.Release()
		}
	}
}

// cast gives an agent a few random calls to make, after a first step if there is one.
func (r *run) cast(a *agent, first func() error) {
	var script []func() error
	if first != nil {
		script = append(script, first)
	}
	for range 2 + r.random.IntN(14) {
		script = append(script, anyOf(r.random, r.kinds)(r, a))
	}
	player := a.start(func() error {
		for _, call := range script {
			if err := call(); err != nil {
				return err
			}
			linger()
		}
		return nil
	})
	r.agents[player], r.ready = a, append(r.ready, player)
}

func (r *run) addFollower() *follower {
	const followerID = 50
	f, polls := &follower{agent: r.attach(followerID)}, r.random.IntN(30)
	r.ready = append(r.ready, f.start(func() error {
		for range polls {
			if _, err := f.poll(); err != nil {
				return err
			}
			linger()
		}
		return nil
	}))
	return f
}

func (r *run) interleave() {
	// Agents that abort each other can go on for ever under a scheduler that means them harm. Past this many steps
	// each runs alone, and must then get through.
	const maxSteps = 5000
	pick, deaths, lethal := newPolicy(r.random), anyOf(r.random, []int{0, 0, 1, 2, 3}), someNames(r.random, 10)
	var last *actor
	for step := 0; len(r.ready) != 0 && !r.t.Failed(); step++ {
		if last = pick(r.ready, last); step > maxSteps {
			last.finish()
		} else if last.step() {
			r.trace = append(r.trace, fmt.Sprint(last.id, " ", last.at))
		}
		if a := r.agents[last]; a != nil && !last.ended && deaths > 0 && lethal(last.at) && r.random.IntN(3) == 0 {
			deaths--
			r.trace = append(r.trace, fmt.Sprint(last.id, " dies"))
			a.die(last)
			r.succeed(a)
		}
		r.ready = slices.DeleteFunc(r.ready, func(a *actor) bool { return a.ended })
	}
}

// succeed starts an agent in place of a dead one, with its id or another, which may sweep while the rest work.
func (r *run) succeed(dead *agent) {
	id := dead.id
	if r.random.IntN(2) == 0 {
		id = uint32(10 + len(r.agents))
	}
	a, sweeps := r.newAgent(id), r.random.IntN(3) != 0
	r.t.Cleanup(a.leave)
	r.cast(a, func() error {
		if err := a.join(); err != nil || !sweeps {
			return err
		}
		return a.check()
	})
}
