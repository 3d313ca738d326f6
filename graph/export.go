package graph

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Limits bound a changeset. One commit is never split, nor are commits that share a node or an edge,
// so those can make a changeset larger. Zero stands for 256 rows and 256 KiB.
type Limits struct{ Rows, Bytes int }

const (
	defaultRows  = 256
	defaultBytes = 256 << 10

	// largeValue is the most bytes of a value that travels in its row.
	largeValue = 32 << 10
	// Above worthOmitting a value of this site's is not sent twice.
	worthOmitting = 1 << 10
)

// Changeset is a batch of changes for another graph's Apply.
type Changeset struct {
	Data  []byte   // nil if there was nothing to send
	Large [][]byte // the values above 32 KiB, which Data names by their SHA-256
	Rows  int

	*ticket
	cursor  *Cursor
	serial  uint64
	bundles []*bundle
	whole   []uint64
	ties    []tie

	writer *changeset.Writer // until it is handed out
	from   head
	values []pinnedValue
	size   int // of those
}

// ticket is what a cursor remembers of a changeset.
type ticket struct {
	lane int
	fate fate
}

// tie is a row that is on its way together with others. The other lane must not overtake with it alone.
type tie struct {
	hash   uint64
	bundle *bundle
	by     *ticket
}

type fate uint8

const (
	prepared fate = iota
	inFlight
	acknowledged
	rewound
)

type pinnedValue struct {
	pin  shm.Pin
	data []byte
}

func (cs *Changeset) releaseValues() {
	for i := range cs.values {
		cs.values[i].pin.Release()
	}
	cs.values = nil
}

// carried is the last state of a row with long values that has been sent.
type carried struct {
	vector mvreg.VersionVector
	by     *ticket
}

// Export returns the next changes that have no large value. It never waits.
func (c *Cursor) Export(limits Limits) (*Changeset, error) { return c.export(smallLane, limits) }

// ExportLarge returns the next changes that Export has left to it.
func (c *Cursor) ExportLarge(limits Limits) (*Changeset, error) { return c.export(largeLane, limits) }

var writers sync.Pool

func (c *Cursor) export(lane int, limits Limits) (*Changeset, error) {
	limits = Limits{cmp.Or(max(limits.Rows, 0), defaultRows), cmp.Or(max(limits.Bytes, 0), defaultBytes)}
	cs, header, values, err := c.handOut(lane, limits)
	if cs == nil {
		return &Changeset{}, err
	}
	// Outside the mutex, so that the other lane need not wait for the hashing.
	for i := range values {
		value := bytes.Clone(values[i].data)
		values[i].pin.Release()
		cs.Large, header.Large = append(cs.Large, value), append(header.Large, sha256.Sum256(value))
	}
	cs.Data = cs.writer.Finish(make([]byte, 0, cs.writer.Bytes()+256), &header)
	cs.writer.NameOf = nil
	writers.Put(cs.writer)
	cs.writer = nil
	return cs, nil
}

func (c *Cursor) handOut(in int, limits Limits) (cs *Changeset, header changeset.Header, values []pinnedValue, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lane := &c.lanes[in]
	if err = c.err(); err == nil && len(lane.ready) == 0 && (in == smallLane || c.waitsIn(in)) {
		err = c.prepare(in, limits, 1)
	}
	if err != nil || len(lane.ready) == 0 {
		return nil, header, nil, err
	}
	cs = lane.ready[0]
	lane.ready = slices.Delete(lane.ready, 0, 1)
	lane.serial++
	header = c.header(&cs.from)
	header.Trail.Lane, header.Trail.Serial, header.Trail.Previous, header.Trail.Reached = in, lane.serial, lane.previous, changeset.Reached{}
	if !bytes.Equal(c.toldSites, cs.from.sites) {
		header.Sites, c.toldSites = cs.from.otherSites(), cs.from.sites
	}
	cs.serial, cs.fate, lane.previous, lane.inFlight = lane.serial, inFlight, lane.serial, append(lane.inFlight, cs)
	values, cs.values = cs.values, nil
	return cs, header, values, nil
}

var errStaleView = errors.New("the view is from before the feed was restarted")

// prepare brings the backlog up to date, and makes up to so many changesets of one instant.
func (c *Cursor) prepare(lane int, limits Limits, most int) error {
	p := packer{Cursor: c, lane: lane, limits: limits}
	err := errStaleView
	for errors.Is(err, errStaleView) {
		restarted := c.tail.owed != scanNothing
		if restarted {
			c.tail.feed.Restart()
		}
		err = c.g.absorbInView(c.ledger, func(l *ledger) error {
			if p.undo(); l.head.site.ID != c.site {
				return errOwnSiteChanged
			}
			p.ledger, p.most = l, most
			scanning := c.tail.owed != scanNothing
			if current, err := c.catchUp(l, restarted); !current {
				return cmp.Or(err, errStaleView)
			}
			if scanning && lane == smallLane { // the next view may need another scan, so get the most out of this one
				p.most *= min(1+c.tail.scanned/16/max(limits.Rows, 1), maxPrepared)
			}
			c.known = c.known.Join(c.g.exchange.senders.seenBy(c.peer))
			return p.pack()
		})
	}
	if err != nil {
		p.undo()
		return err
	}
	p.commit()
	return nil
}

