//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// transaction is an open transaction or view. Calls in it run on the caller's thread, under mu.
type transaction struct {
	graph *flat.Graph

	mu      sync.Mutex
	tx      *graph.Tx // nil once it has ended
	spoiled error     // why this attempt must not commit

	// For one without a callback, a goroutine waits inside Update or View for a verdict on each attempt.
	verdicts chan error
	attempts chan attempt
}

// attempt is a transaction to work in, or else how the last one ended.
type attempt struct {
	tx  *graph.Tx
	err error
}

var transactions = table[*transaction]{
	tag: 0xa2, what: "tx", ended: fmt.Errorf("%w: the transaction has ended", graph.ErrInvalid),
}

// runner is Update or View.
type runner func(*graph.Graph, func(*graph.Tx) error) error

func runnerOf(view C.bool) runner {
	if view {
		return (*graph.Graph).View
	}
	return (*graph.Graph).Update
}

//export go_run
func go_run(handle C.shmgraph_graph, view C.bool, body, context C.uintptr_t) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if body == 0 {
			return errNull("body")
		}
		return runnerOf(view)(a.Graph.Graph, func(tx *graph.Tx) error { return callBody(a.Graph, tx, body, context) })
	})
}

func callBody(g *flat.Graph, tx *graph.Tx, body, context C.uintptr_t) error {
	t := &transaction{graph: g, tx: tx}
	handle, err := transactions.add(t)
	if err != nil {
		return err
	}
	result := C.host_call_body(body, C.shmgraph_tx(handle), context)
	_, _ = transactions.remove(handle) // nobody else does
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tx = nil; result != C.SHMGRAPH_OK {
		return callbackError(result)
	}
	return t.spoiled
}

//export go_begin
func go_begin(handle C.shmgraph_graph, view C.bool, out *C.shmgraph_tx) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		if out == nil {
			return errNull("tx")
		}
		t := &transaction{graph: a.Graph, verdicts: make(chan error), attempts: make(chan attempt)}
		go t.serve(runnerOf(view))
		first := <-t.attempts
		if t.tx = first.tx; t.tx == nil {
			return first.err
		}
		tx, err := transactions.add(t)
		if err != nil {
			t.abort()
			return err
		}
		if _, err := attachments.get(uint64(handle)); err != nil { // closed meanwhile, too early to abort this one
			abortAll(a.Graph)
			return err
		}
		*out = C.shmgraph_tx(tx)
		return nil
	})
}

func (t *transaction) serve(run runner) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = errOfPanic(cause)
		}
		t.attempts <- attempt{err: err}
	}()
	err = run(t.graph.Graph, func(tx *graph.Tx) error {
		t.attempts <- attempt{tx: tx}
		return <-t.verdicts
	})
}

// conclude ends the attempt, and returns errRetry if another has begun.
func (t *transaction) conclude(verdict error) error {
	t.verdicts <- verdict
	next := <-t.attempts
	if t.tx, t.spoiled = next.tx, nil; t.tx != nil {
		return errRetry
	}
	return next.err
}

func (t *transaction) abort() {
	for t.tx != nil {
		_ = t.conclude(errAborted) // whatever has gone wrong, nothing is written
	}
}

//export go_end
func go_end(handle C.shmgraph_tx, commit C.bool) status {
	return run(func(c *call) error {
		if _, err := transactions.get(uint64(handle)); err != nil {
			return err
		}
		p, err := c.enter(handle)
		switch {
		case err != nil:
			return err
		case p.tx.verdicts == nil:
			return fmt.Errorf("%w: a transaction with a callback ends when that returns", graph.ErrInvalid)
		case bool(commit):
			err = p.tx.conclude(p.tx.spoiled)
		default:
			p.tx.abort()
		}
		if !errors.Is(err, errRetry) {
			_, _ = transactions.remove(uint64(handle)) // abortAll may have
		}
		return err
	})
}

// abortAll ends a graph's transactions that have no callback. The others end when theirs returns.
func abortAll(g *flat.Graph) {
	for handle, t := range transactions.all {
		if t.graph == g && t.verdicts != nil {
			_, _ = transactions.remove(handle) // go_end may have
			t.mu.Lock()
			t.abort()
			t.mu.Unlock()
		}
	}
}
