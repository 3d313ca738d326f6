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
		err = c.prepare(packer{lane: in, limits: limits}, 1)
	}
	// New nodes and edges have no room for their rows. They must not hold up the deletes and overwrites behind them.
	if errors.Is(err, ErrFull) && c.prepare(packer{lane: in, limits: limits, cramped: true}, 1) == nil && len(lane.ready) != 0 {
		err = nil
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
func (c *Cursor) prepare(p packer, most int) error {
	p.Cursor = c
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
			if scanning && p.lane == smallLane { // the next view may need another scan, so get the most out of this one
				p.most *= min(1+c.tail.scanned/16/max(p.limits.Rows, 1), maxPrepared)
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
