package snapshot

import (
	"fmt"
	"io"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// pinFrom is the size from which a list is written straight from shared memory. Below it, a copy costs less.
const pinFrom = 64 << 10

// Write streams a snapshot of g to w, from one View.
//
// The graph keeps old versions for as long as w takes. If that leaves it short of memory, Write
// fails with graph.ErrRevoked. What w has received after any error is refused by Restore.
func Write(w io.Writer, g *graph.Graph) (Summary, error) {
	bootID, err := graph.BootID()
	if err != nil {
		return Summary{}, err
	}
	version := uint32(plainVersion)
	if g.HasLedger() {
		version = ledgerVersion
	}
	s := saver{encoder: newEncoder(w, version, bootID), owned: map[uint64]bool{}}
	err = g.View(func(tx *graph.Tx) error {
		if err := s.saveGraph(tx); err != nil || version == plainVersion {
			return err
		}
		return tx.ReadLedger(s.ledger)
	})
	if err != nil {
		return Summary{}, err
	}
	// Only a view that has ended well earns the checksum.
	return s.finish()
}

type saver struct {
	*encoder
	owned map[uint64]bool // the ids of the nodes left out
}

func (s *saver) saveGraph(tx *graph.Tx) error {
	for n, err := range tx.Nodes() {
		if err == nil {
			err = s.saveNode(n)
		}
		if err != nil {
			return err
		}
	}
	for e, err := range tx.Edges() {
		if err == nil {
			err = s.saveEdge(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *saver) saveNode(n graph.Node) error {
	owner, err := n.Owner()
	if err != nil {
		return err
	}
	if owner != 0 {
		s.owned[n.ID()] = true
		return nil
	}
	// Name and Type report no error, but a view that has failed them fails List too.
	name, typ := n.Name(), n.Type()
	infos, err := n.List()
	if err != nil {
		return err
	}
	s.node(n.ID(), name, typ, len(infos))
	return s.saveAttrs(n, infos)
}

func (s *saver) saveEdge(e graph.Edge) error {
	from, to, typ := e.From().ID(), e.To().ID(), e.Type()
	infos, err := e.List()
	if err != nil || s.owned[from] || s.owned[to] {
		return err
	}
	s.edge(from, to, typ, len(infos))
	return s.saveAttrs(e, infos)
}

func (s *saver) saveAttrs(o graph.Object, infos []graph.AttrInfo) error {
	if !slices.ContainsFunc(infos, isWorthPinning) {
		attrs, err := o.Attrs()
		if err != nil {
			return err
		}
		for _, a := range attrs {
			s.attr(a)
		}
		return s.err
	}
	for _, info := range infos {
		if err := s.saveAttr(o, info); err != nil {
			return fmt.Errorf("attribute %.80q: %w", info.Name, err)
		}
	}
	return s.err
}

func isWorthPinning(info graph.AttrInfo) bool {
	return info.Size >= pinFrom && info.Type != graph.String // a string cannot be pinned
}

func (s *saver) saveAttr(o graph.Object, info graph.AttrInfo) error {
	if !isWorthPinning(info) {
		a, err := o.Attr(info.Name)
		if err == nil {
			s.attr(a)
		}
		return err
	}
	s.attrHeader(info)
	switch info.Type {
	case graph.Float32s:
		return withPinned(o, graph.NewKey[[]float32](info.Name), s.float32s)
	case graph.Uint64s:
		return withPinned(o, graph.NewKey[[]uint64](info.Name), s.uint64s)
	default:
		return withPinned(o, graph.NewKey[[]byte](info.Name), s.bytes)
	}
}

func withPinned[E byte | float32 | uint64](o graph.Object, key graph.Key[[]E], use func([]E)) error {
	pinned, err := graph.Pin(key, o)
	if err != nil {
		return err
	}
	defer pinned.Release()
	use(pinned.Data)
	return nil
}
