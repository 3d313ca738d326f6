package replica

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

func TestAHostThatRestoresAnOldSnapshotLosesNoWrite(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	task := b.insert("task", label.Is("saved"))
	converge(a, b)
	var saved bytes.Buffer
	_, err := snapshot.Write(&saved, b.Graph)
	require.NoError(t, err)
	require.NoError(t, label.Set(task, "after the snapshot"))
	b.insert("later")
	converge(a, b)
	b.stop()

	restored := newHost(t, "b")
	_, err = snapshot.Restore(restored.Graph, &saved, false)
	require.NoError(t, err)
	require.NoError(t, label.Set(restored.node("task"), "after the restore"))
	converge(a, restored.join(a.addr()))
	for _, h := range []*host{a, restored} {
		values, err := label.Of(h.node("task")).Values()
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"after the snapshot", "after the restore"}, values)
		assert.Equal(t, 2, h.nodes())
	}
}

func TestAPeerThatStaysAwayLosesItsCursorAndStillCatchesUp(t *testing.T) {
	t.Parallel()
	a, b, link := linkedPair(t, 3)
	link.setCut(true)
	b.await("the loss", func() bool { return !b.peer("a").Connected })
	lost := b.running("a")
	lost.mesh.mu.Lock()
	lost.heard = lost.heard.Add(-cursorLife)
	lost.mesh.mu.Unlock()
	b.await("the cursor's end", func() bool { return lost.cursor.Load() == nil })
	assert.Equal(t, "a", b.peer("a").Host, "the status still shows it")

	require.NoError(t, b.DeleteNode(b.node("node 1")))
	link.setCut(false)
	converge(a, b)
	assert.Equal(t, 2, a.nodes())
}

func TestAPeerThatRestartsGetsANewCursor(t *testing.T) {
	t.Parallel()
	a, b, link := linkedPair(t, 1)
	before := a.running("b")
	b.stop()
	b.join(link.addr())
	a.await("a new peer", func() bool { return a.running("b") != before })
}

func TestABatchThatCannotBeReadIsQuarantinedAndAcknowledged(t *testing.T) {
	t.Parallel()
	a, _, _ := linkedPair(t, 1)
	require.NoError(t, a.running("b").apply([][]byte{[]byte("no changeset")}, false))
	quarantined, err := a.Quarantine()
	require.NoError(t, err)
	assert.Len(t, quarantined, 1)
}

func TestAHostOfAnotherVersionIsNamed(t *testing.T) {
	t.Parallel()
	_, b := newPair(t)
	target, err := bus.Peer(testKey.secret, b.replica.Status().Routes[0].Address)
	require.NoError(t, err)
	future, err := bus.Connect(t.Context(), testKey.secret, target)
	require.NoError(t, err)
	defer future.Close()
	b.await("the notice", func() bool {
		future.Announce([]byte("\x01\x02\x03new"))
		return strings.Contains(b.replica.Status().Routes[0].Error, `host "new" is ignored: it speaks version 2`)
	})
}
