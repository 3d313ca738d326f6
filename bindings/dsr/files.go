package dsr

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/replacefile"
)

// LoadJSON adds the nodes and edges of a DSR file, all or none.
func (a *Agent) LoadJSON(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	report, err := dsrjson.Load(a.Graph.Graph, file)
	if err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.loadWarnings = report.Warnings
	return nil
}

// LoadWarnings tells what was skipped, replaced or rounded in the file that the agent has last loaded.
func (a *Agent) LoadWarnings() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.loadWarnings
}

// WriteJSON replaces a file, at one instant, by a DSR file in which the nodes of the skipped types have empty lists of floats and bytes.
func WriteJSON(g *graph.Graph, path string, skippedTypes []string) error {
	if err := checkTarget(g, path); err != nil {
		return err
	}
	if len(skippedTypes) != 0 {
		thinned, err := openPrivate(g, func(to *graph.Graph) error { return copyGraph(to, g, skippedTypes) })
		if err != nil {
			return err
		}
		defer thinned.Close()
		g = thinned
	}
	mode := os.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	if err := replacefile.Write(path, mode, func(w io.Writer) error { return dsrjson.Write(w, g) }); err != nil {
		return fmt.Errorf("writing %q: %w", path, err)
	}
	return nil
}

// OpenPrivate opens a graph of its own for this agent: empty, or a copy of the present one.
func (a *Agent) OpenPrivate(filled bool) (*Agent, error) {
	var populate func(*graph.Graph) error
	if filled {
		populate = func(to *graph.Graph) error { return copyGraph(to, a.Graph.Graph, nil) }
	}
	g, err := openPrivate(a.Graph.Graph, populate)
	if err != nil {
		return nil, err
	}
	private := NewAgent(g)
	private.style.Store(a.style.Load())
	return private, nil
}

func openPrivate(beside *graph.Graph, populate func(*graph.Graph) error) (*graph.Graph, error) {
	settings := privateSettings()
	settings.Dir, settings.AgentID, settings.Populate = filepath.Dir(beside.Path()), beside.AgentID(), populate
	return graph.Open(settings)
}

func privateSettings() graph.GraphSettings {
	return graph.GraphSettings{Name: "private-" + rand.Text(), Strategy: graph.LWW, Transient: true}
}

// checkTarget keeps a write from destroying the segment under its agents.
func checkTarget(g *graph.Graph, path string) error {
	target, targetErr := os.Stat(path)
	if segment, err := os.Stat(g.Path()); err == nil && targetErr == nil && os.SameFile(target, segment) {
		return fmt.Errorf("%w: %q is the graph itself", graph.ErrInvalid, path)
	}
	return nil
}

func copyGraph(to, from *graph.Graph, skippedTypes []string) error {
	return from.View(func(tx *graph.Tx) error {
		copies := map[uint64]graph.Node{}
		for n, err := range tx.Nodes() {
			var c graph.NodeCopy
			if err == nil {
				c, err = n.Copy()
			}
			if err == nil {
				attrs := restored(c.Attrs, slices.Contains(skippedTypes, c.Type))
				copies[c.ID], err = to.InsertNodeWithID(c.ID, c.Name, c.Type, attrs...)
			}
			if err != nil {
				return err
			}
		}
		for e, err := range tx.Edges() {
			var c graph.EdgeCopy
			if err == nil {
				c, err = e.Copy()
			}
			if err == nil {
				_, err = to.SetEdge(copies[c.From], copies[c.To], c.Type, restored(c.Attrs, false)...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// restored makes attributes keep their stamps, in place.
func restored(attrs []graph.Attr, emptyLists bool) []graph.Attr {
	for i, a := range attrs {
		value := a.Value()
		if emptyLists && value.Type() == graph.Float32s {
			value = graph.ValueOf([]float32{})
		} else if emptyLists && value.Type() == graph.Bytes {
			value = graph.ValueOf([]byte{})
		}
		attrs[i] = graph.RestoredAttr(a.Name(), value, a.Stamp())
	}
	return attrs
}
