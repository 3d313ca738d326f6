//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"errors"
)

var errNoConflicts = errors.New("this build has only the LWW strategy, which has no conflicts")

//export go_conflicts
func go_conflicts(g C.shmgraph_graph, b *C.shmgraph_buffer) status { return report(errNoConflicts) }

//export go_watch_conflicts
func go_watch_conflicts(g C.shmgraph_graph, b *C.shmgraph_watcher) status {
	return report(errNoConflicts)
}

//export go_resolve
func go_resolve(g C.shmgraph_graph, id C.uint64_t, r C.uint32_t, b, c C.uintptr_t) status {
	return report(errNoConflicts)
}
