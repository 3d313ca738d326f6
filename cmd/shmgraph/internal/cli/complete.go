package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// candidates lists what could stand after the operands typed so far.
type candidates func(g *graph.Graph, args []string) ([]string, error)

func nodeNames(g *graph.Graph, _ []string) ([]string, error) {
	return collect(g.Nodes(), graph.Node.Name)
}

func nodeTypes(g *graph.Graph, _ []string) ([]string, error) {
	return collect(g.Nodes(), graph.Node.Type)
}

func edgeTypes(g *graph.Graph, _ []string) ([]string, error) {
	return collect(g.Edges(), graph.Edge.Type)
}

func allTypes(g *graph.Graph, _ []string) ([]string, error) {
	ofNodes, err := nodeTypes(g, nil)
	if err != nil {
		return nil, err
	}
	ofEdges, err := edgeTypes(g, nil)
	return append(ofNodes, ofEdges...), err
}

// edgeKeyParts lists the targets of FROM's edges, or the types of the edges between FROM and TO.
func edgeKeyParts(g *graph.Graph, args []string) ([]string, error) {
	from, err := findNode(g, args[0])
	if err != nil {
		return nil, err
	}
	return collect(from.EdgesOut(), func(edge graph.Edge) string {
		switch to := edge.To().Name(); {
		case len(args) == 1:
			return to
		case args[1] == to:
			return edge.Type()
		}
		return ""
	})
}

func attrNames(t target) candidates {
	return func(g *graph.Graph, args []string) ([]string, error) {
		object, err := t.find(g, args)
		if err != nil {
			return nil, err
		}
		infos, err := object.List()
		names := make([]string, len(infos))
		for i, info := range infos {
			names[i] = info.Name
		}
		return names, err
	}
}

// watchedAttrNames lists the attributes of the nodes that a watch names.
func watchedAttrNames(g *graph.Graph, args []string) ([]string, error) {
	var all []string
	for _, node := range args {
		names, err := attrNames(nodeTarget)(g, []string{node})
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// completeTarget completes the operands that name t, and then the rest.
func (a *app) completeTarget(t target, rest ...candidates) cobra.CompletionFunc {
	key := []candidates{nodeNames, edgeKeyParts, edgeKeyParts}[:t.operandCount()]
	return a.completeOperands(slices.Concat(key, rest)...)
}

// completeOperands completes each operand from its own candidates. The last repeat; nil offers nothing.
func (a *app) completeOperands(operands ...candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return a.fromGraph(operands[min(len(args), len(operands)-1)])(cmd, args, prefix)
	}
}

func (a *app) fromGraph(list candidates) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if list != nil {
			// A shell has nowhere to show an error: it just gets no candidates.
			_ = a.onGraph(func(g *graph.Graph) (err error) {
				names, err = list(g, args)
				return err
			})
		}
		return offer(names, prefix)
	}
}

func (a *app) graphNames(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	infos, _ := graph.List(a.settings.Dir)
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name
	}
	return offer(names, prefix)
}

// shellSyntax is what a shell may expand in a candidate, as bash's compgen does, and so could run.
const shellSyntax = "$`<>"

// offer leaves out names that a terminal or a shell would act on.
func offer(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || !strings.HasPrefix(name, prefix) || !text.IsPlain(name) || strings.ContainsAny(name, shellSyntax)
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}
