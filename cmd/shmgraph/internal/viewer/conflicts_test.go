package viewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/replica"
)

// meetRival gives a graph the writes of a host named "rival", which has never heard from it.
func meetRival(g *graph.Graph, dir string) error {
	rival, err := graph.Open(graph.GraphSettings{Name: "rival", Dir: dir, Strategy: graph.MVRegister, Host: "rival", Transient: true})
	if err != nil {
		return err
	}
	defer rival.Close()
	for _, name := range []string{"base", "cart"} {
		_, ours := g.InsertNode(name, "robot", speed.Is(1))
		_, theirs := rival.InsertNode(name, "robot", speed.Is(2))
		if err := errors.Join(ours, theirs); err != nil {
			return err
		}
	}
	cursor, err := rival.Changes(nil)
	if err != nil {
		return err
	}
	defer cursor.Close()
	if err := cursor.Wait(context.Background()); err != nil {
		return err
	}
	changes, err := cursor.Export(graph.Limits{})
	if err == nil {
		_, err = g.Apply(changes.Data)
	}
	return err
}

func TestConflictsAreListedAndResolvedEitherWay(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.Strategy, settings.Host = graph.MVRegister, "robot"
	s := siteOn(t, settings, Options{})
	require.NoError(t, meetRival(s.g, graphtest.Dir(t)))
	rows := fetch[[]conflictRow](s, "/api/conflicts")
	require.Len(t, rows, 2)
	assert.Equal(t, 2, fetch[status](s, "/api/status").Conflicts)

	for i, op := range []string{"keepShown", "takeLost"} {
		row := rows[i]
		assert.ElementsMatch(t, []string{"robot", "rival"}, []string{row.Lost.Host, row.Shown[0].Host})
		require.Equal(t, http.StatusOK, s.edit(edit{Op: op, Value: row.ID}))
		node, err := s.g.NodeByName(row.Name)
		require.NoError(t, err)
		attr, err := node.Attr("speed")
		require.NoError(t, err)
		assert.Equal(t, []sideRow{row.Shown[0], row.Lost}[i].Values, []valueRow{{"speed", preview(attr.Value())}})
		assert.Equal(t, http.StatusNotFound, s.edit(edit{Op: op, Value: row.ID}))
	}
	assert.Empty(t, fetch[[]conflictRow](s, "/api/conflicts"))

	// Of two inserts of one name, either id may have won.
	s.insert("last")
	nodes := fetch[structure](s, "/api/structure").Nodes
	require.Len(t, nodes, 3)
	for _, row := range nodes {
		node, err := s.g.NodeByName(row.Name)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(node.ID()), fetch[inspection](s, about("object", row.Key)).ID)
	}
}

func TestPeersAreInTheStatusAndTheMetrics(t *testing.T) {
	settings, theirs := graphtest.Settings(t), graphtest.Settings(t)
	settings.Strategy, theirs.Strategy, theirs.Host = graph.MVRegister, graph.MVRegister, "rival"
	s := siteOn(t, settings, Options{})
	key := replica.NewKey()
	ours, err := replica.Start(s.g, replica.Settings{Key: key, Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer ours.Close()
	rival, err := replica.Start(graphtest.Attach(t, theirs), replica.Settings{Key: key, Peers: []string{ours.Status().Listen}})
	require.NoError(t, err)
	defer rival.Close()
	got := until(s, "/api/status", func(now status) bool { return len(now.Peers) == 1 && now.Peers[0].Connected })
	assert.Equal(t, []any{true, "rival"}, []any{got.Syncing, got.Peers[0].Host})
	_, metrics := s.send(http.MethodGet, "/metrics", nil)
	assert.Regexp(t, `shmgraph_peer_sent_bytes_total{graph="test",host="rival",site="\d+"} \d`, string(metrics))
}
