package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/shm"
)

// Accounts divide the bytes of a segment by use. The others add up to Total.
type Accounts = shm.Accounts

// Report is what Check found.
type Report struct {
	Nodes, Edges int
	Bytes        Accounts
	Problems     []string // at most 100
}

// Check verifies every structure of the segment and accounts for every byte. Other agents may go on working.
// In a sound graph it also reclaims what dead agents held. If it finds a problem,
// its error wraps ErrDamaged.
func (g *Graph) Check() (Report, error) {
	if err := g.seg.Hold(); err != nil {
		return Report{}, err
	}
	defer g.seg.Drop()
	// Reclaiming trusts the structures, so it must not run on damaged ones.
	report, err := g.verify()
	if err != nil || report.Bytes.Leaked == 0 && !g.upkeepOwed() {
		return report, err
	}
	g.seg.Reclaim()
	g.upkeep()
	return g.verify()
}

func (g *Graph) upkeepOwed() bool {
	return g.seg.SweepOwed() || !g.direct.isEmpty(dyingNodes) ||
		g.seg.Members() != g.reapedAt.Load() && !g.direct.isEmpty(ownedNodes)
}

func (g *Graph) verify() (Report, error) {
	findings, err := g.seg.Audit()
	if err != nil {
		return Report{}, err
	}
	var c checker
	err = g.viewUntilDone(func(view *scope) error {
		c = checker{work: view.work.Load(), Findings: findings}
		c.Problems = slices.Clone(c.Problems)
		c.checkGraph()
		return nil
	})
	report := Report{c.nodes, c.edges, findings.Accounts, c.Problems}
	if err == nil && len(c.Problems) != 0 {
		err = fmt.Errorf("%w: %s", ErrDamaged, c.Problems[0])
	}
	return report, err
}

// checker verifies the graph in a view. Every key must lead to an object that belongs under it, and there must be
// as many keys as objects that belong in each index; so every object is listed just where it should be.
type checker struct {
	*work
	shm.Findings
	nodes, edges int
	pages        int             // in trees, less those among all objects
	keys         [indexCount]int // likewise
	symbols      symbol
	sums         head // of the rows
	decoder      changeset.Decoder
}

func (c *checker) checkGraph() {
	for ix := range indexCount {
		if ix >= rowsByKey && !c.g.hasHead() {
			break
		}
		root, _ := c.glance(c.g.roots[ix])
		level := 0
		if len(root) != 0 {
			level = root.level()
		}
		c.checkPage(ix, c.g.roots[ix], level, everyKey)
	}
	c.symbols = symbol(c.keys[symbolsByID])
	c.seg.EachRef(func(ref shm.Ref) {
		if r, _, _ := c.peek(ref, 0); r != nil && !c.Enough() {
			c.checkObject(ref, r)
		}
	})
	c.checkHead()
	if c.pages != 0 {
		c.Report("%d index pages are in no index", -c.pages)
	}
	for ix, surplus := range c.keys {
		if surplus != 0 {
			c.Report("index %d is off by %d keys", ix, surplus)
		}
	}
}

func (c *checker) checkPage(ix index, ref shm.Ref, level int, keys span) {
	p, _ := c.glance(ref)
	if c.Enough() || !p.holds(ix, level, keys.first) || p.span() != keys || len(p.items()) > 2*maxChildren {
		c.Report("index %d: page %d is not the one that its parent expects", ix, ref)
		return
	}
	c.pages++
	items, step := p.items(), 1+min(level, 1) // not from p, which changes if the view is revoked
	for at := 0; at < len(items); at += step {
		key := items[at]
		if key < keys.first || key > keys.last || at > 0 && key <= items[at-step] || at == 0 && level > 0 && key != keys.first {
			c.Report("index %d: page %d has keys out of order", ix, ref)
			return
		}
		if level == 0 {
			c.checkKey(ix, key)
			continue
		}
		child := span{key, keys.last}
		if at+step < len(items) {
			child.last = items[at+step] - 1
		}
		c.checkPage(ix, shm.Ref(items[at+1]), level-1, child)
	}
}

