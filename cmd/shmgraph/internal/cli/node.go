package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/graph"
)

func (a *app) nodeCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "node",
		Short: "Add and remove nodes",
		Example: `  shmgraph node add base robot speed=0.0
  shmgraph node rm base`,
	}, a.nodeAddCommand(), a.nodeRmCommand())
}

func (a *app) nodeAddCommand() *cobra.Command {
	var id uint64
	cmd := &cobra.Command{
		Use:   "add NAME TYPE [ATTR[:TYPE]=VALUE...]",
		Short: "Add a node and print its id",
		Long: `Add a node and print its id. This creates the graph if there is none.
An attribute with no :TYPE takes the type that its value suggests:

` + inferenceHelp,
		Example: `  shmgraph node add room room
  shmgraph node add base robot speed=0.0 position:vec3=1,2,0
  shmgraph node add root root --id 100`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nil, nodeTypes, nil),
		RunE: func(cmd *cobra.Command, args []string) error {
			given, err := parseAssignments(args[2:])
			if err != nil {
				return err
			}
			attrs, err := resolve(given, nil)
			if err != nil {
				return err
			}
			row := nodeRow{Name: args[0], Type: args[1]}
			err = a.onGraphOrNew(cmd.Context(), func(_ context.Context, g *graph.Graph) (err error) {
				var node graph.Node
				if cmd.Flags().Changed("id") {
					node, err = g.InsertNodeWithID(id, row.Name, row.Type, attrs...)
				} else {
					node, err = g.InsertNode(row.Name, row.Type, attrs...)
				}
				if err == nil {
					row.ID = node.ID()
				}
				return err
			})
			if err != nil {
				return advise(err, graph.ErrExists, "Names and ids are unique. Pick another, or change the node with 'shmgraph set'.")
			}
			return a.print(row, func() { a.line("%d", row.ID) })
		},
	}
	cmd.Flags().Uint64Var(&id, "id", 0, "give the node this `id` instead of a generated one")
	a.addCreationFlags(cmd)
	return cmd
}

func (a *app) nodeRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rm NODE...",
		Short: "Remove nodes with their edges",
		Long:  "Remove nodes with their edges: all of them, or none if one is absent.",
		Example: `  shmgraph node rm cup
  shmgraph node rm cup plate`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.update(func(tx *graph.Tx) error {
				nodes := map[uint64]graph.Node{} // a node named twice is removed once
				for _, arg := range args {
					node, err := findNode(tx, arg)
					if err != nil {
						return err
					}
					nodes[node.ID()] = node
				}
				for _, node := range nodes {
					if err := tx.DeleteNode(node); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}
