package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/lww"
)

// command is a command line. Lines that are not timed may come before and after it.
type command struct{ name, before, line, after string }

// shell runs the shmgraph program in a directory for its files.
type shell struct{ program, dir string }

// run returns the nanoseconds from the start of the process to its end, and those of CPU.
func (s shell) run(b *testing.B, w *reference.World, line string) (wall, cpu int64) {
	if line == "" {
		return 0, 0
	}
	var messages bytes.Buffer
	cmd := exec.Command(s.program, strings.Fields(line)...)
	cmd.Dir, cmd.Stderr = s.dir, &messages
	cmd.Env = append(os.Environ(), "SHMGRAPH_DIR="+w.Settings.Dir, "SHMGRAPH_NAME="+w.Settings.Name, "SHMGRAPH_STRATEGY="+w.Strategy().String())
	start := lww.Now()
	err := cmd.Run()
	wall = lww.Now() - start
	require.NoError(b, err, "%s: %s", line, &messages)
	return wall, int64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
}

func (s shell) time(b *testing.B, build func(*testing.B, graph.Strategy) *reference.World, commands ...command) {
	worlds := newFixtures(b, build)
	for _, c := range commands {
		worlds.run(c.name, func(b *testing.B, w *reference.World) {
			var walls, cpus []int64
			for b.Loop() {
				s.run(b, w, c.before)
				wall, cpu := s.run(b, w, c.line)
				s.run(b, w, c.after)
				walls, cpus = append(walls, wall), append(cpus, cpu)
			}
			b.ReportMetric(reference.Quantile(walls, 0.5), "ns/op")
			b.ReportMetric(reference.Quantile(cpus, 0.5), "cpu-ns")
		})
	}
}

var graphCommands = []command{
	{name: "Version", line: "--version"},
	{name: "Get", line: "get object_7 speed"},
	{name: "Set", line: "set object_7 speed 0.5"},
	{name: "GetNode", line: "get object_7"},
	{name: "AddNode", line: "node add visitor thing", after: "node rm visitor"},
	{name: "ListType", line: "ls --type type_0"},
	{name: "List", line: "ls"},
	{name: "ListJSON", line: "ls --json"},
	{name: "ListEdges", line: "edge ls"},
	{name: "Watch", line: "watch --existing --count 1"},
	{name: "Stat", line: "stat"},
	{name: "Check", line: "check"},
	{name: "Dump", line: "dump"},
	{name: "Save", line: "save snapshot"},
	{name: "Restore", before: "save snapshot", line: "restore snapshot --graph copy", after: "destroy copy"},
}

// BenchmarkCLI times whole runs of the shmgraph program, with their output discarded.
func BenchmarkCLI(b *testing.B) {
	s := shell{filepath.Join(b.TempDir(), "shmgraph"), graphtest.Dir(b)}
	output, err := exec.Command("go", "build", "-o", s.program, "../cmd/shmgraph").CombinedOutput()
	require.NoError(b, err, "%s", output)

	sizes(b, "nodes", []int{20, 10_000, 100_000}, func(b *testing.B, size int) {
		s.time(b, func(b *testing.B, strategy graph.Strategy) *reference.World { return reference.New(b, strategy, size) }, graphCommands...)
	})
	sizes(b, "attrs", []int{1000}, func(b *testing.B, size int) {
		s.time(b, func(b *testing.B, strategy graph.Strategy) *reference.World {
			attrs := make([]graph.Attr, size)
			for i := range attrs {
				attrs[i] = graph.NewKey[float32](fmt.Sprint("attribute_", i)).Is(1)
			}
			return newSubject(b, reference.New(b, strategy, 0), attrs...).World
		}, command{name: "GetNode", line: "get subject"}, command{name: "Set", line: "set subject attribute_7 2"})
	})
	sizes(b, "bytes", []int{64 << 20}, func(b *testing.B, size int) {
		s.time(b, func(b *testing.B, strategy graph.Strategy) *reference.World {
			value := slices.Repeat([]byte{7, 42, 128, 255}, size/4)
			must(b, os.WriteFile(filepath.Join(s.dir, "value"), value, 0o600))
			return newSubject(b, reference.New(b, strategy, 0), reference.Image.Is(value)).World
		}, command{name: "GetNode", line: "get subject"}, command{name: "GetRaw", line: "get subject image --raw"},
			command{name: "SetRaw", line: "set subject image value --raw"}, command{name: "GetText", line: "get subject image"})
	})
	sizes(b, "edges", []int{100_000}, func(b *testing.B, size int) {
		s.time(b, func(b *testing.B, strategy graph.Strategy) *reference.World {
			w := reference.New(b, strategy, size)
			addHub(b, w, "hub")
			return w
		}, command{name: "Get", line: "get hub speed"}, command{name: "GetNode", line: "get hub"},
			command{name: "GetEdge", line: "edge get hub object_7 has"}, command{name: "ListEdges", line: "edge ls --from hub"},
			command{name: "ListEdgesBetween", line: "edge ls --from hub --to object_7"})
	})
	sizes(b, "depth", []int{1000}, func(b *testing.B, depth int) {
		s.time(b, func(b *testing.B, strategy graph.Strategy) *reference.World {
			return newChain(b, strategy, depth).World
		},
			command{name: "Transform", line: fmt.Sprint("tf subject link_", depth)}, command{name: "Tree", line: "tree"})
	})
}
