//go:build failpoints

package failpoints

import (
	"context"
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	smallBlob = 1000    // a block of a size class
	largeBlob = 150_000 // a run of pages
	// Three of these do not fit in a segment of tightSize, and two leave room for the other agents.
	hugeBlob  = 4_600_000
	tightSize = 16 << 20

	// leafNodes fills a leaf of each node index, so that one more splits them.
	leafNodes = 40
	// hubEdges is more than one transaction deletes.
	hubEdges = 20
	reusedID = 7
)

type steps = []func(*victim) error

var (
	cold = steps{attach}
	warm = steps{attach, takeLane}
	// withRival and underView have a second agent, which in the latter has a view open.
	withRival = steps{attach, takeLane, addRival}
	underView = steps{attach, takeLane, addRival, holdView}
)

// Every operation starts on the nodes a and b, joined by an edge; see populate.
var operations = []*scenario{
	{name: "scalar write", warmUp: warm, act: writeScalar},
	{name: "first write", warmUp: cold, act: writePair},
	{name: "write under a view", warmUp: underView, act: writePair},
	{name: "write that loses a race", warmUp: withRival, act: func(v *victim) error {
		v.meddlers["write/announced"] = v.rivalWrites
		return writePair(v)
	}},
	{name: "write that wakes", warmUp: warm, sleeper: true, act: writeScalar},
	{name: "write over a claim", warmUp: warm, corpse: "update", corpseAt: stop{"tx/staged", 2}, act: writePair},
	{name: "write in a dead agent's lane", warmUp: cold, corpse: "update", corpseAt: stop{"tx/committed", 1}, act: writePair},
	{name: "read", warmUp: warm, act: func(v *victim) error {
		n, err := count.Get(v.a)
		if err == nil && n != 1 {
			return errTorn
		}
		return err
	}},
	{name: "listing", warmUp: warm, act: func(v *victim) error {
		for _, err := range v.g.Nodes() {
			if err != nil {
				return err
			}
		}
		return nil
	}},

	{name: "insert that splits indexes", warmUp: warm, prepare: fillLeaves, act: func(v *victim) error {
		_, err := v.g.InsertNode("new", "thing", count.Is(5), data.Is(pattern(smallBlob)))
		return err
	}},
	{name: "delete", warmUp: warm, act: deleteA},
	{name: "delete under a view", warmUp: underView, act: deleteA},
	{name: "hub delete", warmUp: warm, prepare: makeHub, act: deleteA},
	{name: "edge", warmUp: warm, act: func(v *victim) error {
		_, err := v.g.SetEdge(v.b, v.a, "holds", count.Is(5))
		return err
	}},
	{name: "update", warmUp: warm, act: func(v *victim) error { return v.g.Update(v.addToBoth) }},
	{name: "update that wakes", warmUp: warm, sleeper: true, act: func(v *victim) error { return v.g.Update(v.addToBoth) }},
	{name: "update that conflicts", warmUp: withRival, act: func(v *victim) error {
		v.meddlers["tx/active"] = v.rivalWrites
		return v.g.Update(func(tx *graph.Tx) error {
			if _, err := count.Get(tx.Node(v.b)); err != nil {
				return err
			}
			if _, err := rivalry.Get(tx.Node(v.a)); err != nil {
				return err
			}
			return v.addToBoth(tx)
		})
	}},

	{name: "loan", warmUp: warm, act: func(v *victim) error {
		loan, err := graph.Borrow(v.g, data, largeBlob+1)
		if err != nil {
			return err
		}
		defer loan.Release()
		copy(loan.Data, pattern(largeBlob+1))
		return loan.Publish(v.b, count.Is(5))
	}},
	{name: "pin", warmUp: warm, act: func(v *victim) error {
		pinned, err := graph.Pin(data, v.b)
		if err != nil {
			return err
		}
		defer pinned.Release()
		return checkPattern(pinned.Data)
	}},
	{name: "growth", warmUp: warm, act: func(v *victim) error { return data.Set(v.a, pattern(2<<20)) }},
	{
		name: "revocation", settings: graph.GraphSettings{MaxSize: tightSize}, mayFill: true,
		warmUp: steps{attach, addRival, writeHuge(0), holdView, writeHuge(1)}, act: writeHuge(2),
	},

	{name: "view over a write in flight", warmUp: withRival, corpse: "scalar write", corpseAt: stop{"write/announced", 1}, act: viewBoth},
	{name: "view over a transaction", warmUp: withRival, corpse: "update", corpseAt: stop{"tx/dated", 1}, act: viewBoth},
	{name: "watch", warmUp: withRival, act: func(v *victim) error {
		watcher, err := v.g.Watch(graph.Filter{})
		if err != nil {
			return err
		}
		// If the others have deleted the rival's node, there may never be an event.
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		v.meddlers["bell/armed"] = func() error {
			if err := v.rivalWrites(); err != nil {
				cancel(err)
			}
			return nil
		}
		if _, err = watcher.Next(ctx); errors.Is(err, context.Canceled) {
			err = context.Cause(ctx)
		}
		return errors.Join(err, watcher.Close())
	}},

	{name: "sweep", warmUp: warm, corpse: "hoarder", corpseAt: stop{"tx/staged", 2}, act: sweep},
	{name: "sweep after a commit", warmUp: warm, corpse: "delete", corpseAt: stop{"tx/committed", 1}, act: sweep},
	{name: "join", act: (*victim).open},
	{
		name: "join with a dead agent's id", settings: graph.GraphSettings{AgentID: reusedID},
		corpse: "predecessor", corpseAt: stop{"blob/stored", 1}, act: (*victim).open,
	},
	{name: "close", warmUp: warm, act: closeGraph},
	{name: "close of an owner", warmUp: steps{attach, ownA}, othersFinish: true, act: closeGraph},
}

