package graph

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// Applied says what a changeset did.
type Applied struct {
	From                 Site
	Changed, Quarantined int // rows
	// InStep marks a heartbeat from a graph whose Merkle root is this one's.
	InStep bool
}

// IncompleteError is returned by Apply for a changeset that leaves out values which this graph does not have.
// The sender should Include the rows and Rewind.
type IncompleteError struct{ Keys []string }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("%d rows of the changeset leave out values that this graph lacks", len(e.Keys))
}

// Apply merges a changeset from another graph's Cursor, with the large values that came with it, all at one instant.
// To apply one twice, or several out of order, does no harm. Rows that are bad or unknown go to the Quarantine,
// and the others are applied. Data that is no changeset goes there too, and the error is ErrInvalid.
func (g *Graph) Apply(data []byte, large ...[]byte) (Applied, error) {
	if err := g.beginLedger(); err != nil {
		return Applied{}, err
	}
	in, _ := arrivals.Get().(*arrival)
	defer in.end()
	if err := in.reader.Open(data); err != nil {
		return Applied{}, errors.Join(fmt.Errorf("%w: changeset: %w", ErrInvalid, err),
			g.updateLedger(func(l *ledger) error { return l.quarantine(newQuarantined(Site{}, err, data)) }))
	}
	header := &in.reader.Header
	if err := g.checkSender(header); err != nil {
		return Applied{}, err
	}
	check := validator{g: g, hashes: header.Large, large: map[[sha256.Size]byte][]byte{}}
	for _, value := range large {
		check.large[sha256.Sum256(value)] = value
	}
	if err := in.read(check); err != nil {
		return Applied{}, err
	}
	for {
		err := g.updateLedger(in.apply)
		var blamed rowError
		switch {
		case errors.As(err, &blamed):
			in.refuse(blamed.origin-1, blamed.error)
		case errors.Is(err, errRolledBack):
			if err := g.noticeRollback(in.ownWrites); err != nil {
				return Applied{}, err
			}
		case err != nil:
			return Applied{}, err
		default:
			g.exchange.senders.follow(header, in.chain)
			return in.applied, nil
		}
	}
}

func (g *Graph) checkSender(header *changeset.Header) error {
	switch theirs := Strategy(header.Strategy); {
	case theirs != g.Strategy():
		return fmt.Errorf("%w: this graph uses %v, and the changeset from %s %v", ErrStrategy, g.Strategy(), quote(header.From.Host), theirs)
	case !g.mv && header.Clock != g.seg.Clock():
		return fmt.Errorf("%w: an LWW graph cannot take changes from host %s; use the strategy mv", ErrOtherClock, quote(header.From.Host))
	}
	return nil
}

var errRolledBack = errors.New("another site has had writes of this one that it does not remember")

// arrival is a changeset that is being applied.
type arrival struct {
	reader    changeset.Reader
	rows      []changeset.Row // of Kind 0 once refused
	refused   []Quarantined
	lostRows  bool // some that this build could have used
	ownWrites mvreg.VersionVector
	chain     chain
	applied   Applied
}

var arrivals = sync.Pool{New: func() any { return new(arrival) }}

func (in *arrival) end() {
	const maxIdleRows = 1 << 14
	if cap(in.rows) <= maxIdleRows && len(in.reader.Header.Large) == 0 {
		in.refused, in.lostRows = nil, false
		arrivals.Put(in)
	}
}

func (in *arrival) refuse(i int, why error) {
	if len(in.refused) < maxQuarantined {
		in.refused = append(in.refused, newQuarantined(in.reader.Header.From, why, in.reader.Raw(i)))
	}
	in.rows[i].Kind, in.lostRows = 0, in.lostRows || !errors.Is(why, errUnknownKind)
}

// read decodes and checks the rows, and gives them their large values.
func (in *arrival) read(check validator) error {
	for i, name := range in.reader.Names {
		sym, err := check.g.intern(string(name), nil)
		if errors.Is(err, ErrLimit) {
			sym = maxSymbol + 1 // which validation refuses, in the rows that use it
		} else if err != nil {
			return err
		}
		in.reader.Rename(i, changeset.Name(sym))
	}
	in.rows = slices.Grow(in.rows[:0], in.reader.Rows())[:in.reader.Rows()]
	for i := range in.rows {
		err := in.reader.Row(i, &in.rows[i])
		if err == nil {
			err = check.row(&in.rows[i])
		}
		if err != nil {
			in.refuse(i, err)
		}
	}
	return nil
}

