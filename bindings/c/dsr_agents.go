//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
)

//export go_dsr_register_type
func go_dsr_register_type(word C.uint32_t, name *C.char) status {
	return run(func(*call) error {
		if name == nil {
			return errNull("name")
		}
		return dsr.RegisterType(dsr.Word(word), text(name))
	})
}

//export go_dsr_check_type
func go_dsr_check_type(word C.uint32_t, name *C.char) status {
	return run(func(*call) error {
		if name == nil {
			return errNull("name")
		}
		return dsr.CheckType(dsr.Word(word), text(name), func(yield func(*graph.Graph) bool) {
			attachments.all(func(_ uint64, a *dsr.Agent) bool { return yield(a.Graph.Graph) })
		})
	})
}

//export go_dsr_attr_code
func go_dsr_attr_code(attr *C.char, offered C.uint32_t, code *C.uint32_t, key *C.shmgraph_key) status {
	return run(func(*call) error {
		switch name, err := nameOf(attr); {
		case err != nil:
			return err
		case code == nil:
			return errNull("code")
		case offered > C.SHMGRAPH_VEC6 && offered != C.SHMGRAPH_ABSENT:
			return errUnknown("shmgraph_type", offered)
		default:
			*code = C.uint32_t(dsr.AttrCode(name, graph.Type(offered)))
			store(key, C.shmgraph_key(name.Key))
			return nil
		}
	})
}

//export go_dsr_open
func go_dsr_open(given *C.shmgraph_dsr_settings, out *C.shmgraph_graph) status {
	return attach(out, func() (*dsr.Agent, error) {
		s := cmp.Or(given, new(C.shmgraph_dsr_settings))
		strategy, err := strategyOf(s.strategy)
		if err = cmp.Or(err, refreshEnvironment()); err != nil {
			return nil, err
		}
		return dsr.Open(dsr.Settings{
			AgentName: C.GoString(s.agent_name), File: C.GoString(s.file),
			AgentID: uint32(s.agent_id), Domain: int32(s.domain_id), Strategy: strategy,
		})
	})
}

//export go_dsr_await
func go_dsr_await(handle C.shmgraph_graph, slice C.int64_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error { return a.Await(time.Duration(slice)) })
}

//export go_dsr_open_private
func go_dsr_open_private(handle C.shmgraph_graph, filled C.bool, out *C.shmgraph_graph) status {
	return attach(out, func() (*dsr.Agent, error) {
		a, err := attachments.get(uint64(handle))
		if err != nil {
			return nil, err
		}
		return a.OpenPrivate(bool(filled))
	})
}

//export go_dsr_ignore
func go_dsr_ignore(handle C.shmgraph_graph, first **C.char, count C.size_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		given, err := list(first, count, "names")
		names := make([]*flat.Name, len(given))
		for i := 0; i < len(given) && err == nil; i++ {
			names[i], err = nameOf(given[i])
		}
		if err == nil {
			a.Ignore(names)
		}
		return err
	})
}

//export go_dsr_write_json
func go_dsr_write_json(handle C.shmgraph_graph, path *C.char, first **C.char, count C.size_t) status {
	return onFile(handle, path, func(a *dsr.Agent, path string) error {
		skipped, err := texts(first, count, "skipped_types")
		if err != nil {
			return err
		}
		return dsr.WriteJSON(a.Graph.Graph, path, skipped)
	})
}

//export go_dsr_report_agent
func go_dsr_report_agent(handle C.shmgraph_graph, millis C.uint32_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error { return a.Report(time.Duration(millis) * time.Millisecond) })
}

//export go_dsr_watch
func go_dsr_watch(handle C.shmgraph_graph, out *C.shmgraph_watcher) status {
	return startWatcher(handle, out, func(a *dsr.Agent) (watch.Source, error) { return a.Signals() })
}

//export go_dsr_keep_deleted
func go_dsr_keep_deleted(handle C.shmgraph_watcher) status {
	return onWatcher(handle, func(w *watch.Watcher) error {
		signals, ok := w.Source.(*dsr.Signals)
		if !ok {
			return fmt.Errorf("%w: the watcher does not come from shmgraph_dsr_watch", graph.ErrInvalid)
		}
		return signals.KeepDeleted()
	})
}
