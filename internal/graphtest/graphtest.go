// Package graphtest makes graphs for tests, and checks each on clean-up, so that every test is also a test
// for damage and leaks.
package graphtest

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
)

// Dir returns a fresh directory, in shared memory if there is room, which goes when the test ends.
func Dir(t testing.TB) string {
	t.Helper()
	if !roomInSharedMemory() {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp("/dev/shm", "shmgraph-test-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	return dir
}

// Settings names a graph in a fresh directory. If the graph exists when the test ends, it is checked.
func Settings(t testing.TB) graph.GraphSettings {
	t.Helper()
	settings := graph.GraphSettings{Name: "test", Dir: Dir(t)}
	t.Cleanup(func() {
		existing := settings
		existing.MustExist = true
		g, err := graph.Open(existing)
		if errors.Is(err, graph.ErrNoGraph) {
			return
		}
		require.NoError(t, err)
		defer func() { assert.NoError(t, g.Close()) }()
		Check(t, g)
	})
	return settings
}

// Check fails the test if the graph is damaged or has leaked.
func Check(t testing.TB, g *graph.Graph) graph.Report {
	t.Helper()
	report, err := g.Check()
	assert.NoError(t, err, "%q", report.Problems)
	b := report.Bytes
	assert.Zero(t, b.Leaked, "leaked bytes")
	assert.Equal(t, b.Total, b.Tables+b.Records+b.Values+b.Kept+b.Held+b.Free+b.Leaked, "bytes accounted for")
	return report
}

// Attach opens a graph until the test ends.
func Attach(t testing.TB, settings graph.GraphSettings) *graph.Graph {
	t.Helper()
	g, err := graph.Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

// Open returns a new, empty graph.
func Open(t testing.TB) *graph.Graph {
	t.Helper()
	return Attach(t, Settings(t))
}

// roomInSharedMemory is false in a container with the default 64 MB.
func roomInSharedMemory() bool {
	var fs unix.Statfs_t
	return unix.Statfs("/dev/shm", &fs) == nil && fs.Bavail*uint64(fs.Bsize) > 4<<30
}
