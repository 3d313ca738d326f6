package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

const (
	kitchen  = "testdata/kitchen.json"
	patience = time.Minute // only turns a hang into a failure
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shmgraph-cli")
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(dir, "shmgraph")
	output, err := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput()
	if err == nil {
		m.Run()
	}
	_ = os.RemoveAll(dir)
	if err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
}

// shell runs the built binary on a graph in a directory of its own.
type shell struct {
	t        *testing.T
	settings graph.GraphSettings
	stdin    string
}

func newShell(t *testing.T) shell {
	return shell{t: t, settings: graphtest.Settings(t)}
}

func newKitchen(t *testing.T) shell {
	sh := newShell(t)
	sh.ok("load", kitchen)
	return sh
}

func (sh shell) feeding(stdin string) shell {
	sh.stdin = stdin
	return sh
}

func (sh shell) attach() *graph.Graph {
	settings := sh.settings
	settings.AgentName = "tester"
	return graphtest.Attach(sh.t, settings)
}

func (sh shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(sh.t.Context(), patience)
	sh.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(os.Environ(), "SHMGRAPH_DIR="+sh.settings.Dir, "SHMGRAPH_NAME="+sh.settings.Name, "TERM=xterm", "NO_COLOR=")
	cmd.Stdin = strings.NewReader(sh.stdin)
	return cmd
}

func (sh shell) run(args ...string) (stdout, stderr string, status int) {
	sh.t.Helper()
	var out, errOut bytes.Buffer
	cmd := sh.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	require.NoError(sh.t, cmd.Start())
	_ = cmd.Wait() // the status tells
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// ok returns the standard output of a command that must succeed.
func (sh shell) ok(args ...string) string {
	sh.t.Helper()
	stdout, stderr, status := sh.run(args...)
	require.Zero(sh.t, status, "%q: %s", args, stderr)
	return stdout
}

// fails returns the standard error of a command that must end with this status and print no data.
func (sh shell) fails(want int, args ...string) string {
	sh.t.Helper()
	stdout, stderr, status := sh.run(args...)
	require.Equal(sh.t, want, status, "%q: %s", args, stderr)
	require.Empty(sh.t, stdout)
	return stderr
}

// onTerminal returns all that a command writes to a terminal of 80 by 24.
func (sh shell) onTerminal(args ...string) string {
	sh.t.Helper()
	cmd := sh.command(args...)
	cmd.Stdin = nil
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	require.NoError(sh.t, err)
	output, _ := io.ReadAll(terminal) // a terminal ends with EIO
	_ = cmd.Wait()
	require.NoError(sh.t, terminal.Close())
	return strings.ReplaceAll(string(output), "\r\n", "\n")
}

func (sh shell) requireNoFiles() {
	sh.t.Helper()
	entries, err := os.ReadDir(sh.settings.Dir)
	require.NoError(sh.t, err)
	require.Empty(sh.t, entries)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

type object = map[string]any

// process is a command in the background, with its two outputs as one stream.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func (sh shell) start(args ...string) process {
	sh.t.Helper()
	cmd := sh.command(args...)
	output, err := cmd.StdoutPipe()
	require.NoError(sh.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(sh.t, cmd.Start())
	sh.t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	return process{sh.t, cmd, bufio.NewScanner(output)}
}

func (p process) next() string {
	p.t.Helper()
	require.True(p.t, p.lines.Scan(), "%q has ended", p.cmd.Args)
	return p.lines.Text()
}

// await skips to a line that matches, and returns the match with its groups.
func (p process) await(pattern string) []string {
	p.t.Helper()
	for wanted := regexp.MustCompile(pattern); ; {
		if match := wanted.FindStringSubmatch(p.next()); match != nil {
			return match
		}
	}
}

// end returns the rest of the output, and the exit status.
func (p process) end() (rest string, status int) {
	for p.lines.Scan() {
		rest += p.lines.Text() + "\n"
	}
	_ = p.cmd.Wait() // the status tells
	return rest, p.cmd.ProcessState.ExitCode()
}

func (p process) interrupt() (rest string) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(os.Interrupt))
	rest, status := p.end()
	require.Zero(p.t, status, rest)
	return rest
}
