//go:build failpoints

package schedule

import (
	"iter"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// stage is one graph whose agents run only when they are told to. Code outside any actor runs without a break.
type stage struct {
	t        *testing.T
	settings graph.GraphSettings
	path     string
	running  *actor
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, settings: graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t), MaxSize: 8 << 20}}
	failpoint.SetScheduled(true)
	failpoint.SetHook(func(point string) {
		if a := s.running; a != nil && !a.yield(point) {
			panic(unwind{})
		}
	})
	t.Cleanup(func() {
		failpoint.SetHook(nil)
		failpoint.SetScheduled(false)
	})
	g, err := graph.Open(s.settings)
	require.NoError(t, err)
	s.path = g.Path()
	// The dead are never closed, and their mappings would keep the memory until the collector comes.
	t.Cleanup(func() { assert.NoError(t, os.Truncate(s.path, 0)) })
	require.NoError(t, g.Close())
	return s
}

func (s *stage) open(id uint32) (*graph.Graph, error) {
	settings := s.settings
	settings.AgentID = id
	return graph.Open(settings)
}

// actor is a coroutine that yields at every failure point.
type actor struct {
	stage *stage
	id    uint32 // of its agent
	next  func() (string, bool)
	yield func(string) bool
	at    string
	ended bool
}

// unwind ends an actor that has been left at a failure point.
type unwind struct{}

// spawn returns an actor that has not yet taken its first step.
func (s *stage) spawn(id uint32, script func() error) *actor {
	a := &actor{stage: s, id: id}
	var stop func()
	a.next, stop = iter.Pull(func(yield func(string) bool) {
		defer func() {
			// Unwinding runs deferred calls on what others have long reclaimed, so it may panic in its turn.
			if r := recover(); r != nil && s.running == a {
				s.t.Errorf("agent %d has panicked: %v", id, r)
			}
		}()
		a.yield = yield
		if err := script(); err != nil {
			s.t.Errorf("agent %d: %v", id, err)
		}
	})
	s.t.Cleanup(stop)
	return a
}

// step runs the actor to its next failure point, and reports false if it has ended instead.
func (a *actor) step() bool {
	a.stage.running = a
	point, more := a.next()
	a.stage.running, a.at, a.ended = nil, point, !more
	return more
}

// maxSoloSteps is far more than any script takes. An actor that needs more is waiting for one that is not running.
const maxSoloSteps = 200_000

// runTo runs the actor alone until it is at a point, and reports false if it ends first.
func (a *actor) runTo(point string) bool {
	for range maxSoloSteps {
		if !a.step() || a.at == point {
			return !a.ended
		}
	}
	require.FailNow(a.stage.t, "no progress", "agent %d is held up at %s", a.id, a.at)
	return false
}

func (a *actor) reach(point string) {
	a.stage.t.Helper()
	require.True(a.stage.t, a.runTo(point), "agent %d has ended before %s", a.id, point)
}

func (a *actor) finish() { a.runTo("") }

// kill does all that the kernel does to a dead agent's segment: it never runs again, and its lock is dropped.
func (a *actor) kill() {
	a.ended = true
	t := a.stage.t
	var segment, other unix.Stat_t
	require.NoError(t, unix.Stat(a.stage.path, &segment))
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	for _, entry := range descriptors {
		fd, err := strconv.Atoi(entry.Name())
		if err == nil && unix.Fstat(fd, &other) == nil && other.Dev == segment.Dev && other.Ino == segment.Ino {
			unlock := unix.Flock_t{Type: unix.F_UNLCK, Start: int64(a.id), Len: 1}
			require.NoError(t, unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unlock))
		}
	}
}
