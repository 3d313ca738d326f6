package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
)

// packer fills changesets from the backlog. It leaves the backlog's contents alone until their rows are stored.
type packer struct {
	*Cursor
	ledger *ledger
	lane   int
	limits Limits
	most   int

	cramped bool // it passes over the bundles that need a new row

	// An object that the round began with is gone. What it owed may now be in its row, which a later bundle has.
	prolonged bool

	made     []*Changeset
	needless []*bundle
	deferred []*bundle
	taken    []*bundle
	loads    []load
	rows     []*row // of one bundle
	outgoing changeset.Row
}

type load struct {
	hash uint64
	*carried
}

func (p *packer) undo() {
	for _, cs := range p.made {
		cs.releaseValues()
	}
	for _, b := range p.taken {
		b.taken = false
	}
	p.made, p.needless, p.deferred, p.taken, p.loads = nil, nil, nil, p.taken[:0], nil
}

func (p *packer) commit() {
	for _, b := range p.taken {
		b.taken = false
	}
	for _, b := range p.needless {
		p.backlog.remove(b)
		p.backlog.close(b)
	}
	for _, b := range p.deferred {
		p.backlog.moveToLargeLane(b)
	}
	if len(p.deferred) != 0 {
		select {
		case p.largeReady <- struct{}{}:
		default:
		}
	}
	for _, cs := range p.made {
		cs.from, cs.Rows = p.ledger.head, cs.writer.Rows()
		for _, b := range cs.bundles {
			p.backlog.remove(b)
		}
		for _, hash := range cs.whole {
			delete(p.whole, hash)
		}
		for _, t := range cs.ties {
			p.tied[p.lane][t.hash] = t
		}
		if cs.Rows != 0 {
			p.lanes[p.lane].ready = append(p.lanes[p.lane].ready, cs)
		}
	}
	for _, l := range p.loads {
		if p.carried[l.hash] = l.carried; l.carried == nil {
			delete(p.carried, l.hash)
		}
	}
	if p.id != 0 && p.hoped == nil {
		p.hoped = append(mvreg.VersionVector{}, p.ledger.head.known()...)
		p.backlog.beginRound()
		p.hopedFrom = p.backlog.round
	} else if p.prolonged {
		p.backlog.beginRound()
	}
	p.endRound()
}

