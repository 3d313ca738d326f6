package mvreg_test

import (
	"fmt"
	"go/build"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/mvreg"
)

type (
	record = mvreg.Record[string, any]
	change = mvreg.Change[string, any]
	write  = mvreg.Write[string, any]
	state  = map[string]any
)

func set(key string, value any) change { return change{Writes: []write{{Key: key, Value: value}}} }
func remove(key string) change         { return change{Writes: []write{{Key: key, Remove: true}}} }

func decide(values state, reads ...string) change {
	c := change{Reads: reads}
	for key, value := range values {
		c.Writes = append(c.Writes, write{Key: key, Value: value})
	}
	return c
}

func insert(values state) change { return change{Op: mvreg.Insert, Writes: decide(values).Writes} }

func joinAll(t require.TestingT, sets ...simSiblings) (joined simSiblings) {
	for _, record := range slices.Concat(sets...) {
		_, err := joined.Join(record)
		require.NoError(t, err)
	}
	return joined
}

type host struct {
	t        *testing.T
	id       mvreg.SiteID
	siblings mvreg.Siblings[string, any]
}

// hostsWith returns hosts 1 to n, which all have one record with these attributes.
func hostsWith(t *testing.T, n int, values state) []*host {
	hosts := make([]*host, n)
	for i := range hosts {
		hosts[i] = &host{t: t, id: mvreg.SiteID(i + 1)}
	}
	hosts[0].do(insert(values))
	exchange(hosts...)
	return hosts
}

func (h *host) do(changes ...change) {
	for _, c := range changes {
		_, err := h.siblings.Apply(h.id, c)
		require.NoError(h.t, err)
	}
}

func (h *host) hear(from *host) {
	for _, sibling := range slices.Clone(from.siblings) {
		_, err := h.siblings.Join(sibling)
		require.NoError(h.t, err)
	}
}

func exchange(hosts ...*host) {
	for _, to := range hosts {
		for _, from := range hosts {
			to.hear(from)
		}
	}
}

// expect checks what each host shows, and its conflicts as "key=value".
func expect(hosts []*host, shown state, conflicts ...string) {
	for _, h := range hosts {
		h.t.Helper()
		view := h.siblings.View()
		var got []string
		for entry := range view.Conflicts() {
			got = append(got, fmt.Sprintf("%s=%v", entry.Key, entry.Value))
		}
		assert.Equal(h.t, shown, maps.Collect(view.All()), "host %d", h.id)
		assert.Equal(h.t, conflicts, got, "host %d", h.id)
	}
}

func TestStaleClaimLosesWholeAndIsDerivedAgain(t *testing.T) {
	for _, roles := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		hosts := hostsWith(t, 3, state{"status": "pending", "attempt": 2, "owner": ""})
		executor, planner, verifier := hosts[roles[0]], hosts[roles[1]], hosts[roles[2]]
		executor.do(decide(state{"attempt": 3}, "attempt"), decide(state{"owner": "A"}, "status", "attempt"))
		// The planner's claim has the highest dot, as it would have the latest time after a pause.
		planner.do(set("note", 1), set("note", 2), set("note", 3), decide(state{"owner": "B"}, "status", "attempt"))

		verifier.hear(planner)
		expect([]*host{verifier}, state{"status": "pending", "attempt": 2, "owner": "B", "note": 3})
		exchange(hosts...)
		expect(hosts, state{"status": "pending", "attempt": 3, "owner": "A", "note": 3}, "owner=B")
		lost := planner.siblings.View().Kept[0]
		assert.Equal(t, planner.id, lost.Dot.Site)
		assert.Equal(t, []string{"attempt", "owner", "status"}, lost.Deps)

		planner.do(decide(state{"owner": "B", "attempt": 4}, lost.Deps...))
		exchange(hosts...)
		expect(hosts, state{"status": "pending", "attempt": 4, "owner": "B", "note": 3})
	}
}

func TestIndependentWritesDoNotConflict(t *testing.T) {
	hosts := hostsWith(t, 3, state{"a": 0, "b": 0, "c": 0, "limit": 9})
	hosts[0].do(decide(state{"a": 1}, "limit"))
	hosts[1].do(decide(state{"b": 2}, "limit"))
	hosts[2].do(remove("c"))
	exchange(hosts...)
	expect(hosts, state{"a": 1, "b": 2, "limit": 9})
}

