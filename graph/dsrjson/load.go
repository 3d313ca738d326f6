// Package dsrjson reads and writes the JSON graph files of RoboComp's DSR.
//
// A file holds ids, names, types and values, but no stamps or authors; package
// snapshot keeps those too. docs/files.md describes the format and its limits.
package dsrjson

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// ErrFormat is returned by Load for input that is not a DSR graph file, or that contradicts itself.
var ErrFormat = errors.New("invalid DSR file")

// maxWarnings keeps a report readable when one mistake repeats throughout a large file.
const maxWarnings = 1000

// Report says what Load added to the graph, and where that is not what the file spells out.
type Report struct {
	Nodes, Edges int
	// Warnings has a line for each link or value that was skipped, replaced or rounded.
	// After the first 1,000, one last line counts the rest.
	Warnings []string
}

// Load adds the nodes and edges of a DSR file to g in one transaction: after an error, g is unchanged.
//
// Nodes keep the ids of the file. An id or name that g already has gives graph.ErrExists,
// a malformed file ErrFormat, and an oversized one graph.ErrLimit. As in DSR, a link
// may end at a node that g already has; a link whose end is nowhere is skipped and reported.
func Load(g *graph.Graph, r io.Reader) (Report, error) {
	doc, err := parse(r)
	if err != nil {
		return Report{}, err
	}
	var report Report
	err = g.Update(func(tx *graph.Tx) (err error) {
		report, err = doc.insertInto(tx)
		return err
	})
	if err != nil {
		return Report{}, err
	}
	return report, nil
}

// insertInto leaves the document unchanged, since a transaction may run again.
func (doc *document) insertInto(tx *graph.Tx) (Report, error) {
	inserted := make(map[uint64]graph.Node, len(doc.nodes))
	for _, n := range doc.nodes {
		handle, err := tx.InsertNodeWithID(n.id, n.name, n.typ, n.attrs...)
		if err != nil {
			return Report{}, fmt.Errorf("%s: %s: %w", doc.lines.locate(n.offset), n, err)
		}
		inserted[n.id] = handle
	}
	find := func(id uint64) (graph.Node, error) {
		if handle, ok := inserted[id]; ok {
			return handle, nil
		}
		return tx.NodeByID(id)
	}

	report := Report{Nodes: len(doc.nodes)}
	warnings := doc.warnings
	warnings.lines = slices.Clone(warnings.lines)
	for _, l := range doc.links {
		missing := l.from
		from, err := find(l.from)
		var to graph.Node
		if err == nil {
			missing = l.to
			to, err = find(l.to)
		}
		if errors.Is(err, graph.ErrNotFound) {
			warnings.add("%s: %s: skipped, as no node has id %d", doc.lines.locate(l.offset), l, missing)
			continue
		}
		if err == nil {
			_, err = tx.SetEdge(from, to, l.label, l.attrs...)
		}
		if err != nil {
			return Report{}, fmt.Errorf("%s: %s: %w", doc.lines.locate(l.offset), l, err)
		}
		report.Edges++
	}
	report.Warnings = warnings.list()
	return report, nil
}

// warningList keeps the first maxWarnings warnings and counts the others.
type warningList struct {
	lines   []string
	omitted int
}

func (w *warningList) add(format string, args ...any) {
	if len(w.lines) == maxWarnings {
		w.omitted++
		return
	}
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *warningList) list() []string {
	if w.omitted == 0 {
		return w.lines
	}
	return append(w.lines, fmt.Sprintf("and %d more warnings", w.omitted))
}
