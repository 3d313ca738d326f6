package mvreg_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shmgraph/shmgraph/mvreg"
)

var (
	firstSeed = flag.Uint64("mvreg.seed", 1, "seed of the first simulated history")
	histories = flag.Uint64("mvreg.histories", 30_000, "number of simulated histories")
)

// In a simulation a key is an attribute's number and a value is the number of the event that wrote it.
type (
	simRecord   = mvreg.Record[int, int]
	simSiblings = mvreg.Siblings[int, int]
	simChange   = mvreg.Change[int, int]
)

type site struct {
	id       mvreg.SiteID
	island   int // messages pass only within an island
	siblings simSiblings
	known    eventSet
}

type message struct {
	from, to *site
	record   simRecord
}

// world is one history: a few sites that write one record, and a bad network between them.
type world struct {
	random     *rand.Rand
	attributes int
	polite     bool // sites make no write that would clash with one they have not seen
	sites      []*site
	inFlight   []message
	model      model
	faults     map[string]error // the first of each kind
	conflicts  int              // views that had one
}

func newWorld(random *rand.Rand) *world {
	w := &world{random: random, faults: map[string]error{}}
	w.attributes, w.polite = 2+random.IntN(maxAttributes-1), random.IntN(5) == 0
	for range 3 + random.IntN(3) {
		w.sites = append(w.sites, &site{id: mvreg.SiteID(random.Uint64())})
	}
	return w
}

func (w *world) anySite() *site { return w.sites[w.random.IntN(len(w.sites))] }

func (w *world) run(steps int) {
	if w.random.IntN(4) > 0 { // otherwise sites insert the record independently
		w.write(w.anySite())
		w.heal()
	}
	for range steps {
		switch n := w.random.IntN(100); {
		case n < 30:
			w.write(w.anySite())
		case n < 58:
			w.send(w.anySite(), w.anySite())
		case n < 96:
			w.deliver()
		default:
			islands := 1 + w.random.IntN(3)
			for _, s := range w.sites {
				s.island = w.random.IntN(islands)
			}
		}
	}
}

func (w *world) randomChange(view simRecord) simChange {
	var change simChange
	switch n := w.random.IntN(100); {
	case view.Alive() && n < 5, !view.Alive() && len(view.Kept) > 0 && n < 20:
		return simChange{Op: mvreg.Delete}
	case !view.Alive():
		change.Op = mvreg.Insert
	}
	writes, reads := 1, 0
	if w.random.IntN(2) == 0 {
		writes, reads = 1+w.random.IntN(min(3, w.attributes)), w.random.IntN(3)
	}
	for _, key := range w.random.Perm(w.attributes)[:writes] {
		write := mvreg.Write[int, int]{Key: key, Value: len(w.model.events), Remove: w.random.IntN(7) == 0}
		change.Writes = append(change.Writes, write)
	}
	for range reads {
		change.Reads = append(change.Reads, w.random.IntN(w.attributes))
	}
	return change
}

func (w *world) write(s *site) {
	if len(w.model.events) == maxEvents {
		return
	}
	change := w.randomChange(s.siblings.View())
	if !w.polite || !slices.ContainsFunc(w.model.events, w.model.describe(change, s.known).clashes) {
		w.apply(s, change)
	}
}

func (w *world) apply(s *site, change simChange) {
	view, e := s.siblings.View(), w.model.describe(change, s.known)
	dot, err := s.siblings.Apply(s.id, change)
	w.note("refusal", err)
	w.model.add(e, dot, view)
	s.known |= e.self
	w.inspect(s)
}

// send posts each sibling on its own, whoever wrote it, so sites relay one another's records.
func (w *world) send(from, to *site) {
	for _, record := range from.siblings {
		w.inFlight = append(w.inFlight, message{from, to, record.Clone()})
	}
}

