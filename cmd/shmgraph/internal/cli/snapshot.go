package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
)

func (a *app) saveCommand() *cobra.Command {
	var every secondsFlag
	cmd := &cobra.Command{
		Use:   "save FILE",
		Short: "Save a snapshot of the graph",
		Long: `Save one instant of the graph, with stamps and authors, while its agents go on.
FILE is replaced atomically and synced: it always holds a whole snapshot.`,
		Example: `  shmgraph save robot.snapshot
  shmgraph save robot.snapshot --every 30`,
		Args: operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return usagef("save needs a file to replace; 'shmgraph dump' writes to standard output")
			}
			// Also for one save: Ctrl-C then lets it finish, which leaves no temporary file.
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.onGraph(func(g *graph.Graph) error {
				if every != 0 {
					return a.saveEvery(ctx, g, args[0], time.Duration(every))
				}
				return a.saveOnce(g, args[0])
			})
		},
	}
	cmd.Flags().Var(&every, "every", "save again at this period, until interrupted")
	return cmd
}

func (a *app) saveOnce(g *graph.Graph, path string) error {
	var summary snapshot.Summary
	err := withProgress("Saving", unknownSize, func(*progress) (err error) {
		summary, err = snapshot.Save(g, path)
		return err
	})
	if err != nil {
		return err
	}
	return a.printSaved(path, summary)
}

// saveEvery gives up if the first save fails, as that is a mistake to correct. A later failure may pass.
func (a *app) saveEvery(ctx context.Context, g *graph.Graph, path string, period time.Duration) error {
	saving, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	first := true
	err := snapshot.SaveEvery(saving, g, path, period, func(summary snapshot.Summary, err error) {
		if err == nil {
			err = a.printSaved(path, summary)
		}
		if err != nil && first {
			giveUp(err)
		} else if err != nil && !errors.Is(err, graph.ErrUnlinked) { // SaveEvery returns that one
			warn(err.Error())
		}
		first = false
	})
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(saving), err)
}

func (a *app) printSaved(path string, s snapshot.Summary) error {
	err := a.print(transfer{a.settings.Name, path, s.Nodes, s.Edges, s.Bytes, nil}, func() {
		a.line("Saved %s to %s (%s).", text.Contents(s.Nodes, s.Edges), text.Name(path), text.Size(s.Bytes))
	})
	return errors.Join(err, a.out.Flush())
}

func (a *app) restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a snapshot",
		Long: `Restore a snapshot (- for standard input) that 'shmgraph save' wrote: all of it,
or nothing. This creates the graph if there is none.`,
		Example: `  shmgraph restore robot.snapshot
  shmgraph restore robot.snapshot --replace`,
		Args: operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			var s snapshot.Summary
			err := a.readInto(cmd.Context(), args[0], func(g *graph.Graph, r io.Reader) (err error) {
				s, err = snapshot.Restore(g, r, replace)
				return err
			})
			if err != nil {
				return advise(err, graph.ErrExists, "Add --replace to discard what the graph holds, or restore into another --graph.")
			}
			return a.print(transfer{a.settings.Name, args[0], s.Nodes, s.Edges, s.Bytes, nil}, func() {
				a.line("Restored %s into graph %s.", text.Contents(s.Nodes, s.Edges), text.Name(a.settings.Name))
			})
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "discard what the graph holds")
	a.addCreationFlags(cmd)
	return cmd
}
