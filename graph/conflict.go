package graph

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// ConflictKind says why a write is not shown.
type ConflictKind uint8

// The kinds of conflict.
const (
	// Fork is a write that met a concurrent one of the same attributes, or of ones written together with them.
	Fork ConflictKind = iota + 1
	// Stale is a transaction's write, decided on what another host had meanwhile changed.
	Stale
	// Overtaken is a write to a node or edge that another host had meanwhile deleted.
	Overtaken
	// Orphaned is an edge to a node that another host had meanwhile deleted.
	Orphaned
	// Retyped is the insert of a node whose name another host had meanwhile given to a node of another type.
	Retyped
)

func (k ConflictKind) String() string {
	if names := [...]string{"fork", "stale", "overtaken", "orphaned", "retyped"}; int(k-1) < len(names) {
		return names[k-1]
	}
	return "conflict " + strconv.Itoa(int(k))
}

// Conflict is one commit's write to one node or edge, which is neither shown nor replaced by anybody who knew of it.
// It stays until it is resolved, or its attributes are written again.
type Conflict struct {
	ID     uint64 // the same on every host, and below 2^53
	Kind   ConflictKind
	IsEdge bool
	// Name is the node's, or that of the node that the edge leaves. To is that of the node that it enters.
	Name, To, Type string
	Lost           Side
	Shown          []Side // the writes that agents see in its place, or the delete
}

// Side is a commit in a conflict.
type Side struct {
	Site    Site
	Author  uint32   // the agent's id, on its host
	Type    string   // of the node, if the commit inserted it
	Values  []Attr   // by name, each with the stamp that it had on its host
	Removed []string // the attributes that it removed
	Read    []string // all that it read or wrote here, if that is more than one attribute
}

// isConflict reports whether a kept entry has anything to report. Equal values have, only if they were decided:
// two hosts that both counted from 2 to 3 have lost a step.
func isConflict(view *changeset.Record, kept *changeset.Entry) bool {
	shown := view.Entry(kept.Key)
	switch {
	case !view.Alive():
		return !kept.Removed
	case kept.Key == changeset.Self:
		return typeIn(kept) != typeIn(shown)
	default:
		return !sameValue(kept, shown) || kept.Value.Decided && !kept.Removed
	}
}

func typeIn(self *changeset.Entry) string {
	if self == nil {
		return ""
	}
	_, typ, _ := changeset.SplitIdentity(self.Value.Data)
	return string(typ)
}

func (r *row) hasConflict() bool {
	view := r.view()
	for i := range view.Kept {
		if isConflict(view, &view.Kept[i]) {
			return true
		}
	}
	return r.isOrphan()
}

func (r *row) isOrphan() bool { return r.state&isOrphaned != 0 && r.object == 0 && r.view().Alive() }

// commitID tells one commit's entries from another's, of which a site may have made several dots.
type commitID struct {
	site  mvreg.SiteID
	stamp lww.Stamp
}

func commitOf(entry *changeset.Entry) commitID { return commitID{entry.Dot.Site, entry.Value.Stamp} }

// byCommit groups entries, in the order of their commits' first.
func byCommit(entries []*changeset.Entry) (commits [][]*changeset.Entry) {
	places := map[commitID]int{}
	for _, entry := range entries {
		i, known := places[commitOf(entry)]
		if !known {
			i = len(commits)
			places[commitOf(entry)], commits = i, append(commits, nil)
		}
		commits[i] = append(commits[i], entry)
	}
	return commits
}

// eachConflict visits the conflicts of an absorbed row, each with the entries that have lost.
func (l *ledger) eachConflict(r *row, visit func(Conflict, []*changeset.Entry)) error {
	view := r.view()
	c := Conflict{Name: string(r.Key), Type: cmp.Or(typeIn(view.Entry(changeset.Self)), string(r.LastType))}
	if c.IsEdge = r.Kind == changeset.EdgeRow; c.IsEdge {
		from, to, typ, _ := changeset.SplitEdgeKey(r.Key)
		c.Name, c.To, c.Type = string(from), string(to), string(typ)
	}
	var lost, whole []*changeset.Entry
	for i := range view.Kept {
		if isConflict(view, &view.Kept[i]) {
			lost = append(lost, &view.Kept[i])
		}
	}
	commits := byCommit(lost)
	for i := 0; r.isOrphan() && i < len(view.Shown); i++ {
		whole = append(whole, &view.Shown[i])
	}
	if whole != nil {
		commits = append(commits, whole)
	}
	for i, entries := range commits {
		var err error
		c.Kind, c.Shown = Orphaned, nil
		if c.Lost, err = l.sideOf(entries); err == nil && (whole == nil || i < len(commits)-1) {
			c.Kind, c.Shown, err = l.rivalsOf(r, entries)
		}
		if err != nil {
			return err
		}
		first := commitOf(entries[0])
		words := []uint64{r.hash, uint64(first.site), uint64(first.stamp.Time), uint64(first.stamp.Agent), uint64(c.Kind / Orphaned)}
		c.ID = xxhash.Sum64(shm.WordBytes(words)) >> 11
		visit(c, entries)
	}
	return nil
}

