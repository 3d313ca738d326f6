package graph

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Cursor turns a graph's changes into changesets for one receiver. It never holds up a writer, sends only the latest
// state of what has changed, and moves only by Ack. It passes on what came from third sites, and does not send
// back what came from the receiver. It is safe for concurrent use.
//
// It has two lanes, so that small changes need not wait for large values. Export finds the commits that have those,
// and leaves them to ExportLarge. The receiver should apply each lane in order.
type Cursor struct {
	g          *Graph
	id         uint64 // 0 if it did not begin with everything
	site, peer mvreg.SiteID
	done       chan struct{}
	largeReady chan struct{}

	sleeping sync.Mutex // held while the bell is in use
	bell     *shm.Bell

	mu      sync.Mutex
	closed  bool
	tail    tail
	backlog backlog
	lanes   [changeset.Lanes]cursorLane
	ledger  *ledger

	known     mvreg.VersionVector // writes that the receiver has had
	hoped     mvreg.VersionVector // that it will have had at the end of the backlog's round
	hopedFrom uint64              // the round for which that was first noted
	reached   changeset.Reached
	toldSites []byte
	included  []string            // keys that have yet to be looked up
	whole     map[uint64]bool     // by the hash of the key: rows of which nothing may be left out
	carried   map[uint64]*carried // by the same
	tied      [changeset.Lanes]map[uint64]tie
}

type cursorLane struct {
	ready    []*Changeset // prepared, but not handed out
	inFlight []*Changeset
	// serial is the last one given out, previous the last that still counts, and acked the last before any gap.
	serial, previous, acked uint64
}

// Position returns what the graph has had, for another graph's Changes.
func (g *Graph) Position() ([]byte, error) {
	if err := g.settleSite(); err != nil {
		return nil, err
	}
	h, err := g.head()
	if err != nil {
		return nil, err
	}
	return changeset.AppendVector(wire.AppendWord([]byte{changeset.FormatVersion}, h.site.ID), h.known()), nil
}

// Changes returns a cursor, which the caller must Close, that begins with all that the graph at a Position lacks.
// With no position it begins with everything, and its changesets suit any graph.
func (g *Graph) Changes(since []byte) (*Cursor, error) {
	c := &Cursor{id: max(rand.Uint64(), 1)}
	if len(since) != 0 {
		in := wire.NewReader(since[1:])
		if c.peer, c.known = mvreg.SiteID(in.Word()), changeset.ReadVector(&in); since[0] != changeset.FormatVersion || in.End() != nil {
			return nil, fmt.Errorf("%w: that is no position of a graph", ErrInvalid)
		}
	}
	c.tail.owed = scanAll
	return c.start(g)
}

// ChangesFromNow is Changes for only what changes from now on.
func (g *Graph) ChangesFromNow() (*Cursor, error) { return new(Cursor).start(g) }

func (c *Cursor) start(g *Graph) (*Cursor, error) {
	if err := g.beginLedger(); err != nil {
		return nil, err
	}
	if err := g.noticeRollback(c.known); err != nil {
		return nil, err
	}
	c.g, c.ledger, c.done, c.largeReady = g, g.takeLedger(), make(chan struct{}), make(chan struct{}, 1)
	c.backlog.pending, c.whole, c.carried = map[object]*bundle{}, map[uint64]bool{}, map[uint64]*carried{}
	c.tied, c.tail.feed = [...]map[uint64]tie{{}, {}}, g.seg.Feed()
	err := g.viewLedger(c.ledger, func(l *ledger) error {
		c.site = l.head.site.ID
		c.tail.reach(l)
		return nil
	})
	if err == nil {
		c.bell, err = g.seg.Bell(shm.Interest{}, false, false)
	}
	if err != nil {
		return nil, err
	}
	if err := g.addSleeper(c); err != nil {
		c.shut()
		return nil, err
	}
	return c, nil
}

// Close ends the cursor. A call that is waiting returns ErrClosed.
func (c *Cursor) Close() error {
	c.g.endSleeper(c)
	return nil
}

func (c *Cursor) shut() {
	c.mu.Lock()
	closed := c.closed
	c.closed = true
	c.mu.Unlock()
	if closed {
		return
	}
	close(c.done)
	c.bell.Ring()
	c.sleeping.Lock()
	defer c.sleeping.Unlock()
	c.bell.Close()
}

// Wait sleeps until Export may have something, or ctx ends.
func (c *Cursor) Wait(ctx context.Context) error {
	c.sleeping.Lock()
	defer c.sleeping.Unlock()
	if has, err := c.hasWork(); has || err != nil {
		return err
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, c.bell.Ring)()
	}
	defer c.bell.Disarm()
	for {
		c.bell.Arm()
		if has, err := c.hasWork(); has || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		c.bell.Sleep()
	}
}

func (c *Cursor) err() error {
	if c.closed {
		return ErrClosed
	}
	return c.g.seg.Err()
}

func (c *Cursor) hasWork() (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.err(); err != nil {
		return false, err
	}
	return c.waitsIn(smallLane) || len(c.included) != 0 || c.tail.hasNews(c.peer), nil
}

func (c *Cursor) waitsIn(lane int) bool {
	return len(c.lanes[lane].ready) != 0 || c.backlog.front(lane) != nil
}