func TestOnlyAWriteOfTheAttributeResolvesItsConflict(t *testing.T) {
	hosts := hostsWith(t, 2, state{"a": 0})
	hosts[0].do(set("a", 1))
	hosts[1].do(set("a", 2))
	exchange(hosts...)
	hosts[0].do(set("b", 1))
	exchange(hosts...)
	expect(hosts, state{"a": 2, "b": 1}, "a=1")
	assert.Equal(t, []any{2, 1}, hosts[0].siblings.View().Values("a"))

	hosts[0].do(set("a", 3))
	hosts[1].do(set("b", 2)) // still carries the conflict
	exchange(hosts...)
	expect(hosts, state{"a": 3, "b": 2})
}

func TestRemovalCompetesAsAWrite(t *testing.T) {
	for name, test := range map[string]struct {
		first, second change
		shown         state
		conflicts     []string
	}{
		"and wins":           {set("a", 1), remove("a"), state{}, []string{"a=1"}},
		"and loses":          {remove("a"), set("a", 1), state{"a": 1}, []string{"a=<nil>"}},
		"but not with one":   {remove("a"), remove("a"), state{}, nil},
		"and fences readers": {remove("a"), decide(state{"b": 1}, "a"), state{}, []string{"b=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := hostsWith(t, 2, state{"a": 0})
			hosts[0].do(test.first)
			hosts[1].do(test.second)
			exchange(hosts...)
			expect(hosts, test.shown, test.conflicts...)
		})
	}
}

func TestDeleteWinsAndKeepsTheConcurrentWrite(t *testing.T) {
	for name, test := range map[string]struct {
		next      change
		shown     state
		conflicts []string
	}{
		"until deleted again": {change{Op: mvreg.Delete}, state{}, nil},
		"until written":       {insert(state{"a": 5}), state{"a": 5}, nil},
		"through an insert":   {insert(state{"c": 5}), state{"c": 5}, []string{"a=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := hostsWith(t, 2, state{"a": 0, "b": 0})
			hosts[0].do(change{Op: mvreg.Delete})
			hosts[1].do(set("a", 1), set("a", 2))
			exchange(hosts...)
			expect(hosts, state{}, "a=2")
			assert.False(t, hosts[1].siblings.View().Alive())

			hosts[1].do(test.next)
			exchange(hosts...)
			expect(hosts, test.shown, test.conflicts...)
			assert.Equal(t, test.next.Op == mvreg.Insert, hosts[0].siblings.View().Alive())
		})
	}
}

func TestFencedOutDecisionDoesNotReturnBesideWhatFencedIt(t *testing.T) {
	hosts := hostsWith(t, 2, state{"x": 0, "y": 0, "limit": 9})
	hosts[1].do(decide(state{"x": 8, "y": 8}, "limit"))
	hosts[0].do(set("limit", 2))
	hosts[0].hear(hosts[1])
	hosts[0].do(decide(state{"x": 1, "y": 1}))
	hosts[1].do(set("y", 7))
	exchange(hosts...)
	// Host 2 wins x and y, which brings back x=8. That must not show beside limit=2.
	expect(hosts, state{"x": 8, "y": 7, "limit": 9}, "limit=2", "x=1", "y=1")
}

func TestRestoredEntryTiesNothingThatFollowedIt(t *testing.T) {
	hosts := hostsWith(t, 3, state{"a": 0, "b": 0, "c": 0})
	hosts[0].do(set("a", 1))
	hosts[1].do(set("c", 2), decide(state{"a": 2, "b": 2}))
	hosts[2].do(set("d", 3), set("d", 3), decide(state{"b": 3}, "a"))
	exchange(hosts...)
	expect(hosts, state{"a": 1, "b": 0, "c": 2, "d": 3}, "a=2", "b=2", "b=3")
}

func TestManySitesConverge(t *testing.T) {
	hosts := hostsWith(t, 40, nil)
	want := state{"shared": 39}
	var losers []string
	for i, h := range hosts {
		h.id = math.MaxUint64 - 100 + mvreg.SiteID(i)
		h.do(set(fmt.Sprint("own", i), i), set("shared", i))
		want[fmt.Sprint("own", i)] = i
		losers = append(losers, fmt.Sprint("shared=", i))
	}
	exchange(hosts...)
	expect(hosts, want, losers[:39]...)
}

