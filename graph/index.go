package graph

import (
	"context"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/shm"
)

// index is one of the graph's sets of keys, each a B+tree under a root that never moves.
// A key is a group (32 bits) and the Ref of an object (32 bits), so a look-up is a scan of one group.
type index uint8

// The indexes, each with its group.
const (
	nodesByName   index = iota // a hash of the name
	nodesByID                  // a hash of the id
	nodesByType                // the type's symbol
	edgesByKey                 // a hash of both ends and the type
	edgesOut                   // the Ref of the node that the edge leaves
	edgesIn                    // the Ref of the node that it enters
	edgesByType                // the type's symbol
	ownedNodes                 // the owner's Holder
	dyingNodes                 // 0
	symbolsByName              // a hash of the name
	symbolsByID                // the symbol
	rowsByKey                  // a hash of the row's key
	rowsByName                 // a hash of the name of each end of a waiting edge, or of the node of a version
	tombstones                 // the number of the burial
	conflicted                 // 0
	indexCount
)

// headRoot is the root that names the ledger's head. Format version 1 has neither it nor the indexes of rows.
const headRoot = indexCount

func (ix index) isHashed() bool {
	return ix == nodesByName || ix == edgesByKey || ix == symbolsByName || ix == rowsByKey || ix == rowsByName
}

// span is a range of keys, with both ends.
type span struct{ first, last uint64 }

var everyKey = span{0, math.MaxUint64}

func group(g uint32) span { return span{uint64(g) << 32, uint64(g)<<32 | math.MaxUint32} }

func hashName(name string) uint32 { return uint32(xxhash.Sum64String(name) >> 32) }

func hashBytes(name []byte) uint32 { return uint32(xxhash.Sum64(name) >> 32) }

// hashID keeps ids that were made one after another together.
func hashID(id uint64) uint32 { return uint32(id) + uint32(id>>32)*0x9e3779b1 }

func hashEdge(ends uint64, typ symbol) uint32 {
	return uint32((ends ^ uint64(typ)*0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15 >> 32)
}

// listing is one place where an object is indexed.
type listing struct {
	index index
	group uint32
}

// listings returns every place where an object belongs.
func listings(p parts) (all [4]listing, n int) {
	switch p.kind() {
	case kindNode:
		all = [...]listing{
			{nodesByName, hashBytes(p.name())}, {nodesByID, hashID(p.identity())},
			{nodesByType, uint32(p.typ())}, {ownedNodes, uint32(p.owner())},
		}
		if n = 3; p.owner() != 0 {
			n++
		}
	case kindEdge:
		from, to := p.ends()
		all, n = [...]listing{
			{edgesByKey, hashEdge(p.identity(), p.typ())}, {edgesOut, uint32(from)}, {edgesIn, uint32(to)},
			{edgesByType, uint32(p.typ())},
		}, 4
	case kindRow:
		if l, ok := labelOf(p.words); ok {
			return l.listings()
		}
	case kindDying:
		all[0], n = listing{dyingNodes, 0}, 1
	case kindSymbol:
		all[0], all[1], n = listing{symbolsByName, hashBytes(p.name())}, listing{symbolsByID, uint32(p.identity())}, 2
	}
	return all, n
}

func (l listing) key(ref shm.Ref) uint64 { return uint64(l.group)<<32 | uint64(ref) }

// link lists an object in its indexes.
func (w *work) link(ref shm.Ref, p parts) error {
	all, n := listings(p)
	for _, l := range all[:n] {
		w.insertKey(l.index, l.key(ref))
	}
	return w.txn.Err()
}

// unlink undoes link.
func (w *work) unlink(ref shm.Ref, p parts) error {
	all, n := listings(p)
	for _, l := range all[:n] {
		w.removeKey(l.index, l.key(ref))
	}
	return w.txn.Err()
}

func formatRoots(seg *shm.Segment, host string) (roots [shm.Roots]shm.Ref, err error) {
	home, err := seg.Home()
	if err != nil {
		return roots, err
	}
	err = newGraph(seg, "", host).transact(context.Background(), shm.Policy{}, func(w *work) error {
		for ix := range indexCount {
			if e := w.createPage(ix, 0, everyKey, nil); e != nil {
				roots[ix] = e.Ref
			}
		}
		first := head{home: home, site: newSite(host)}
		if e := w.txn.Create(labelWords); e != nil {
			roots[headRoot] = e.Ref
			w.fillRow(e, label{state: state(headRow)}, first.append(nil))
		}
		return w.txn.Err()
	})
	return roots, err
}

func isListed(p parts, l listing) bool {
	all, n := listings(p)
	return slices.Contains(all[:n], l)
}
