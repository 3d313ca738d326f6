//go:build failpoints

package schedule

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// These interleavings need three agents at exact steps, which chance takes too long to find.

// sweepBesideWriter returns a sweep that has taken the block of an unfinished write for an orphan, and that write.
func sweepBesideWriter(t *testing.T) (w *world, sweep, write *actor) {
	w = newWorld(t, []int{2})
	sweeper, writer, ghost := w.attach(1), w.attach(2), w.attach(3)
	require.NoError(t, writer.write(0))
	ghost.die(ghost.start(nil))
	sweep, write = sweeper.start(sweeper.check), writer.start(bind(writer.write, 0))
	sweep.reach("sweep/begun")
	write.reach("write/announced")
	sweep.reach("sweep/pages-done")
	return w, sweep, write
}

// reuseFreeBlocks takes more than a page of blocks of the size of the model's nodes.
func (w *world) reuseFreeBlocks() {
	a := w.judge
	for i := range 800 {
		_, err := a.g.InsertNode(fmt.Sprint("n", i), ballastType, a.numbers[0].Is(0), a.numbers[1].Is(0), a.list.Is(w.listOf(0)))
		require.NoError(w.t, err)
	}
}

func TestASweepSparesABlockThatIsAboutToBePublished(t *testing.T) {
	for lead := range 12 {
		t.Run(fmt.Sprint("after ", lead, " steps"), func(t *testing.T) {
			w, sweep, write := sweepBesideWriter(t)
			for range lead {
				sweep.step()
			}
			write.finish()
			sweep.finish()
			w.requireSound()
		})
	}
}

func TestASweepSparesABlockThatHasJustBeenReplaced(t *testing.T) {
	w, sweep, write := sweepBesideWriter(t)
	write.finish()
	sweep.reach("sweep/first-grace")
	replacer := w.attach(4)
	replace := replacer.start(bind(replacer.write, 0))
	replace.reach("write/swapped")
	sweep.finish()
	w.reuseFreeBlocks()
	replace.finish()
	w.requireSound()
}

// The claims of an agent that dies during a sweep have not been settled by it, so their block must stay.
func TestASweepSparesAnAgentThatDiesAfterItHasBegun(t *testing.T) {
	w, updater := worldWithUpdater(t)
	sweeper, ghost := w.attach(1), w.attach(3)
	ghost.die(ghost.start(nil))
	sweep := sweeper.start(sweeper.check)
	sweep.reach("sweep/tables-done")
	w.dieCommitted(updater)
	sweep.finish()
	w.overwriteFreeBlocks(claimBlockWords)
	w.requireSound()
}

// worldWithUpdater gives the judge a lane of its own, because taking a dead agent's would settle its claims.
func worldWithUpdater(t *testing.T) (*world, *agent) {
	w := newWorld(t, []int{2})
	updater := w.attach(2)
	require.NoError(t, errors.Join(w.judge.warmUp(), updater.warmUp()))
	return w, updater
}

// dieCommitted leaves several heads pending on an agent whose death has been noticed.
func (w *world) dieCommitted(a *agent) {
	update := a.start(bind(a.update, plan{listsItems: true, writes: []cell{firstItem, 0, attrsPerNode}}))
	update.reach("tx/committed")
	a.die(update)
	_, err := w.judge.g.Agents()
	require.NoError(w.t, err)
}

// claimBlockWords is a list whose block has the size of a transaction's block of claims.
const claimBlockWords = 500

// overwriteFreeBlocks uses loans, which touch no object and so settle no claim.
func (w *world) overwriteFreeBlocks(words int) {
	var loans []*graph.Loan[uint64]
	for range 2 * (64 << 10) / (8 * words) { // two pages of them
		loan, err := graph.Borrow(w.judge.g, w.judge.list, words)
		require.NoError(w.t, err)
		clear(loan.Data)
		loans = append(loans, loan)
	}
	for _, loan := range loans {
		loan.Release()
	}
}

func TestASweepSparesWhatAPinOrAViewNeedsWhereverTheWriterDied(t *testing.T) {
	const words = 30
	list := listOfNode(0)
	for name, hold := range map[string]func(*agent) error{
		"pin":  func(a *agent) error { return a.pin(0, nil) },
		"view": func(a *agent) error { return a.view(plan{reads: []cell{list, list}}) },
	} {
		atEveryStep(t, name, func(t *testing.T, advance func(*actor)) {
			w := newWorld(t, []int{words})
			reader, writer := w.attach(1), w.attach(2)
			require.NoError(t, errors.Join(w.judge.warmUp(), writer.warmUp()))
			read := reader.start(bind(hold, reader))
			read.reach(inApplication)
			write := writer.start(bind(writer.write, list))
			advance(write)
			writer.die(write)
			require.NoError(t, w.judge.check())
			w.overwriteFreeBlocks(words)
			read.finish()
			w.requireSound()
		})
	}
}

// The lane's new owner would settle the claims, but a sweep cannot count on it to have done so.
func TestASweepSettlesTheClaimsOfADeadAgentWhoseLaneHasBeenTaken(t *testing.T) {
	w, updater := worldWithUpdater(t)
	heir := w.attach(4)
	w.dieCommitted(updater)
	write := heir.start(bind(heir.write, 2*attrsPerNode))
	write.reach("lane/taken")
	require.NoError(t, w.judge.check())
	w.overwriteFreeBlocks(claimBlockWords)
	write.finish()
	w.requireSound()
}

func TestASweepEndsADeadAgentsView(t *testing.T) {
	w := newWorld(t, []int{2})
	reader := w.attach(1)
	view := reader.start(bind(reader.view, plan{reads: []cell{0}}))
	// Inside another view, so that it has a slot which no later one will happen to take over.
	require.NoError(t, w.judge.g.View(func(*graph.Tx) error {
		view.reach(inApplication)
		return w.judge.write(0)
	}))
	require.NotZero(t, graphtest.Check(t, w.judge.g).Bytes.Kept)
	reader.die(view)
	require.Zero(t, graphtest.Check(t, w.judge.g).Bytes.Kept)
}
