package graph

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/shmgraph/shmgraph/shm"
)

// Every error of this package wraps one of these, or an error of the operating system. Test with errors.Is.
// A call that fails has changed nothing.
var (
	// ErrNotFound is returned for a node, edge or attribute that is not there, and by the handle of one
	// that has been deleted, even if another has since taken its name.
	ErrNotFound = errors.New("not found")
	// ErrExists is returned when a new node's name or id is taken.
	ErrExists = errors.New("already exists")
	// ErrType is returned when an attribute is read or written as a type that it does not have.
	ErrType = errors.New("wrong type")
	// ErrReadOnly is returned by a write inside View.
	ErrReadOnly = errors.New("a view cannot write")
	// ErrFull is returned when the segment has reached MaxSize or its file system is full.
	// Deleting still works, and makes room.
	ErrFull = shm.ErrFull
	// ErrConflict is returned by an Update whose reads kept going stale for two seconds. Inside its callback
	// it means that the callback will be run again.
	ErrConflict = shm.ErrConflict
	// ErrRevoked is returned inside and by a View whose old versions had to make room for writers.
	ErrRevoked = shm.ErrRevoked
	// ErrClosed is returned after Close.
	ErrClosed = shm.ErrClosed
	// ErrInvalid is returned for a bad setting, a zero handle or key, or a handle from another Graph.
	ErrInvalid = shm.ErrInvalid
	// ErrLimit is returned when a size or count is past a stated limit.
	ErrLimit = shm.ErrLimit
	// ErrNoGraph is returned by Open with MustExist, and by Destroy, when there is no such graph.
	ErrNoGraph = shm.ErrNoGraph
	// ErrInUse is returned by Open for an agent id that is taken, and by Destroy for a graph with agents.
	ErrInUse = shm.ErrInUse
	// ErrRefused is returned by Open when what sits at the graph's name is not a segment that it can trust:
	// a symbolic link, another user's file, or another format.
	ErrRefused = shm.ErrRefused
	// ErrDamaged is returned when the segment holds something that no agent could have written.
	ErrDamaged = shm.ErrDamaged
	// ErrUnlinked is returned by every call once the segment's file has been removed or replaced.
	ErrUnlinked = shm.ErrUnlinked
	// ErrStrategy is returned by Open and Apply when the graph has another strategy than the settings or changeset.
	ErrStrategy = errors.New("wrong strategy")
	// ErrOtherClock is returned when an LWW graph is given changes from another host or another boot.
	ErrOtherClock = errors.New("the stamps are from another clock")
	// ErrSiteChanged is returned by a Cursor, and by Apply for its changesets, once the site at that end has a new id.
	// Make another cursor.
	ErrSiteChanged = errors.New("the site has a new id")
	// ErrNotOwner is returned by a write to an attribute that another host owns.
	ErrNotOwner = errors.New("another host owns the attribute")
)

var (
	errZeroHandle    = fmt.Errorf("%w: the node or edge is the zero value", ErrInvalid)
	errForeignHandle = fmt.Errorf("%w: the node or edge belongs to another Graph", ErrInvalid)
	errNodeGone      = fmt.Errorf("node was deleted: %w", ErrNotFound)
	errEdgeGone      = fmt.Errorf("edge was deleted: %w", ErrNotFound)
)

// quote makes a user's text safe to show. Its result shares no memory with name, so arguments that are
// mentioned in errors can stay on the caller's stack.
func quote(name string) string {
	const most = 200
	if len(name) > most {
		return strconv.Quote(name[:most]) + "..."
	}
	return strconv.Quote(name)
}

func errNoAttr(name string) error { return fmt.Errorf("attribute %s: %w", quote(name), ErrNotFound) }

func errWrongType(name string, has, wanted Type) error {
	return fmt.Errorf("%w: attribute %s is %v, not %v", ErrType, quote(name), has, wanted)
}

func errMalformed(ref shm.Ref) error { return shm.Damaged("object %d is malformed", ref) }