const maxPrepared = 64

// packer fills changesets from the backlog. It leaves the backlog's contents alone until their rows are stored.
type packer struct {
	*Cursor
	ledger *ledger
	lane   int
	limits Limits
	most   int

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

// delivery is what a changeset needs to do about a value.
type delivery uint8

const (
	mustCarry delivery = iota
	mayOmit
	mayOmitInLargeLane // an earlier changeset of that lane has it
)

func (p *packer) deliveryOf(r *row, entry *changeset.Entry) delivery {
	size, isOwn := len(entry.Value.Data), entry.Dot.Site == p.site
	if r.Kind > changeset.EdgeRow || entry.Key == changeset.Self && p.g.mv || len(p.whole) != 0 && p.whole[r.hash] ||
		p.g.mv && size <= largeValue && (size <= worthOmitting || !isOwn) {
		return mustCarry
	}
	if p.known.Contains(entry.Dot) || entry.Dot.Site == p.peer {
		return mayOmit
	}
	switch last := p.carried[r.hash]; {
	case last == nil || last.by.fate == rewound || !last.vector.Contains(entry.Dot):
		return mustCarry
	case last.by.fate == acknowledged || last.by.lane == smallLane && p.lane == smallLane:
		return mayOmit
	case last.by.lane == largeLane:
		return mayOmitInLargeLane
	default:
		return mustCarry
	}
}

func (p *packer) needsLargeLane(r *row) (needs bool) {
	_, needs = p.tied[largeLane][r.hash]
	r.visitEntries(func(entry *changeset.Entry) {
		if size := len(entry.Value.Data); size > worthOmitting && entry.Key != changeset.Self {
			d := p.deliveryOf(r, entry)
			needs = needs || size > largeValue && d != mayOmit
		}
	})
	return needs
}

func (p *packer) encode(cs *Changeset, r *row) error {
	hasLong := false
	r.visitEntries(func(entry *changeset.Entry) { hasLong = hasLong || len(entry.Value.Data) > worthOmitting })
	if len(p.whole) != 0 && p.whole[r.hash] {
		cs.whole = append(cs.whole, r.hash)
	}
	if hasLong && r.Kind <= changeset.EdgeRow {
		p.loads = append(p.loads, load{r.hash, &carried{slices.Clone(r.view().Vector), cs.ticket}})
	} else if len(p.carried) != 0 && p.carried[r.hash] != nil {
		p.loads = append(p.loads, load{hash: r.hash})
	}
	byStamps := !p.g.mv && r.Kind <= changeset.EdgeRow
	if !hasLong && !byStamps {
		return cs.writer.Add(&r.Row)
	}
	p.outgoing = r.Row
	p.outgoing.Siblings = p.ledger.decoder.Clone(r.Siblings)
	for i := range p.outgoing.Siblings {
		s := &p.outgoing.Siblings[i]
		*s = p.ledger.decoder.CloneRecord(s)
		s.Shown, s.Kept = p.trim(cs, r, s.Shown, byStamps), p.trim(cs, r, s.Kept, byStamps)
	}
	return cs.writer.Add(&p.outgoing)
}

// trim leaves out what the receiver has: whole entries under LWW, and else values. It takes the large values apart.
func (p *packer) trim(cs *Changeset, r *row, entries []changeset.Entry, byStamps bool) []changeset.Entry {
	left := entries[:0]
	for i := range entries {
		cell, d := &entries[i].Value, p.deliveryOf(r, &entries[i])
		omitted := d == mayOmit || d == mayOmitInLargeLane && p.lane == largeLane
		switch {
		case omitted && byStamps && (entries[i].Key == changeset.Self || p.known.Contains(entries[i].Dot)):
			continue
		case omitted:
			cell.Form, cell.Size, cell.Ref = changeset.Known, uint32(len(cell.Data)), 0
		case len(cell.Data) > largeValue && entries[i].Key != changeset.Self:
			cs.values, cs.size = append(cs.values, p.hold(r, &entries[i])), cs.size+len(cell.Data)
			cell.Form, cell.Size, cell.Ref = changeset.Hashed, uint32(len(cell.Data)), uint64(len(cs.values)-1)
		}
		left = append(left, entries[i])
	}
	return left
}

// hold keeps a value beyond the view.
func (p *packer) hold(r *row, entry *changeset.Entry) pinnedValue {
	if i, found := r.record.search(symbol(entry.Key)); found && entry.Value.Form == changeset.Placed {
		if f, ok := r.record.field(i); ok && f.isBlob() {
			if pin, err := p.g.seg.Pin(f.blob()); err == nil {
				return pinnedValue{pin, entry.Value.Data}
			}
		}
	}
	return pinnedValue{data: bytes.Clone(entry.Value.Data)}
}
