package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestAgentsAreToldWhenTheirSegmentLosesItsName(t *testing.T) {
	for name, remove := range map[string]func(graph.GraphSettings) error{
		"unlinked":  func(s graph.GraphSettings) error { return os.Remove(segmentPath(s)) },
		"renamed":   func(s graph.GraphSettings) error { return os.Rename(segmentPath(s), segmentPath(s)+".old") },
		"destroyed": func(s graph.GraphSettings) error { return graph.Destroy(s, true) },
	} {
		t.Run(name, func(t *testing.T) {
			settings := graphtest.Settings(t)
			g := graphtest.Attach(t, settings)
			node := insert(t, g, "node", count.Is(1))
			w := watch(t, g, graph.Filter{})
			require.NoError(t, remove(settings))

			_, err := nextEvent(t, w)
			require.ErrorIs(t, err, graph.ErrUnlinked)
			assert.ErrorIs(t, count.Set(node, 2), graph.ErrUnlinked)
			_, err = count.Get(node)
			assert.ErrorIs(t, err, graph.ErrUnlinked)
			_, err = g.NodeByName("node")
			assert.ErrorIs(t, err, graph.ErrUnlinked)
		})
	}
}

// prober tries a write whenever it is asked, and says how that went.
var prober = agentRole("prober", func(g *graph.Graph, _ int) error {
	node, err := g.InsertNode("probe", "thing", count.Is(0))
	if announce(err) != nil {
		return err
	}
	for _, asked := proctest.Hear(); asked; _, asked = proctest.Hear() {
		proctest.Say(count.Set(node, 1))
	}
	return nil
})

func TestTwoGraphsOfOneNameNeverBothSeemFine(t *testing.T) {
	settings := graphtest.Settings(t)
	old := ready(t, start(t, prober, settings, 0))
	for range 3 {
		require.NoError(t, os.Remove(segmentPath(settings)))
		successor := ready(t, start(t, prober, settings, 0))
		old.Send()
		require.Contains(t, old.Read(), graph.ErrUnlinked.Error())
		successor.Send()
		require.Equal(t, "<nil>", successor.Read())
		old.Finish()
		old = successor
	}
}

func TestWhatIsNotOursAtTheNameIsRefusedAndLeftAlone(t *testing.T) {
	genuine := graphtest.Open(t).Path()
	for reason, plant := range map[string]func(path string) error{
		"symbolic link":          func(path string) error { return os.Symlink(genuine, path) },
		"is a symbolic link":     func(path string) error { return os.Symlink(path+".absent", path) },
		"directory":              func(path string) error { return os.Mkdir(path, 0o700) },
		"not a regular file":     func(path string) error { return unix.Mkfifo(path, 0o600) },
		"not a shmgraph segment": func(path string) error { return os.WriteFile(path, []byte("a shopping list"), 0o600) },
		"every user may write":   func(path string) error { return errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o666)) },
	} {
		t.Run(reason, func(t *testing.T) {
			settings := graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}
			require.NoError(t, plant(segmentPath(settings)))
			_, err := graph.Open(settings)
			require.ErrorIs(t, err, graph.ErrRefused)
			assert.ErrorContains(t, err, reason)
			assert.ErrorIs(t, graph.Destroy(settings, false), graph.ErrRefused)
			files, err := os.ReadDir(settings.Dir)
			require.NoError(t, err)
			assert.Len(t, files, 1)
		})
	}
}

func TestAGraphNameCannotLeaveItsDirectory(t *testing.T) {
	outer := graphtest.Dir(t)
	inner := filepath.Join(outer, "inner")
	require.NoError(t, os.Mkdir(inner, 0o700))
	for _, name := range []string{"..", "../up", "a/../../up", "/rooted", ".hidden", "a\x00b", "a\nb", strings.Repeat("n", 300)} {
		settings := graph.GraphSettings{Name: name, Dir: inner}
		_, err := graph.Open(settings)
		assert.ErrorIs(t, err, graph.ErrInvalid, "%q", name)
		assert.ErrorIs(t, graph.Destroy(settings, true), graph.ErrInvalid, "%q", name)
	}
	t.Setenv("SHMGRAPH_NAME", "../up")
	_, err := graph.Open(graph.GraphSettings{Dir: inner})
	assert.ErrorIs(t, err, graph.ErrInvalid)
	assert.NoError(t, errors.Join(os.Remove(inner), os.Remove(outer)), "nothing was made")
}

// These ids need no account: the users exist only for the directory of one test.
const (
	alice, bob, outsider = 61001, 61002, 61003
	team                 = 61000
)

// stranger signs the graph as user N, and says how that went.
var stranger = role("stranger", func(o orders) error {
	groups := []int{team}
	if o.N == outsider {
		groups = nil
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(o.N), syscall.Setuid(o.N)); err != nil {
		proctest.Say(unprivileged, err)
		return nil
	}
	g, err := graph.Open(o.GraphSettings)
	if err == nil {
		_, err = g.InsertNode(nameOf("user", o.N), "thing")
		err = errors.Join(err, g.Close())
	}
	proctest.Say(err)
	return nil
})

func signAs(t *testing.T, user int, settings graph.GraphSettings) string {
	t.Helper()
	p := start(t, stranger, settings, user)
	answer := readOrSkip(t, p)
	p.Finish()
	return answer
}

// publicSettings names a graph in a directory with the mode of /dev/shm.
func publicSettings(t *testing.T) graph.GraphSettings {
	dir, err := os.MkdirTemp("", "shmgraph-test-") // the usual ones lie where only their owner can go
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777|os.ModeSticky))
	return graph.GraphSettings{Name: "test", Dir: dir}
}

func TestAnotherUsersGraphIsRefused(t *testing.T) {
	settings := publicSettings(t)
	require.Equal(t, "<nil>", signAs(t, alice, settings))
	assert.Contains(t, signAs(t, bob, settings), "file refused: it is not open to this user")

	// The kernel would let root in, so here the refusal is the library's own.
	_, err := graph.Open(settings)
	require.ErrorIs(t, err, graph.ErrRefused)
	assert.ErrorContains(t, err, "belongs to "+nameOf("user", alice))

	settings.Group = strconv.Itoa(alice)
	assert.Equal(t, 1, graphtest.Check(t, graphtest.Attach(t, settings)).Nodes)
}

func TestAGroupSharesAGraphWhenAskedTo(t *testing.T) {
	private := publicSettings(t)
	shared := private
	shared.Group = strconv.Itoa(team)
	require.Equal(t, "<nil>", signAs(t, alice, shared))
	assert.Contains(t, signAs(t, bob, private), "to share it, name its group")
	assert.Equal(t, "<nil>", signAs(t, bob, shared))
	assert.Contains(t, signAs(t, outsider, shared), "file refused: it is not open to this user")
	assert.Equal(t, 2, graphtest.Check(t, graphtest.Attach(t, shared)).Nodes)
}

func TestAGroupMemberCanOpenATransientGraphThatAnotherAbandoned(t *testing.T) {
	settings := publicSettings(t)
	settings.Group, settings.Transient = strconv.Itoa(team), true
	require.Contains(t, signAs(t, alice, settings), "sticky directory", "there nobody else could ever remove it")

	require.NoError(t, os.Chmod(settings.Dir, 0o777))
	kill(t, ready(t, start(t, idler, settings, 0)))
	assert.Equal(t, "<nil>", signAs(t, bob, settings))
}