// rivalsOf returns the shown writes of the attributes that a commit wrote, and of those that it read and that
// another site has written.
func (l *ledger) rivalsOf(r *row, lost []*changeset.Entry) (k ConflictKind, sides []Side, err error) {
	view := r.view()
	if !view.Alive() {
		var deleter mvreg.SiteID
		for i := range r.Siblings {
			if r.Siblings[i].Life == view.Life {
				deleter = r.Siblings[i].Dot.Site
			}
		}
		return Overtaken, []Side{{Site: l.head.siteOf(deleter), Author: r.Deleted.Agent}}, nil
	}
	k = Fork
	var rivals []*changeset.Entry
	for _, entry := range lost {
		if entry.Key == changeset.Self {
			k = Retyped
		} else if entry.Value.Decided && k == Fork {
			k = Stale
		}
		rivals = append(rivals, view.Entry(entry.Key))
	}
	for _, dep := range lost[len(lost)-1].Deps {
		if shown := view.Entry(dep); shown != nil && shown.Dot.Site != lost[0].Dot.Site {
			rivals = append(rivals, shown)
		}
	}
	rivals = slices.DeleteFunc(rivals, func(entry *changeset.Entry) bool { return entry == nil })
	slices.SortFunc(rivals, func(a, b *changeset.Entry) int { return cmp.Compare(a.Key, b.Key) })
	for _, entries := range byCommit(slices.Compact(rivals)) {
		side, err := l.sideOf(entries)
		if sides = append(sides, side); err != nil {
			return 0, nil, err
		}
	}
	slices.SortFunc(sides, func(a, b Side) int { return cmp.Or(cmp.Compare(a.Site.ID, b.Site.ID), cmp.Compare(a.time(), b.time())) })
	return k, sides, nil
}

func (s Side) time() int64 {
	if len(s.Values) == 0 {
		return 0
	}
	return s.Values[0].stamp.Time
}

func (l *ledger) sideOf(entries []*changeset.Entry) (Side, error) {
	side := Side{Site: l.head.siteOf(entries[0].Dot.Site), Author: entries[0].Value.Stamp.Agent}
	for _, entry := range entries {
		if entry.Key == changeset.Self {
			side.Type = typeIn(entry)
			continue
		}
		a, err := l.attrOf(entry)
		if err != nil {
			return side, err
		}
		if entry.Removed {
			side.Removed = append(side.Removed, a.name)
		} else {
			side.Values = append(side.Values, a)
		}
	}
	for _, dep := range entries[len(entries)-1].Deps {
		if dep == changeset.Self {
			continue
		}
		name, err := l.g.nameOf(symbol(dep))
		if side.Read = append(side.Read, name...); err != nil {
			return side, err
		}
	}
	slices.SortFunc(side.Values, compareNames)
	slices.Sort(side.Removed)
	slices.Sort(side.Read)
	return side, nil
}

func (g *Graph) mayHaveConflicts() bool {
	return g.mv && g.isLedgerBegun() && !g.direct.isEmpty(conflicted)
}

// Conflicts lists the open conflicts, by name. Under LWW there are none.
func (g *Graph) Conflicts() (all []Conflict, err error) {
	if !g.mayHaveConflicts() {
		return nil, g.seg.Err()
	}
	err = g.readLedger(func(l *ledger) error {
		all = nil
		return l.eachRef(conflicted, everyKey, func(ref shm.Ref) error {
			defer l.discard()
			r, _, err := l.rowAt(ref)
			if r == nil {
				return err
			}
			if err := l.absorb(r); err != nil {
				return err
			}
			return l.eachConflict(r, func(c Conflict, _ []*changeset.Entry) { all = append(all, c) })
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.To, b.To), cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID))
	})
	return all, nil
}

// WatchConflicts yields the open conflicts, and then each new one, until ctx ends. An error ends the iteration.
func (g *Graph) WatchConflicts(ctx context.Context) iter.Seq2[Conflict, error] {
	return func(yield func(Conflict, error) bool) {
		if err := g.watchConflicts(ctx, func(c Conflict) bool { return yield(c, nil) }); err != nil {
			yield(Conflict{}, err)
		}
	}
}

func (g *Graph) watchConflicts(ctx context.Context, visit func(Conflict) bool) error {
	bell, err := g.seg.Bell(shm.Interest{aboutTypes: {uint32(rowConflicted)}}, false, false)
	if err != nil {
		return err
	}
	defer bell.Close()
	defer context.AfterFunc(ctx, bell.Ring)()
	for told := map[uint64]bool{}; ctx.Err() == nil; {
		bell.Arm()
		all, err := g.Conflicts()
		if err != nil {
			return err
		}
		open := make(map[uint64]bool, len(all))
		for _, c := range all {
			if open[c.ID] = true; !told[c.ID] && !visit(c) {
				return nil
			}
		}
		told = open
		if ctx.Err() == nil {
			bell.Sleep()
		}
	}
	return ctx.Err()
}
