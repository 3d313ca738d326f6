package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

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
}

// onGraphOrNew runs work on the chosen graph, and creates an absent one only for work that succeeds.
//
// It finds that out by rehearsing on a scratch graph, so work may run twice. Creating the graph first and
// destroying it after a failure could take along what another agent wrote to it in between.
func (a *app) onGraphOrNew(ctx context.Context, work func(context.Context, *graph.Graph) error) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	run := func(g *graph.Graph) error { return work(ctx, g) }

	err := a.onGraph(func(g *graph.Graph) error {
		if a.settings.MaxSize != 0 {
			warn("the graph exists, so --max-size has no effect")
		}
		return run(g)
	})
	if !errors.Is(err, graph.ErrNoGraph) {
		return err
	}
	if err := a.onScratchGraph(run); err != nil {
		return advise(err, fs.ErrNotExist, createTheDirectory)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return attach(a.settings, func(g *graph.Graph) error { return work(context.WithoutCancel(ctx), g) })
}

// onScratchGraph runs work on an empty transient graph like the chosen one.
//
// The names repeat, so that the next command replaces the file of one that was killed.
// All ask for the same agent id, which keeps each out of a scratch graph that another is using.
func (a *app) onScratchGraph(work func(*graph.Graph) error) error {
	scratch := a.settings
	scratch.Transient, scratch.AgentID = true, 1
	for number := 0; ; number++ {
		scratch.Name = fmt.Sprintf("shmgraph-scratch-%d-%d", os.Geteuid(), number)
		if err := attach(scratch, work); !errors.Is(err, graph.ErrInUse) {
			return err
		}
	}
}
