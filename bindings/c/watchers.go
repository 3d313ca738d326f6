//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
)

var watchers = table[*watch.Watcher]{tag: 0xa5, what: "watcher", ended: fmt.Errorf("the watcher is %w", graph.ErrClosed)}

// startWatcher gives a handle to what start returns.
func startWatcher(handle C.shmgraph_graph, out *C.shmgraph_watcher, start func(*dsr.Agent) (watch.Source, error)) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if out == nil {
			return errNull("watcher")
		}
		source, err := start(a)
		if err != nil {
			return err
		}
		added, err := watchers.add(watch.New(source))
		if err != nil {
			source.Close()
		}
		*out = C.shmgraph_watcher(added)
		return err
	})
}

func onWatcher(handle C.shmgraph_watcher, body func(*watch.Watcher) error) status {
	return run(func(*call) error {
		w, err := watchers.get(uint64(handle))
		if err != nil {
			return err
		}
		return body(w)
	})
}

//export go_watch
func go_watch(handle C.shmgraph_graph, given *C.shmgraph_filter, out *C.shmgraph_watcher) status {
	return startWatcher(handle, out, func(a *dsr.Agent) (watch.Source, error) {
		f := cmp.Or(given, new(C.shmgraph_filter))
		nodes, nodesErr := list(f.nodes, f.node_count, "nodes")
		types, typesErr := texts(f.types, f.type_count, "types")
		attrs, attrsErr := texts(f.attrs, f.attr_count, "attrs")
		if err := cmp.Or(nodesErr, typesErr, attrsErr); err != nil {
			return nil, err
		}
		filter := graph.Filter{Types: types, Attrs: attrs, NotMine: bool(f.not_mine), Existing: bool(f.existing), Agents: bool(f.agents)}
		for _, node := range nodes {
			n, err := a.FindNode(a.Graph.Graph, uint64(node))
			if err != nil {
				return nil, err
			}
			filter.Nodes = append(filter.Nodes, n)
		}
		return watch.NewEvents(a.Graph, filter)
	})
}

//export go_watcher_next
func go_watcher_next(handle C.shmgraph_watcher, timeout C.int64_t, most C.size_t, out *C.shmgraph_buffer) status {
	return run(func(c *call) error {
		if err := c.output(out); err != nil {
			return err
		}
		w, err := watchers.get(uint64(handle))
		if err != nil {
			return err
		}
		if most == 0 {
			return fmt.Errorf("%w: most is 0", graph.ErrInvalid)
		}
		return w.Next(time.Duration(timeout), int(min(most, math.MaxInt32)), &c.Writer)
	})
}

//export go_watcher_fd
func go_watcher_fd(handle C.shmgraph_watcher, out *C.int) status {
	return onWatcher(handle, func(w *watch.Watcher) error {
		if out == nil {
			return errNull("fd")
		}
		fd, err := w.Descriptor()
		*out = C.int(fd)
		return err
	})
}

//export go_watcher_interrupt
func go_watcher_interrupt(handle C.shmgraph_watcher) status {
	return onWatcher(handle, func(w *watch.Watcher) error {
		w.Interrupt()
		return nil
	})
}

//export go_watcher_close
func go_watcher_close(handle C.shmgraph_watcher) status {
	return run(func(*call) error {
		w, err := watchers.remove(uint64(handle))
		if err == nil {
			w.Close()
		}
		return err
	})
}
