package lww_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/lww"
)

func TestNowIsTheMonotonicClock(t *testing.T) {
	var kernel unix.Timespec
	before := lww.Now()
	require.NoError(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &kernel))
	require.True(t, before <= kernel.Nano() && kernel.Nano() <= lww.Now())
}

func TestStampsOrderByTimeAndThenAgent(t *testing.T) {
	require.Equal(t, -1, lww.Stamp{Time: 1, Agent: 9}.Compare(lww.Stamp{Time: 2, Agent: 1}))
	require.Equal(t, 1, lww.Stamp{Time: 2, Agent: 2}.Compare(lww.Stamp{Time: 2, Agent: 1}))
	require.Equal(t, lww.Stamp{Time: 6, Agent: 1}, lww.Stamp{Time: 5, Agent: 9}.Next(5, 1), "the clock has not moved")
	require.Equal(t, lww.Stamp{Time: 8, Agent: 1}, lww.Stamp{Time: 5, Agent: 9}.Next(8, 1))
}

func TestJoinIsASemilattice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	entry := func() lww.Entry[int64] {
		stamp := lww.Stamp{Time: random.Int64N(3), Agent: random.Uint32N(3)}
		return lww.Entry[int64]{Value: stamp.Time*3 + int64(stamp.Agent), Stamp: stamp}
	}
	for range 1000 {
		a, b, c := entry(), entry(), entry()
		require.Equal(t, max(a.Value, b.Value), lww.Join(a, b).Value)
		require.Equal(t, lww.Join(a, b), lww.Join(b, a))
		require.Equal(t, lww.Join(lww.Join(a, b), c), lww.Join(a, lww.Join(b, c)))
	}
}

func TestALocalWriteWinsOverAllThatTheRegisterHasSeen(t *testing.T) {
	r, ahead := lww.NewRegister[string](1), lww.Entry[string]{Value: "theirs", Stamp: lww.Stamp{Time: 1 << 60, Agent: 2}}
	require.NoError(t, r.Set("old"))
	r.Join(ahead)
	require.Equal(t, ahead, r.Entry())
	require.NoError(t, r.Set("mine"))
	r.Join(ahead)
	v, err := r.Get()
	require.NoError(t, err)
	require.Equal(t, "mine", v)
}