// WaitLarge sleeps until ExportLarge may have something, or ctx ends.
func (c *Cursor) WaitLarge(ctx context.Context) error {
	for {
		c.mu.Lock()
		has, err := c.waitsIn(largeLane), c.err()
		c.mu.Unlock()
		if has || err != nil {
			return err
		}
		select {
		case <-c.largeReady:
		case <-c.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wake must be called with the mutex held.
func (c *Cursor) wake() {
	if !c.closed {
		c.bell.Ring()
	}
}

// Ack says that the receiver has applied a changeset. It does nothing for one from before a Rewind.
func (c *Cursor) Ack(applied *Changeset) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if applied == nil || applied.cursor != c || applied.fate != inFlight {
		return
	}
	c.decide(applied, acknowledged)
	for _, b := range applied.bundles {
		c.backlog.close(b)
	}
	lane := &c.lanes[applied.lane]
	for len(lane.inFlight) != 0 && lane.inFlight[0].fate == acknowledged {
		lane.acked = lane.inFlight[0].serial
		lane.inFlight = slices.Delete(lane.inFlight, 0, 1)
	}
	c.endRound()
}

func (c *Cursor) decide(cs *Changeset, f fate) {
	cs.fate = f
	for _, t := range cs.ties {
		if c.tied[cs.lane][t.hash].by == cs.ticket {
			delete(c.tied[cs.lane], t.hash)
		}
	}
}

// endRound notes how far the receiver has come, once it has all that was waiting when the round began.
func (c *Cursor) endRound() {
	if c.hoped == nil || c.backlog.owed != 0 {
		return
	}
	c.reached = changeset.Reached{Serials: [...]uint64{c.lanes[0].acked, c.lanes[1].acked}, Seen: c.hoped}
	c.known, c.hoped = c.known.Join(c.hoped), nil
	maps.DeleteFunc(c.carried, func(_ uint64, last *carried) bool { return c.known.Covers(last.vector) })
}

// Rewind makes all that Export has given, and that has not been acknowledged, wait again.
func (c *Cursor) Rewind() { c.rewind(smallLane) }

// RewindLarge is Rewind for ExportLarge.
func (c *Cursor) RewindLarge() { c.rewind(largeLane) }

func (c *Cursor) rewind(in int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lane := &c.lanes[in]
	var lost []*bundle
	for _, cs := range slices.Concat(lane.inFlight, lane.ready) {
		if cs.fate == acknowledged {
			continue
		}
		c.decide(cs, rewound)
		lost = append(lost, cs.bundles...)
		cs.releaseValues()
		for _, hash := range cs.whole {
			c.whole[hash] = true
		}
	}
	lane.inFlight, lane.ready, lane.previous, c.toldSites = nil, nil, lane.acked, nil
	c.backlog.restore(lost)
	c.wake()
}

// Include sends the rows with these keys whole, even if the receiver is thought to have them.
// The keys are those of a Leaf or an IncompleteError. Others are passed over.
func (c *Cursor) Include(keys ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if key != "" && key[0]-1 < byte(changeset.RulesRow) {
			c.included = append(c.included, key)
		}
	}
	c.wake()
}

// Pending returns about how many nodes and edges have not been acknowledged, and how long the first has waited.
func (c *Cursor) Pending() (rows int, oldest time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := lww.Now()
	since := now
	if !c.closed && c.tail.hasNews(c.peer) {
		rows, since = max(len(c.tail.objects), 1), c.tail.time
	}
	rows += len(c.backlog.pending) + len(c.included)
	for i := range c.lanes {
		if first := c.backlog.front(i); first != nil {
			since = min(since, first.since)
		}
		for _, cs := range slices.Concat(c.lanes[i].inFlight, c.lanes[i].ready) {
			if cs.fate != acknowledged {
				rows, since = rows+cs.Rows, min(since, cs.bundles[0].since)
			}
		}
	}
	return rows, time.Duration(now - since)
}

// Heartbeat returns a changeset without rows, which needs no Ack. It tells the receiver how far it has come, which
// spares later cursors work and lets it collect tombstones, and whether the two graphs are in step.
func (c *Cursor) Heartbeat() (*Changeset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.err(); err != nil {
		return nil, err
	}
	if c.tail.owed == scanNothing && len(c.tail.commits) == 0 && c.hoped == nil {
		if err := c.prepare(packer{lane: smallLane}, 0); err != nil { // begins a round
			return nil, err
		}
	}
	h, err := c.g.head()
	if err == nil && h.site.ID != c.site {
		err = errOwnSiteChanged
	}
	if err != nil {
		return nil, err
	}
	header, root := c.header(&h), digestOf(h.root)
	header.Sites, header.Root = h.otherSites(), root[:]
	return &Changeset{Data: new(changeset.Writer).Finish(nil, &header)}, nil
}

var errOwnSiteChanged = fmt.Errorf("%w: the cursor is of the old one", ErrSiteChanged)

func (c *Cursor) header(h *head) changeset.Header {
	header := changeset.Header{Strategy: uint8(c.g.Strategy()), From: h.site}
	if !c.g.mv {
		header.Clock = c.g.seg.Clock()
	}
	if c.id != 0 {
		header.Trail = changeset.Trail{Cursor: c.id, For: c.peer, Reached: c.reached}
	}
	return header
}