func TestRefusedChangeChangesNothing(t *testing.T) {
	twice := change{Writes: []write{{Key: "a"}, {Key: "b"}, {Key: "a"}}}
	for name, test := range map[string]struct {
		before []change
		change change
		want   error
	}{
		"update of nothing":    {nil, set("a", 1), mvreg.ErrNotFound},
		"update when deleted":  {[]change{insert(nil), {Op: mvreg.Delete}}, set("a", 1), mvreg.ErrNotFound},
		"second delete":        {[]change{insert(nil), {Op: mvreg.Delete}}, change{Op: mvreg.Delete}, mvreg.ErrNotFound},
		"second insert":        {[]change{insert(nil)}, insert(nil), mvreg.ErrExists},
		"empty update":         {[]change{insert(nil)}, change{}, mvreg.ErrInvalid},
		"key written twice":    {[]change{insert(nil)}, twice, mvreg.ErrInvalid},
		"delete with a write":  {[]change{insert(nil)}, change{Op: mvreg.Delete, Writes: twice.Writes}, mvreg.ErrInvalid},
		"an unknown operation": {[]change{insert(nil)}, change{Op: 9}, mvreg.ErrInvalid},
	} {
		h := host{t: t, id: 1}
		h.do(test.before...)
		before := h.siblings.View()
		_, err := h.siblings.Apply(1, test.change)
		assert.ErrorIs(t, err, test.want, name)
		assert.Equal(t, before, h.siblings.View(), name)
	}
}

func TestMalformedRecordChangesNothing(t *testing.T) {
	hosts := hostsWith(t, 2, state{"a": 0, "b": 0})
	hosts[0].do(decide(state{"a": 1, "b": 1}))
	hosts[1].do(decide(state{"a": 2, "b": 2}))
	exchange(hosts...)
	view := hosts[0].siblings.View()
	hosts[1].do(set("c", 3))
	for name, damage := range map[string]func(*record){
		"zero":             func(r *record) { *r = record{} },
		"a view":           func(r *record) { *r = view },
		"unsorted vector":  func(r *record) { slices.Reverse(r.Vector) },
		"counter 0":        func(r *record) { r.Vector = append(r.Vector, dot(0, 9)) },
		"old dot":          func(r *record) { r.Dot.Counter-- },
		"life 0":           func(r *record) { r.Life, r.Shown = 0, nil },
		"life too high":    func(r *record) { r.Life = math.MaxUint64 },
		"deleted, showing": func(r *record) { r.Life++ },
		"unsorted shown":   func(r *record) { slices.Reverse(r.Shown) },
		"unsorted kept":    func(r *record) { slices.Reverse(r.Kept) },
		"shown and kept":   func(r *record) { r.Kept[0] = r.Shown[0] },
		"kept, restored":   func(r *record) { r.Kept[0].Restored = true },
		"unseen shown":     func(r *record) { r.Shown[0].Dot.Site = 9 },
		"unseen kept":      func(r *record) { r.Kept[0].Dot.Site = 9 },
		"unsorted deps":    func(r *record) { r.Shown[0].Deps = []string{"b", "a"} },
		"unseen lineage":   func(r *record) { r.Shown[0].Lineage = mvreg.VersionVector{dot(9, 2)} },
	} {
		damaged := hosts[1].siblings.View()
		require.NoError(t, damaged.Validate())
		damage(&damaged)
		_, err := hosts[0].siblings.Join(damaged)
		assert.ErrorIs(t, err, mvreg.ErrInvalid, name)
		assert.Equal(t, view, hosts[0].siblings.View(), name)
	}
}

func TestConcurrentRecordsByOneSiteAreRefused(t *testing.T) {
	hosts := hostsWith(t, 3, nil)
	hosts[2].do(set("a", 1))
	hosts[0].hear(hosts[2])
	hosts[0].do(set("a", 2))
	hosts[1].id = hosts[0].id
	hosts[1].do(set("b", 1), set("b", 2), set("b", 3))
	_, err := hosts[0].siblings.Join(hosts[1].siblings[0])
	assert.ErrorIs(t, err, mvreg.ErrSiteReused)
	expect(hosts[:1], state{"a": 2})
}

func TestRepeatedLocalWritesAllocateNothing(t *testing.T) {
	h := hostsWith(t, 1, state{"a": 0, "b": 0})[0]
	var r mvreg.Register[int]
	lone, decision := set("c", 1), decide(state{"a": 1, "b": 1}, "c")
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		h.do(lone, decision)
		require.NoError(t, r.Set(1))
	}))
}

func TestPackageImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	assert.Subset(t, []string{"cmp", "errors", "fmt", "iter", "math", "slices", "sync"}, pkg.Imports)
}
