package graph_test

import (
	"errors"
	"maps"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

// replacing makes a local change as act does. One that a rule refuses has not happened.
func (u *upheaval) replacing(g *graph.Graph, change func(*graph.Graph) error) {
	before, first := u.held(g), u.last
	if err := change(g); errors.Is(err, graph.ErrNotFound) || errors.Is(err, graph.ErrNotOwner) {
		maps.DeleteFunc(u.writes, func(n uint64, _ simulatedWrite) bool { return n > first })
	} else {
		require.NoError(u, err)
	}
	after := u.held(g)
	for n := range before {
		u.replaced[n] = u.replaced[n] || !after[n]
	}
}

func (u *upheaval) writeSeveralNodes(g *graph.Graph) error {
	s := &u.simulation
	names, attr := []string{pick(s, simulatedNames[:2]), pick(s, simulatedNames[2:])}, pick(s, simulatedAttrs)
	values := []graph.Attr{u.value(names[0], attr), u.value(names[1], attr), u.value(names[0]+names[1], attr)}
	return g.Update(func(tx *graph.Tx) error {
		from, errFrom := tx.NodeByName(names[0])
		to, errTo := tx.NodeByName(names[1])
		if err := errors.Join(errFrom, errTo); err != nil {
			return err
		}
		return errors.Join(from.Set(values[0]), to.Set(values[1]), errorOf(tx.SetEdge(from, to, "has", values[2])))
	})
}

// decide begins a new attempt at a node, which gives it an owner too, or claims the attempt that it sees.
// Either way the owner has one attempt as its basis, and must never be shown beside another.
func (u *upheaval) decide(g *graph.Graph) error {
	node, err := g.NodeByName(pick(&u.simulation, simulatedNames))
	if err != nil {
		return err
	}
	if _, err := node.Attr("attempt"); err != nil || !u.mv || u.IntN(2) == 0 {
		return u.beginAttempt(node)
	}
	owner := u.value(node.Name(), "owner")
	return g.Update(func(tx *graph.Tx) error {
		u.basis[numberOf(owner)] = numberOf(must(tx.Node(node).Attr("attempt")))
		return tx.Node(node).Set(owner)
	})
}

func (u *upheaval) beginAttempt(node graph.Node) error {
	attempt, owner := u.value(node.Name(), "attempt"), u.value(node.Name(), "owner")
	u.basis[numberOf(owner)] = numberOf(attempt)
	return node.Set(attempt, owner)
}

func (u *upheaval) isMixed(node graph.Node) bool {
	attempt, errAttempt := node.Attr("attempt")
	owner, errOwner := node.Attr("owner")
	if errAttempt != nil || errOwner != nil {
		return (errAttempt == nil) != (errOwner == nil)
	}
	return u.basis[numberOf(owner)] != numberOf(attempt)
}

// mendDecisions makes up for a TakeLost, which mixes them on purpose.
func (u *upheaval) mendDecisions(g *graph.Graph) (failure error) {
	for _, name := range simulatedNames {
		if node, err := g.NodeByName(name); err == nil && u.isMixed(node) {
			failure = errors.Join(failure, u.beginAttempt(node))
		}
	}
	return failure
}

func (u *upheaval) requireNoMixedRecord(host int) {
	for _, name := range simulatedNames {
		if node, err := u.graphs[host].NodeByName(name); err == nil && u.isMixed(node) {
			u.Fatalf("host %s shows a mix of two decisions:%s", simulatedHosts[host], spell(must(node.Attrs())))
		}
	}
}

func (u *upheaval) requireNoLeak(host int) {
	if len(u.secrets) == 0 {
		return
	}
	for n := range u.held(u.graphs[host]) {
		keeper, isSecret := u.secrets[n]
		require.True(u, !isSecret || keeper == host, "the local write %d of %v has left its host", n, u.writes[n])
	}
}

// writeTwins gives two nodes, which only this host writes, one step in one commit, or one of them something else.
func (u *upheaval) writeTwins(g *graph.Graph, host string) error {
	names := []string{"left of " + host, "right of " + host}
	if name := pick(&u.simulation, names); u.IntN(2) == 0 {
		node, err := g.NodeByName(name)
		if err != nil {
			return err
		}
		return node.Set(u.value(name, "w"))
	}
	step := u.value(names[0], "step")
	return g.Update(func(tx *graph.Tx) (failure error) {
		for _, name := range names {
			node, err := tx.NodeByName(name)
			if err != nil {
				node, err = tx.InsertNode(name, "twin")
			}
			failure = errors.Join(failure, err, node.Set(step))
		}
		return failure
	})
}

func (u *upheaval) requireWholeCommits(g *graph.Graph) {
	stepOf := func(name string) uint64 {
		if node, err := g.NodeByName(name); err == nil {
			return numberOf(must(node.Attr("step")))
		}
		return 0
	}
	for _, host := range simulatedHosts {
		require.Equal(u, stepOf("left of "+host), stepOf("right of "+host), "half of a commit of %s is shown", host)
	}
}

type queueOf struct {
	*pipe
	large bool
}

// carryInOrder is carry for a transport that keeps each lane in order, over which no commit may be split.
func (u *upheaval) carryInOrder() {
	q := queueOf{pick(&u.simulation, u.pipes), u.IntN(3) == 0}
	export, rewind := q.Export, q.Rewind
	if q.large {
		export, rewind = q.ExportLarge, q.RewindLarge
	}
	if u.IntN(20) == 0 {
		rewind()
		delete(u.queues, q)
	} else if cs := must(export(graph.Limits{Rows: 1 + u.IntN(4)})); cs.Data != nil {
		u.queues[q] = append(u.queues[q], cs)
	}
	for ; len(u.queues[q]) != 0 && u.IntN(3) != 0; u.queues[q] = u.queues[q][1:] {
		cs := u.queues[q][0]
		_, err := q.to.Apply(cs.Data, cs.Large...)
		if incomplete := (*graph.IncompleteError)(nil); errors.As(err, &incomplete) {
			q.Include(incomplete.Keys...)
			rewind()
			delete(u.queues, q)
			return
		}
		require.NoError(u, err)
		// Once a host has gone back in time, the twins have two writers.
		if q.Ack(cs); !u.has["forget"] && !u.has["restore"] {
			u.requireWholeCommits(q.to)
		}
	}
}

func (u *upheaval) requireNothingLost() {
	for name, states := range u.states {
		require.Subset(u, historyOf(u.T, u.graphs[0], name), states, "the history of %s", name)
	}
	held := u.held(u.graphs[0])
	for n, write := range u.writes {
		// What is local goes with a node that another host deletes, and an owner quarantines what others write.
		ruled := u.has["local type"] || u.has["local attribute"] && write.attr == "z" || u.has["owner"] && write.attr == "y"
		require.True(u, !u.mv || held[n] || u.replaced[n] || u.excused[n] || ruled, "write %d of %v is lost", n, write)
	}
}
