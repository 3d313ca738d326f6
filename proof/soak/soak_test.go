package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

var (
	wantedKills  = flag.Int("kills", 0, "how many agents to kill (default 400, or 20 with -short)")
	wantedPauses = flag.Int("pauses", 0, "how many agents to pause and resume (default 400, or 20 with -short)")
)

const (
	agentCount = 8
	maxPaused  = 3
	// segmentBytes is small enough for a leak to fill, and for a paused view to be revoked.
	segmentBytes = 32 << 20
	// stallLimit tells a graph that has stopped for good from a slow machine.
	stallLimit = 2 * time.Minute
)

func TestMain(m *testing.M) { proctest.Main(m) }

func wanted(given int) int {
	switch {
	case given != 0:
		return given
	case testing.Short():
		return 20
	}
	return 400
}

// tormentor kills and pauses the agents.
type tormentor struct {
	t        *testing.T
	settings graph.GraphSettings
	ledger   ledger
	agents   [agentCount]*proctest.Process
	// paused has the number of acknowledged writes at which each paused agent resumes. So every pause also
	// shows that the others go on.
	paused        map[int]uint64
	kills, pauses int
}

func (m *tormentor) start(i int) {
	m.ledger.clockOut(i)
	m.agents[i] = proctest.Start(m.t, agentRole, m.settings.Dir, m.settings.Name, strconv.Itoa(i))
}

func (m *tormentor) kill(i int) {
	m.agents[i].Kill()
	require.False(m.t, m.agents[i].Cmd.ProcessState.Exited(), "agent %d had already failed", i)
	m.kills++
	m.start(i)
}

func (m *tormentor) pause(i int) {
	m.agents[i].Signal(syscall.SIGSTOP)
	m.paused[i] = m.ledger.total(acknowledgedWrites) + 1<<rand.IntN(13)
}

func (m *tormentor) resumeThoseDue() {
	for i, due := range m.paused {
		if m.ledger.total(acknowledgedWrites) >= due {
			m.agents[i].Signal(syscall.SIGCONT)
			delete(m.paused, i)
			m.pauses++
		}
	}
}

// writesPerBlow makes the amount of work between two blows the same on every machine.
const writesPerBlow = 100

func (m *tormentor) run(kills, pauses int) {
	for m.kills < kills || m.pauses < pauses {
		m.awaitWrites(1 + rand.Uint64N(2*writesPerBlow))
		m.resumeThoseDue()
		i := rand.IntN(agentCount)
		_, paused := m.paused[i]
		pausesLeft := pauses - m.pauses - len(m.paused)
		switch {
		case paused || pausesLeft == 0 && m.kills == kills:
		case !m.ledger.atWork(i) && rand.IntN(4) != 0: // most blows should land on work, and some on opening
		case rand.IntN(kills-m.kills+pausesLeft) >= pausesLeft:
			m.kill(i)
		case len(m.paused) < maxPaused:
			m.pause(i)
		}
	}
}

func (m *tormentor) awaitWrites(n uint64) {
	goal := m.ledger.total(acknowledgedWrites) + n
	for start := time.Now(); m.ledger.total(acknowledgedWrites) < goal; time.Sleep(200 * time.Microsecond) {
		require.Less(m.t, time.Since(start), stallLimit, "nobody writes any more; paused are %v", m.paused)
	}
}

// ask has every agent take its next step towards the end.
func (m *tormentor) ask(answer string) {
	for _, p := range m.agents {
		p.Send()
	}
	for _, p := range m.agents {
		require.Equal(m.t, answer, p.Read())
	}
}

// checkLive checks the graph again and again while the agents work, until the result is called.
func checkLive(t *testing.T, g *graph.Graph) (stop func() (checks int)) {
	ctx, cancel := context.WithCancel(t.Context())
	var checker sync.WaitGroup
	checks := 0
	checker.Go(func() {
		for ; ctx.Err() == nil; checks++ {
			if report, err := g.Check(); !assert.NoError(t, err, "%q", report.Problems) {
				return
			}
			time.Sleep(250 * time.Millisecond)
		}
	})
	t.Cleanup(checker.Wait)
	return func() int {
		cancel()
		checker.Wait()
		return checks
	}
}

func TestNoKillOrPauseLosesAWriteTearsAReadOrLeaksAByte(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = segmentBytes
	g := graphtest.Attach(t, settings)
	require.NoError(t, insertValues(g))
	require.NoError(t, insertStructure(g))
	require.NoError(t, os.WriteFile(ledgerPath(settings.Dir), make([]byte, ledgerBytes), 0o600))
	auditor, err := newAgent(g, -1)
	require.NoError(t, err)

	m := tormentor{t: t, settings: settings, ledger: auditor.ledger, paused: map[int]uint64{}}
	for i := range m.agents {
		m.start(i)
	}
	stopChecking := checkLive(t, g)
	m.run(wanted(*wantedKills), wanted(*wantedPauses))
	m.ask("stopped")
	checks := stopChecking()
	m.ask("agreed")
	for _, p := range m.agents {
		p.Finish()
	}

	for owner := range agentCount {
		for chore := range chores {
			_, err := auditor.audit(owner, chore)
			assert.NoError(t, err)
		}
	}
	auditor.unpin()
	report := graphtest.Check(t, g)
	t.Logf("%d kills, %d pauses, %d live checks", m.kills, m.pauses, checks)
	t.Logf("%d acknowledged writes, %d lost", m.ledger.total(acknowledgedWrites), m.ledger.total(lostWrites))
	t.Logf("%d checked reads, %d torn", m.ledger.total(checkedReads), m.ledger.total(tornReads))
	t.Logf("%d bytes leaked, in a file of %d", report.Bytes.Leaked, report.Bytes.Total)
	assert.Zero(t, m.ledger.total(lostWrites), "acknowledged writes lost")
	assert.Zero(t, m.ledger.total(tornReads), "torn reads")
	for node, err := range g.NodesByType("presence") {
		assert.Fail(t, "a node has outlived its owner", "%q, %v", node.Name(), err)
	}
}
