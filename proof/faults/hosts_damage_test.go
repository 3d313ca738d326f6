package faults

import (
	"errors"
	"io"
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
	"github.com/shmgraph/shmgraph/shm"
)

// newLedgerVictim has every kind of row: of nodes and edges, with conflicts, waiting, buried, due, versions, rules and memos.
func newLedgerVictim(t *testing.T, settings graph.GraphSettings) *victim {
	settings.MaxSize = shm.MinSize
	g, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
	node := func(on *graph.Graph, i int) graph.Node { return find(t, on, nameOf("node", i)) }
	populate(t, g)
	require.NoError(t, g.Declare(graph.Rule{Kind: graph.Archived, Type: "task"}, graph.Rule{Kind: graph.LocalAttr, Attr: "secret"},
		graph.Rule{Kind: graph.HostOwned, Attr: "speed", Host: must(g.Site()).Host}))
	task := must(g.InsertNode("task", "task", count.Is(0)))
	converge(t, g, peer)
	for i := range 10 {
		require.NoError(t, errors.Join(count.Set(task, uint64(i)), node(g, i).Set(count.Is(1), image.Is(filling(1, i*600))),
			node(peer, i).Set(count.Is(2), label.Is("theirs")), g.DeleteNode(node(g, 10+i)),
			errorOf(peer.SetEdge(node(peer, 10+i/2), node(peer, i), "near"))))
	}
	converge(t, g, peer)
	_, err := g.Apply([]byte("no changeset"))
	require.ErrorIs(t, err, graph.ErrInvalid)
	for i := range 10 {
		require.NoError(t, errors.Join(count.Set(node(g, 2*i+20), 3), g.DeleteNode(node(g, 2*i+21)), count.Set(node(peer, 2*i+30), 4)))
	}
	require.NoError(t, peer.DeleteNode(find(t, peer, "hub")))
	insert(t, peer, nameOf("node", 11))
	news := must((&sitetest.Link{Cursor: must(peer.Changes(nil))}).Next(graph.Limits{}))

	v := &victim{settings: graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}, sound: readSegment(t, settings)}
	v.findRegions()
	v.use = func(g *graph.Graph, ok func(error) bool) {
		before := allocatedBytes()
		useLedger(g, news, ok)
		require.Less(t, allocatedBytes()-before, uint64(64<<20), "bytes allocated")
	}
	return v
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func useLedger(g *graph.Graph, news *graph.Changeset, ok func(error) bool) {
	exportAll := func() {
		if cursor, err := g.Changes(nil); ok(err) {
			link := sitetest.Link{Cursor: cursor}
			for cs, err := link.Next(graph.Limits{Rows: 32}); ok(err) && cs.Data != nil; cs, err = link.Next(graph.Limits{Rows: 32}) {
				link.Ack(cs)
			}
			ok(errorOf(link.Heartbeat()))
			ok(link.Close())
		}
	}
	ok(errorOf(g.Position()))
	ok(errorOf(g.Rules()))
	ok(errorOf(g.History("task")))
	ok(errorOf(g.Quarantine()))
	exportAll()
	_, err := g.Apply(news.Data, news.Large...)
	if incomplete := (*graph.IncompleteError)(nil); !errors.As(err, &incomplete) && !errors.Is(err, graph.ErrStrategy) {
		ok(err)
	}
	ok(errorOf(g.Merkle()))
	conflicts, err := g.Conflicts()
	for i := 0; ok(err) && i < len(conflicts); i += 3 {
		ok(g.Resolve(conflicts[i].ID, graph.TakeLost))
	}
	ok(g.Declare(graph.Rule{Kind: graph.LocalAttr, Attr: label.Name()}))
	ok(errorOf(snapshot.Write(io.Discard, g)))
	writeEverything(g, ok)
	exportAll()
	ok(g.Forget())
}

func TestADamagedLedgerGivesErrorsAndNeverAPanicHangOrHugeAllocation(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		newLedgerVictim(t, settings).surviveMany(t, sized(200, 10))
	})
}
