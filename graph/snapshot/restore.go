package snapshot

import (
	"fmt"
	"io"

	"github.com/shmgraph/shmgraph/graph"
)

// Restore verifies a whole snapshot and then puts it into g in one transaction: after an error, g is unchanged.
//
// A graph that has nodes gives graph.ErrExists, unless replace is set: then all of them, owned ones
// included, give way to the snapshot's at one instant. Attributes keep their authors, and their
// times too if the host has not restarted. Any later write wins over a restored value.
//
// The graph keeps its own strategy. For what becomes of rules and conflicts, see graph.Tx.RestoreLedger.
func Restore(g *graph.Graph, r io.Reader, replace bool) (Summary, error) {
	bootID, err := graph.BootID()
	if err != nil {
		return Summary{}, err
	}
	c, err := decode(r, bootID)
	if err != nil {
		return Summary{}, err
	}
	err = g.Update(func(tx *graph.Tx) error {
		if err := makeEmpty(tx, replace); err != nil {
			return err
		}
		if err := c.insertInto(tx); err != nil {
			return err
		}
		return tx.RestoreLedger(c.ledger)
	})
	if err != nil {
		return Summary{}, err
	}
	return Summary{Nodes: len(c.nodes), Edges: len(c.edges), Bytes: c.size}, nil
}

func makeEmpty(tx *graph.Tx, mayDelete bool) error {
	var present []graph.Node // listed first, so that no delete disturbs the listing
	for n, err := range tx.Nodes() {
		if err != nil {
			return err
		}
		if !mayDelete {
			return fmt.Errorf("%w: the graph is not empty (it has node %.80q)", graph.ErrExists, n.Name())
		}
		present = append(present, n)
	}
	for _, n := range present {
		if err := tx.DeleteNode(n); err != nil {
			return err
		}
	}
	return nil
}

func (c *content) insertInto(tx *graph.Tx) error {
	inserted := make(map[uint64]graph.Node, len(c.nodes))
	for _, n := range c.nodes {
		handle, err := tx.InsertNodeWithID(n.ID, n.Name, n.Type, n.Attrs...)
		if err != nil {
			return fmt.Errorf("restoring node %.80q: %w", n.Name, err)
		}
		inserted[n.ID] = handle
	}
	for _, e := range c.edges {
		if _, err := tx.SetEdge(inserted[e.From], inserted[e.To], e.Type, e.Attrs...); err != nil {
			return fmt.Errorf("restoring edge %.80q from %d to %d: %w", e.Type, e.From, e.To, err)
		}
	}
	return nil
}
