// Package proctest runs parts of a test in real child processes, by starting the test binary again in a role.
package proctest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	roleVariable = "SHMGRAPH_TEST_ROLE"
	// emulatorVariable names a command, such as qemu-aarch64, under which children must be started.
	emulatorVariable = "SHMGRAPH_TEST_EMULATOR"
)

// Role is the main function of a child. It talks to the test in lines, through Say and Hear.
type Role func(args []string) error

var roles = map[string]Role{}

// Register names a role, and returns the name. Call it in a package-level declaration.
func Register(name string, role Role) string {
	roles[name] = role
	return name
}

// Main is a package's TestMain: it runs the tests, or in a child the child's role.
func Main(m *testing.M) {
	name := os.Getenv(roleVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := roles[name](os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Say sends the test one line.
func Say(words ...any) { fmt.Println(words...) }

var fromTest = bufio.NewScanner(os.Stdin)

// Hear waits for a line from the test. It reports false once the test has closed the child's input, or ended.
func Hear() (string, bool) {
	ok := fromTest.Scan()
	return fromTest.Text(), ok
}

// Emulated reports whether the tests run under an emulator.
func Emulated() bool { return os.Getenv(emulatorVariable) != "" }

// Process is a running child. It is killed, if need be, when the test ends.
type Process struct {
	Cmd *exec.Cmd
	t   testing.TB
	in  io.WriteCloser
	out *bufio.Reader
}

// Command returns the command for a role, to be adjusted and passed to Run.
func Command(t testing.TB, role string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	line := slices.Concat(strings.Fields(os.Getenv(emulatorVariable)), []string{self}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0"), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Start starts a child in a role.
func Start(t testing.TB, role string, args ...string) *Process {
	t.Helper()
	return Run(t, Command(t, role, args...))
}

// Run starts a command from Command.
func Run(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	p := &Process{Cmd: cmd, t: t, in: in, out: bufio.NewReader(out)}
	t.Cleanup(p.Kill)
	return p
}

// Send gives the child one line.
func (p *Process) Send(words ...any) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.in, words...)
	require.NoError(p.t, err)
}

// TryRead waits for the child's next line, and reports false if it has ended instead.
func (p *Process) TryRead() (string, bool) {
	line, err := p.out.ReadString('\n')
	return strings.TrimSuffix(line, "\n"), err == nil
}

// Read waits for the child's next line.
func (p *Process) Read() string {
	p.t.Helper()
	line, ok := p.TryRead()
	require.True(p.t, ok, "the child ended without a word")
	return line
}

// Signal sends the child a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Process.Signal(signal))
}

// Kill ends the child with SIGKILL, and returns when it is gone.
func (p *Process) Kill() {
	if p.Cmd.ProcessState == nil {
		_ = p.Cmd.Process.Kill()
		_ = p.Cmd.Wait()
	}
}

// Finish closes the child's input and requires it to end well.
func (p *Process) Finish() {
	p.t.Helper()
	require.NoError(p.t, p.in.Close())
	require.NoError(p.t, p.Cmd.Wait())
}
