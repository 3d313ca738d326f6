//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/shm"
)

// Every attachment is ready for the DSR calls too.
var attachments = table[*dsr.Agent]{tag: 0xa1, what: "graph", ended: graph.ErrClosed}

// onGraph is run for a call on a graph.
func onGraph(handle C.shmgraph_graph, body func(*call, *dsr.Agent) error) status {
	return run(func(c *call) error {
		a, err := attachments.get(uint64(handle))
		if err != nil {
			return err
		}
		return body(c, a)
	})
}

// fromGraph is onGraph for a call that fills a buffer.
func fromGraph(handle C.shmgraph_graph, out *C.shmgraph_buffer, body func(*call, *dsr.Agent) error) status {
	return run(func(c *call) error {
		if err := c.output(out); err != nil {
			return err
		}
		a, err := attachments.get(uint64(handle))
		if err != nil {
			return err
		}
		return body(c, a)
	})
}

// refreshEnvironment catches up with setenv: Go took its copy when the library was loaded.
func refreshEnvironment() (err error) {
	for _, name := range []string{"SHMGRAPH_NAME", "SHMGRAPH_DIR", "SHMGRAPH_HOST", "SHMGRAPH_STRATEGY", "SHMGRAPH_DSR_WAIT"} {
		terminated := append([]byte(name), 0)
		switch value := C.getenv((*C.char)(unsafe.Pointer(&terminated[0]))); {
		case text(value) == os.Getenv(name):
		case value == nil:
			err = errors.Join(err, os.Unsetenv(name))
		default:
			err = errors.Join(err, os.Setenv(name, C.GoString(value)))
		}
	}
	return err
}

func strategyOf(code C.uint32_t) (graph.Strategy, error) {
	if code > C.SHMGRAPH_MV_REGISTER {
		return 0, errUnknown("shmgraph_strategy", code)
	}
	return graph.Strategy(code), nil
}

func settingsOf(s *C.shmgraph_settings) (graph.GraphSettings, error) {
	if s == nil {
		s = new(C.shmgraph_settings)
	}
	strategy, err := strategyOf(s.strategy)
	return graph.GraphSettings{
		Name: C.GoString(s.name), Dir: C.GoString(s.dir), AgentName: C.GoString(s.agent_name), Group: C.GoString(s.group),
		Host: C.GoString(s.host), MaxSize: int64(s.max_size), AgentID: uint32(s.agent_id), Strategy: strategy,
		MustExist: bool(s.must_exist), Transient: bool(s.transient),
	}, errors.Join(err, refreshEnvironment())
}

// attach gives a handle to what open returns.
func attach(out *C.shmgraph_graph, open func() (*dsr.Agent, error)) status {
	return run(func(*call) error {
		if out == nil {
			return errNull("graph")
		}
		C.host_adopt_signal_handlers()
		a, err := open()
		if err != nil {
			return err
		}
		var handle uint64
		if err = closeInChildren(a.Path()); err == nil {
			handle, err = attachments.add(a)
		}
		if err != nil {
			return errors.Join(err, a.Close())
		}
		*out = C.shmgraph_graph(handle)
		return nil
	})
}

// closeInChildren finds the descriptors of a segment, which a forked child would use to keep this agent alive.
func closeInChildren(path string) error {
	var segment, file unix.Stat_t
	if err := unix.Stat(path, &segment); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && unix.Fstat(fd, &file) == nil && file.Dev == segment.Dev && file.Ino == segment.Ino {
			C.host_close_in_child(C.int(fd))
		}
	}
	return err
}

//export go_open
func go_open(given *C.shmgraph_settings, out *C.shmgraph_graph) status {
	return attach(out, func() (*dsr.Agent, error) {
		settings, err := settingsOf(given)
		if err != nil {
			return nil, err
		}
		g, err := graph.Open(settings)
		if err != nil {
			return nil, err
		}
		return dsr.NewAgent(g), nil
	})
}

