//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/graph"
)

var recordings = table[*dsr.Recording]{
	tag: 0xa6, what: "dsr_recording", ended: fmt.Errorf("%w: the recording has been stopped", graph.ErrInvalid),
}

//export go_dsr_record
func go_dsr_record(handle C.shmgraph_graph, path *C.char, out *C.shmgraph_dsr_recording) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if path == nil || out == nil {
			return errNull("path or recording")
		}
		r, err := a.Record(C.GoString(path))
		if err != nil {
			return err
		}
		added, err := recordings.add(r)
		if *out = C.shmgraph_dsr_recording(added); err != nil {
			return errors.Join(err, r.Stop())
		}
		return nil
	})
}

//export go_dsr_stop_recording
func go_dsr_stop_recording(handle C.shmgraph_dsr_recording) status {
	return run(func(*call) error {
		r, err := recordings.remove(uint64(handle))
		if err != nil {
			return err
		}
		return r.Stop()
	})
}

//export go_dsr_read_history
func go_dsr_read_history(path *C.char, out *C.shmgraph_buffer) status {
	return run(func(c *call) error {
		if err := cmp.Or(c.output(out), refreshEnvironment()); err != nil {
			return err
		}
		if path == nil {
			return errNull("path")
		}
		return dsr.ReadHistory(&c.Writer, C.GoString(path))
	})
}
