package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

type graphRow struct {
	Name      string `json:"name"`
	Path      string `json:"path"`
	Bytes     int64  `json:"bytes"`
	Agents    int    `json:"agents"`
	Transient bool   `json:"transient"`
	Error     string `json:"error,omitempty"`
}

func (g graphRow) cells() []string {
	state := lifetime(g.Transient)
	if g.Error != "" {
		state = text.Escape(g.Error)
	}
	return []string{text.Name(g.Name), text.Size(g.Bytes), strconv.Itoa(g.Agents), state}
}

func lifetime(transient bool) string {
	if transient {
		return "transient"
	}
	return "lasting"
}

func (a *app) graphsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "graphs",
		Short: "List the graphs on this host",
		Example: `  shmgraph graphs
  shmgraph graphs --dir /run/robot --json`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			infos, err := graph.List(a.settings.Dir)
			if err != nil {
				return err
			}
			rows := make([]graphRow, len(infos))
			for i, info := range infos {
				rows[i] = graphRow{info.Name, info.Path, info.Bytes, info.Agents, info.Transient, ""}
				if info.Err != nil {
					rows[i].Error = info.Err.Error()
				}
			}
			return a.print(rows, func() {
				if len(rows) == 0 {
					note("No graphs in %s.", text.Name(a.settings.Dir))
				}
				printTable(a, "NAME SIZE AGENTS STATE", rows, graphRow.cells)
			})
		},
	}
}

func (a *app) destroyCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "destroy [GRAPH]",
		Short: "Remove a graph and free its memory",
		Long:  "Remove a graph, damaged or not, and free its memory. This cannot be undone.",
		Example: `  shmgraph destroy
  shmgraph destroy robot --force`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.graphNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if args[0] == "" || cmd.Flags().Changed("graph") && args[0] != a.settings.Name {
					return usagef("name one graph, as GRAPH or with --graph")
				}
				a.settings.Name = args[0]
			}
			if err := graph.Destroy(a.settings, force); err != nil {
				return advise(err, graph.ErrInUse, "Stop its agents ('shmgraph agents' lists them), or add --force.")
			}
			return a.print(map[string]string{"destroyed": a.settings.Name}, func() {
				a.line("Destroyed graph %s.", text.Name(a.settings.Name))
			})
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "even if agents are attached; their calls then fail")
	return cmd
}
