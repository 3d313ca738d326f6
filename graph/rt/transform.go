package rt

import (
	"cmp"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/graph"
)

// ends is the two frames of a transform, as handles or as names.
type ends struct {
	dest, orig         graph.Node
	destName, origName string
	named              bool
}

// finder is a graph, or a transaction.
type finder interface {
	Node(graph.Node) graph.Node
	NodeByName(string) (graph.Node, error)
	EdgeByKey(from, to graph.Node, typ string) (graph.Edge, error)
}

func (e *ends) resolve(in finder) (dest, orig graph.Node, err error) {
	if !e.named {
		return in.Node(e.dest), in.Node(e.orig), nil
	}
	dest, destErr := in.NodeByName(e.destName)
	orig, origErr := in.NodeByName(e.origName)
	return dest, orig, cmp.Or(destErr, origErr)
}

// Transform returns the matrix that takes coordinates in orig to coordinates in dest, by the newest poses.
// It is also the pose of orig as dest sees it.
func (t *Tree) Transform(dest, orig graph.Node) (m Matrix, err error) {
	var fit Fit
	err = t.transform(&ends{dest: dest, orig: orig}, hashPair(dest.ID(), orig.ID()), request{}, &m, &fit)
	return m, err
}

// TransformAt is Transform with each edge's pose chosen by a query. A time outside an edge's history is no error:
// the Fit tells of it.
func (t *Tree) TransformAt(dest, orig graph.Node, q Query) (m Matrix, fit Fit, err error) {
	wanted, err := q.request()
	if err == nil {
		err = t.transform(&ends{dest: dest, orig: orig}, hashPair(dest.ID(), orig.ID()), wanted, &m, &fit)
	}
	return m, fit, err
}

// TransformByName is TransformAt for the nodes that have these names at that instant.
func (t *Tree) TransformByName(dest, orig string, q Query) (m Matrix, fit Fit, err error) {
	wanted, err := q.request()
	if err == nil {
		hash := hashPair(xxhash.Sum64String(dest), xxhash.Sum64String(orig))
		err = t.transform(&ends{destName: dest, origName: orig, named: true}, hash, wanted, &m, &fit)
	}
	return m, fit, err
}

func (t *Tree) transform(e *ends, hash uint64, q request, m *Matrix, fit *Fit) error {
	if t.tx != nil {
		return t.transformInView(e, q, m, fit)
	}
	entry, known, held := t.paths.lock(hash, e)
	p := &entry.value
	if !known {
		// The names may be in the caller's buffer, or in a binding's.
		entry.key = ends{e.dest, e.orig, strings.Clone(e.destName), strings.Clone(e.origName), e.named}
		p.versions, p.answered = p.versions[:0], false
	}
	if p.refresh(t, &entry.key, q) {
		*m, *fit = p.matrix, p.fit
		held.Unlock()
		return nil
	}
	held.Unlock()
	return t.transformInView(e, q, m, fit)
}

var idlePaths = sync.Pool{New: func() any { return new(path) }}

func (t *Tree) transformInView(e *ends, q request, m *Matrix, fit *Fit) error {
	p, _ := idlePaths.Get().(*path)
	defer idlePaths.Put(p)
	err := t.view(func(tx *graph.Tx) error { return p.compute(t, tx, e, q) })
	if err == nil {
		*m, *fit = p.matrix, p.fit
	}
	return err
}
