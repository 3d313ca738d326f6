//go:build failpoints

package failpoints

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/sitetest"
)

// These operations are on a graph that has exchanged a and b with a peer. The peer is a second graph in its directory.
var ledgerOperations = []*scenario{
	{name: "first export", peer: peerIsNew, warmUp: warm, act: func(v *victim) error {
		return errors.Join(openCursor(v), export(v))
	}},
	{
		name: "export", peer: peerInStep, act: export,
		warmUp: steps{attach, drainCursor, writePair, insertNew, func(v *victim) error { return v.g.DeleteNode(v.b) }},
	},
	{
		name: "large export", peer: peerInStep, act: exportLarge,
		warmUp: steps{attach, drainCursor, writeBlobs, export, writePair},
	},
	{name: "apply", peer: peerAhead, warmUp: steps{attach, takeLane, learnRules, fetch}, othersDeliver: true, act: func(v *victim) error {
		_, err := v.g.Apply(v.fetched.Data, v.fetched.Large...)
		return err
	}},
	{name: "resolve", settings: graph.GraphSettings{Strategy: graph.MVRegister}, peer: peerForked, warmUp: steps{attach, learnRules}, act: resolve},
	{name: "declare", peer: peerInStep, warmUp: warm, act: func(v *victim) error {
		return v.g.Declare(archiveThings, graph.Rule{Kind: graph.HostOwned, Attr: twin.Name(), Host: "nobody"})
	}},
	{name: "merkle", peer: peerInStep, warmUp: steps{attach, writePair, insertNew}, act: func(v *victim) error {
		_, err := v.g.Merkle()
		return err
	}},
	{name: "archived write", peer: peerInStep, prepare: archive, warmUp: cold, act: writeScalar},
	{name: "delete with a row", peer: peerInStep, warmUp: warm, act: deleteA},
	{name: "hub delete with rows", peer: peerInStep, prepare: makeHub, warmUp: warm, act: deleteA},
}

// forgetting has tests of its own, since it takes away what the other agents write.
var forgetting = &scenario{name: "forget", peer: peerInStep, warmUp: warm, act: func(v *victim) error { return v.g.Forget() }}

var archiveThings = graph.Rule{Kind: graph.Archived, Type: "thing"}

func archive(g *graph.Graph) error { return g.Declare(archiveThings) }

func peerIsNew(_, _ *graph.Graph) error { return nil }

func peerInStep(g, peer *graph.Graph) error { return sitetest.Settle(g, peer) }

// peerAhead makes one commit with a write, a large value, an insert, an edge and a delete.
func peerAhead(g, peer *graph.Graph) error {
	return errors.Join(peerInStep(g, peer), peer.Update(func(tx *graph.Tx) error {
		a, errA := tx.NodeByName("a")
		b, errB := tx.NodeByName("b")
		old, errOld := tx.EdgeByKey(a, b, "holds")
		fresh, errFresh := tx.InsertNode("new", "thing", data.Is(pattern(largeBlob+4)))
		_, errEdge := tx.SetEdge(fresh, fresh, "holds")
		return errors.Join(errA, errB, errOld, errFresh, errEdge, tx.DeleteEdge(old), a.Set(count.Is(5), twin.Is(5)))
	}))
}

// peerForked leaves a conflict that g has lost, since the peer has written more often.
func peerForked(g, peer *graph.Graph) error {
	failure := peerInStep(g, peer)
	for i, side := range slices.Concat([]*graph.Graph{g}, slices.Repeat([]*graph.Graph{peer}, 16)) {
		a, errA := side.NodeByName("a")
		errSet := count.Set(a, uint64(10+i))
		_, err := side.Merkle() // which gives the write its dot
		failure = errors.Join(failure, errA, errSet, err)
	}
	return errors.Join(failure, peerInStep(g, peer))
}

func insertNew(v *victim) error {
	_, err := v.g.InsertNode("new", "thing", count.Is(5))
	return err
}

// learnRules spares the operation from reading them first, so that its own first step is a stop.
func learnRules(v *victim) error {
	_, err := v.g.Rules()
	return err
}

func openCursor(v *victim) (err error) {
	v.cursor, err = v.g.Changes(nil)
	return err
}

func drainCursor(v *victim) error {
	err := openCursor(v)
	for waiting := 1; waiting != 0 && err == nil; waiting, _ = v.cursor.Pending() {
		err = errors.Join(export(v), exportLarge(v))
	}
	return err
}

func export(v *victim) error      { return v.ship(v.cursor.Export) }
func exportLarge(v *victim) error { return v.ship(v.cursor.ExportLarge) }

// ship gives the peer what the victim exports, so that the peer would show any harm that a pause has done to it.
func (v *victim) ship(lane func(graph.Limits) (*graph.Changeset, error)) error {
	cs, err := lane(graph.Limits{})
	if err != nil || cs.Data == nil {
		return err
	}
	return v.withPeer(func(peer *graph.Graph) error {
		applied, err := peer.Apply(cs.Data, cs.Large...)
		if v.cursor.Ack(cs); applied.Quarantined != 0 {
			return fmt.Errorf("%w: the peer has refused %d rows", errTorn, applied.Quarantined)
		}
		return err
	})
}

func (v *victim) withPeer(use func(*graph.Graph) error) error {
	return v.uncounted(func() error {
		peer, err := openQuietly(onHost("peer", v.settings))
		if err != nil {
			return err
		}
		return errors.Join(use(peer), peer.Close())
	})
}

func fetch(v *victim) error {
	return v.withPeer(func(peer *graph.Graph) error {
		link, err := sitetest.Connect(peer, v.g)
		if err == nil {
			v.fetched, err = link.Next(graph.Limits{})
		}
		return err
	})
}

func resolve(v *victim) error {
	open, err := v.g.Conflicts()
	if err != nil {
		return err
	} else if len(open) == 0 {
		return graph.ErrNotFound
	}
	return v.g.Resolve(open[0].ID, graph.TakeLost)
}
