package graph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Site is a graph as other hosts know it: an ID for its writes, and the name of its Host.
type Site = changeset.Site

// maxSites bounds what the head remembers of sites, of which each reboot makes one. Of one that it has let go,
// conflicts show no host, and peers send again what they need not.
const maxSites = 256

func newSite(host string) Site { return Site{ID: mvreg.SiteID(max(rand.Uint64(), 1)), Host: host} }

// head is what the ledger knows as a whole. Every transaction that changes a row of the ledger changes it,
// but for those that only make a row due.
type head struct {
	home    uint64 // the shm.Segment.Home in which the site's id is valid
	site    Site
	serial  uint64 // counts the changes
	counter uint64 // of the site's latest dot, whichever row that is in
	root    [2]uint64

	// The ledger has had every write in seen, or what replaced it.
	seen mvreg.VersionVector
	// The tombstones that are gone had no write beyond collected, and no life beyond lastLife.
	collected mvreg.VersionVector
	lastLife  uint64

	buried, oldestBurial, nextBurial uint64

	sites []byte // the other sites, oldest first
}

func (h *head) append(buf []byte) []byte {
	buf = changeset.AppendSite(wire.AppendWord(wire.AppendWord(wire.AppendWord(buf, h.home), h.root[0]), h.root[1]), h.site)
	for _, n := range [...]uint64{h.serial, h.counter, h.lastLife, h.buried, h.oldestBurial, h.nextBurial} {
		buf = wire.AppendNumber(buf, n)
	}
	return wire.AppendBytes(changeset.AppendVector(changeset.AppendVector(buf, h.seen), h.collected), h.sites)
}

var errBadHead = shm.Damaged("the ledger's head is malformed")

func (w *work) readHead() (h head, err error) {
	r, _, _ := w.peek(w.g.roots[headRoot], 0)
	_, body, _ := w.bodyOf(r)
	in := wire.NewReader(body)
	h.home, h.root, h.site = in.Word(), [2]uint64{in.Word(), in.Word()}, changeset.ReadSite(&in)
	for _, n := range [...]*uint64{&h.serial, &h.counter, &h.lastLife, &h.buried, &h.oldestBurial, &h.nextBurial} {
		*n = in.Number()
	}
	h.seen, h.collected, h.sites = changeset.ReadVector(&in), changeset.ReadVector(&in), slices.Clone(in.Bytes())
	if in.End() != nil {
		return head{}, w.conclude(errBadHead)
	}
	return h, nil
}

func (w *work) writeHead(h *head) {
	if e := w.txn.Open(w.g.roots[headRoot]); e != nil {
		h.serial++
		w.keyBuffer = h.append(w.keyBuffer[:0])
		w.fillRow(e, label{state: state(headRow)}, w.keyBuffer)
	}
}

// head returns the head as it is now.
func (g *Graph) head() (h head, err error) {
	err = g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) (err error) {
		h, err = w.readHead()
		return err
	})
	return h, err
}

// known returns every write that the ledger has had.
func (h *head) known() mvreg.VersionVector {
	if h.counter == 0 {
		return h.seen
	}
	return h.seen.Join(mvreg.VersionVector{{Counter: h.counter, Site: h.site.ID}})
}

func (h *head) otherSites() (sites []Site) {
	for in := wire.NewReader(h.sites); in.Left() != 0; {
		sites = append(sites, changeset.ReadSite(&in))
	}
	return sites
}

// siteOf returns a site with its host, if that is known.
func (h *head) siteOf(id mvreg.SiteID) Site {
	if id == h.site.ID {
		return h.site
	}
	host, _ := h.otherHost(id)
	return Site{ID: id, Host: string(host)}
}

func (h *head) remembers(id mvreg.SiteID) bool {
	_, found := h.otherHost(id)
	return found || id == h.site.ID
}

func (h *head) otherHost(id mvreg.SiteID) (host []byte, found bool) {
	for in := wire.NewReader(h.sites); in.Left() != 0; {
		if next, host := mvreg.SiteID(in.Word()), in.Bytes(); next == id {
			return host, true
		}
	}
	return nil, false
}

// meet remembers a site, and reports whether it was new.
func (h *head) meet(site Site) bool {
	if h.remembers(site.ID) {
		return false
	}
	if len(h.otherSites()) >= maxSites {
		in := wire.NewReader(h.sites)
		oldest := changeset.ReadSite(&in)
		isOldest := func(dot mvreg.Dot) bool { return dot.Site == oldest.ID }
		h.sites = h.sites[len(h.sites)-in.Left():]
		h.seen, h.collected = slices.DeleteFunc(h.seen, isOldest), slices.DeleteFunc(h.collected, isOldest)
	}
	h.sites = changeset.AppendSite(h.sites, site)
	return true
}

// renew gives the site another id, so that no dot that the old one may have used is used again.
func (h *head) renew(host string) {
	old := h.site
	h.seen, h.site = h.known(), newSite(host)
	h.meet(old)
}

func (g *Graph) hasHead() bool { return g.roots[headRoot] != 0 }

// settleSite makes sure that the site's id is this segment's alone, and not that of an earlier boot or an original.
func (g *Graph) settleSite() error {
	if g.exchange.settled.Load() {
		return nil
	}
	if !g.hasHead() {
		return fmt.Errorf("%w: %s has format version %d, which cannot exchange changes; save it and restore it into a new graph",
			ErrRefused, g.Path(), g.seg.Version())
	}
	home, err := g.seg.Home()
	if err != nil {
		return errors.Join(g.seg.Err(), err)
	}
	err = g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete}, func(w *work) error {
		h, err := w.readHead()
		if err == nil && h.home != home {
			h.home = home
			h.renew(g.host)
			w.writeHead(&h)
		}
		return err
	})
	g.exchange.settled.Store(err == nil)
	return err
}

// Site returns the graph's site. Its id changes when the segment outlives a boot or is copied, and by Forget.
func (g *Graph) Site() (Site, error) {
	if err := g.settleSite(); err != nil {
		return Site{}, err
	}
	h, err := g.head()
	return h.site, err
}

// noticeRollback renews the site if another has had more of its writes than it remembers.
func (g *Graph) noticeRollback(theirs mvreg.VersionVector) error {
	return g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete}, func(w *work) error {
		h, err := w.readHead()
		if err == nil && theirs.Counter(h.site.ID) > h.counter {
			h.renew(h.site.Host)
			w.writeHead(&h)
		}
		return err
	})
}
