//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
)

//export go_conflicts
func go_conflicts(handle C.shmgraph_graph, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		conflicts, err := a.Conflicts()
		for i := 0; i < len(conflicts) && err == nil; i++ {
			err = c.PutConflict(&conflicts[i])
		}
		return err
	})
}

//export go_watch_conflicts
func go_watch_conflicts(handle C.shmgraph_graph, out *C.shmgraph_watcher) status {
	return startWatcher(handle, out, func(a *dsr.Agent) (watch.Source, error) { return watch.NewConflicts(a.Graph.Graph) })
}

//export go_resolve
func go_resolve(handle C.shmgraph_graph, id C.uint64_t, resolution C.uint32_t, body, context C.uintptr_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		resolvers := [...]graph.Resolver{C.SHMGRAPH_KEEP_SHOWN: graph.KeepShown, C.SHMGRAPH_TAKE_LOST: graph.TakeLost}
		if int(resolution) >= len(resolvers) {
			return errUnknown("shmgraph_resolution", resolution)
		}
		return a.Resolve(uint64(id), func(tx *graph.Tx, conflict graph.Conflict) error {
			if err := resolvers[resolution](tx, conflict); err != nil || body == 0 {
				return err
			}
			return callBody(a.Graph, tx, body, context)
		})
	})
}
