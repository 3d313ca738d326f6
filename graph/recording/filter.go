package recording

import (
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// Filter says what is recorded. That must pass every list that is not empty; the zero Filter passes all.
// The ends of a recorded edge are always there, without their attributes if they do not pass.
type Filter struct {
	// Nodes passes the nodes with these names, whenever they come, and the edges that touch them.
	Nodes []string
	// Types passes the nodes and edges of these types, and SkipTypes all others.
	Types, SkipTypes []string
	// Attrs passes these attributes, and SkipAttrs all others. Neither leaves out a node or an edge.
	Attrs, SkipAttrs []string
}

// sieve is a Filter made ready for use.
type sieve struct{ nodes, types, attrs choice }

type choice struct{ only, skip map[string]bool }

func newSieve(f Filter) sieve {
	return sieve{choice{only: setOf(f.Nodes)}, choice{setOf(f.Types), setOf(f.SkipTypes)}, choice{setOf(f.Attrs), setOf(f.SkipAttrs)}}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (c choice) passes(name string) bool { return (len(c.only) == 0 || c.only[name]) && !c.skip[name] }

func (s sieve) passesNode(name, typ string) bool { return s.nodes.passes(name) && s.types.passes(typ) }

func (s sieve) passesEdge(from, to, typ string) bool {
	return s.passesNode(from, typ) || s.passesNode(to, typ)
}

// mayMatter is false only for an event that cannot change the recording.
func (s sieve) mayMatter(e *graph.Event) bool {
	if e.Kind == graph.Lapped || e.Kind == graph.Deleted { // what does not pass may be an edge's end
		return true
	}
	return s.types.passes(e.Type) && (e.IsEdge || s.nodes.passes(e.Name)) &&
		(e.Kind == graph.Inserted || slices.ContainsFunc(e.Attrs, s.attrs.passes))
}
