package graph

import (
	"time"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// tail is how a cursor learns what has changed: from the feed, and where that has a gap by looking.
type tail struct {
	feed *shm.Feed
	owed scanKind

	// What has been read from the feed, and is not yet in the backlog.
	commits []heardCommit
	objects []object

	// The instant up to which the backlog has everything.
	epoch, serial uint64
	time          int64
	rules         *ruleSet
	scanned       int // objects, in the last scan
}

type heardCommit struct {
	epoch   uint64
	objects int
}

type scanKind uint8

const (
	scanNothing scanKind = iota
	scanGap              // what has been written since the last instant
	scanAll              // what the receiver is not known to have
)

func (t *tail) reach(l *ledger) {
	t.epoch, t.serial, t.time, t.rules = l.snapshot.Epoch(), l.head.serial, l.opened, l.rules
}

func (t *tail) hasNews(peer mvreg.SiteID) bool {
	if t.owed == scanNothing && len(t.commits) == 0 {
		t.listen(peer)
	}
	return t.owed != scanNothing || len(t.commits) != 0
}

// listen reads every message that had come before the call, or finds a gap.
func (t *tail) listen(peer mvreg.SiteID) {
	for more := t.owed == scanNothing; more; more = t.feed.Partial() {
		messages, gap := t.feed.Read()
		if gap {
			t.owed = scanGap
			return
		}
		for i := range messages {
			if m := &messages[i]; m.Epoch > t.epoch {
				t.hear(m, peer)
			}
		}
	}
}

func (t *tail) hear(m *shm.Message, peer mvreg.SiteID) {
	start, rowsTellAll := len(t.objects), false
	for c := change(m.Words); c.size() != 0; c = c[c.size():] {
		isRow := c.shape().kind() == kindRow
		if isRow && c.shape().typ() != rowChanged {
			rowsTellAll = true
		}
		if isRow && (peer == 0 || c.identity() != uint64(peer)) || !isRow && !rowsTellAll {
			t.objects = append(t.objects, c.object())
		}
	}
	if len(t.objects) > start {
		t.commits = append(t.commits, heardCommit{m.Epoch, len(t.objects) - start})
	}
}

// catchUp brings the backlog to the instant of a view. It reports false if that must be a later view.
// If the view is revoked, it has at worst added too much, and is to be called again.
func (c *Cursor) catchUp(l *ledger, restarted bool) (bool, error) {
	t := &c.tail
	if !t.rules.sameLocalRules(l.rules) {
		t.owed = scanAll
	}
	// A cursor whose receiver is away would otherwise remember every object that has come and gone.
	if len(c.backlog.pending) > 2*t.scanned+(1<<16) && c.id != 0 {
		t.owed, c.hoped = scanAll, nil
		c.backlog.drop()
	}
	if t.owed != scanNothing {
		if !restarted {
			return false, nil
		}
		if err := l.conclude(c.scan(l)); err != nil {
			return false, err
		}
		t.owed, t.commits, t.objects = scanNothing, t.commits[:0], t.objects[:0]
		t.reach(l)
		return true, nil
	}
	if t.listen(c.peer); t.owed != scanNothing {
		return false, nil
	}
	commits, objects, rest := t.commits[:0], t.objects[:0], t.objects
	for _, commit := range t.commits {
		if commit.epoch <= l.snapshot.Epoch() {
			c.backlog.add(rest[:commit.objects]...)
		} else {
			commits, objects = append(commits, commit), append(objects, rest[:commit.objects]...)
		}
		rest = rest[commit.objects:]
	}
	t.commits, t.objects = commits, objects
	t.reach(l)
	return true, nil
}

// stampLead is how long before it lands a commit may have been stamped, and still be known by its stamp after a gap.
const stampLead = 250 * time.Millisecond

// scanner finds what is to be sent without the feed. It tells commits by their stamps.
type scanner struct {
	*Cursor
	*ledger
	commits map[commitID]object // a member of each
	members []object
}

func (c *Cursor) scan(l *ledger) (err error) {
	s, since := scanner{Cursor: c, ledger: l, commits: map[commitID]object{}}, c.tail.epoch+1
	if c.tail.owed == scanAll {
		since = 0
	}
	c.tail.scanned = l.snapshot.EachSince(since, func(ref shm.Ref, words []uint64, birth uint32) {
		stored, isRow := labelOf(words)
		if err != nil || !isRow && livingKind(words) == 0 {
			return
		}
		s.members = append(s.members[:0], newObject(ref, birth))
		var due bool
		switch {
		case c.tail.owed == scanGap:
			due = s.noteWritten(stored, living(words))
		case !isRow || stored.standsAlone() || stored.state.kind() > changeset.EdgeRow:
			due, err = s.noteLacking(ref)
		}
		if due {
			c.backlog.add(s.members...)
		}
	})
	return err
}

func (s *scanner) tie(id commitID) {
	if other, known := s.commits[id]; !known {
		s.commits[id] = s.members[0]
	} else if other != s.members[len(s.members)-1] {
		s.members = append(s.members, other)
	}
}

// noteWritten looks at a row or a record that has been written since the gap began.
func (s *scanner) noteWritten(stored label, p parts) bool {
	since := s.tail.time - int64(stampLead)
	tieRecent := func(stamp lww.Stamp) {
		if stamp.Time > since {
			s.tie(commitID{stamp: stamp})
		}
	}
	if p.words == nil {
		isDue := stored.state&isDue != 0
		if !isDue && (stored.serial <= s.tail.serial || stored.source == s.peer && s.peer != 0) {
			return false
		}
		if tieRecent(stored.stamp); stored.serial > s.tail.serial {
			s.tie(commitID{site: 1, stamp: lww.Stamp{Time: int64(stored.serial)}})
		}
		return true
	}
	for i := range p.count() {
		tieRecent(p.slot(i).stamp())
	}
	for n := range p.notes() {
		tieRecent(n.stamp())
	}
	return true
}

// noteLacking reports whether a row, or the row of a record, has anything that the receiver may lack.
func (s *scanner) noteLacking(ref shm.Ref) (bool, error) {
	l, head := s.ledger, s.head
	defer func() {
		l.discard()
		l.head = head
	}()
	r, _, err := l.rowAt(ref)
	if r == nil {
		return false, err
	}
	if err := l.absorb(r); err != nil || !r.changed && !r.unshown && !s.lacks(r) {
		return false, err
	}
	r.eachEntry(func(entry *changeset.Entry) {
		if !s.known.Contains(entry.Dot) && entry.Value.Stamp.Time != 0 {
			s.tie(commitOf(entry))
		}
	})
	if view := r.view(); !view.Alive() && len(r.Siblings) != 0 {
		s.tie(commitID{r.Siblings[0].Dot.Site, r.Deleted})
	}
	return true, nil
}
