package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/graphviz"
	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
)

// transfer tells what went between a graph and a file.
type transfer struct {
	Graph    string   `json:"graph"`
	File     string   `json:"file"`
	Nodes    int      `json:"nodes"`
	Edges    int      `json:"edges"`
	Bytes    int64    `json:"bytes,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
}

func (a *app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Load a DSR JSON file",
		Long: `Add the nodes and edges of a DSR JSON file (- for standard input) to the graph:
all of them, or none. This creates the graph if there is none.`,
		Example: `  shmgraph load world.json
  shmgraph load world.json --graph robot --max-size 256MiB
  shmgraph dump | shmgraph load - --graph copy`,
		Args: operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			var report dsrjson.Report
			err := a.readInto(cmd.Context(), args[0], func(g *graph.Graph, r io.Reader) (err error) {
				report, err = dsrjson.Load(g, r)
				return err
			})
			if err != nil {
				return advise(err, graph.ErrExists, "A load only adds nodes. Load into another --graph, or run 'shmgraph destroy' first.")
			}
			loaded := transfer{a.settings.Name, args[0], report.Nodes, report.Edges, 0, append([]string{}, report.Warnings...)}
			return a.print(loaded, func() {
				for _, warning := range report.Warnings {
					warn("warning: " + warning)
				}
				a.line("Loaded %s into graph %s.", text.Contents(report.Nodes, report.Edges), text.Name(a.settings.Name))
			})
		},
	}
	a.addCreationFlags(cmd)
	return cmd
}

func (a *app) dumpCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "dump",
		Short: "Print the graph as DSR JSON or Graphviz",
		Long:  "Print one instant of the graph as DSR JSON, or its structure for Graphviz.",
		Example: `  shmgraph dump > world.json
  shmgraph dump --format dot | dot -Tsvg > world.svg`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			write, out := dsrjson.Write, io.Writer(&text.JSONWriter{To: a.out})
			switch {
			case format == "dot" && a.json:
				return usagef("--json contradicts --format dot")
			case format == "dot":
				write, out = graphviz.Write, a.out
			case format != "json":
				return usagef("unknown format %q: want json or dot", format)
			}
			return a.onGraph(func(g *graph.Graph) error {
				if isTerminal(os.Stdout) { // the text itself shows the progress
					return write(out, g)
				}
				return withProgress("Writing", unknownSize, func(p *progress) error {
					return write(io.MultiWriter(out, p), g)
				})
			})
		},
	}
	cmd.Flags().StringVarP(&format, "format", "f", "json", "`format` of the output: json or dot")
	completeFlag(cmd, "format", cobra.FixedCompletions([]string{"json", "dot"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
