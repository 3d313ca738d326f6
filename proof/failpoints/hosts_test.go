//go:build failpoints

package failpoints

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
)

func onHost(host string, settings graph.GraphSettings) graph.GraphSettings {
	settings.Name, settings.Host, settings.AgentID = host, host, 0
	return settings
}

func (tr *trial) addHost(host string) *graph.Graph {
	g, err := openQuietly(onHost(host, tr.settings))
	require.NoError(tr.t, err)
	tr.t.Cleanup(func() { assert.NoError(tr.t, g.Close()) })
	return g
}

const ledgerPrefix = "ledger: "

func isOfLedger(key string) bool { return strings.HasPrefix(key, ledgerPrefix) }

// withLedger adds what a victim can change beside nodes and edges: rules, conflicts and the counts in a's history.
func (tr *trial) withLedger(s state) state {
	if tr.peer == nil {
		return s
	}
	rules, err := tr.g.Rules()
	require.NoError(tr.t, err)
	for _, rule := range rules {
		if rule.Attr != secret.Name() {
			s[fmt.Sprint(ledgerPrefix, rule)] = "rule"
		}
	}
	conflicts, err := tr.g.Conflicts()
	require.NoError(tr.t, err)
	for _, c := range conflicts {
		s[ledgerPrefix+c.Name] = c.Kind.String()
	}
	versions, err := tr.g.History("a")
	require.NoError(tr.t, err)
	for _, version := range versions {
		for _, a := range version.Attrs {
			// The others' writes archive the first count too.
			if a.Name() == count.Name() && a.Value().Any() != uint64(1) {
				s[fmt.Sprint(ledgerPrefix, a.Value().Any())] = "version"
			}
		}
	}
	return s
}

// work is that of the other agents, who in a graph with a peer also declare a rule, export and apply.
func (tr *trial) work() {
	if tr.others.work(); tr.peer == nil {
		return
	}
	tr.call("declare", func() error { return tr.g.Declare(graph.Rule{Kind: graph.LocalAttr, Attr: secret.Name()}) })
	if a, err := tr.g.NodeByName("a"); err == nil {
		tr.call("write", func() error { return secret.Set(a, 7) })
		tr.wrote["a."+secret.Name()] = "7"
	}
	const name = fillerType + " from afar"
	_, err := tr.witness.InsertNode(name, fillerType)
	require.NoError(tr.t, err)
	tr.wrote[name] = fillerType
	require.NoError(tr.t, sitetest.Settle(tr.g, tr.witness), "another agent's exchange")
}

// requireHostsConvergeOn checks that the victim's part reaches every host as it is, and nothing local with it.
func (tr *trial) requireHostsConvergeOn(want state) {
	if tr.peer == nil {
		return
	}
	require.NoError(tr.t, sitetest.Settle(tr.g, tr.peer, tr.witness))
	if tr.scenario.othersDeliver && want["a"] != "" {
		want = tr.scenario.rehearsal.after
	}
	require.Equal(tr.t, want.without(isOfLedger), tr.observe().without(isOfLedger), "after an exchange")
	tr.requireHostsAgree()
}

func (tr *trial) requireHostsAgree() {
	public := stateOf(tr.t, tr.g).without(isSecret)
	for _, other := range []*graph.Graph{tr.peer, tr.witness} {
		require.Equal(tr.t, public, stateOf(tr.t, other), "on the host %s", other.Name())
		graphtest.Check(tr.t, other)
	}
}

func TestForgetIsAllOrNothingAndThePeersGiveEverythingBack(t *testing.T) {
	for _, killed := range []bool{true, false} {
		t.Run(map[bool]string{true: "killed", false: "paused"}[killed], func(t *testing.T) {
			eachStop(t, []*scenario{forgetting}, func(t *testing.T, s *scenario, at stop) {
				tr := s.stage(t, at)
				old, err := tr.g.Site()
				require.NoError(t, err)
				if tr.victim.reach(at); killed {
					tr.victim.Kill()
				} else {
					tr.victim.pause()
				}
				watched, now := tr.mirror.catchUp(t), stateOf(t, tr.g)
				require.Equal(t, now, watched, "the watcher's copy")
				site, err := tr.g.Site()
				require.NoError(t, err)
				if site != old {
					require.Empty(t, now, "the site is new")
				} else {
					require.Equal(t, tr.before, now.victimsPart(), "the site is the old one")
				}
				tr.work()
				if !killed {
					tr.victim.resume()
					require.Equal(t, succeeded, tr.victim.outcome)
					tr.victim.Finish()
				}
				require.NoError(t, sitetest.Settle(tr.g, tr.peer, tr.witness))
				tr.requireHostsAgree()
				final := stateOf(t, tr.g)
				require.Equal(t, tr.before, final.victimsPart())
				if maps.DeleteFunc(tr.wrote, func(key, _ string) bool { return isSecret(key) }); site == old {
					tr.requireIntact(final.without(isSecret))
				}
				tr.requireAllReclaimed()
			})
		})
	}
}
