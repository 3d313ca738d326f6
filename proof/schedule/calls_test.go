//go:build failpoints

package schedule

import (
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// The methods of this file make one call each, and record it in the history.

// record runs a call. One that runs out of memory has changed nothing, which the history is left to confirm.
func (a *agent) record(name string, call func(*event) error) error {
	e := a.begin(a.id, name)
	err := call(e)
	a.end(e)
	if errors.Is(err, graph.ErrFull) || errors.Is(err, graph.ErrRevoked) || errors.Is(err, graph.ErrConflict) {
		e.dropWrites()
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

const inApplication = "application"

// linger lets the scheduler switch in the application's own code.
func linger() { failpoint.At(inApplication) }

func (a *agent) read(c cell) error {
	return a.record("read", func(e *event) error {
		_, err := a.get(e, a.g, c)
		return err
	})
}

func (a *agent) write(c cell) error {
	return a.record("write", func(e *event) error { return a.put(e, a.g, c) })
}

func (a *agent) writeBoth(node int) error {
	x := cell(node * attrsPerNode)
	return a.record("write", func(e *event) error { return a.nodes[node].Set(a.fresh(e, x), a.fresh(e, x+1)) })
}

func listOfNode(node int) cell { return cell(node*attrsPerNode + attrsPerNode - 1) }

func (a *agent) publish(node int) error {
	return a.record("publish", func(e *event) error {
		a.fresh(e, listOfNode(node))
		list := a.listOf(a.serial)
		loan, err := graph.Borrow(a.g, a.list, len(list))
		if err != nil {
			return err
		}
		defer loan.Release()
		copy(loan.Data, list)
		return loan.Publish(a.nodes[node])
	})
}

// pin pins a list by way of within, which is a view, a transaction or neither, and holds it for some steps after.
func (a *agent) pin(node int, within func(func(*graph.Tx) error) error) error {
	pinned, c := new(graph.Pinned[uint64]), listOfNode(node)
	defer func() { pinned.Release() }()
	var first uint64
	take := func(e *event, n graph.Node) error {
		pinned.Release()
		latest, err := graph.Pin(a.list, n)
		if err != nil {
			return err
		}
		pinned = latest
		if first, err = a.numberOf(pinned.Data); err == nil {
			e.read(c, first)
		}
		return err
	}
	err := a.record("pin", func(e *event) error {
		if within == nil {
			return take(e, a.nodes[node])
		}
		return within(func(tx *graph.Tx) error {
			e.accesses = nil
			return take(e, tx.Node(a.nodes[node]))
		})
	})
	for i := 0; i < 3 && err == nil && pinned.Data != nil; i++ {
		linger()
		if now, torn := a.numberOf(pinned.Data); torn != nil || now != first {
			return fmt.Errorf("the pinned list %d has changed", first)
		}
	}
	return err
}

func (a *agent) insert(c cell) error {
	return a.record("insert", func(e *event) error {
		e.read(c, 0)
		_, err := a.g.InsertNode(c.String(), itemType, a.fresh(e, c))
		if err != nil {
			e.accesses = nil
		}
		if errors.Is(err, graph.ErrExists) {
			e.read(c, present)
			return nil
		}
		return err
	})
}

// link races an edge against the delete of its end, for Check and the watcher to judge.
func (a *agent) link(node int, c cell) error {
	return a.record("link", func(*event) error {
		item, err := a.g.NodeByName(c.String())
		if err == nil {
			_, err = a.g.SetEdge(a.nodes[node], item, edgeType)
		}
		if errors.Is(err, graph.ErrNotFound) {
			return nil
		}
		return err
	})
}

// listNodes runs outside any view, and must still yield once each node that is there throughout.
func (a *agent) listNodes() error {
	return a.record("list", func(*event) error {
		times := map[uint64]int{}
		for n, err := range a.g.Nodes() {
			if err != nil {
				return err
			}
			times[n.ID()]++
		}
		for _, n := range a.nodes {
			if times[n.ID()] != 1 {
				return fmt.Errorf("node %d was listed %d times", n.ID(), times[n.ID()])
			}
		}
		return nil
	})
}

// plan is the body of a transaction or view.
type plan struct {
	reads, writes []cell
	listsItems    bool
	// readsBallast makes it so large that it validates by a snapshot, and dates its records ahead.
	readsBallast bool
}

func (a *agent) follow(p plan, e *event, tx *graph.Tx) error {
	for _, c := range p.reads {
		if _, err := a.get(e, tx, c); err != nil {
			return err
		}
		linger()
	}
	if p.listsItems {
		if err := a.listItems(e, tx); err != nil {
			return err
		}
	}
	if p.readsBallast {
		for _, err := range tx.NodesByType(ballastType) {
			if err != nil {
				return err
			}
		}
	}
	for _, c := range p.writes {
		if err := a.put(e, tx, c); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) view(p plan) error {
	return a.record("view", func(e *event) error {
		return a.g.View(func(tx *graph.Tx) error { return a.follow(p, e, tx) })
	})
}

// update also records what each attempt has read: a callback never sees a state that did not exist.
func (a *agent) update(p plan) error {
	return a.record("update", func(e *event) error {
		return a.g.Update(func(tx *graph.Tx) error {
			// Until the callback has returned, a death must leave nothing.
			e.accesses = nil
			attempt, did := a.begin(a.id, "attempt"), new(event)
			err := a.follow(p, did, tx)
			a.end(attempt)
			if attempt.accesses = did.accesses; err == nil {
				e.accesses = did.accesses
			}
			attempt.dropWrites()
			return err
		})
	})
}

// check must find no fault in a graph that others are changing. It also sweeps if an agent has died.
func (a *agent) check() error {
	return a.record("check", func(*event) error {
		_, err := a.g.Check()
		return err
	})
}

// warmUp takes a lane and fills its caches, which would otherwise be most of the steps of the first calls.
func (a *agent) warmUp() error {
	return errors.Join(a.write(listOfNode(0)), a.write(listOfNode(1)), a.write(0), a.write(attrsPerNode))
}

func (a *agent) rejoin() error {
	if err := a.g.Close(); err != nil {
		return err
	}
	return a.join()
}
