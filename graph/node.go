package graph

import (
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/shm"
)

// Node is a handle to a node: small, cheap to copy, and safe to keep. Once the node has been deleted,
// its methods return ErrNotFound. Compare nodes by ID.
type Node struct{ handle }

// ID returns the node's id. It changes only where hosts have given one name two ids, or one id two names.
func (n Node) ID() uint64 {
	if n.scope != nil && n.scope.g.seg.Flags()&hasRenumbered != 0 {
		if now := n.scope.work.Load().nodeAt(n.object.ref()); now.object == n.object {
			return now.identity
		}
	}
	return n.identity
}

// Name returns the node's name, or "" if the node has been deleted or the graph closed.
func (n Node) Name() (name string) {
	if n.read(0, func(_ *work, p parts) error { name = string(p.name()); return nil }) != nil {
		return ""
	}
	return name
}

// NodeCopy is a whole node at one instant.
type NodeCopy struct {
	ID         uint64
	Name, Type string
	Owner      uint32 // the id of the agent with which the node goes, or 0
	Attrs      []Attr // by name
}

// Copy returns a copy of the node, large values included.
func (n Node) Copy() (c NodeCopy, err error) {
	err = n.read(allAttrs, func(w *work, p parts) (err error) {
		c.Name, c.Owner = string(p.name()), p.owner().ID()
		c.Attrs, err = w.copyAttrs(p)
		return err
	})
	if err == nil {
		c.ID = n.ID()
		c.Type, err = n.typeName()
	}
	if err != nil {
		return NodeCopy{}, err
	}
	return c, nil
}

// firstAutomaticID is above the small ids that people write in files, so that those still load.
const firstAutomaticID = 1_000_000

// maxCountedID is the highest id that the automatic ones are kept above. DSR's own ids are higher still,
// and following them would make every later id unreadable.
const maxCountedID = 1 << 40

// firstID is where the automatic ids begin. Each MV graph has a range of its own, one of a million, so that hosts
// seldom pick the same id. The ranges end below 2^53, where JSON's numbers stop being exact.
func (g *Graph) firstID() uint64 {
	if !g.mv {
		return firstAutomaticID
	}
	return (1_000+g.seg.Salt()%899_000)*idsPerSite + firstAutomaticID
}

const idsPerSite = 10_000_000_000

// keepIDsAbove keeps the automatic ids from repeating one that was given explicitly.
func (g *Graph) keepIDsAbove(id uint64) {
	if first := g.firstID(); id >= first && (id <= maxCountedID || g.mv && id-first < idsPerSite) {
		g.seg.RaiseCounter(automaticIDs, id-first+1)
	}
}

// InsertNode adds a node and gives it an id that the graph has not given before. If the name is taken it fails
// with ErrExists.
func (s *scope) InsertNode(name, typ string, attrs ...Attr) (Node, error) {
	return s.insertNode(0, true, name, typ, attrs)
}

// InsertNodeWithID is InsertNode with the caller's id. If that is taken it fails with ErrExists.
func (s *scope) InsertNodeWithID(id uint64, name, typ string, attrs ...Attr) (Node, error) {
	return s.insertNode(id, false, name, typ, attrs)
}

func (s *scope) insertNode(id uint64, automatic bool, name, typ string, attrs []Attr) (Node, error) {
	if err := checkName("node name", name); err != nil {
		return Node{}, err
	}
	var h handle
	err := s.write(shm.NeedRoom, func(w *work) error {
		sym, err := w.g.intern(typ, nil)
		if err != nil {
			return err
		}
		q := wantName(nodesByName, kindNode, name)
		if _, taken, err := w.search(&q); err != nil {
			return err
		} else if taken {
			return fmt.Errorf("node %s: %w", quote(name), ErrExists)
		}
		for taken := true; taken; {
			if automatic {
				id = w.g.firstID() + w.seg.Counter(automaticIDs).Add(1) - 1
			}
			q = wantID(id)
			if _, taken, err = w.search(&q); err != nil {
				return err
			} else if taken && !automatic {
				return fmt.Errorf("node with id %d: %w", id, ErrExists)
			}
		}
		if !automatic {
			w.g.keepIDsAbove(id)
		}
		shape := newShape(kindNode, sym, len(name))
		e, err := w.create(heading{shape: shape, identity: id, name: shm.StringBytes(name)}, attrs)
		if err == nil {
			h = newHandle(s, e.Ref, e.Birth, shape, id)
		}
		return err
	})
	if err != nil {
		return Node{}, err
	}
	return Node{h}, nil
}

// edgeBatch is the most edges that one transaction deletes on a node's behalf.
const edgeBatch = 16

// DeleteNode deletes a node and its edges, all at one instant.
func (s *scope) DeleteNode(n Node) error {
	return s.write(shm.NeedDelete, func(w *work) error {
		e, p, err := w.open(n.handle)
		if err != nil {
			return err
		}
		return w.deleteNode(e, p)
	})
}

// deleteNode leaves a node with many edges dying: gone for every reader, as are its edges, but still there for
// clearDying, so that no transaction has to be as large as a hub. But a ledger must learn of all in one commit.
func (w *work) deleteNode(e *shm.Entry, p parts) error {
	var buffer [edgeBatch + 1]shm.Ref
	edges, err := w.edgesAt(e.Ref, buffer[:0])
	if err == nil && len(edges) > edgeBatch && w.flags != 0 {
		edges, err = w.allEdgesAt(e.Ref)
	}
	if err != nil {
		return err
	}
	if err := w.unlink(e.Ref, p); err != nil {
		return err
	}
	if len(edges) > edgeBatch && w.flags == 0 {
		w.doomed = true
		words := w.txn.Edit(e, fixedWords)
		words[0] = uint64(newShape(kindDying, p.typ(), 0))
		return w.link(e.Ref, parts{shape(words[0]), words})
	}
	w.txn.Delete(e)
	return w.deleteEdges(edges)
}

// edgesAt fills a buffer, as far as it goes, with the edges that touch a node. A loop appears twice.
func (w *work) edgesAt(node shm.Ref, edges []shm.Ref) ([]shm.Ref, error) {
	for _, ix := range [...]index{edgesOut, edgesIn} {
		if len(edges) == cap(edges) {
			break
		}
		err := w.scan(ix, group(uint32(node)), func(key uint64) bool {
			edges = edges[:len(edges)+1]
			edges[len(edges)-1] = shm.Ref(key)
			return len(edges) < cap(edges)
		})
		if err != nil {
			return nil, err
		}
	}
	return edges, nil
}

func (w *work) allEdgesAt(node shm.Ref) (edges []shm.Ref, err error) {
	for _, ix := range [...]index{edgesOut, edgesIn} {
		err = errors.Join(err, w.scan(ix, group(uint32(node)), func(key uint64) bool {
			edges = append(edges, shm.Ref(key))
			return true
		}))
	}
	return edges, err
}
