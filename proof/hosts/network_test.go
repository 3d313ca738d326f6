package hosts

import (
	"bufio"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// machine is a network namespace and a time namespace. They have no names, and end with the process that holds them.
type machine struct {
	t       *testing.T
	holder  int
	address string
}

func skipWithoutNamespaces(t *testing.T) {
	for _, tool := range []string{"unshare", "nsenter", "mount", "ip", "nft"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs the program %s", tool)
		}
	}
	probe := "ip link add name near type veth peer name far && nft add table inet probe && " + hideClockOffset
	if output, err := exec.Command("unshare", "--net", "--time", "--mount", "--fork", "sh", "-c", probe).CombinedOutput(); err != nil {
		t.Skipf("needs the privilege to make network, time and mount namespaces: %v: %s", err, output)
	}
}

// hideClockOffset makes a time namespace as foreign as another host's clock: shmgraph would subtract the offset.
const hideClockOffset = "mount --bind /dev/null /proc/$$/timens_offsets"

func newMachine(t *testing.T, address string, ahead time.Duration) *machine {
	seconds := strconv.Itoa(int(ahead.Seconds()))
	cmd := exec.Command("unshare", "--net", "--time", "--monotonic", seconds, "--boottime", seconds, "--fork", "sh", "-c", "echo && exec cat")
	input, err := cmd.StdinPipe() // its end ends the holder, even if the test is killed
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	m := &machine{t, cmd.Process.Pid, address}
	m.run("ip", "link", "set", "lo", "up")
	m.run("ip", "address", "add", address, "dev", "lo")
	m.run("nft", "add table inet test; add counter inet test dropped; add chain inet test input { type filter hook input priority 0; }")
	return m
}

// enter makes cmd run on the machine, as one process that a signal reaches.
func (m *machine) enter(cmd *exec.Cmd) *exec.Cmd {
	namespaces := fmt.Sprintf("/proc/%d/ns/", m.holder)
	inside := exec.Command("nsenter", slices.Concat([]string{
		"--no-fork", "--net=" + namespaces + "net", "--time=" + namespaces + "time_for_children",
		"unshare", "--mount", "sh", "-c", hideClockOffset + ` && exec "$@"`, "sh",
	}, cmd.Args)...)
	inside.Env, inside.Stderr, inside.SysProcAttr = cmd.Env, cmd.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return inside
}

func (m *machine) run(name string, args ...string) string {
	m.t.Helper()
	output, err := m.enter(exec.Command(name, args...)).CombinedOutput()
	require.NoError(m.t, err, "%s %q: %s", name, args, output)
	return string(output)
}

// wire joins two machines with a cable of their own.
func wire(a, b *machine) {
	towards := func(m *machine) string { return "to" + m.address }
	a.run("ip", "link", "add", "name", towards(b), "type", "veth", "peer", "name", towards(a), "netns", strconv.Itoa(b.holder))
	for _, ends := range [][2]*machine{{a, b}, {b, a}} {
		from, to := ends[0], ends[1]
		from.run("ip", "address", "add", from.address, "peer", to.address, "dev", towards(to))
		from.run("ip", "link", "set", "dev", towards(to), "up")
	}
}

// drop replaces the machine's rules: it loses so many percent of the packets from each other machine.
func (m *machine) drop(percent map[*machine]int) {
	rules := []string{"flush chain inet test input"}
	for from, share := range percent {
		rules = append(rules, fmt.Sprintf("add rule inet test input ip saddr %s numgen random mod 100 <= %d counter name dropped drop", from.address, share-1))
	}
	m.run("nft", strings.Join(rules, "; "))
}

func (m *machine) dropped() int {
	packets, err := strconv.Atoi(regexp.MustCompile(`packets (\d+)`).FindStringSubmatch(m.run("nft", "list counter inet test dropped"))[1])
	require.NoError(m.t, err)
	return packets
}
