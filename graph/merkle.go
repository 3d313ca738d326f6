package graph

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"strconv"

	"github.com/shmgraph/shmgraph/shm"
)

// Digest is equal at two sites if what it stands for is. That of nothing is zero. It tells accidents, not forgeries.
type Digest [16]byte

func digestOf(words [2]uint64) (d Digest) {
	binary.LittleEndian.PutUint64(d[:], words[0])
	binary.LittleEndian.PutUint64(d[8:], words[1])
	return d
}

// Branch is a place in a Merkle tree: up to 16 hexadecimal digits, with which the hashes of its keys begin.
// The root is "". Anything else has nothing under it.
type Branch string

// Leaf is a row of a Merkle tree. Its Digest covers its Key, which is for Cursor.Include.
type Leaf struct {
	Key    string
	Digest Digest
}

// Merkle is a radix-16 tree of the digests of all that a graph exchanges, at one instant. Tombstones are not in it.
type Merkle struct {
	leaves []merkleLeaf // by hash
	keys   []byte
	sums   [][2]uint64 // of the leaves before each
}

type merkleLeaf struct {
	hash       uint64
	digest     [2]uint64
	start, end int // of its key
}

// Root returns the root of the Merkle tree at once, without the local writes that no cursor has exported yet.
func (g *Graph) Root() (Digest, error) {
	if err := g.settleSite(); err != nil {
		return Digest{}, err
	}
	h, err := g.head()
	return digestOf(h.root), err
}

// Merkle builds the tree, which takes time and memory in proportion to the graph.
func (g *Graph) Merkle() (*Merkle, error) {
	if err := g.absorbAll(); err != nil {
		return nil, err
	}
	m := new(Merkle)
	err := g.viewUntilDone(func(view *scope) error {
		w := view.work.Load()
		m.leaves, m.keys = m.leaves[:0], m.keys[:0]
		return w.conclude(w.scan(rowsByKey, everyKey, func(key uint64) bool {
			words, _, _ := w.peek(shm.Ref(key), 0)
			if l, body, ok := w.bodyOf(words); ok && l.digest != [2]uint64{} {
				start := len(m.keys)
				m.keys = appendRowKey(m.keys, l.state.kind(), keyIn(body))
				m.leaves = append(m.leaves, merkleLeaf{l.hash, l.digest, start, len(m.keys)})
			}
			return true
		}))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(m.leaves, func(a, b merkleLeaf) int { return cmp.Compare(a.hash, b.hash) })
	m.sums = make([][2]uint64, len(m.leaves)+1)
	for i := range m.leaves {
		m.sums[i+1] = xor(m.sums[i], m.leaves[i].digest)
	}
	return m, nil
}

// under returns which leaves a branch has.
func (m *Merkle) under(b Branch) (start, end int) {
	if b == "" {
		return 0, len(m.leaves)
	}
	prefix, err := strconv.ParseUint(string(b), 16, 64)
	if err != nil || len(b) > 16 {
		return 0, 0
	}
	rest := uint(64 - 4*len(b))
	start = sort.Search(len(m.leaves), func(i int) bool { return m.leaves[i].hash>>rest >= prefix })
	return start, sort.Search(len(m.leaves), func(i int) bool { return m.leaves[i].hash>>rest > prefix })
}

func (m *Merkle) digest(b Branch) Digest {
	start, end := m.under(b)
	return digestOf(xor(m.sums[start], m.sums[end]))
}

// Root returns the digest of everything.
func (m *Merkle) Root() Digest { return m.digest("") }

// Children returns the digests of the branches that are one digit longer.
func (m *Merkle) Children(b Branch) (children [16]Digest) {
	for i := range children {
		children[i] = m.digest(b + Branch(strconv.FormatInt(int64(i), 16)))
	}
	return children
}

// Count returns how many leaves a branch has.
func (m *Merkle) Count(b Branch) int {
	start, end := m.under(b)
	return end - start
}

// Leaves lists the leaves of a branch.
func (m *Merkle) Leaves(b Branch) []Leaf {
	start, end := m.under(b)
	leaves := make([]Leaf, end-start)
	for i, leaf := range m.leaves[start:end] {
		leaves[i] = Leaf{string(m.keys[leaf.start:leaf.end]), digestOf(leaf.digest)}
	}
	return leaves
}