func (p *packer) pack() error {
	if err := p.lookUpIncluded(); err != nil || p.most == 0 || p.backlog.front(p.lane) == nil {
		return err
	}
	cs := p.begin()
	const maxLookedAt = 16 // times the limit, so that a run of needless rows makes no huge transaction
	for _, b := range p.backlog.queues[p.lane] {
		if !b.waitsIn(p.lane) || b.taken {
			continue
		}
		if p.isFull(cs) {
			if len(p.made) == p.most {
				break
			}
			cs = p.begin()
		}
		if len(p.taken)/maxLookedAt >= p.most*max(p.limits.Rows, defaultRows) {
			break
		}
		fits, err := p.add(cs, b)
		if !fits && err == nil && len(p.made) < p.most {
			cs = p.begin()
			fits, err = p.add(cs, b)
		}
		if !fits || err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) lookUpIncluded() error {
	for _, key := range p.included {
		self, _, err := p.ledger.findRow([]byte(key))
		if err != nil {
			return err
		}
		if self != 0 {
			p.backlog.add(self)
			p.whole[hashKey([]byte(key))] = true
		}
	}
	if err := p.ledger.conclude(nil); err != nil {
		return err
	}
	p.included = nil
	return nil
}

func (p *packer) begin() *Changeset {
	writer, _ := writers.Get().(*changeset.Writer)
	if writer == nil {
		writer = new(changeset.Writer)
	}
	writer.NameOf = p.g.spell
	p.made = append(p.made, &Changeset{cursor: p.Cursor, ticket: &ticket{lane: p.lane}, writer: writer})
	return p.made[len(p.made)-1]
}

func (g *Graph) spell(name changeset.Name) (string, error) {
	text, err := g.nameOf(symbol(name))
	if err != nil {
		return "", err
	}
	return text[0], nil
}

func (p *packer) isFull(cs *Changeset) bool {
	return cs.writer.Rows() >= p.limits.Rows || cs.writer.Bytes()+cs.size >= p.limits.Bytes
}

// add puts a bundle where it belongs. It reports false if that would be the next changeset.
func (p *packer) add(cs *Changeset, b *bundle) (fits bool, err error) {
	if err := p.gather(b); err != nil {
		return false, err
	}
	switch {
	case p.cramped && slices.ContainsFunc(p.rows, (*row).isNew):
		for _, r := range p.rows {
			r.changed = r.changed && !r.isNew()
		}
		return true, nil
	case len(p.rows) == 0:
		p.needless = append(p.needless, b)
	case p.lane == smallLane && slices.ContainsFunc(p.rows, p.needsLargeLane):
		p.deferred = append(p.deferred, b)
	default:
		mark, before, loads := cs.writer.Mark(), *cs, len(p.loads)
		for _, r := range p.rows {
			if err := p.encode(cs, r); err != nil {
				return false, err
			}
			if len(p.rows) > 1 {
				cs.ties = append(cs.ties, tie{r.hash, b, cs.ticket})
			}
		}
		if len(cs.bundles) != 0 && (cs.writer.Rows() > p.limits.Rows || cs.writer.Bytes()+cs.size > p.limits.Bytes) {
			cs.writer.Undo(mark)
			(&Changeset{values: cs.values[len(before.values):]}).releaseValues()
			*cs, p.loads = before, p.loads[:loads]
			for _, r := range p.rows {
				r.taken = false
			}
			return false, nil
		}
		cs.bundles = append(cs.bundles, b)
	}
	b.taken, p.taken = true, append(p.taken, b)
	return true, nil
}

// gather absorbs the rows of a bundle, and lists those that the receiver may lack. A row and its object are
// one subject, so where the other of the two is in another bundle, that joins this one.
func (p *packer) gather(b *bundle) error {
	p.rows = p.rows[:0]
	for members, rows := 0, 0; members < len(b.members); {
		for ; members < len(b.members); members++ {
			if err := p.gatherOne(b, b.members[members]); err != nil {
				return err
			}
		}
		for ; rows < len(p.rows); rows++ {
			r := p.rows[rows]
			for _, alias := range [...]object{r.self, r.object, r.stored.object} {
				if p.backlog.pending[alias] != nil {
					p.backlog.extend(b, alias)
				}
			}
			if t, tied := p.tied[smallLane][r.hash]; tied && p.lane == largeLane {
				p.backlog.extend(b, t.bundle.members...)
			}
		}
	}
	return nil
}

func (p *packer) gatherOne(b *bundle, o object) error {
	r, found, err := p.ledger.rowAt(o.ref())
	if found != o && b.round < p.hopedFrom {
		p.prolonged = true
	}
	if r == nil || found != o || r.taken {
		return err
	}
	if err = p.ledger.absorb(r); err == nil && p.lacks(r) {
		r.taken, p.rows = true, append(p.rows, r)
	}
	return err
}

// lacks reports whether the receiver may lack something of an absorbed row.
func (c *Cursor) lacks(r *row) bool {
	if len(r.Siblings) == 0 || r.Kind > changeset.RulesRow || r.Kind == changeset.VersionRow && r.blocked {
		return false
	}
	if len(c.whole) != 0 && c.whole[r.hash] {
		return true
	}
	if r.source == c.peer && c.peer != 0 {
		return false
	}
	for i := range r.Siblings {
		if s := &r.Siblings[i]; !c.known.Covers(s.Vector) && (!c.g.mv || s.Dot.Site != c.peer) {
			return true
		}
	}
	return false
}
