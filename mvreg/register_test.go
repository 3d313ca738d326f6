package mvreg_test

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/mvreg"
)

func valuesOf[T any](t require.TestingT, r graph.Register[T]) []T {
	values, err := r.Values()
	require.NoError(t, err)
	return values
}

func written[T any](t *testing.T, r *mvreg.Register[T], value T) mvreg.Delta[T] {
	delta, err := r.Write(value)
	require.NoError(t, err)
	return delta
}

func dot(counter uint64, site mvreg.SiteID) mvreg.Dot { return mvreg.Dot{Counter: counter, Site: site} }

func span(site mvreg.SiteID, first, last uint64) mvreg.Span {
	return mvreg.Span{Site: site, First: first, Last: last}
}

func TestZeroRegisterIsAGraphRegister(t *testing.T) {
	var r graph.Register[string] = new(mvreg.Register[string])
	value, err := r.Get()
	require.NoError(t, err)
	assert.Empty(t, value)
	assert.Empty(t, valuesOf(t, r))

	require.NoError(t, r.Set("first"))
	require.NoError(t, r.Set("second"))
	assert.Equal(t, []string{"second"}, valuesOf(t, r))
}

func TestOneSitesCounterNeverCoversAnothersDot(t *testing.T) {
	busy, quiet := mvreg.NewRegister[string](1), mvreg.NewRegister[string](1<<32+1)
	require.NoError(t, busy.Join(mvreg.Delta[string]{Context: mvreg.Context{span(2, 900, 900)}}))
	for range 100 {
		require.NoError(t, busy.Set("busy"))
	}
	require.NoError(t, busy.Join(written(t, quiet, "quiet")))
	assert.Equal(t, []string{"busy", "quiet"}, valuesOf(t, busy))
}

func TestLateDeltaOfAReplacedValueIsIgnored(t *testing.T) {
	a, b, c := mvreg.NewRegister[int](1), mvreg.NewRegister[int](2), mvreg.NewRegister[int](3)
	first, second := written(t, a, 1), written(t, a, 2)
	require.NoError(t, b.Join(second))
	require.NoError(t, c.Join(written(t, b, 3)))
	assert.Equal(t, mvreg.Context{span(1, 2, 2), span(2, 1, 1)}, c.State().Context)

	require.NoError(t, c.Join(first))
	assert.Equal(t, []int{3, 1}, valuesOf(t, c), "nothing has yet said that 1 was replaced")
	require.NoError(t, c.Join(second))
	assert.Equal(t, []int{3}, valuesOf(t, c))
	assert.Equal(t, mvreg.Context{span(1, 1, 2), span(2, 1, 1)}, c.State().Context)
}

func TestRegisterLoadedFromItsStateUsesNoDotAgain(t *testing.T) {
	before, after := mvreg.NewRegister[int](7), mvreg.NewRegister[int](7)
	require.NoError(t, before.Set(1))
	require.NoError(t, after.Join(before.State()))
	assert.Equal(t, dot(2, 7), written(t, after, 2).Versions[0].Dot)
}

func TestMalformedDeltaChangesNothing(t *testing.T) {
	two := mvreg.Context{span(2, 1, 2)}
	for name, delta := range map[string]mvreg.Delta[int]{
		"counter 0":        {Context: mvreg.Context{span(1, 0, 1)}},
		"backward span":    {Context: mvreg.Context{span(1, 3, 2)}},
		"touching spans":   {Context: mvreg.Context{span(1, 1, 2), span(1, 3, 4)}},
		"unsorted sites":   {Context: mvreg.Context{span(2, 1, 1), span(1, 1, 1)}},
		"uncovered dot":    {Context: two, Versions: []mvreg.Version[int]{{Dot: dot(1, 3)}}},
		"repeated version": {Context: two, Versions: []mvreg.Version[int]{{Dot: dot(1, 2)}, {Dot: dot(1, 2)}}},
	} {
		r := mvreg.NewRegister[int](1)
		good := written(t, r, 5)
		assert.ErrorIs(t, r.Join(delta), mvreg.ErrInvalid, name)
		assert.Equal(t, good, r.State(), name)
		_, err := good.Join(delta)
		assert.ErrorIs(t, err, mvreg.ErrInvalid, name)
		_, err = delta.Join(good)
		assert.ErrorIs(t, err, mvreg.ErrInvalid, name)
	}
	assert.ErrorIs(t, two.Add(span(2, 0, 9)), mvreg.ErrInvalid)
	assert.Equal(t, mvreg.Context{span(2, 1, 2)}, two)
}

func TestCountersDoNotWrap(t *testing.T) {
	r := mvreg.NewRegister[int](1)
	require.NoError(t, r.Join(mvreg.Delta[int]{Context: mvreg.Context{span(1, 1, math.MaxUint64-1)}}))
	require.NoError(t, r.Set(1))
	assert.ErrorIs(t, r.Set(2), mvreg.ErrExhausted)
	_, err := r.Write(3)
	assert.ErrorIs(t, err, mvreg.ErrExhausted)
	assert.Equal(t, []int{1}, valuesOf(t, r))

	full := record{Vector: mvreg.VersionVector{dot(math.MaxUint64, 2)}, Life: 1}
	_, err = full.Apply(1, set("a", 1))
	assert.ErrorIs(t, err, mvreg.ErrExhausted)
	assert.Empty(t, full.Shown)
}

func TestManyRegistersConvergeUnderConcurrentUse(t *testing.T) {
	registers := make([]*mvreg.Register[int], 40)
	for i := range registers {
		registers[i] = mvreg.NewRegister[int](math.MaxUint64 - mvreg.SiteID(i))
	}
	var writers sync.WaitGroup
	for i, r := range registers {
		writers.Go(func() {
			for n := range 200 {
				delta, err := r.Write(i*1000 + n)
				assert.NoError(t, err)
				assert.NoError(t, registers[(i+n)%len(registers)].Join(delta))
				_, err = r.Get()
				assert.NoError(t, err)
			}
		})
	}
	writers.Wait()
	for _, r := range registers {
		require.NoError(t, registers[0].Join(r.State()))
	}
	want := valuesOf(t, registers[0])
	for _, r := range registers {
		require.NoError(t, r.Join(registers[0].State()))
		assert.Equal(t, want, valuesOf(t, r))
		value, err := r.Get()
		require.NoError(t, err)
		assert.Equal(t, want[0], value)
	}
}

func TestOrderNames(t *testing.T) {
	for order, name := range []string{"equal", "dominates", "dominated", "concurrent", "Order(4)"} {
		assert.Equal(t, name, mvreg.Order(order).String())
	}
}
