package cli

import (
	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/graph"
)

func (a *app) edgeCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "edge",
		Short: "List, add, change and remove edges",
		Long:  "List, add, change and remove edges. An edge is named by its two ends and its type.",
		Example: `  shmgraph edge add room base RT 'rt_translation=[1,2,0]'
  shmgraph edge get room base RT rt_translation
  shmgraph edge rm room base RT`,
	}, a.edgeLsCommand(), a.edgeAddCommand(), a.edgeRmCommand(),
		a.getCommand(edgeTarget), a.setCommand(edgeTarget), a.unsetCommand(edgeTarget))
}

func (a *app) edgeAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add FROM TO TYPE [ATTR[:TYPE]=VALUE...]",
		Short: "Add an edge",
		Long: `Add an edge, or set these attributes on the edge if it exists.
A new attribute with no :TYPE takes the type that its value suggests:

` + inferenceHelp,
		Example: `  shmgraph edge add room cup contains
  shmgraph edge add room base RT rt_translation:float32s=1,2,0`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames, nodeNames, edgeTypes, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			given, err := parseAssignments(args[3:])
			if err != nil {
				return err
			}
			return a.update(func(tx *graph.Tx) error {
				from, to, err := findEnds(tx, args)
				if err != nil {
					return err
				}
				edge, err := tx.SetEdge(from, to, args[2])
				if err != nil || len(given) == 0 {
					return err
				}
				return assign(edge, given...)
			})
		},
	}
}

func (a *app) edgeRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm FROM TO TYPE",
		Short:             "Remove an edge",
		Example:           "  shmgraph edge rm room cup contains",
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeTarget(edgeTarget, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.onGraph(func(g *graph.Graph) error {
				edge, err := findEdge(g, args)
				if err != nil {
					return err
				}
				return g.DeleteEdge(edge)
			})
		},
	}
}