func (in *arrival) apply(l *ledger) error {
	header := &in.reader.Header
	if header.Trail.For != 0 && header.Trail.For != l.head.site.ID {
		return fmt.Errorf("%w: the changeset was made for another", ErrSiteChanged)
	}
	for _, site := range append(header.Sites, header.From) {
		l.headChanged = l.head.meet(site) || l.headChanged
	}
	in.applied = Applied{From: header.From}
	j := joiner{ledger: l, from: header.From, refused: slices.Clip(in.refused)}
	if len(l.head.collected) != 0 {
		j.outlived = l.head.known().Meet(l.head.collected)
	}
	own, counter := l.head.site.ID, l.head.counter
	for i := range in.rows {
		theirs := &in.rows[i]
		if theirs.Kind == 0 {
			in.applied.Quarantined++
			continue
		}
		for s := range theirs.Siblings {
			if in.ownWrites = theirs.Siblings[s].Vector; in.ownWrites.Counter(own) > counter {
				return errRolledBack
			}
		}
		if changed, err := j.join(theirs, i+1); err != nil {
			return err
		} else if changed {
			in.applied.Changed++
		}
	}
	if j.incomplete != nil {
		return &IncompleteError{j.incomplete}
	}
	in.applied.Quarantined += len(j.refused) - len(in.refused)
	// Deletes and overwrites may use the reserve of a full segment, as an agent's do.
	if l.txn.Policy.Need = shm.NeedRoom; j.growth <= 0 && len(j.refused) == 0 {
		l.txn.Policy.Need = shm.NeedReplace
	}
	if err := errors.Join(l.show(), l.quarantine(j.refused...)); err != nil {
		return err
	}
	root := digestOf(l.head.root)
	in.applied.InStep = string(header.Root) == string(root[:])
	in.chain = l.g.exchange.senders.extend(&header.Trail, own, in.lostRows)
	if reached := &header.Trail.Reached; in.chain.proves(reached) {
		seen := slices.DeleteFunc(slices.Clone(reached.Seen), func(dot mvreg.Dot) bool {
			return dot.Site == own || !l.head.remembers(dot.Site)
		})
		if !l.head.seen.Covers(seen) {
			l.head.seen, l.headChanged = l.head.seen.Join(seen), true
		}
	}
	return nil
}

// chain is how far a site has had one cursor's changesets without a gap.
type chain struct {
	site   mvreg.SiteID // 0 if it is broken
	latest [changeset.Lanes]uint64
}

func (c chain) proves(r *changeset.Reached) bool {
	return c.site != 0 && len(r.Seen) != 0 && r.Serials[0] <= c.latest[0] && r.Serials[1] <= c.latest[1]
}

// senders is what an agent has learnt from the changesets that it has applied. Forgetting it is safe.
type senders struct {
	mu     sync.Mutex
	chains map[uint64]chain
	seen   map[mvreg.SiteID]mvreg.VersionVector // what each has had
}

const maxChains = 4096

// extend returns the chain that a changeset would make.
func (s *senders) extend(t *changeset.Trail, own mvreg.SiteID, lostRows bool) chain {
	s.mu.Lock()
	c, known := s.chains[t.Cursor]
	s.mu.Unlock()
	if t.Cursor == 0 || lostRows || known && c.site != own {
		return chain{}
	}
	if c.site = own; t.Previous <= c.latest[t.Lane] {
		c.latest[t.Lane] = max(c.latest[t.Lane], t.Serial)
	}
	return c
}

// follow notes a changeset that has been applied.
func (s *senders) follow(header *changeset.Header, c chain) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chains == nil || len(s.chains) >= maxChains {
		s.chains, s.seen = map[uint64]chain{}, map[mvreg.SiteID]mvreg.VersionVector{}
	}
	if other, known := s.chains[header.Trail.Cursor]; known { // the other lane may have moved meanwhile
		c.latest = [...]uint64{max(c.latest[0], other.latest[0]), max(c.latest[1], other.latest[1])}
		if other.site != c.site {
			c.site = 0
		}
	}
	if s.chains[header.Trail.Cursor] = c; len(header.Trail.Reached.Seen) != 0 {
		s.seen[header.From.ID] = header.Trail.Reached.Seen
	}
}

func (s *senders) seenBy(site mvreg.SiteID) mvreg.VersionVector {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[site]
}
