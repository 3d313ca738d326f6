package cli

import (
	"context"
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/graph"
)

const createTheDirectory = "Create the directory, or pick another with --dir."

func attach(settings graph.GraphSettings, work func(*graph.Graph) error) error {
	g, err := graph.Open(settings)
	if err != nil {
		return err
	}
	return errors.Join(work(g), g.Close())
}

// onGraph runs work on the chosen graph, which it never creates.
func (a *app) onGraph(work func(*graph.Graph) error) error {
	settings := a.settings
	settings.MustExist = true
	return attach(settings, work)
}

// view runs read on one instant of the chosen graph.
func (a *app) view(read func(*graph.Tx) error) error {
	return a.onGraph(func(g *graph.Graph) error { return g.View(read) })
}

// update runs change as one transaction on the chosen graph.
func (a *app) update(change func(*graph.Tx) error) error {
	return a.onGraph(func(g *graph.Graph) error { return g.Update(change) })
}

// addCreationFlags gives cmd the flags that matter if it has to create the graph.
func (a *app) addCreationFlags(cmd *cobra.Command) {
	cmd.Flags().Var((*sizeFlag)(&a.settings.MaxSize), "max-size", "most that a new graph may grow to, 8MiB to 16GiB (default 4GiB)")
	cmd.Flags().Var((*strategyFlag)(&a.settings.Strategy), "strategy", "lww for one host or mv for several, or set SHMGRAPH_STRATEGY (default lww)")
}

// onGraphOrNew runs work on the chosen graph, and creates an absent one only for work that succeeds.
// Work runs twice if another agent creates the graph meanwhile.
func (a *app) onGraphOrNew(ctx context.Context, work func(context.Context, *graph.Graph) error) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	var populated *graph.Graph
	settings := a.settings
	settings.Populate = func(g *graph.Graph) error {
		populated = g
		return work(ctx, g)
	}
	g, err := graph.Open(settings)
	if err != nil {
		return advise(err, fs.ErrNotExist, createTheDirectory)
	}
	if g != populated {
		if settings.MaxSize != 0 {
			warn("the graph exists, so --max-size has no effect")
		}
		err = work(ctx, g)
	}
	return errors.Join(err, g.Close())
}
