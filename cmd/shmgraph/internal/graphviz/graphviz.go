// Package graphviz writes a graph's structure in the DOT language.
package graphviz

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// longestLabel, in characters, keeps a drawing legible and a string within what dot's scanner takes.
const longestLabel = 200

// Graphviz reads backslash escapes and HTML entities in a label.
var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

type statement struct {
	from, to uint64
	text     string
}

// Write writes the nodes and edges of one instant, with names and types but no attributes.
// Equal graphs give equal text.
func Write(w io.Writer, g *graph.Graph) error {
	var nodes, edges []statement
	err := g.View(func(tx *graph.Tx) error {
		for node, err := range tx.Nodes() {
			if err != nil {
				return err
			}
			line := fmt.Sprintf(`n%d [label="%s\n(%s)"]`, node.ID(), label(node.Name()), label(node.Type()))
			nodes = append(nodes, statement{from: node.ID(), text: line})
		}
		for edge, err := range tx.Edges() {
			if err != nil {
				return err
			}
			from, to := edge.From().ID(), edge.To().ID()
			edges = append(edges, statement{from, to, fmt.Sprintf(`n%d -> n%d [label="%s"]`, from, to, label(edge.Type()))})
		}
		return nil
	})
	if err != nil {
		return err
	}

	var out strings.Builder
	fmt.Fprintf(&out, "digraph \"%s\" {\n\tnode [shape=box, style=rounded];\n", label(g.Name()))
	for _, statements := range [][]statement{nodes, edges} {
		slices.SortFunc(statements, func(a, b statement) int {
			return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.text, b.text))
		})
		for _, s := range statements {
			fmt.Fprintf(&out, "\t%s;\n", s.text)
		}
	}
	_, err = io.WriteString(w, out.String()+"}\n")
	return err
}

func label(s string) string {
	s = text.Escape(s)
	if chars := []rune(s); len(chars) > longestLabel {
		s = string(chars[:longestLabel]) + "…"
	}
	return labelEscaper.Replace(s)
}
