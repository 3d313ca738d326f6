package faults

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
	"github.com/shmgraph/shmgraph/shm"
)

// reboot returns the settings of a copy of the segment that says that it is from an earlier boot.
func reboot(t *testing.T, settings graph.GraphSettings, edits ...func(segmentFile)) graph.GraphSettings {
	file := readSegment(t, settings)
	file[:headerBytes].replace(t, wordBytes(xxhash.Sum64String(must(graph.BootID()))), wordBytes(xxhash.Sum64String("an earlier boot")))
	for _, edit := range edits {
		edit(file)
	}
	settings.Dir = graphtest.Settings(t).Dir
	file.write(t, settings)
	return settings
}

// laterBy makes a count's last write one of a host that had been up for longer.
func laterBy(t *testing.T, uptime time.Duration, node graph.Node) func(segmentFile) {
	slot := uint64(must(count.Stamp(node)).Time)<<4 | uint64(graph.Uint64)
	return func(file segmentFile) { file.replace(t, wordBytes(slot), wordBytes(slot+uint64(uptime)<<4)) }
}

func TestALedgerFromAnEarlierBootIsANewSiteThatLosesNothing(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		old, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
		for _, name := range []string{"untouched", "unexported", "deleted", "removed", "written after", "written by the peer"} {
			insert(t, old, name, count.Is(1), label.Is("old"))
		}
		require.NoError(t, old.Declare(graph.Rule{Kind: graph.LocalType, Type: "private"}))
		must(old.InsertNode("secret", "private"))
		require.NoError(t, sitetest.Settle(old, peer))
		unexported := find(t, old, "unexported")
		require.NoError(t, errors.Join(count.Set(unexported, 2), old.DeleteNode(find(t, old, "deleted")), count.Remove(find(t, old, "removed"))))

		rebooted := reboot(t, settings, laterBy(t, 1000*24*time.Hour, unexported))
		startCrew(t, idler, rebooted, 4).finish() // all start together after a boot
		g := graphtest.Attach(t, rebooted)
		require.NotEqual(t, must(old.Site()).ID, must(g.Site()).ID)
		if settings.Strategy == graph.LWW { // its peers were on its host, and have gone with their clock
			peer = graphtest.Attach(t, peerOf(rebooted, 1))
			require.NoError(t, sitetest.Settle(g, peer))
		}
		require.NoError(t, errors.Join(count.Set(find(t, g, "written after"), 3), count.Set(find(t, peer, "written by the peer"), 4)))
		require.NoError(t, sitetest.Settle(g, peer))
		require.NoError(t, g.DeleteNode(find(t, g, "secret")))
		requireSame(t, g, peer)
		counts := map[string]uint64{}
		for _, node := range must(collect(g.Nodes())) {
			counts[node.Name()], _ = count.Get(node)
		}
		require.Equal(t, map[string]uint64{"untouched": 1, "unexported": 2, "removed": 0, "written after": 3, "written by the peer": 4}, counts)

		require.NoError(t, count.Set(find(t, peer, "unexported"), 5))
		converge(t, g, peer)
		require.EqualValues(t, 5, get(t, count, find(t, g, "unexported")))
		require.Empty(t, must(g.Conflicts()))
	})
}

// The file has lost the host's last writes, as it may on a disk. Their dots must not be used again.
func TestWritesOnBothSidesOfAPowerCutAreAConflict(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.Strategy = graph.MVRegister
	old, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
	node := insert(t, old, "node", count.Is(1))
	converge(t, old, peer)
	g := graphtest.Attach(t, reboot(t, settings))
	require.NoError(t, count.Set(node, 2))
	converge(t, old, peer)
	require.NoError(t, count.Set(find(t, g, "node"), 3))
	must(g.Merkle()) // which gives the write its dot before the peer has said what it has
	converge(t, g, peer)
	require.ElementsMatch(t, []uint64{2, 3}, must(count.Of(find(t, peer, "node")).Values()))
}

func TestAFullSegmentWithALedgerOpensAfterAReboot(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		settings.MaxSize = shm.MinSize
		old, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
		populate(t, old)
		converge(t, old, peer)
		load := fillUp(t, old)
		require.NoError(t, count.Set(find(t, old, "hub"), 7))
		g := graphtest.Attach(t, reboot(t, settings))
		for _, node := range load {
			require.NoError(t, g.DeleteNode(find(t, g, node.Name())))
		}
		converge(t, g, peer)
		if settings.Strategy == graph.MVRegister {
			require.EqualValues(t, 7, get(t, count, find(t, peer, "hub")))
		}
	})
}

func TestAVersion1SegmentRefusesChangesetsClearlyAndDoesAllElse(t *testing.T) {
	settings := graphtest.Settings(t)
	packed := must(os.ReadFile("../../graph/testdata/segment-v1.gz"))
	segmentFile(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))).write(t, settings)
	g := graphtest.Attach(t, settings)
	settings.Strategy = graph.LWW
	peer := graphtest.Attach(t, peerOf(settings, 0))
	insert(t, peer, "theirs")
	before := must(sitetest.Describe(g))
	for call, err := range map[string]error{
		"Apply":    errorOf(g.Apply(must(must(peer.Changes(nil)).Export(graph.Limits{})).Data)),
		"Changes":  errorOf(g.Changes(nil)),
		"Position": errorOf(g.Position()),
		"Site":     errorOf(g.Site()),
		"Root":     errorOf(g.Root()),
		"Merkle":   errorOf(g.Merkle()),
		"Declare":  g.Declare(graph.Rule{Kind: graph.LocalAttr, Attr: "secret"}),
		"Forget":   g.Forget(),
		"SetMemo":  g.SetMemo("memo", []byte{1}),
	} {
		assert.ErrorIs(t, err, graph.ErrRefused, call)
		assert.ErrorContains(t, err, "format version 1", call)
	}
	require.Equal(t, before, must(sitetest.Describe(g)))
	assert.Empty(t, must(g.Conflicts()))
	assert.Empty(t, must(g.Rules()))
	assert.Empty(t, must(g.History("root")))
	assert.Empty(t, must(g.Quarantine()))
	assert.Empty(t, must(g.Memo("memo")))
	assert.NoError(t, g.ClearQuarantine())

	populate(t, g)
	require.NoError(t, find(t, g, nameOf("node", 3)).Disown())
	require.NoError(t, errors.Join(g.DeleteNode(find(t, g, "root")), label.Remove(find(t, g, nameOf("node", 1)))))
	require.Equal(t, 1, must(g.Stat()).FormatVersion)

	// The remedy that the error names.
	var file bytes.Buffer
	must(snapshot.Write(&file, g))
	fresh := graphtest.Attach(t, peerOf(settings, 1))
	must(snapshot.Restore(fresh, &file, false))
	requireSame(t, g, fresh)
	converge(t, fresh, peer)
}
