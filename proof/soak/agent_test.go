package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// chore is a series of writes that one agent makes and any can audit: what the graph holds tells how many
// steps have been taken.
type chore struct {
	name  string
	write func(a *agent, step uint64) error
	read  func(a *agent, owner int) (step uint64, err error)
}

var chores = []chore{
	{"scalar", (*agent).writeScalar, (*agent).readScalar},
	{"pair", (*agent).writePair, (*agent).readPair},
	{"text", (*agent).writeText, (*agent).readText},
	{"frame", (*agent).writeFrame, (*agent).readFrame},
	{"queue", (*agent).advanceQueue, (*agent).readQueue},
	{"hub", (*agent).advanceHub, (*agent).readHub},
	{"transfer", (*agent).transfer, (*agent).readTransfers},
}

var errTorn = errors.New("torn read")

type agent struct {
	g      *graph.Graph
	ledger ledger
	index  int
	random *rand.Rand

	board, camera, presence graph.Node
	accounts                [agentCount]graph.Node

	buffer      []uint64
	pinned      *graph.Pinned[uint64]
	pinnedOwner int
	pinnedStep  uint64
}

func ledgerPath(dir string) string { return filepath.Join(dir, "ledger") }

func newAgent(g *graph.Graph, index int) (*agent, error) {
	l, err := openLedger(ledgerPath(filepath.Dir(g.Path())))
	a := &agent{g: g, ledger: l, index: index, random: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	find := func(name string) (node graph.Node) {
		if err == nil {
			node, err = g.NodeByName(name)
		}
		return node
	}
	a.board, a.camera = find("board"), find("camera")
	for i := range a.accounts {
		a.accounts[i] = find(nameOf("account", i))
	}
	return a, err
}

func (a *agent) unpin() {
	if a.pinned != nil {
		a.pinned.Release()
	}
}

// atOneInstant reads in a view or in a transaction, since both promise a state that existed.
func (a *agent) atOneInstant(read func(*graph.Tx) error) error {
	for {
		run := a.g.View
		if a.random.IntN(4) == 0 {
			run = a.g.Update
		}
		if err := run(read); !errors.Is(err, graph.ErrRevoked) {
			return err
		}
	}
}

// audit reads how far an agent has come with a chore. That must be no less than was acknowledged before
// the read, and at most the one write in flight more than is acknowledged after it.
func (a *agent) audit(owner, chore int) (uint64, error) {
	least := a.ledger.steps(owner, chore)
	step, err := chores[chore].read(a, owner)
	most := a.ledger.steps(owner, chore) + 1
	a.ledger.count(checkedReads)
	switch {
	case errors.Is(err, errTorn):
		a.ledger.complain(tornReads, err)
		return least, nil
	case err != nil:
		return 0, fmt.Errorf("reading agent %d's %s: %w", owner, chores[chore].name, err)
	case step < least:
		a.ledger.complain(lostWrites, fmt.Errorf("agent %d's %s is at step %d, after %d was acknowledged", owner, chores[chore].name, step, least))
	case step > most:
		a.ledger.complain(tornReads, fmt.Errorf("agent %d's %s is at step %d, which nobody took", owner, chores[chore].name, step))
	}
	return step, nil
}

// advance takes the next step of a chore. It audits the last one first, since it is about to hide it.
func (a *agent) advance(chore int) error {
	step, err := a.audit(a.index, chore)
	if err != nil {
		return err
	}
	a.ledger.setSteps(a.index, chore, step) // the last life may have died between a write and its note
	if err := chores[chore].write(a, step+1); err != nil {
		return fmt.Errorf("step %d of agent %d's %s: %w", step+1, a.index, chores[chore].name, err)
	}
	a.ledger.setSteps(a.index, chore, step+1)
	a.ledger.count(acknowledgedWrites)
	return nil
}

func (a *agent) work(ctx context.Context) (err error) {
	for err == nil && ctx.Err() == nil {
		switch chore, choice := a.random.IntN(len(chores)), a.random.IntN(16); {
		case choice == 0:
			err = a.scuffle()
		case choice <= 4:
			_, err = a.audit(a.random.IntN(agentCount), chore)
		default:
			err = a.advance(chore)
		}
	}
	return err
}

// The agent works until it hears a line. A second tells it that the graph is at rest, and it answers each.
// It closes when its input ends.
var agentRole = proctest.Register("agent", func(args []string) error {
	index, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	// Half of the agents come back under the id that they died with.
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: args[1], MustExist: true, AgentID: uint32(index % 2 * index)})
	if err != nil {
		return err
	}
	a, err := newAgent(g, index)
	if err == nil {
		err = a.appear()
	}
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(context.Background())
	moving, rest := context.WithCancel(context.Background())
	go func() {
		defer rest()
		proctest.Hear()
		stop()
		proctest.Hear()
	}()
	results := make(chan error)
	go func() { results <- follow(moving, g) }()
	go func() { results <- a.work(working) }()
	a.ledger.clockIn(index)
	for _, done := range []string{"stopped", "agreed"} {
		if err := <-results; err != nil {
			return err
		}
		proctest.Say(done)
	}
	proctest.Hear()
	a.unpin()
	return g.Close()
})
