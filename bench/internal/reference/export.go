package reference

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
)

// Export does the sending half of a sync until ctx ends: it exports every change, and takes it as acknowledged.
func Export(ctx context.Context, cursor *graph.Cursor) error {
	lane := func(wait func(context.Context) error, export func(graph.Limits) (*graph.Changeset, error)) error {
		for ctx.Err() == nil {
			if err := wait(ctx); err != nil && ctx.Err() == nil {
				return err
			}
			changes, err := export(graph.Limits{})
			if err != nil {
				return err
			}
			cursor.Ack(changes)
		}
		return nil
	}
	var lanes errgroup.Group
	lanes.Go(func() error { return lane(cursor.Wait, cursor.Export) })
	lanes.Go(func() error { return lane(cursor.WaitLarge, cursor.ExportLarge) })
	return lanes.Wait()
}

// Pending exports and acknowledges all that the cursor has, bar large values.
func Pending(cursor *graph.Cursor) (all [][]byte, err error) {
	for {
		changes, err := cursor.Export(graph.Limits{})
		if err != nil || changes.Data == nil {
			return all, err
		}
		all = append(all, changes.Data)
		cursor.Ack(changes)
	}
}
