package cli

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica"
)

const ruleKindsHelp = `  local-attr ATTR              never leaves this host, nor comes in
  local-type TYPE              the same for the nodes and edges of a type
  host-owned ATTR HOST [NODE]  only HOST may write it: of NODE, or anywhere
  archived TYPE                keep every version; see 'shmgraph history'

The first two hold on this host. The others travel to all.`

// ruleOperands has what follows the name of each kind of rule.
var ruleOperands = map[graph.RuleKind]string{
	graph.LocalAttr: "ATTR", graph.LocalType: "TYPE", graph.HostOwned: "ATTR HOST [NODE]", graph.Archived: "TYPE",
}

func ruleKindNames(*graph.Graph, []string) (names []string, _ error) {
	for _, kind := range slices.Sorted(maps.Keys(ruleOperands)) {
		names = append(names, kind.String())
	}
	return names, nil
}

func parseRule(args []string) (graph.Rule, error) {
	for kind, operands := range ruleOperands {
		if kind.String() != args[0] {
			continue
		}
		rule := graph.Rule{Kind: kind}
		if err := operandsOfUse(&cobra.Command{Use: args[0] + " " + operands}, args[1:]); err != nil {
			return rule, usageError{err}
		}
		fields := map[string]*string{"ATTR": &rule.Attr, "TYPE": &rule.Type, "HOST": &rule.Host, "[NODE]": &rule.Node}
		for i, arg := range args[1:] {
			operand := strings.Fields(operands)[i]
			if *fields[operand] = arg; arg == "" { // an unset shell variable must not widen a rule to every node
				return rule, usagef("%s must not be empty", strings.Trim(operand, "[]"))
			}
		}
		return rule, nil
	}
	kinds, _ := ruleKindNames(nil, nil)
	return graph.Rule{}, usagef("unknown kind of rule %q: want one of %s", args[0], strings.Join(kinds, ", "))
}

type ruleRow struct {
	Kind string `json:"kind"`
	Attr string `json:"attribute,omitempty"`
	Type string `json:"type,omitempty"`
	Host string `json:"host,omitempty"`
	Node string `json:"node,omitempty"`
}

func (a *app) rulesCommand() *cobra.Command {
	cmd := a.reporting(&cobra.Command{
		Use:   "rules",
		Short: "List, add and remove the rules on what hosts exchange",
		Long:  "List the rules on what hosts exchange. They are stored in the graph:\n\n" + ruleKindsHelp,
	}, a.listRules)
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(
		a.ruleCommand("add", "Add a rule", (*graph.Graph).Declare),
		a.ruleCommand("rm", "Remove a rule", (*graph.Graph).Revoke))
	return cmd
}

func (a *app) ruleCommand(verb, short string, change func(*graph.Graph, ...graph.Rule) error) *cobra.Command {
	prefix := "  shmgraph rules " + verb
	return &cobra.Command{
		Use:               verb + " KIND OPERAND...",
		Short:             short,
		Long:              short + ", which is one of:\n\n" + ruleKindsHelp,
		Example:           prefix + " local-attr depth\n" + prefix + " host-owned speed robot base\n" + prefix + " archived task",
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(ruleKindNames, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			rule, err := parseRule(args)
			if err != nil {
				return err
			}
			err = a.onGraph(func(g *graph.Graph) error { return change(g, rule) })
			return advise(err, graph.ErrNotFound, "'shmgraph rules' lists the rules.")
		},
	}
}

func (a *app) listRules(g *graph.Graph) error {
	rules, err := g.Rules()
	if err != nil {
		return err
	}
	rows := []ruleRow{}
	for _, rule := range rules {
		rows = append(rows, ruleRow{rule.Kind.String(), rule.Attr, rule.Type, rule.Host, rule.Node})
	}
	return a.print(rows, func() {
		if len(rows) == 0 {
			note("No rules in graph %s.", text.Name(g.Name()))
		}
		for _, row := range rows {
			words := []string{row.Kind}
			for _, operand := range []string{row.Attr, row.Type, row.Host, row.Node} {
				if operand != "" {
					words = append(words, text.Name(operand))
				}
			}
			a.line("%s", strings.Join(words, " "))
		}
	})
}

func (a *app) forgetCommand() *cobra.Command {
	var force bool
	cmd := a.reporting(&cobra.Command{
		Use:   "forget",
		Short: "Empty this host's graph without telling the others",
		Long: `Delete every node and edge on this host alone. Its peers then fill the graph again.
What they do not have is lost, local-only data included. Rules and history stay.`,
	}, func(g *graph.Graph) error {
		status, err := replica.ReadStatus(g)
		if err != nil {
			return err
		}
		hasAll := func(p replica.Peer) bool { return p.Connected && p.Pending == 0 && p.RoundTrip > 0 }
		if !force && !slices.ContainsFunc(status.Peers, hasAll) {
			return fixableError{errors.New("no connected peer has all of this host's changes"),
				"Wait until 'shmgraph sync status' shows none pending, or add --force to lose them."}
		}
		if err := g.Forget(); err != nil {
			return err
		}
		return a.print(map[string]string{"forgot": g.Name()}, func() { a.line("Emptied graph %s on this host.", text.Name(g.Name())) })
	})
	cmd.Example = "  shmgraph forget\n  shmgraph forget --force"
	cmd.Flags().BoolVar(&force, "force", false, "even if no peer has all of this host's changes")
	return cmd
}
