//go:build failpoints

package failpoints

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// stop is where a victim is to halt: at the nth time that it passes a point. The zero stop is never reached.
type stop struct {
	point string
	nth   int
}

func (s stop) String() string {
	return fmt.Sprintf("%s#%d", strings.ReplaceAll(s.point, "/", "."), s.nth)
}

// victim is the child process that gets killed or paused, as its scenario sees it.
type victim struct {
	settings graph.GraphSettings
	g        *graph.Graph
	a, b     graph.Node
	// rival is a second agent in the process, to cause conflicts at chosen moments. Its steps are not counted.
	rival    *graph.Graph
	cleanups []func() error

	selection *graph.Selection
	cursor    *graph.Cursor
	fetched   *graph.Changeset

	mu       sync.Mutex
	stop     stop
	hits     map[string]int
	meddling bool
	meddlers map[string]func() error
	failure  error
}

var victimRole = proctest.Register("victim", func(args []string) error {
	s := scenarioNamed(args[0])
	nth, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	v := &victim{settings: s.settingsIn(args[1]), stop: stop{args[2], nth}, hits: map[string]int{}, meddlers: map[string]func() error{}}
	for _, step := range s.warmUp {
		if err := step(v); err != nil {
			return err
		}
	}
	proctest.Say("ready")
	proctest.Hear()
	failpoint.SetHook(v.pass)
	err = s.act(v)
	failpoint.SetHook(nil)
	proctest.Say("returned", outcomeOf(errors.Join(err, v.failure)))
	var passed []string
	v.mu.Lock()
	for point, n := range v.hits {
		passed = append(passed, point, strconv.Itoa(n))
	}
	v.mu.Unlock()
	proctest.Say(strings.Join(passed, " "))
	proctest.Hear()
	var closing error
	for _, cleanup := range slices.Backward(v.cleanups) {
		closing = errors.Join(closing, cleanup())
	}
	return closing
})

const (
	succeeded = "ok"
	notFound  = "not found"
	full      = "full"
)

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return succeeded
	case errors.Is(err, errTorn):
	case errors.Is(err, graph.ErrNotFound):
		return notFound
	case errors.Is(err, graph.ErrFull):
		return full
	}
	return strconv.Quote(err.Error())
}

// pass holds the victim at its stop until the test, which sends the signal, lets it go on.
func (v *victim) pass(point string) {
	v.mu.Lock()
	if v.meddling {
		v.mu.Unlock()
		return
	}
	v.hits[point]++
	here, meddler := stop{point, v.hits[point]}, v.meddlers[point]
	delete(v.meddlers, point)
	v.mu.Unlock()
	if here == v.stop {
		proctest.Say("stopped")
		proctest.Hear()
	}
	if meddler != nil {
		v.failure = errors.Join(v.failure, v.uncounted(meddler))
	}
}

func (v *victim) uncounted(step func() error) error {
	v.setMeddling(true)
	defer v.setMeddling(false)
	return step()
}

// setMeddling locks because a cancelled context rings a watcher's bell from a goroutine of its own.
func (v *victim) setMeddling(on bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.meddling = on
}

// openQuietly attaches without a janitor, so that the points which an operation passes do not depend on time.
func openQuietly(settings graph.GraphSettings) (*graph.Graph, error) {
	failpoint.SetScheduled(true)
	defer failpoint.SetScheduled(false)
	return graph.Open(settings)
}

func (v *victim) open() (err error) {
	if v.g, err = openQuietly(v.settings); err == nil {
		v.cleanups = append(v.cleanups, v.g.Close)
	}
	return err
}

// child is the test's end of a victim.
type child struct {
	*proctest.Process
	t       testing.TB
	outcome string // once the operation has returned
	hits    map[string]int
}

// startVictim returns once the victim is about to act.
func startVictim(t testing.TB, s *scenario, dir string, at stop) *child {
	c := &child{t: t, Process: proctest.Start(t, victimRole, s.name, dir, at.point, strconv.Itoa(at.nth))}
	require.Equal(t, "ready", c.Read())
	return c
}

// killAfterActing leaves the graph with an agent that has died, and that nobody has yet missed.
func killAfterActing(t testing.TB, scenario, dir string) {
	c := startVictim(t, scenarioNamed(scenario), dir, stop{})
	require.False(t, c.proceed())
	c.Kill()
}

// proceed lets the victim run, and reports whether it has reached its stop and not the end of its operation.
func (c *child) proceed() (stopped bool) {
	c.Send("go")
	line := c.Read()
	if line == "stopped" {
		return true
	}
	c.outcome, c.hits = strings.TrimPrefix(line, "returned "), map[string]int{}
	for pair := range slices.Chunk(strings.Fields(c.Read()), 2) {
		n, err := strconv.Atoi(pair[1])
		require.NoError(c.t, err)
		c.hits[pair[0]] = n
	}
	return false
}

// reach takes the victim to its stop. How often a victim waits depends on time, so only a first pass is certain.
func (c *child) reach(at stop) {
	if !c.proceed() {
		require.Greater(c.t, at.nth, 1, "the victim has not passed %s", at.point)
		c.t.Skipf("the victim has passed %s only %d times", at.point, c.hits[at.point])
	}
}

func (c *child) pause() { c.Signal(syscall.SIGSTOP) }

func (c *child) resume() {
	c.Signal(syscall.SIGCONT)
	require.False(c.t, c.proceed())
}