func (c *checker) checkKey(ix index, key uint64) {
	c.keys[ix]++
	r, _, _ := c.peek(shm.Ref(key), 0)
	if p, ok := r.parse(); !ok || !isListed(p, listing{ix, uint32(key >> 32)}) {
		c.Report("index %d lists object %d, which does not belong there", ix, shm.Ref(key))
	}
}

func (c *checker) checkObject(ref shm.Ref, r record) {
	if len(r) != 0 && shape(r[0]).kind() == kindIndex {
		c.pages--
		return
	}
	p, ok := r.parse()
	if !ok {
		p = parts{} // which belongs in no index
	}
	all, n := listings(p)
	if n == 0 && ref != c.g.roots[headRoot] {
		c.Report("object %d is malformed", ref)
		return
	}
	for _, l := range all[:n] {
		c.keys[l.index]--
	}
	if err := c.checkRecord(ref, p); err != nil {
		c.Report("object %d: %v", ref, err)
	}
}

func (c *checker) known(sym symbol) bool { return sym != 0 && sym <= c.symbols }

func (c *checker) checkRecord(ref shm.Ref, p parts) error {
	switch p.kind() {
	case kindSymbol:
		if p.identity() > maxSymbol || !c.known(symbol(p.identity())) {
			return errors.New("the symbols are not numbered from 1 up")
		}
		return c.checkUnique(ref, wantName(symbolsByName, kindSymbol, string(p.name())),
			wanted{listing: listing{symbolsByID, uint32(p.identity())}, kind: kindSymbol, identity: p.identity()})
	case kindRow:
		return c.checkRow(ref)
	case kindNode:
		c.nodes++
		return errors.Join(c.checkAttrs(p), c.checkUnique(ref, wantName(nodesByName, kindNode, string(p.name())), wantID(p.identity())))
	case kindEdge:
		from, to := p.ends()
		for _, end := range [...]shm.Ref{from, to} {
			if r, _, _ := c.peek(end, 0); len(r) == 0 || shape(r[0]).kind() != kindNode && shape(r[0]).kind() != kindDying {
				return errors.New("the edge ends at no node")
			}
		}
		if c.endsExist(p.identity()) {
			c.edges++
		}
		return errors.Join(c.checkAttrs(p), c.checkUnique(ref, wantEdge(p.identity(), p.typ())))
	}
	return nil
}

func (c *checker) checkUnique(ref shm.Ref, queries ...wanted) error {
	for _, q := range queries {
		if h, _, _ := c.search(&q); h.object.ref() != ref {
			return fmt.Errorf("a look-up in index %d does not lead to it", q.index)
		}
	}
	return nil
}

func (c *checker) checkAttrs(p parts) error {
	if !c.known(p.typ()) {
		return errors.New("its type has no name")
	}
	end, last, hasBlobs := p.valuesStart(), symbol(0), false
	for i := range p.count() {
		f, ok := p.field(i)
		switch {
		case !ok || f.pending() || !f.typ().isShort() && f.offset() != end:
			return fmt.Errorf("attribute %d is malformed", i)
		case f.symbol() <= last || !c.known(f.symbol()):
			return fmt.Errorf("attribute %d has no name, or is out of order", i)
		case f.isBlob() && !c.seg.BlobFits(f.blob(), f.bytes()):
			return fmt.Errorf("attribute %d is longer than its block", i)
		}
		end, last, hasBlobs = end+f.valueWords(), f.symbol(), hasBlobs || f.isBlob()
	}
	if end != p.notesStart() || !p.hasSoundNotes() || hasBlobs != (p.shape&flagBlobs != 0) {
		return errors.New("its attributes do not match its shape")
	}
	return nil
}
