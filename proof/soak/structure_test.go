package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	// queueLength gives the indexes enough keys to split and merge their pages.
	queueLength = 12
	// spokeCount is more edges than are deleted in the transaction that deletes their node.
	spokeCount = 20
	// A hub's round is its insert, the delete of the hub before it, and an edge to each spoke.
	hubRound = 2 + spokeCount
)

var (
	serial    = graph.NewKey[uint64]("serial")
	balance   = graph.NewKey[int32]("balance")
	transfers = graph.NewKey[uint64]("transfers")
	cargo     = graph.NewKey[string]("cargo")
)

func serialName(kind string, owner int, n uint64) string { return nameOf(nameOf(kind, owner), int(n)) }

func (a *agent) insertSerial(kind string, n uint64) error {
	_, err := a.g.InsertNode(serialName(kind, a.index, n), nameOf(kind, a.index), serial.Is(n), cargo.Is(textOf(n)))
	return err
}

func (a *agent) deleteSerial(kind string, n uint64) error {
	node, err := a.g.NodeByName(serialName(kind, a.index, n))
	if err != nil {
		return err
	}
	return a.g.DeleteNode(node)
}

// listSerials returns an agent's nodes of one kind, whose serials must have no gap, and the highest of those.
func listSerials(tx *graph.Tx, kind string, owner int) (nodes map[uint64]graph.Node, last uint64, err error) {
	nodes = map[uint64]graph.Node{}
	for node, err := range tx.NodesByType(nameOf(kind, owner)) {
		if err != nil {
			return nil, 0, err
		}
		n, err := serial.Get(node)
		if err != nil {
			return nil, 0, err
		}
		nodes[n], last = node, max(last, n)
	}
	if serials := slices.Sorted(maps.Keys(nodes)); len(nodes) == 0 || last-serials[0] != uint64(len(nodes)-1) {
		return nil, 0, fmt.Errorf("%w: agent %d has the %ss %v", errTorn, owner, kind, serials)
	}
	return nodes, last, nil
}

func insertStructure(g *graph.Graph) (err error) {
	insert := func(name, typ string, attrs ...graph.Attr) {
		if err == nil {
			_, err = g.InsertNode(name, typ, attrs...)
		}
	}
	for i := range spokeCount {
		insert(nameOf("spoke", i), "spoke")
	}
	for i := range agentCount {
		insert(nameOf("account", i), "account", balance.Is(0), transfers.Is(0))
		insert(serialName("hub", i, 0), nameOf("hub", i), serial.Is(0))
		for n := range uint64(queueLength) {
			insert(serialName("item", i, n), nameOf("item", i), serial.Is(n))
		}
	}
	return err
}

// advanceQueue inserts an item on odd steps, and deletes the oldest on even ones.
func (a *agent) advanceQueue(step uint64) error {
	if step%2 == 1 {
		return a.insertSerial("item", queueLength+step/2)
	}
	return a.deleteSerial("item", step/2-1)
}

func (a *agent) readQueue(owner int) (step uint64, err error) {
	err = a.atOneInstant(func(tx *graph.Tx) error {
		items, last, err := listSerials(tx, "item", owner)
		inserts := last + 1 - queueLength
		step = 2*inserts + queueLength - uint64(len(items))
		return err
	})
	return step, err
}

// advanceHub counts from the moment when the first hub stands alone, with no edge.
func (a *agent) advanceHub(step uint64) error {
	round, place := (step+1)/hubRound, (step+1)%hubRound
	switch place {
	case 0:
		return a.insertSerial("hub", round)
	case 1:
		return a.deleteSerial("hub", round-1)
	}
	hub, hubErr := a.g.NodeByName(serialName("hub", a.index, round))
	spoke, spokeErr := a.g.NodeByName(nameOf("spoke", int(place-2)))
	_, err := a.g.SetEdge(hub, spoke, "holds", serial.Is(step))
	return errors.Join(hubErr, spokeErr, err)
}

func (a *agent) readHub(owner int) (step uint64, err error) {
	err = a.atOneInstant(func(tx *graph.Tx) error {
		hubs, last, err := listSerials(tx, "hub", owner)
		if err != nil {
			return err
		}
		oldest := last + 1 - uint64(len(hubs))
		step = oldest*hubRound + uint64(len(hubs)-1)
		for _, err := range hubs[oldest].EdgesOut() {
			if step++; err != nil {
				return err
			}
		}
		return nil
	})
	return step, err
}

// transfer moves money from the agent's account to another's, and counts that in the same transaction.
func (a *agent) transfer(step uint64) error {
	payee, amount := a.accounts[a.random.IntN(agentCount)], a.random.Int32N(100)
	return a.g.Update(func(tx *graph.Tx) error {
		own := tx.Node(a.accounts[a.index])
		return errors.Join(pay(own, -amount), pay(tx.Node(payee), amount), transfers.Set(own, step))
	})
}

func pay(account graph.Node, amount int32) error {
	before, err := balance.Get(account)
	if err != nil {
		return err
	}
	return balance.Set(account, before+amount)
}

func (a *agent) readTransfers(owner int) (step uint64, err error) {
	err = a.atOneInstant(func(tx *graph.Tx) (err error) {
		var sum int32
		for _, account := range a.accounts {
			amount, err := balance.Get(tx.Node(account))
			if sum += amount; err != nil {
				return err
			}
		}
		if sum != 0 {
			a.ledger.complain(tornReads, fmt.Errorf("a callback saw the accounts add up to %d", sum))
		}
		step, err = transfers.Get(tx.Node(a.accounts[owner]))
		return err
	})
	return step, err
}

// appear inserts the node that goes with the agent. That of its last life must already have gone.
func (a *agent) appear() error {
	return a.g.Update(func(tx *graph.Tx) (err error) {
		if a.presence, err = tx.InsertNode(nameOf("presence", a.index), "presence"); err != nil {
			return err
		}
		return a.presence.Own()
	})
}

// scuffle makes, links and deletes nodes that all agents fight over, so that it is no fault to lose.
func (a *agent) scuffle() error {
	name := nameOf("prize", a.random.IntN(3))
	prize, err := a.g.NodeByName(name)
	switch {
	case errors.Is(err, graph.ErrNotFound):
		_, err = a.g.InsertNode(name, "prize", cargo.Is(textOf(a.random.Uint64())))
	case err != nil:
	case a.random.IntN(4) == 0:
		err = a.g.DeleteNode(prize)
	default:
		_, err = a.g.SetEdge(a.presence, prize, "wants", cargo.Is(textOf(a.random.Uint64())))
	}
	if errors.Is(err, graph.ErrNotFound) || errors.Is(err, graph.ErrExists) {
		_, err = a.presence.Owner() // fails if it is the living agent's own node that has gone
	}
	return err
}
