package examples_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// patience only turns a hang into a failure.
const patience = time.Minute

type example struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func build(t *testing.T, name string) string {
	t.Helper()
	require.FileExists(t, filepath.Join(name, "main.go")) // which also ties the cached result to the source
	binary := filepath.Join(t.TempDir(), name)
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, "./"+name).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func start(t *testing.T, settings graph.GraphSettings, binary string) example {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	cmd := exec.CommandContext(ctx, binary)
	cmd.Env = append(os.Environ(), "SHMGRAPH_DIR="+settings.Dir, "SHMGRAPH_NAME="+settings.Name)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed, or the test has waited already
	})
	return example{cmd, bufio.NewScanner(stdout)}
}

func (e example) awaitLine(t *testing.T, pattern string) {
	t.Helper()
	for wanted := regexp.MustCompile(pattern); e.lines.Scan(); {
		if wanted.MatchString(e.lines.Text()) {
			return
		}
	}
	require.Fail(t, "the example ended", "and had printed nothing like %s", pattern)
}

func TestMonitorFollowsOdometryUntilItIsKilled(t *testing.T) {
	settings := graphtest.Settings(t)
	monitor := start(t, settings, build(t, "monitor"))
	odometry := start(t, settings, build(t, "odometry"))

	monitor.awaitLine(t, `^"base" is at \[\d+\.\d\d 0\.00\]$`)
	require.NoError(t, odometry.Process.Kill())
	monitor.awaitLine(t, `^"base" has gone$`)
}

func TestViewerSeesTheCamerasImages(t *testing.T) {
	settings := graphtest.Settings(t)
	viewer := start(t, settings, build(t, "viewer"))
	start(t, settings, build(t, "camera"))

	viewer.awaitLine(t, `^921600 bytes, brightness [1-9]\d*\.00, `)
}

func TestObstaclesSeesTheWallStandStill(t *testing.T) {
	settings := graphtest.Settings(t)
	obstacles := start(t, settings, build(t, "obstacles"))
	start(t, settings, build(t, "rover"))

	for range 10 {
		require.True(t, obstacles.lines.Scan())
		require.Regexp(t, `^"rover_camera" sees 4800 points around \[-?0\.0 5\.0 1\.5\]$`, obstacles.lines.Text())
	}
}

func TestEachTaskGoesToOneWorker(t *testing.T) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	var want, claimed []string
	for i := range 100 {
		task, err := g.InsertNode(fmt.Sprint("task", i), "task")
		require.NoError(t, err)
		want = append(want, fmt.Sprintf("claimed %q", task.Name()))
	}

	binary := build(t, "worker")
	for _, worker := range []example{start(t, settings, binary), start(t, settings, binary), start(t, settings, binary)} {
		for worker.lines.Scan() {
			claimed = append(claimed, worker.lines.Text())
		}
		require.NoError(t, worker.Wait())
	}
	require.ElementsMatch(t, want, claimed)
}