//export go_restore
func go_restore(given *C.shmgraph_settings, path *C.char, out *C.shmgraph_graph) status {
	return attach(out, func() (*dsr.Agent, error) {
		settings, err := settingsOf(given)
		if err != nil {
			return nil, err
		}
		if path == nil {
			return nil, errNull("path")
		}
		var restored *graph.Graph
		settings.Populate = func(g *graph.Graph) error {
			restored = g
			return restore(g, C.GoString(path))
		}
		g, err := graph.Open(settings)
		if err != nil {
			return nil, err
		}
		if g != restored {
			return nil, errors.Join(fmt.Errorf("graph %q: %w", g.Name(), graph.ErrExists), g.Close())
		}
		return dsr.NewAgent(g), nil
	})
}

func restore(g *graph.Graph, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := snapshot.Restore(g, file, false); err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}

//export go_close
func go_close(handle C.shmgraph_graph) status {
	return run(func(*call) error {
		a, err := attachments.remove(uint64(handle))
		if err != nil {
			return err
		}
		abortAll(a.Graph)
		return a.Close()
	})
}

//export go_destroy
func go_destroy(given *C.shmgraph_settings, force C.bool) status {
	return run(func(*call) error {
		settings, err := settingsOf(given)
		if err != nil {
			return err
		}
		return graph.Destroy(settings, bool(force))
	})
}

//export go_identify
func go_identify(handle C.shmgraph_graph, buffer *C.shmgraph_buffer, identity *C.shmgraph_identity) status {
	return fromGraph(handle, buffer, func(c *call, a *dsr.Agent) error {
		if identity == nil {
			return errNull("identity")
		}
		name, path := c.Append([]byte(a.Name())), c.Append([]byte(a.Path()))
		storeAddress(&identity.name, unsafe.Pointer(&c.Data[name]))
		storeAddress(&identity.path, unsafe.Pointer(&c.Data[path]))
		identity.agent_id, identity.strategy = C.uint32_t(a.AgentID()), C.uint32_t(a.Strategy())
		return nil
	})
}

//export go_stat
func go_stat(handle C.shmgraph_graph, out *C.shmgraph_stats) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if out == nil {
			return errNull("stats")
		}
		s, err := a.Stat()
		*out = C.shmgraph_stats{
			nodes: C.uint64_t(s.Nodes), edges: C.uint64_t(s.Edges), agents: C.uint64_t(s.Agents), transient: C.bool(s.Transient),
			file_bytes: C.uint64_t(s.FileBytes), used_bytes: C.uint64_t(s.UsedBytes), max_bytes: C.uint64_t(s.MaxBytes),
		}
		return err
	})
}

//export go_check
func go_check(handle C.shmgraph_graph) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		_, err := a.Check()
		return err
	})
}

//export go_agents
func go_agents(handle C.shmgraph_graph, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		agents, err := a.Agents()
		for _, agent := range agents {
			at := c.Begin(shm.StringBytes(agent.Name), 0)
			r := c.Record(at)
			r.Agent, r.ID, r.Time = agent.ID, uint64(agent.PID), agent.Since
			c.End(at)
		}
		return err
	})
}

//export go_save
func go_save(handle C.shmgraph_graph, path *C.char, format C.uint32_t) status {
	return onFile(handle, path, func(a *dsr.Agent, path string) (err error) {
		switch format {
		case C.SHMGRAPH_SNAPSHOT:
			_, err = snapshot.Save(a.Graph.Graph, path)
			return err
		case C.SHMGRAPH_DSR_JSON:
			return dsr.WriteJSON(a.Graph.Graph, path, nil)
		default:
			return errUnknown("shmgraph_file_format", format)
		}
	})
}

//export go_load_json
func go_load_json(handle C.shmgraph_graph, path *C.char) status {
	return onFile(handle, path, (*dsr.Agent).LoadJSON)
}

//export go_load_warnings
func go_load_warnings(handle C.shmgraph_graph, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		for _, warning := range a.LoadWarnings() {
			c.End(c.Begin(shm.StringBytes(warning), 0))
		}
		return nil
	})
}

func onFile(handle C.shmgraph_graph, path *C.char, body func(*dsr.Agent, string) error) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if path == nil {
			return errNull("path")
		}
		return body(a, C.GoString(path))
	})
}
