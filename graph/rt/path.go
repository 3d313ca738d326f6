package rt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// path is the edges between two frames, and what was last computed from them.
type path struct {
	dest, orig lineage
	// hops go down from the common ancestor: the first destHops to dest, and the others to orig.
	hops     []hop
	destHops int
	// versions has one for each hop's matrix, and after those the ones on which the choice of edges depends.
	// It is empty if the edges are not known.
	versions []graph.Version

	answered bool // matrix and fit are those of the hops, for request
	request  request
	matrix   Matrix
	fit      Fit
}

// hop is one edge's part in a transform.
type hop struct {
	edge   graph.Edge
	timed  bool // the matrix depends on the request
	matrix Matrix
	fit    Fit
}

// find climbs from both frames to their common ancestor. With versions, it adds what that depends on.
func (p *path) find(t *Tree, dest, orig graph.Node, versions *[]graph.Version) error {
	p.hops, p.destHops, p.answered = p.hops[:0], 0, false
	destErr, origErr := t.climb(&p.dest, dest, versions), t.climb(&p.orig, orig, versions)
	d, o := len(p.dest.edges), len(p.orig.edges)
	joined := p.dest.top().ID() == p.orig.top().ID()
	for _, err := range [...]error{destErr, origErr} {
		// Which parent a common ancestor has makes no difference.
		if err != nil && (!joined || !errors.Is(err, ErrTwoParents)) {
			return err
		}
	}
	if !joined {
		return fmt.Errorf("%w from %s to %s: no %s edge joins the tree under %s to the one under %s",
			ErrNoPath, label(orig), label(dest), t.edgeType, label(p.orig.top()), label(p.dest.top()))
	}
	for d > 0 && o > 0 && p.dest.nodes[d-1].ID() == p.orig.nodes[o-1].ID() {
		d, o = d-1, o-1
	}
	for _, edges := range [...][]graph.Edge{p.dest.edges[:d], p.orig.edges[:o]} {
		for _, edge := range slices.Backward(edges) {
			p.hops = append(p.hops, hop{edge: edge})
		}
	}
	p.destHops = d
	return nil
}

func (h *hop) read(t *Tree, q request) error {
	var extras columnSet
	if q.sampling == Extrapolate {
		extras = twistColumns
	}
	var r ring
	return t.readEdge(h.edge, &r, extras, func() error {
		h.timed = r.times != nil
		return r.matrix(r.choose(q, &h.fit), &h.fit, &h.matrix)
	})
}

// compose multiplies the hops.
func (p *path) compose(q request) {
	p.matrix, p.fit, p.request, p.answered = Identity(), Fit{}, q, true
	for i := range p.hops {
		h := &p.hops[i]
		if i == 0 {
			p.matrix = h.matrix
		} else {
			p.matrix.setProduct(&p.matrix, &h.matrix)
		}
		if i+1 == p.destHops {
			p.matrix.invert()
		}
		if q.at != 0 {
			p.fit.include(&h.fit)
		}
	}
}

// compute answers a request through a transaction or view.
func (p *path) compute(t *Tree, tx *graph.Tx, e *ends, q request) error {
	dest, orig, err := e.resolve(tx)
	if err == nil {
		err = p.find(t, dest, orig, nil)
	}
	for i := 0; i < len(p.hops) && err == nil; i++ {
		err = p.hops[i].read(t, q)
	}
	if err == nil {
		p.compose(q)
	}
	return err
}

// These are how often a path's poses and its edges are read in place before it is read in a view, which writers
// cannot disturb. Each limit costs about as much as that view.
const (
	maxRounds   = 8
	maxRetraces = 2
)

// refresh answers a request outside a transaction, and reads only what has changed. It reports false if writers
// keep getting in between, and for any failure, since what is read in place does not prove one.
func (p *path) refresh(t *Tree, e *ends, q request) bool {
	stale := 0
	if p.answered && p.request == q {
		if stale = t.g.FirstChanged(p.versions); stale < 0 {
			return true
		}
	} else {
		// Any pose with a time is another for this request.
		for i := 0; i < len(p.hops) && len(p.versions) != 0; i++ {
			if p.hops[i].timed {
				p.versions[i] = graph.Version{}
			}
		}
		stale = p.nextStale(t, 0)
	}
	p.answered = false
	for round, retraces := 0, 0; round < maxRounds; round++ {
		if len(p.versions) == 0 || stale >= len(p.hops) {
			if retraces++; retraces > maxRetraces || !p.retrace(t, e) {
				return false
			}
			stale = p.nextStale(t, 0)
		}
		last := 0
		for stale >= 0 && stale < len(p.hops) {
			last, p.versions[stale] = stale, p.hops[stale].edge.Version()
			if p.hops[last].read(t, q) == nil {
				stale = p.nextStale(t, last+1)
			} else {
				p.versions[last], stale = graph.Version{}, len(p.hops) // the edge may have gone
			}
		}
		// The last read was of one instant by itself, and all else must have held until after it. What follows it
		// in the list has just been checked.
		if stale < 0 {
			if stale = t.g.FirstChanged(p.versions[:last]); stale < 0 {
				p.compose(q)
				return true
			}
		}
	}
	return false
}

// nextStale returns the position of the first version from this one on that has ended, or -1.
func (p *path) nextStale(t *Tree, from int) int {
	if i := t.g.FirstChanged(p.versions[from:]); i >= 0 {
		return from + i
	}
	return -1
}

// retrace finds the edges outside a transaction.
func (p *path) retrace(t *Tree, e *ends) bool {
	p.versions = p.versions[:0]
	dest, orig, err := e.resolve(t.g)
	if err == nil && dest.ID() == orig.ID() {
		p.versions = append(p.versions, dest.Version()) // no edge would tell of its deletion
	}
	if err != nil || p.find(t, dest, orig, &p.versions) != nil {
		p.versions = p.versions[:0]
		return false
	}
	n := len(p.hops)
	p.versions = slices.Grow(p.versions, n)[:n+len(p.versions)]
	copy(p.versions[n:], p.versions)
	clear(p.versions[:n])
	return true
}
