package dsr

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
)

var kindNames = [...]string{
	UpdateNode: "node", UpdateNodeAttr: "node attr", UpdateEdge: "edge", UpdateEdgeAttr: "edge attr",
	DeleteEdge: "delete edge", DeleteNode: "delete node", DeletedNode: "deleted node", DeletedEdge: "deleted edge",
	CreateNode: "create node", CreateEdge: "create edge",
}

type listener struct {
	*Signals
	t       *testing.T
	watcher *watch.Watcher
}

func listen(t *testing.T, a *Agent) listener {
	signals, err := a.Signals()
	require.NoError(t, err)
	l := listener{signals, t, watch.New(signals)}
	t.Cleanup(l.watcher.Close)
	return l
}

// drain returns the signals so far, one change at a time.
func (l listener) drain() (lines []string) {
	for {
		var w flat.Writer
		err := l.watcher.Next(0, 1, &w)
		if errors.Is(err, watch.ErrTimeout) {
			return lines
		}
		require.NoError(l.t, err)
		require.Positive(l.t, w.Count)
		for r := range flat.Records(w.Data) {
			line := kindNames[r.Kind] + " " + r.Name()
			for _, f := range r.Fields() {
				if line += " " + f.Name().Text; f.Place == flat.Here {
					line += fmt.Sprint("=", f.Bits)
				}
			}
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
}

func TestSignalsComeInDSRsOrder(t *testing.T) {
	a, b := twoAgents(t)
	l := listen(t, b)
	room := insert(t, a, "room", number("n", 1))
	assign(t, a, room, room, changes(nil, number("w", 1)))
	update(t, a, changes(room, number("z", 2), absent("n")))
	assign(t, a, room, room, changes(nil, number("w", 2)))
	require.NoError(t, a.RemoveNode(NodeRef{ID: room.ID}))
	assert.Equal(t, []string{
		"create node room", "node room", "create edge", "edge", "edge attr w", "node room", "node attr room n z",
		"edge", "edge attr w", "delete node room", "delete edge",
	}, l.drain())
}

func TestTheDeleteOfAHubComesBeforeThoseOfItsEdges(t *testing.T) {
	a, _ := twoAgents(t)
	hub := insert(t, a, "hub")
	want := []string{"delete edge", "delete node hub"}
	first := insert(t, a, "first")
	assign(t, a, first, hub, Draft{})
	for range 50 {
		assign(t, a, hub, insert(t, a, ""), Draft{})
		want = append(want, "delete edge")
	}
	l := listen(t, a)
	require.NoError(t, a.RemoveEdge(NodeRef{ID: first.ID}, NodeRef{ID: hub.ID}, "has"))
	require.NoError(t, a.RemoveNode(NodeRef{ID: hub.ID}))
	assert.Equal(t, want, l.drain())
}

func TestAnUpdateThatChangesNothingIsSignalledOnlyToItsAuthorAndInOrder(t *testing.T) {
	a, b := twoAgents(t)
	node := insert(t, a, "node")
	mine, theirs := listen(t, a), listen(t, b)
	node = update(t, a, changes(node, number("x", 1)))
	node = update(t, a, changes(node))
	update(t, a, changes(node, number("y", 1)))
	assert.Equal(t, []string{"node node", "node attr node x", "node node", "node attr node", "node node", "node attr node y"}, mine.drain())
	assert.Len(t, theirs.drain(), 4)
}

func TestIgnoredAttributesGiveNoSignal(t *testing.T) {
	a, b := twoAgents(t)
	node := insert(t, a, "node")
	b.Ignore([]*flat.Name{named("secret")})
	l := listen(t, b)
	update(t, a, changes(node, number("secret", 1)))
	assert.Empty(t, l.drain())
	update(t, a, changes(node, number("secret", 2), number("n", 2)))
	assert.Equal(t, []string{"node node", "node attr node n"}, l.drain())
}

func TestDeletedSignalsCarryWhatWasLastSeen(t *testing.T) {
	a, b := twoAgents(t)
	node := insert(t, a, "node", number("n", 1), image("picture", 1, large))
	assign(t, a, node, node, changes(nil, number("w", 7)))
	l := listen(t, b)
	require.NoError(t, l.KeepDeleted())
	update(t, a, changes(node, number("n", 2)))
	l.drain()
	require.NoError(t, a.RemoveNode(NodeRef{ID: node.ID}))
	assert.Equal(t, []string{"delete node node", "deleted node node n=2", "delete edge", "deleted edge w=7"}, l.drain())
	require.NoError(t, a.RemoveNode(NodeRef{ID: insert(t, a, "brief").ID}))
	assert.Equal(t, []string{"create node brief", "node brief", "delete node brief", "deleted node brief"}, l.drain())
	assert.Empty(t, l.lastSeen.records)
}

func TestALappedListenerEndsUpWithTheFinalState(t *testing.T) {
	a, b := twoAgents(t)
	gone, busy := insert(t, a, "gone"), insert(t, a, "busy")
	l := listen(t, b)
	require.NoError(t, a.RemoveNode(NodeRef{ID: gone.ID}))
	for i := range 10_000 {
		busy = update(t, a, changes(busy, number("n", int32(i))))
	}
	assert.Subset(t, l.drain(), []string{"delete node gone", "node attr busy n"})
}
