package cli

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// Ids are strings in JSON, as in DSR's files: most readers round numbers above 2^53.
type nodeRow struct {
	ID   uint64 `json:"id,string"`
	Name string `json:"name"`
	Type string `json:"type"`
}

type edgeRow struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Type   string `json:"type"`
	FromID uint64 `json:"from_id,string"`
	ToID   uint64 `json:"to_id,string"`
}

func newNodeRow(node graph.Node) nodeRow {
	return nodeRow{node.ID(), node.Name(), node.Type()}
}

func newEdgeRow(edge graph.Edge) edgeRow {
	from, to := edge.From(), edge.To()
	return edgeRow{from.Name(), to.Name(), edge.Type(), from.ID(), to.ID()}
}

func (e edgeRow) String() string {
	end := func(name string, id uint64) string { return text.Name(cmp.Or(name, strconv.FormatUint(id, 10))) }
	return end(e.From, e.FromID) + " -> " + end(e.To, e.ToID) + " (" + text.Name(e.Type) + ")"
}

func (n nodeRow) String() string {
	return text.Name(cmp.Or(n.Name, strconv.FormatUint(n.ID, 10))) + " (" + text.Name(n.Type) + ")"
}

func sortedEdges(edges iter.Seq2[graph.Edge, error]) ([]edgeRow, error) {
	rows, err := collect(edges, newEdgeRow)
	slices.SortFunc(rows, func(a, b edgeRow) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Type, b.Type))
	})
	return rows, err
}

func (a *app) printEdges(rows []edgeRow) {
	printTable(a, "FROM TO TYPE", rows, func(e edgeRow) []string {
		return []string{text.Name(e.From), text.Name(e.To), text.Name(e.Type)}
	})
}

func (a *app) lsCommand() *cobra.Command {
	var typ string
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the nodes",
		Example: `  shmgraph ls
  shmgraph ls --type person --json`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var rows []nodeRow
			err := a.view(func(tx *graph.Tx) (err error) {
				nodes := tx.Nodes()
				if cmd.Flags().Changed("type") {
					nodes = tx.NodesByType(typ)
				}
				rows, err = collect(nodes, newNodeRow)
				return err
			})
			if err != nil {
				return err
			}
			slices.SortFunc(rows, func(a, b nodeRow) int { return cmp.Compare(a.Name, b.Name) })
			return a.print(rows, func() {
				printTable(a, "NAME TYPE ID", rows, func(n nodeRow) []string {
					return []string{text.Name(n.Name), text.Name(n.Type), strconv.FormatUint(n.ID, 10)}
				})
			})
		},
	}
	cmd.Flags().StringVarP(&typ, "type", "t", "", "only nodes of this `type`")
	completeFlag(cmd, "type", a.fromGraph(nodeTypes))
	return cmd
}

// edgeFilter selects edges; a nil field selects all.
type edgeFilter struct{ from, to, typ *string }

func (a *app) edgeLsCommand() *cobra.Command {
	var filter edgeFilter
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the edges",
		Example: `  shmgraph edge ls
  shmgraph edge ls --from room --type RT`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			var rows []edgeRow
			err := a.view(func(tx *graph.Tx) (err error) {
				rows, err = filter.list(tx)
				return err
			})
			if err != nil {
				return err
			}
			return a.print(rows, func() { a.printEdges(rows) })
		},
	}
	into := func(field **string) func(string) error {
		return func(arg string) error { *field = &arg; return nil }
	}
	cmd.Flags().Func("from", "only edges out of this `node`", into(&filter.from))
	cmd.Flags().Func("to", "only edges into this `node`", into(&filter.to))
	cmd.Flags().FuncP("type", "t", "only edges of this `type`", into(&filter.typ))
	completeFlag(cmd, "from", a.fromGraph(nodeNames))
	completeFlag(cmd, "to", a.fromGraph(nodeNames))
	completeFlag(cmd, "type", a.fromGraph(edgeTypes))
	return cmd
}

// list starts from the narrowest index that the filter allows.
func (f edgeFilter) list(tx *graph.Tx) ([]edgeRow, error) {
	var indexes []iter.Seq2[graph.Edge, error]
	var fromID, toID uint64
	if f.to != nil {
		to, err := findNode(tx, *f.to)
		if err != nil {
			return nil, err
		}
		indexes, toID = append(indexes, to.EdgesIn()), to.ID()
	}
	if f.from != nil {
		from, err := findNode(tx, *f.from)
		if err != nil {
			return nil, err
		}
		indexes, fromID = append(indexes, from.EdgesOut()), from.ID()
	}
	if f.typ != nil {
		indexes = append(indexes, tx.EdgesByType(*f.typ))
	}
	if indexes == nil {
		return sortedEdges(tx.Edges())
	}
	rows, err := sortedEdges(narrowest(indexes))
	return slices.DeleteFunc(rows, func(e edgeRow) bool {
		return f.typ != nil && e.Type != *f.typ || f.from != nil && e.FromID != fromID || f.to != nil && e.ToID != toID
	}), err
}

// narrowest returns a listing that is about the shortest, in time that grows only with that one.
func narrowest(listings []iter.Seq2[graph.Edge, error]) iter.Seq2[graph.Edge, error] {
	for limit := 16; len(listings) > 1; limit *= 4 {
		for _, listing := range listings {
			length := 0
			for _, err := range listing {
				if length++; err != nil || length == limit { // the caller meets the error again
					break
				}
			}
			if length < limit {
				return listing
			}
		}
	}
	return listings[0]
}
