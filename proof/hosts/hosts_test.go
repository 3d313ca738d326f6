package hosts

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

var (
	partitions = flag.Int("partitions", 10, "how many times the network is partitioned")
	seed       = flag.Uint64("seed", 1, "chooses the faults and the writes")
)

const (
	patience = 2 * time.Minute // only turns a hang into a failure
	// Every so many partitions, one lasts until each time-out of sync has passed.
	longEvery, long = 20, 14 * time.Second
)

func TestMain(m *testing.M) { proctest.Main(m) }

type host struct {
	*machine
	name     string
	agent    *proctest.Process
	syncLine []string
	sync     *exec.Cmd
	syncLog  bytes.Buffer
}

// ask gives the agent a command, and returns its answer.
func ask[Answer any](h *host, command string) (answer Answer) {
	h.t.Helper()
	h.agent.Send(command)
	require.NoError(h.t, json.Unmarshal([]byte(h.agent.Read()), &answer))
	return answer
}

func (h *host) startSync() {
	h.sync = h.enter(exec.Command(h.syncLine[0], h.syncLine[1:]...))
	h.syncLog.Reset()
	h.sync.Stdout, h.sync.Stderr = &h.syncLog, &h.syncLog
	require.NoError(h.t, h.sync.Start())
}

func (h *host) killSync() {
	require.NoError(h.t, h.sync.Process.Kill())
	require.ErrorContains(h.t, h.sync.Wait(), "killed", "sync on %s had ended by itself: %s", h.name, &h.syncLog)
}

func startHosts(t *testing.T) (hosts []*host) {
	binary, key := filepath.Join(t.TempDir(), "shmgraph"), filepath.Join(t.TempDir(), "key")
	for _, line := range [][]string{{"go", "build", "-buildvcs=false", "-o", binary, "../../cmd/shmgraph"}, {binary, "keygen", key}} {
		output, err := exec.Command(line[0], line[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	for i, name := range []string{"robot", "gpu", "laptop"} {
		h := &host{machine: newMachine(t, fmt.Sprint("192.0.2.", i+1), time.Duration(5*i)*time.Hour), name: name}
		dir := graphtest.Dir(t)
		h.syncLine = []string{binary, "sync", "--dir", dir, "--graph", graphName, "--key", key, "--listen", h.address}
		for _, earlier := range hosts {
			wire(earlier.machine, h.machine)
			h.syncLine = append(h.syncLine, "--peer", earlier.address)
		}
		h.agent = proctest.Run(t, h.enter(proctest.Command(t, agentRole, dir, name, fmt.Sprint(*seed*3+uint64(i)))))
		ask[progress](h, "progress") // it has created the graph
		h.startSync()
		t.Cleanup(h.killSync)
		hosts = append(hosts, h)
	}
	return hosts
}

// partition cuts or degrades the network in one of five ways.
func partition(random *rand.Rand, hosts []*host) {
	order := random.Perm(len(hosts))
	a, b, c := hosts[order[0]].machine, hosts[order[1]].machine, hosts[order[2]].machine
	type losses = map[*machine]int
	for m, percent := range []map[*machine]losses{
		{a: {b: 100, c: 100}, b: {a: 100}, c: {a: 100}},                 // one host is alone
		{a: {b: 100, c: 100}, b: {a: 100, c: 100}, c: {a: 100, b: 100}}, // all are
		{a: {b: 100}, b: {a: 100}},                                      // two meet only through the third
		{a: {b: 100, c: 100}},                                           // one is deaf
		{a: {b: 100, c: 20}, b: {a: 100, c: 20}, c: {a: 20, b: 20}},     // what is left loses packets
	}[random.IntN(5)] {
		m.drop(percent)
	}
}

// awaitContact returns when every host has seen a write that each other host has made since the call.
func awaitContact(t *testing.T, hosts []*host) {
	made := map[string]uint64{}
	for _, h := range hosts {
		made[h.name] = ask[progress](h, "progress").Pulses[h.name]
	}
	deadline := time.Now().Add(patience)
	for _, h := range hosts {
		for name, pulse := range made {
			for ask[progress](h, "progress").Pulses[name] <= pulse {
				require.True(t, time.Now().Before(deadline), "%s does not hear from %s: %+v", h.name, name, ask[progress](h, "progress"))
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
}

// awaitRest returns when every host is in step with both others.
func awaitRest(t *testing.T, hosts []*host) {
	deadline := time.Now().Add(patience)
	for {
		var roots []string
		resting := true
		for _, h := range hosts {
			now := ask[progress](h, "progress")
			roots = append(roots, now.Root)
			resting = resting && now.Root == roots[0] && len(now.Status.Peers) == len(hosts)-1
			for _, peer := range now.Status.Peers {
				resting = resting && peer.InStep
			}
			require.True(t, time.Now().Before(deadline), "the hosts do not converge: %+v", now)
		}
		if resting {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestThreeHostsConvergeAndLoseNothing(t *testing.T) {
	skipWithoutNamespaces(t)
	if proctest.Emulated() {
		t.Skip("runs the command, which must be built for this machine")
	}
	hosts := startHosts(t)
	for i, h := range hosts[1:] {
		apart := ask[progress](h, "progress").Clock - ask[progress](hosts[i], "progress").Clock
		require.Greater(t, apart, 4*time.Hour, "the clocks that stamp writes")
	}
	for _, h := range hosts {
		h.agent.Send("work")
	}
	awaitContact(t, hosts)

	random := rand.New(rand.NewPCG(*seed, 0))
	kills := 0
	// pass lets up to so much time pass, in which a sync may be killed.
	pass := func(most time.Duration) {
		time.Sleep(time.Duration(random.Int64N(int64(most / 2))))
		victim, killed := hosts[random.IntN(len(hosts))], random.IntN(2) == 0
		if killed {
			victim.killSync()
			defer victim.startSync()
			kills++
		}
		time.Sleep(time.Duration(random.Int64N(int64(most / 2))))
	}
	for round := 1; round <= *partitions; round++ {
		partition(random, hosts)
		if pass(1500 * time.Millisecond); round%longEvery == 0 {
			time.Sleep(long)
		}
		if round == *partitions { // so that the last conflicts stay open
			for _, h := range hosts {
				h.agent.Send("rest")
			}
		}
		for _, h := range hosts {
			h.drop(nil)
		}
		if pass(500 * time.Millisecond); round < *partitions && random.IntN(2) == 0 {
			awaitContact(t, hosts)
		}
	}
	awaitRest(t, hosts)

	var accounts []account
	dropped := 0
	for _, h := range hosts {
		accounts, dropped = append(accounts, ask[account](h, "account")), dropped+h.dropped()
	}
	verdict := judge(t, accounts)
	t.Logf("%d partitions, %d packets dropped, %d kills of sync; %+v", *partitions, dropped, kills, verdict)
	assert.Positive(t, dropped)
	assert.Positive(t, verdict.ConflictsMet, "the hosts never wrote concurrently")
}
