// Package sitetest carries changesets between graphs in one process. It returns errors, so that a test's child
// processes can use it too.
package sitetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/graph"
)

// Link carries changes one way.
type Link struct {
	*graph.Cursor
	To *graph.Graph
}

// Connect returns a link, which the caller must Close, that begins with what the receiver lacks.
func Connect(from, to *graph.Graph) (*Link, error) {
	position, err := to.Position()
	if err != nil {
		return nil, err
	}
	cursor, err := from.Changes(position)
	return &Link{cursor, to}, err
}

// Next exports from the small lane, or if that has nothing from the large one.
func (l *Link) Next(limits graph.Limits) (*graph.Changeset, error) {
	cs, err := l.Export(limits)
	if err == nil && cs.Data == nil {
		return l.ExportLarge(limits)
	}
	return cs, err
}

// ErrQuarantined means that a graph has refused a row.
var ErrQuarantined = errors.New("a row has been quarantined")

// Deliver applies a changeset and acknowledges it, or else makes it wait again.
func (l *Link) Deliver(cs *graph.Changeset) error {
	applied, err := l.To.Apply(cs.Data, cs.Large...)
	if err == nil {
		if l.Ack(cs); applied.Quarantined != 0 {
			return ErrQuarantined
		}
		return nil
	}
	l.Rewind()
	l.RewindLarge()
	if incomplete := (*graph.IncompleteError)(nil); errors.As(err, &incomplete) {
		l.Include(incomplete.Keys...)
		return nil
	}
	return err
}

// Step carries at most one changeset, and returns its rows.
func (l *Link) Step(limits graph.Limits) (rows int, err error) {
	cs, err := l.Next(limits)
	if err != nil || cs.Data == nil {
		return 0, err
	}
	return cs.Rows, l.Deliver(cs)
}

var errRestless = errors.New("the graphs never come to rest")

// Flush carries everything and then a heartbeat, and returns how many rows that took.
func (l *Link) Flush() (rows int, err error) {
	const maxSteps = 10_000
	for range maxSteps {
		n, err := l.Step(graph.Limits{})
		if rows += n; err != nil {
			return rows, err
		}
		if waiting, _ := l.Pending(); waiting == 0 {
			return rows, l.Beat()
		}
	}
	return rows, errRestless
}

// Beat carries a heartbeat.
func (l *Link) Beat() error {
	beat, err := l.Heartbeat()
	if err != nil {
		return err
	}
	return l.Deliver(beat)
}

// Settle connects every pair of graphs until none has anything to send, and checks that their Merkle roots agree.
func Settle(graphs ...*graph.Graph) error {
	var links []*Link
	for _, from := range graphs {
		for _, to := range graphs {
			if from == to {
				continue
			}
			link, err := Connect(from, to)
			if err != nil {
				return err
			}
			defer link.Close()
			links = append(links, link)
		}
	}
	if err := Drain(links...); err != nil {
		return err
	}
	first, failure := graphs[0].Root()
	for _, g := range graphs[1:] {
		root, err := g.Root()
		if failure = errors.Join(failure, err); root != first {
			return errors.Join(failure, errors.New("the Merkle roots differ"))
		}
	}
	return failure
}

// Drain flushes links until none has anything to send.
func Drain(links ...*Link) error {
	const maxRounds = 20
	for range maxRounds {
		total := 0
		for _, link := range links {
			rows, err := link.Flush()
			if total += rows; err != nil {
				return err
			}
		}
		if total == 0 {
			return nil
		}
	}
	return errRestless
}

// Describe lists the nodes and edges of one instant, without what may differ between hosts that agree.
func Describe(g *graph.Graph) (lines []string, err error) {
	err = g.View(func(tx *graph.Tx) (failure error) {
		add := func(line string, o graph.Object, listing error) {
			attrs, err := o.Attrs()
			for _, a := range attrs {
				line += fmt.Sprintf(" %s=%x", a.Name(), xxhash.Sum64(a.Value().Bytes()))
			}
			lines, failure = append(lines, line), errors.Join(failure, listing, err)
		}
		for n, err := range tx.Nodes() {
			add(fmt.Sprint("node ", n.Name(), " ", n.ID(), " ", n.Type()), n, err)
		}
		for e, err := range tx.Edges() {
			add(fmt.Sprint("edge ", e.From().Name(), " ", e.To().Name(), " ", e.Type()), e, err)
		}
		return failure
	})
	slices.Sort(lines)
	return lines, err
}
