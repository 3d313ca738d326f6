//go:build failpoints

package schedule

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// A slow write is under way when a view opens. A quick write then returns, and a read does not yet find the slow
// one. So the view must not have the slow write without the quick, nor have it only on second reading.
func TestAViewIsOneInstantWhereverAWriteInFlightIs(t *testing.T) {
	const slowCell, quickCell = 0, attrsPerNode
	for name, call := range map[string]func(*agent) error{
		"write":  func(a *agent) error { return a.write(slowCell) },
		"update": func(a *agent) error { return a.update(plan{writes: []cell{slowCell}}) },
	} {
		for _, viewAt := range []string{"snapshot/proposed", "snapshot/advanced", "snapshot/fenced", inApplication} {
			atEveryStep(t, fmt.Sprint(name, " beside ", viewAt), func(t *testing.T, advance func(*actor)) {
				w := newWorld(t, []int{2})
				writer, viewer := w.attach(1), w.attach(2)
				require.NoError(t, errors.Join(writer.warmUp(), w.judge.warmUp()))
				slow := writer.start(bind(call, writer))
				advance(slow)
				view := viewer.start(bind(viewer.view, plan{reads: []cell{slowCell, quickCell, slowCell}}))
				view.reach(viewAt)
				require.NoError(t, errors.Join(w.judge.write(quickCell), w.judge.read(slowCell)))
				slow.finish()
				view.finish()
				w.requireSound()
			})
		}
	}
}
