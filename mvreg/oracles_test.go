package mvreg_test

import "fmt"

// Every oracle judges every view that any site has at any time.
var oracles = []struct {
	name  string
	check func(*model, observation) error
}{
	{"divergence", sameEventsGiveSameView},
	{"wrong value", viewHoldsWhatWasWritten},
	{"silent loss", everyWriteIsShownReplacedOrReported},
	{"mixed record", shownDecisionsKeepTheirContext},
	{"false conflict", conflictsStemFromClashes},
	{"reopened conflict", replacedWritesAreNotReported},
	{"stale value", replacedWritesShowOnlyBesideAClash},
}

func sameEventsGiveSameView(m *model, o observation) error {
	if m.seen == nil {
		m.seen = map[eventSet]observation{}
	}
	if earlier, ok := m.seen[o.known]; ok && earlier != o {
		return fmt.Errorf("%+v here, %+v elsewhere", o, earlier)
	}
	m.seen[o.known] = o
	return nil
}

func viewHoldsWhatWasWritten(m *model, o observation) error {
	life := m.life(o.known)
	if o.alive != (life%2 == 1) {
		return fmt.Errorf("alive is %t at life %d", o.alive, life)
	}
	for key, writer := range o.shown {
		want := writer
		if writer != nobody {
			e := m.events[writer]
			if !o.known.has(writer) || !e.wrote.has(key) || e.life != life {
				return fmt.Errorf("attribute %d cannot be from event %d", key, writer)
			}
			if e.removed.has(key) {
				want = nobody
			}
		}
		if o.values[key] != want {
			return fmt.Errorf("attribute %d is %d, not %d", key, o.values[key], want)
		}
	}
	return nil
}

func everyWriteIsShownReplacedOrReported(m *model, o observation) error {
	for n := range o.known.all() {
		e := m.events[n]
		for key := range eventSet(e.wrote).all() {
			inEffect := o.shown[key] == n || e.removed.has(key) && o.values[key] == nobody
			if !inEffect && !o.conflicts[key].has(n) && !m.replaced(o.known, e, key) {
				return fmt.Errorf("attribute %d of event %d is gone", key, n)
			}
		}
	}
	return nil
}

// Where any part of a decision is shown, all that it read or wrote is as its author left it, or was written
// by someone who knew of the decision.
func shownDecisionsKeepTheirContext(m *model, o observation) error {
	for _, n := range o.shown {
		if n == nobody {
			continue
		}
		e := m.events[n]
		for key := range eventSet(e.touched()).all() {
			writer := o.shown[key]
			if writer != e.left[key] && (writer == nobody || !m.events[writer].past.has(n)) {
				return fmt.Errorf("%v shows event %d beside attribute %d of event %d", o.shown, n, key, writer)
			}
		}
	}
	return nil
}

// races returns the known events that have a concurrent one, and the attributes touched by those that clash.
func (m *model) races(known eventSet) (racers eventSet, clashed keySet) {
	for n := range known.all() {
		for other := range (known &^ m.events[n].past).all() {
			if e, f := m.events[n], m.events[other]; e.concurrent(f) {
				racers |= e.self
				if e.clashes(f) {
					clashed |= e.touched()
				}
			}
		}
	}
	return racers, clashed
}

// tied returns the keys, and all that a chain of these decisions links to them.
func (m *model) tied(keys keySet, decisions eventSet) keySet {
	for before := keySet(0); keys != before; {
		before = keys
		for n := range decisions.all() {
			if touched := m.events[n].touched(); touched&keys != 0 {
				keys |= touched
			}
		}
	}
	return keys
}

// A write loses only if it raced with another, and a chain of racing decisions ties it to a clash.
func conflictsStemFromClashes(m *model, o observation) error {
	if o.conflicts == [maxAttributes]eventSet{} {
		return nil
	}
	racers, clashed := m.races(o.known)
	contested := m.tied(clashed, racers)
	for key, losers := range o.conflicts {
		if losers != 0 && (losers&^racers != 0 || losers.has(o.shown[key]) || !contested.has(key)) {
			return fmt.Errorf("attribute %d of events %v has no rival", key, losers)
		}
	}
	return nil
}

func replacedWritesAreNotReported(m *model, o observation) error {
	for key, losers := range o.conflicts {
		for n := range losers.all() {
			if m.replaced(o.known, m.events[n], key) {
				return fmt.Errorf("attribute %d of event %d was replaced", key, n)
			}
		}
	}
	return nil
}

func replacedWritesShowOnlyBesideAClash(m *model, o observation) error {
	for key, n := range o.shown {
		if n == nobody || !m.replaced(o.known, m.events[n], key) {
			continue
		}
		if racers, clashed := m.races(o.known); !m.tied(clashed, racers).has(key) {
			return fmt.Errorf("attribute %d of event %d was replaced", key, n)
		}
	}
	return nil
}
