package graph_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func newSite(t testing.TB, strategy graph.Strategy, host string) *graph.Graph {
	settings := graphtest.Settings(t)
	settings.Strategy, settings.Host, settings.MaxSize = strategy, host, 64<<20
	return graphtest.Attach(t, settings)
}

func twoHosts(t testing.TB) (a, b *graph.Graph) {
	return newSite(t, graph.MVRegister, "a"), newSite(t, graph.MVRegister, "b")
}

func underBothStrategies(t *testing.T, test func(t *testing.T, a, b *graph.Graph)) {
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		t.Run(strategy.String(), func(t *testing.T) { test(t, newSite(t, strategy, "a"), newSite(t, strategy, "b")) })
	}
}

// pipe carries changes one way.
type pipe struct {
	t        testing.TB
	from, to *graph.Graph
	*graph.Cursor
	bytes int
}

func connect(t testing.TB, from, to *graph.Graph) *pipe {
	t.Helper()
	position, err := to.Position()
	require.NoError(t, err)
	cursor, err := from.Changes(position)
	require.NoError(t, err)
	t.Cleanup(func() { cursor.Close() })
	return &pipe{t: t, from: from, to: to, Cursor: cursor}
}

func (p *pipe) next(limits graph.Limits) *graph.Changeset {
	p.t.Helper()
	cs, err := p.Export(limits)
	if err == nil && cs.Data == nil {
		cs, err = p.ExportLarge(limits)
	}
	require.NoError(p.t, err)
	return cs
}

func (p *pipe) deliver(cs *graph.Changeset) graph.Applied {
	p.t.Helper()
	p.bytes += len(cs.Data)
	for _, value := range cs.Large {
		p.bytes += len(value)
	}
	applied, err := p.to.Apply(cs.Data, cs.Large...)
	if incomplete := (*graph.IncompleteError)(nil); errors.As(err, &incomplete) {
		p.Include(incomplete.Keys...)
		p.Rewind()
		p.RewindLarge()
		return applied
	}
	require.NoError(p.t, err)
	p.Ack(cs)
	return applied
}

// flush sends everything and a heartbeat, and returns how many rows that took.
func (p *pipe) flush() (rows int) {
	p.t.Helper()
	for waiting := 1; waiting != 0; waiting, _ = p.Pending() {
		if cs := p.next(graph.Limits{}); cs.Data != nil {
			rows += cs.Rows
			p.deliver(cs)
		}
		require.Less(p.t, rows, 1_000_000, "the cursor never runs dry")
	}
	p.beat()
	return rows
}

func (p *pipe) beat() graph.Applied {
	p.t.Helper()
	beat, err := p.Heartbeat()
	require.NoError(p.t, err)
	return p.deliver(beat)
}

// repair includes the rows that differ between the Merkle trees.
func (p *pipe) repair() (keys int) {
	p.t.Helper()
	ours, err := p.from.Merkle()
	require.NoError(p.t, err)
	theirs, err := p.to.Merkle()
	require.NoError(p.t, err)
	var walk func(graph.Branch)
	walk = func(branch graph.Branch) {
		if ours.Count(branch) <= 4 {
			for _, leaf := range ours.Leaves(branch) {
				if !slices.Contains(theirs.Leaves(branch), leaf) {
					p.Include(leaf.Key)
					keys++
				}
			}
			return
		}
		other := theirs.Children(branch)
		for i, digest := range ours.Children(branch) {
			if digest != other[i] {
				walk(branch + graph.Branch(fmt.Sprintf("%x", i)))
			}
		}
	}
	walk("")
	return keys
}

// exchange connects every pair of graphs until none has anything to send, and checks that they then agree.
func exchange(t testing.TB, graphs ...*graph.Graph) {
	t.Helper()
	settle(t, graphs...)
	for _, g := range graphs[1:] {
		require.Equal(t, describe(t, graphs[0]), describe(t, g))
	}
}

func settle(t testing.TB, graphs ...*graph.Graph) {
	t.Helper()
	var pipes []*pipe
	for _, from := range graphs {
		for _, to := range graphs {
			if from != to {
				pipes = append(pipes, connect(t, from, to))
			}
		}
	}
	for round, rows := 0, 1; rows != 0; round++ {
		require.Less(t, round, 20, "the graphs never come to rest")
		rows = 0
		for _, p := range pipes {
			rows += p.flush()
		}
	}
	for _, p := range pipes {
		require.True(t, p.beat().InStep)
		require.NoError(t, p.Close())
	}
}

// describe lists a graph's nodes, edges and conflicts, without what may differ between hosts.
func describe(t testing.TB, g *graph.Graph) (lines []string) {
	t.Helper()
	for n, err := range g.Nodes() {
		require.NoError(t, err)
		c, err := n.Copy()
		require.NoError(t, err)
		lines = append(lines, fmt.Sprint("node ", c.Name, " ", c.ID, " ", c.Type, spell(c.Attrs)))
	}
	for e, err := range g.Edges() {
		require.NoError(t, err)
		c, err := e.Copy()
		require.NoError(t, err)
		lines = append(lines, fmt.Sprint("edge ", e.From().Name(), " ", e.To().Name(), " ", c.Type, spell(c.Attrs)))
	}
	for _, c := range conflicts(t, g) {
		lines = append(lines, fmt.Sprint("conflict ", c.Name, " ", c.To, " ", c.ID, " ", c.Kind, " ", c.Lost.Site.Host, spell(c.Lost.Values)))
	}
	slices.Sort(lines)
	return lines
}

func spell(attrs []graph.Attr) string {
	var text strings.Builder
	for _, a := range attrs {
		if raw := a.Value().Bytes(); len(raw) > 32 {
			fmt.Fprintf(&text, " %s=%d*%x", a.Name(), len(raw), raw[:8])
		} else {
			fmt.Fprintf(&text, " %s=%v", a.Name(), a.Value().Any())
		}
	}
	return text.String()
}

func conflicts(t testing.TB, g *graph.Graph) []graph.Conflict {
	t.Helper()
	all, err := g.Conflicts()
	require.NoError(t, err)
	return all
}

func onlyConflict(t testing.TB, g *graph.Graph) graph.Conflict {
	t.Helper()
	all := conflicts(t, g)
	require.Len(t, all, 1)
	return all[0]
}
