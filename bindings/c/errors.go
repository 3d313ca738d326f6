//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/graph/recording"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/graph/snapshot"
)

type status = C.shmgraph_status

var (
	errRetry    = errors.New("what the transaction read has changed: do its work again")
	errAborted  = errors.New("the transaction was aborted")
	errInternal = errors.New("a fault in shmgraph")
)

// statuses is searched in order, so an error that wraps two of these gets the first.
var statuses = []struct {
	err    error
	status status
}{
	{watch.ErrTimeout, C.SHMGRAPH_TIMEOUT},
	{dsrjson.ErrFormat, C.SHMGRAPH_FORMAT},
	{snapshot.ErrNotSnapshot, C.SHMGRAPH_FORMAT},
	{snapshot.ErrVersion, C.SHMGRAPH_FORMAT},
	{snapshot.ErrCorrupt, C.SHMGRAPH_FORMAT},
	{recording.ErrNotRecording, C.SHMGRAPH_FORMAT},
	{recording.ErrVersion, C.SHMGRAPH_FORMAT},
	{recording.ErrCorrupt, C.SHMGRAPH_FORMAT},
	{rt.ErrCycle, C.SHMGRAPH_CYCLE},
	{graph.ErrNotFound, C.SHMGRAPH_NOT_FOUND},
	{graph.ErrExists, C.SHMGRAPH_EXISTS},
	{graph.ErrType, C.SHMGRAPH_WRONG_TYPE},
	{graph.ErrReadOnly, C.SHMGRAPH_READ_ONLY},
	{graph.ErrFull, C.SHMGRAPH_FULL},
	{graph.ErrConflict, C.SHMGRAPH_CONFLICT},
	{graph.ErrRevoked, C.SHMGRAPH_REVOKED},
	{graph.ErrClosed, C.SHMGRAPH_CLOSED},
	{graph.ErrInvalid, C.SHMGRAPH_INVALID},
	{graph.ErrLimit, C.SHMGRAPH_LIMIT},
	{graph.ErrNoGraph, C.SHMGRAPH_NO_GRAPH},
	{graph.ErrInUse, C.SHMGRAPH_IN_USE},
	{graph.ErrRefused, C.SHMGRAPH_REFUSED},
	{graph.ErrDamaged, C.SHMGRAPH_DAMAGED},
	{graph.ErrUnlinked, C.SHMGRAPH_UNLINKED},
	{graph.ErrStrategy, C.SHMGRAPH_STRATEGY},
	{graph.ErrNotOwner, C.SHMGRAPH_NOT_OWNER},
	{watch.ErrInterrupted, C.SHMGRAPH_INTERRUPTED},
	{errRetry, C.SHMGRAPH_RETRY},
	{errAborted, C.SHMGRAPH_ABORTED},
	{errInternal, C.SHMGRAPH_INTERNAL},
}

// callbackError is a status that a callback has returned.
type callbackError status

func (e callbackError) Error() string { return C.GoString(C.shmgraph_status_name(status(e))) }

func (e callbackError) Is(target error) bool {
	return e == C.SHMGRAPH_CONFLICT && errors.Is(target, graph.ErrConflict)
}

// report makes an error the thread's last, and returns its status.
func report(err error) status {
	if err == nil {
		return C.SHMGRAPH_OK
	}
	return reportFailure(err)
}

func reportFailure(err error) status {
	if passed, ok := err.(callbackError); ok { //nolint:errorlint // one that is wrapped has more to say
		C.host_pass_on(status(passed))
		return status(passed)
	}
	code, number := classify(err)
	message := err.Error()
	C.host_fail(code, (*C.char)(unsafe.Pointer(unsafe.StringData(message))), C.size_t(len(message)), C.int(number))
	return code
}

func classify(err error) (status, syscall.Errno) {
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status, 0
		}
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return C.SHMGRAPH_SYSTEM, number
	}
	return C.SHMGRAPH_SYSTEM, syscall.EIO
}

// errOfPanic keeps a panic from ending the host program.
func errOfPanic(cause any) error {
	if overflow, ok := cause.(flat.Overflow); ok {
		return overflow.Err
	}
	return fmt.Errorf("%w: %v", errInternal, cause)
}

func errNull(what string) error { return fmt.Errorf("%w: %s is NULL", graph.ErrInvalid, what) }

func errUnknown[N ~uint32](what string, n N) error {
	return fmt.Errorf("%w: %d is no %s", graph.ErrInvalid, n, what)
}
