//go:build failpoints

package schedule

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// A call is preempted once, at each of its steps in turn, which leaves nothing to chance.
func TestACallSurvivesTheReuseOfItsMemoryAtAnyStep(t *testing.T) {
	list := listOfNode(0)
	for name, call := range map[string]func(*agent) error{
		"read":            func(a *agent) error { return a.read(0) },
		"read of a list":  func(a *agent) error { return a.read(list) },
		"read of an item": func(a *agent) error { return a.read(firstItem) },
		"listing":         (*agent).listNodes,
		"pin":             func(a *agent) error { return a.pin(0, nil) },
		"pin in a view":   func(a *agent) error { return a.pin(0, a.g.View) },
		"pin in update":   func(a *agent) error { return a.pin(0, a.g.Update) },
		"write":           func(a *agent) error { return a.write(1) },
		"view":            func(a *agent) error { return a.view(plan{reads: []cell{0, list, 0}, listsItems: true}) },
		"update":          func(a *agent) error { return a.update(plan{reads: []cell{0, list}, writes: []cell{attrsPerNode + 1}}) },
	} {
		for how, upset := range upsets {
			atEveryStep(t, name+" "+how, func(t *testing.T, advance func(*actor)) {
				w := newWorld(t, []int{30})
				caller, other := w.attach(1), w.attach(2)
				require.NoError(t, errors.Join(caller.warmUp(), other.warmUp(), other.insert(firstItem)))
				preempted := caller.start(bind(call, caller))
				advance(preempted)
				require.NoError(t, upset(other))
				preempted.finish()
				w.requireSound()
			})
		}
	}
}

// Each upset ends with the blocks that node 0 had holding something else.
var upsets = map[string]func(*agent) error{
	"meets writes":    func(a *agent) error { return errors.Join(a.write(0), a.write(attrsPerNode)) },
	"meets two":       func(a *agent) error { return errors.Join(a.write(0), a.write(0)) },
	"meets new lists": func(a *agent) error { return errors.Join(a.write(listOfNode(0)), a.write(listOfNode(1))) },
	"meets a delete": func(a *agent) error {
		return errors.Join(a.update(plan{writes: []cell{0, firstItem}}), a.insert(firstItem+1))
	},
}

// The pin is taken, and the view closed, between two of the looks that a writer takes before it frees the value.
func TestAPinTakenInAViewOutlastsItWhereverTheWriterIs(t *testing.T) {
	atEveryStep(t, "write", func(t *testing.T, advance func(*actor)) {
		w := newWorld(t, []int{30})
		reader, writer := w.attach(1), w.attach(2)
		require.NoError(t, writer.warmUp())
		pin := reader.start(func() error { return reader.pin(0, reader.g.View) })
		pin.reach("snapshot/head-loaded")
		write := writer.start(bind(writer.write, listOfNode(0)))
		advance(write)
		pin.reach(inApplication)
		write.finish()
		require.NoError(t, writer.write(listOfNode(1)))
		pin.finish()
		w.requireSound()
	})
}

// atEveryStep repeats a test, in which advance takes an actor further each time, until that has brought it to its end.
func atEveryStep(t *testing.T, name string, test func(t *testing.T, advance func(*actor))) {
	stride := 1
	if testing.Short() {
		stride = 5
	}
	for steps, more := 1, true; more; steps += stride {
		more = false
		t.Run(fmt.Sprint(name, " after ", steps), func(t *testing.T) {
			test(t, func(a *actor) {
				for range steps {
					more = a.step()
				}
			})
		})
	}
}
