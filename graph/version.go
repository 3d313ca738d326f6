package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/shm"
)

// Version lets a cache check, in about a nanosecond, that what it was computed from still holds. Take the
// versions, then read outside any transaction, then ask FirstChanged: if it finds none, all that was read is
// of one instant, and is still true. It may be asked again at any later time.
//
// A version can end without a change, and one taken during another agent's commit has ended at once, so after
// a few tries use a View. The zero Version has always ended. A version counts only in the Graph that it came from.
type Version = shm.Version

// Version returns a version that ends when an attribute of the node or edge is written or removed. To learn of
// an edge's deletion, see AppendEdgesInVersions.
func (h handle) Version() Version {
	if h.scope == nil {
		return Version{}
	}
	return h.scope.g.seg.VersionOf(h.object.ref())
}

// AppendEdgesInVersions adds versions of which one ends when an edge into the node is inserted or deleted,
// by itself or with either of its nodes. Nodes often share them, and those already in the list are not added again.
func (n Node) AppendEdgesInVersions(versions []Version) []Version {
	if n.scope == nil {
		return append(versions, Version{})
	}
	w := &n.scope.g.direct
	// The edges of a dying node vanish before their leaves change.
	versions = w.appendLeafVersions(versions, dyingNodes, everyKey)
	return w.appendLeafVersions(versions, edgesIn, group(uint32(n.object.ref())))
}

func (w *work) appendLeafVersions(versions []Version, ix index, keys span) []Version {
	// Looking only so far back for a repeat keeps a long list from costing its square.
	const recent = 16
	for {
		ref := w.guessLeaf(ix, keys.first)
		if ref == 0 {
			return append(versions, Version{})
		}
		version := w.seg.VersionOf(ref)
		leaf, seen := w.glance(ref)
		if !leaf.holds(ix, 0, keys.first) {
			return append(versions, Version{})
		}
		last := leaf.span().last
		if !seen.Unchanged() {
			return append(versions, Version{})
		}
		if !slices.Contains(versions[max(len(versions)-recent, 0):], version) {
			versions = append(versions, version)
		}
		if last >= keys.last {
			return versions
		}
		keys.first = last + 1
	}
}

// FirstChanged returns the position of the first version that has ended, or -1 if none has.
// All have ended once the graph is closed.
func (g *Graph) FirstChanged(versions []Version) int { return g.seg.FirstChanged(versions) }

// Node returns a handle to the same node that acts on the graph directly, even if n is from a transaction.
// For a node of another Graph it returns the zero Node.
func (g *Graph) Node(n Node) Node { return Node{g.adopt(n.handle)} }
