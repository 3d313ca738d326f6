package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

func (a *app) resolveCommand() *cobra.Command {
	var take string
	var all bool
	cmd := &cobra.Command{
		Use:   "resolve [ID] [ATTR=VALUE...]",
		Short: "Settle a conflict",
		Long: `Settle a conflict on every host: keep what is shown, or make the lost write again.
ATTR=VALUE or ATTR:TYPE=VALUE then sets values of your own, at the same instant.
Other conflicts over the same attributes go with it.`,
		Example: `  shmgraph resolve 4310558719260881
  shmgraph resolve 4310558719260881 --take lost
  shmgraph resolve 4310558719260881 owner=planner attempt=4
  shmgraph resolve --all`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(conflictIDs, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			resolver := map[string]graph.Resolver{"shown": graph.KeepShown, "lost": graph.TakeLost}[take]
			switch {
			case resolver == nil:
				return usagef("--take wants shown or lost, not %q", take)
			case all == (len(args) > 0):
				return usagef("give the ID of a conflict, or --all")
			case all:
				return a.onGraph(func(g *graph.Graph) error { return a.resolveOpen(g, resolver) })
			}
			id, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return usagef("%q is not the ID of a conflict; 'shmgraph conflicts' lists them", args[0])
			}
			given, err := parseAssignments(args[1:])
			if err != nil {
				return err
			}
			return a.onGraph(func(g *graph.Graph) error { return a.resolveOne(g, id, resolver, given) })
		},
	}
	cmd.Flags().StringVar(&take, "take", "shown", "the `side` that stays: shown or lost")
	cmd.Flags().BoolVar(&all, "all", false, "settle every open conflict")
	completeFlag(cmd, "take", cobra.FixedCompletions([]string{"shown", "lost"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func conflictIDs(g *graph.Graph, _ []string) (ids []string, err error) {
	conflicts, err := g.Conflicts()
	for _, c := range conflicts {
		ids = append(ids, strconv.FormatUint(c.ID, 10))
	}
	return ids, err
}

// settleConflict reports whether the conflict was open. A resolver can fail with ErrNotFound too.
func settleConflict(g *graph.Graph, id uint64, resolver graph.Resolver) (open bool, err error) {
	err = g.Resolve(id, func(tx *graph.Tx, c graph.Conflict) error {
		open = true
		return resolver(tx, c)
	})
	if errors.Is(err, graph.ErrNotFound) && !open {
		return false, nil
	}
	return open, advise(err, graph.ErrNotFound, "It was deleted. --take lost brings it back, if it is a node or an edge whose nodes exist.")
}

func (a *app) resolveOne(g *graph.Graph, id uint64, side graph.Resolver, given []assignment) error {
	open, err := settleConflict(g, id, func(tx *graph.Tx, c graph.Conflict) error {
		if err := side(tx, c); err != nil || len(given) == 0 {
			return err
		}
		where := nodeTarget
		if c.IsEdge {
			where = edgeTarget
		}
		object, err := where.find(tx, []string{c.Name, c.To, c.Type})
		if err != nil {
			return err
		}
		return assign(object, given...)
	})
	if err != nil {
		return err
	}
	if !open {
		return fixableError{fmt.Errorf("conflict %d is not open", id), "'shmgraph conflicts' lists the open ones."}
	}
	return a.print(map[string][]uint64{"resolved": {id}}, func() { a.line("Resolved conflict %d.", id) })
}

// resolveOpen goes on after a failure, and reports what it has settled all the same.
func (a *app) resolveOpen(g *graph.Graph, resolver graph.Resolver) error {
	conflicts, err := g.Conflicts()
	if err != nil {
		return err
	}
	// An edge may need a node that another resolution brings back.
	conflicts = slices.Concat(
		slices.DeleteFunc(slices.Clone(conflicts), func(c graph.Conflict) bool { return c.IsEdge }),
		slices.DeleteFunc(conflicts, func(c graph.Conflict) bool { return !c.IsEdge }))
	resolved := []uint64{}
	for _, c := range conflicts {
		if _, failure := settleConflict(g, c.ID, resolver); failure != nil {
			err = errors.Join(err, fmt.Errorf("conflict %d: %w", c.ID, failure))
		} else {
			resolved = append(resolved, c.ID)
		}
	}
	return errors.Join(err, a.print(map[string][]uint64{"resolved": resolved}, func() {
		a.line("Resolved %s.", text.Count(len(resolved), "conflict"))
	}))
}