// corpses are only ever killed for another scenario.
var corpses = []*scenario{
	{name: "idler", act: (*victim).open},
	{name: "predecessor", settings: graph.GraphSettings{AgentID: reusedID}, warmUp: cold, act: writeBlobs},
	{name: "hoarder", warmUp: steps{attach, addRival, holdView, hoard}, act: writeBlobs},
}

// populate gives a and b records of one size, so that each soon sits in a block that the other has had.
// It writes their pairs once more, since under MV only the first such write takes a transaction.
func populate(g *graph.Graph) error {
	var a, b graph.Node
	err := g.Update(func(tx *graph.Tx) error {
		var errA, errB error
		a, errA = tx.InsertNode("a", "thing", count.Is(1), twin.Is(1), noise.Is(0), rivalry.Is(0), data.Is(pattern(smallBlob)))
		b, errB = tx.InsertNode("b", "thing", count.Is(2), twin.Is(2), noise.Is(0), rivalry.Is(0), data.Is(pattern(largeBlob)))
		_, err := tx.SetEdge(a, b, "holds", count.Is(1))
		return errors.Join(errA, errB, err)
	})
	return errors.Join(err, a.Set(count.Is(1), twin.Is(1)), b.Set(count.Is(2), twin.Is(2)))
}

func fillLeaves(g *graph.Graph) (failure error) {
	for i := range leafNodes - 2 {
		_, err := g.InsertNode(fmt.Sprint("n", i), "thing")
		failure = errors.Join(failure, err)
	}
	return failure
}

func makeHub(g *graph.Graph) error {
	return g.Update(func(tx *graph.Tx) error {
		a, failure := tx.NodeByName("a")
		for i := range hubEdges {
			spoke, errNode := tx.InsertNode(fmt.Sprint("n", i), "thing")
			_, err := tx.SetEdge(a, spoke, "holds")
			failure = errors.Join(failure, errNode, err)
		}
		return failure
	})
}

func attach(v *victim) error {
	if err := v.open(); err != nil {
		return err
	}
	var errA, errB error
	v.a, errA = v.g.NodeByName("a")
	v.b, errB = v.g.NodeByName("b")
	_, err := count.Get(v.a) // the quick paths need the key to know its symbol
	return errors.Join(errA, errB, err)
}

func takeLane(v *victim) error { return rivalry.Set(v.a, 1) }

func addRival(v *victim) (err error) {
	if v.rival, err = openQuietly(v.settings); err != nil {
		return err
	}
	v.cleanups = append(v.cleanups, v.rival.Close)
	return v.rivalWrites()
}

func (v *victim) rivalWrites() error {
	a, err := v.rival.NodeByName("a")
	if err != nil {
		return err
	}
	return rivalry.Set(a, 2)
}

// holdView keeps a view open to the end, when it must still show what it did at first, or have been revoked.
func holdView(v *victim) error {
	opened, release, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- v.rival.View(func(tx *graph.Tx) error {
			first, last := state{}, state{}
			a, err := tx.NodeByName("a")
			err = errors.Join(err, first.readObject("a", a))
			close(opened)
			<-release
			if err = errors.Join(err, last.readObject("a", a)); err == nil && fmt.Sprint(first) != fmt.Sprint(last) {
				return fmt.Errorf("%w: %v became %v", errTorn, first, last)
			}
			return err
		})
	}()
	v.cleanups = append(v.cleanups, func() error {
		close(release)
		if err := <-ended; !errors.Is(err, graph.ErrRevoked) {
			return err
		}
		return nil
	})
	select {
	case <-opened:
		return nil
	case err := <-ended:
		return err
	}
}

// hoard takes what else an agent can die with: a pin, a loan and a value that is kept for them.
func hoard(v *victim) error {
	_, errPin := graph.Pin(data, v.b)
	_, errLoan := graph.Borrow(v.g, data, largeBlob)
	return errors.Join(errPin, errLoan, data.Set(v.b, pattern(largeBlob+2)))
}

func ownA(v *victim) error        { return v.a.Own() }
func writeScalar(v *victim) error { return count.Set(v.a, 5) }
func writePair(v *victim) error   { return v.a.Set(count.Is(5), twin.Is(5)) }
func deleteA(v *victim) error     { return v.g.DeleteNode(v.a) }
func closeGraph(v *victim) error  { return v.g.Close() }

func writeHuge(n int) func(*victim) error {
	return func(v *victim) error { return data.Set(v.a, pattern(hugeBlob+n)) }
}

func writeBlobs(v *victim) error {
	return v.g.Update(func(tx *graph.Tx) error {
		return errors.Join(data.Set(tx.Node(v.a), pattern(smallBlob+3)), data.Set(tx.Node(v.b), pattern(largeBlob+3)))
	})
}

// addToBoth would show if it were applied twice.
func (v *victim) addToBoth(tx *graph.Tx) error {
	for _, n := range []graph.Node{tx.Node(v.a), tx.Node(v.b)} {
		old, err := count.Get(n)
		if err == nil {
			err = count.Set(n, old+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func viewBoth(v *victim) error {
	return v.g.View(func(tx *graph.Tx) error {
		first, last := state{}, state{}
		read := func(into state) error {
			return errors.Join(into.readObject("a", tx.Node(v.a)), into.readObject("b", tx.Node(v.b)))
		}
		if err := errors.Join(read(first), v.uncounted(v.rivalWrites), read(last)); err != nil {
			return err
		}
		if fmt.Sprint(first) != fmt.Sprint(last) {
			return fmt.Errorf("%w: %v became %v", errTorn, first, last)
		}
		return nil
	})
}

func sweep(v *victim) error {
	_, err := v.g.Check()
	return err
}
