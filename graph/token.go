package graph

import (
	"cmp"
	"fmt"
)

var (
	errBadToken   = fmt.Errorf("%w: this is no node or edge of the graph", ErrInvalid)
	errObjectGone = fmt.Errorf("node or edge was deleted: %w", ErrNotFound)
)

// Token returns a number that stands for the node or edge, for code that cannot keep a handle. No other object of
// the segment has it, even after this one is deleted. The zero handle has 0.
func (h handle) Token() uint64 { return uint64(h.object) }

// ByToken returns the node or the edge that has a token. The other result is the zero value.
func (s *scope) ByToken(token uint64) (Node, Edge, error) {
	w, o := s.work.Load(), object(token)
	if !w.seg.IsRef(o.ref()) {
		return Node{}, Edge{}, cmp.Or(w.seg.Err(), errBadToken)
	}
	for {
		r, birth, seen := w.peek(o.ref(), 0)
		var h handle
		if len(r) >= fixedWords && birth == o.birth() {
			h = newHandle(s, o.ref(), birth, shape(r[0]), r[1])
		}
		switch {
		case !seen.Unchanged():
		case h.shape.kind() == kindNode:
			return Node{h}, Edge{}, nil
		case h.shape.kind() == kindEdge:
			return Node{}, Edge{h}, nil
		default:
			return Node{}, Edge{}, w.conclude(errObjectGone)
		}
	}
}