// deliver takes any message in flight, and holds it back, loses it, delivers it, or does so and keeps a copy.
func (w *world) deliver() {
	if len(w.inFlight) == 0 {
		return
	}
	i := w.random.IntN(len(w.inFlight))
	m, fate := w.inFlight[i], w.random.IntN(10)
	if m.from.island != m.to.island {
		return
	}
	if fate > 0 {
		w.receive(m.to, m.record)
	}
	if fate < 8 {
		w.inFlight = slices.Delete(w.inFlight, i, i+1)
	}
}

func (w *world) receive(s *site, record simRecord) {
	changed, err := s.siblings.Join(record)
	w.note("refusal", err)
	e := w.model.events[w.model.writer(record.Dot)]
	isNew := s.known&e.self == 0
	if changed != isNew {
		w.note("divergence", fmt.Errorf("joining event %d reported a change: %t", e.number, changed))
	}
	s.known |= e.past | e.self
	if isNew {
		w.inspect(s)
	}
}

// heal has every site hear from every other.
func (w *world) heal() {
	for _, to := range w.sites {
		for _, i := range w.random.Perm(len(w.sites)) {
			for _, record := range slices.Clone(w.sites[i].siblings) {
				w.receive(to, record)
			}
		}
	}
}

// settle heals the network, has one site resolve every conflict, and then delivers all the old messages.
func (w *world) settle() {
	w.heal()
	s := w.anySite()
	view := s.siblings.View()
	if len(view.Kept) > 0 && len(w.model.events) < maxEvents {
		change := simChange{Op: mvreg.Delete}
		if view.Alive() {
			change.Op = mvreg.Update
			for _, entry := range slices.CompactFunc(slices.Clone(view.Kept), sameKey) {
				change.Writes = append(change.Writes, mvreg.Write[int, int]{Key: entry.Key, Value: len(w.model.events)})
			}
		}
		w.apply(s, change)
		w.heal()
	}
	for _, m := range w.inFlight {
		w.receive(m.to, m.record)
	}
	for _, other := range w.sites {
		if other.known != s.known {
			w.note("divergence", fmt.Errorf("sites know %b and %b after healing", s.known, other.known))
		}
		w.inspect(other)
	}
}

func sameKey(e, f mvreg.Entry[int, int]) bool { return e.Key == f.Key }

func (w *world) inspect(s *site) {
	seen := w.model.observe(s.siblings.View(), s.known)
	if seen.conflicts != [maxAttributes]eventSet{} {
		w.conflicts++
	}
	for _, oracle := range oracles {
		if err := oracle.check(&w.model, seen); err != nil {
			w.note(oracle.name, fmt.Errorf("%w, at a site that knows %v", err, s.known))
		}
	}
}

func (w *world) note(kind string, fault error) {
	if fault != nil && w.faults[kind] == nil {
		w.faults[kind] = fault
	}
}

func simulate(seed uint64) *world {
	w := newWorld(rand.New(rand.NewPCG(seed, 0)))
	w.run(10 + w.random.IntN(110))
	w.settle()
	return w
}

func TestSimulatedHistoriesKeepThePromises(t *testing.T) {
	count := *histories
	if testing.Short() {
		count = min(count, 2_000)
	}
	failedSeeds := map[string][]uint64{}
	var writes, conflicted int
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		w := simulate(seed)
		writes, conflicted = writes+len(w.model.events), conflicted+min(w.conflicts, 1)
		for kind := range w.faults {
			failedSeeds[kind] = append(failedSeeds[kind], seed)
		}
	}
	t.Logf("%d histories, %d writes, %d histories with a conflict", count, writes, conflicted)
	for kind, seeds := range failedSeeds {
		w := simulate(seeds[0])
		assert.Failf(t, kind, "%s in %d histories; repeat the first with -mvreg.seed=%d -mvreg.histories=1\n%v\n%v",
			kind, len(seeds), seeds[0], w.faults[kind], &w.model)
	}
	if count >= 1_000 {
		assert.Greater(t, conflicted, int(count/2), "the histories are too tame to prove anything")
	}
}
