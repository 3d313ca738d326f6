package faults

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
	"github.com/shmgraph/shmgraph/shm"
)

// fillUp inserts nodes, ever smaller, until not even an empty one fits.
func fillUp(t *testing.T, g *graph.Graph) (nodes []graph.Node) {
	for _, size := range []int{1000, 200, 0} {
		for {
			node, err := g.InsertNode(nameOf("load", len(nodes)), "load", image.Is(filling(0, size)))
			if errors.Is(err, graph.ErrFull) {
				break
			}
			require.NoError(t, err)
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// onAFullHost gives a test a full graph whose peer has its first nodes, and none of those that fill it.
func onAFullHost(t *testing.T, test func(t *testing.T, g, peer *graph.Graph, out, in *sitetest.Link, load []graph.Node)) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		settings.MaxSize = shm.MinSize
		g, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
		populate(t, g)
		out, in := connect(t, g, peer), connect(t, peer, g)
		require.NoError(t, sitetest.Drain(out, in))
		test(t, g, peer, out, in, fillUp(t, g))
	})
}

func TestApplyToAFullSegmentChangesNothingAndSucceedsOnceThereIsRoom(t *testing.T) {
	onAFullHost(t, func(t *testing.T, g, peer *graph.Graph, out, in *sitetest.Link, load []graph.Node) {
		require.NoError(t, peer.Update(func(tx *graph.Tx) error {
			return errors.Join(increment(tx, find(t, peer, "hub")), errorOf(tx.InsertNode("new", "thing", image.Is(filling(1, 300_000)))))
		}))
		before, root := must(sitetest.Describe(g)), must(g.Root())
		require.ErrorIs(t, errorOf(in.Flush()), graph.ErrFull)
		require.Equal(t, before, must(sitetest.Describe(g)))
		require.Equal(t, root, must(g.Root()))
		require.Empty(t, must(g.Quarantine()))
		graphtest.Check(t, g)

		for _, node := range load {
			require.NoError(t, g.DeleteNode(node))
		}
		require.NoError(t, sitetest.Drain(out, in))
		require.EqualValues(t, 1, get(t, count, find(t, g, "hub")))
		requireSame(t, g, peer)
	})
}

// flushAsFarAsThereIsRoom keeps trying, as a replica does.
func flushAsFarAsThereIsRoom(t *testing.T, link *sitetest.Link) {
	for range 20 {
		if _, err := link.Flush(); !errors.Is(err, graph.ErrFull) {
			require.NoError(t, err)
		}
	}
}

func TestDeletesAndOverwritesLeaveAFullSegment(t *testing.T) {
	onAFullHost(t, func(t *testing.T, g, peer *graph.Graph, out, _ *sitetest.Link, _ []graph.Node) {
		require.NoError(t, g.DeleteNode(find(t, g, nameOf("node", 0))))
		require.NoError(t, count.Set(find(t, g, "hub"), 7))
		flushAsFarAsThereIsRoom(t, out)
		require.ErrorIs(t, errorOf(peer.NodeByName(nameOf("node", 0))), graph.ErrNotFound)
		require.EqualValues(t, 7, get(t, count, find(t, peer, "hub")))
	})
}

func TestDeletesAndOverwritesEnterAFullSegment(t *testing.T) {
	onAFullHost(t, func(t *testing.T, g, peer *graph.Graph, _, in *sitetest.Link, _ []graph.Node) {
		require.NoError(t, errors.Join(peer.DeleteNode(find(t, peer, "hub")), count.Set(find(t, peer, nameOf("node", 1)), 7)))
		require.NoError(t, errorOf(in.Flush()))
		require.ErrorIs(t, errorOf(g.NodeByName("hub")), graph.ErrNotFound)
		require.EqualValues(t, 7, get(t, count, find(t, g, nameOf("node", 1))))
	})
}

func TestAFullSegmentCanBeForgotten(t *testing.T) {
	onAFullHost(t, func(t *testing.T, g, peer *graph.Graph, _, _ *sitetest.Link, _ []graph.Node) {
		require.NoError(t, g.Forget())
		converge(t, g, peer)
		require.Equal(t, 1+victimNodes, must(g.Stat()).Nodes)
	})
}

func TestAHubThatPeersKnowCanBeDeletedFromAFullSegment(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, settings graph.GraphSettings) {
		settings.MaxSize = shm.MinSize
		g, peer := graphtest.Attach(t, settings), graphtest.Attach(t, peerOf(settings, 0))
		hub := insert(t, g, "hub")
		for i := range sized(1000, 100) {
			must(g.SetEdge(hub, insert(t, g, nameOf("spoke", i)), "has"))
		}
		link := connect(t, g, peer)
		must(link.Flush())
		load := fillUp(t, g)
		require.NoError(t, g.DeleteNode(hub))
		for _, node := range load {
			require.NoError(t, g.DeleteNode(node))
		}
		must(link.Flush())
		require.Zero(t, must(peer.Stat()).Edges)
		require.Empty(t, must(peer.Conflicts()))
	})
}
