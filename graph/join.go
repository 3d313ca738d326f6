package graph

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// joiner merges the rows of one changeset into the ledger. It leaves those as they are, for another attempt.
type joiner struct {
	*ledger
	from Site
	// outlived has the writes that are known to have been replaced, if the ledger has no trace of them.
	outlived   mvreg.VersionVector
	incomplete []string
	refused    []Quarantined
	growth     int // in weight
}

func (j *joiner) join(theirs *changeset.Row, origin int) (changed bool, err error) {
	j.keyBuffer = appendRowKey(j.keyBuffer[:0], theirs.Kind, theirs.Key)
	r, err := j.rowFor(j.keyBuffer)
	if err != nil {
		return false, err
	}
	byStamps := !j.g.mv && r.Kind <= changeset.EdgeRow
	if r.Kind == changeset.VersionRow && len(r.Siblings) != 0 {
		return false, nil
	}
	if !byStamps && hasAll(r.Siblings, theirs.Siblings) || byStamps && r.view().Life > theirs.Siblings[0].Life {
		// The sender has missed the delete, and a Merkle tree does not show a tombstone.
		if r.state&isBuried != 0 && !hasAll(theirs.Siblings, r.Siblings) {
			r.changed, r.announce, r.source = true, true, 0
		}
		return false, nil
	}
	if err := j.absorb(r); err != nil {
		return false, err
	}
	before, counter, weight := *r.view(), j.head.counter, r.weight()
	for i := 0; i < len(theirs.Siblings) && err == nil; i++ {
		var joined bool
		switch record := &theirs.Siblings[i]; {
		case j.isOutlived(r, record):
			joined, err = j.outlive(r, theirs, record)
		case byStamps:
			joined = j.joinByStamps(r, record)
		default:
			joined, err = j.joinByCause(r, record)
		}
		changed = changed || joined
	}
	if errors.Is(err, mvreg.ErrSiteReused) || errors.Is(err, mvreg.ErrInvalid) {
		return false, rowError{origin, err}
	}
	if !changed || err != nil {
		return false, err
	}
	if !r.view().Alive() && theirs.Deleted.Compare(r.Deleted) > 0 {
		r.Deleted, r.LastType = theirs.Deleted, theirs.LastType
	}
	r.origin, r.announce, r.unshown, r.source = origin, true, r.Kind <= changeset.EdgeRow, 0
	r.replaced = r.replaced || isLaterLife(r.view(), &before)
	switch {
	case r.Kind == changeset.VersionRow:
		r.labelVersion(r.Key[sha256.Size:])
	case r.Kind == changeset.RulesRow:
		j.seg.RaiseFlags(isGuarded)
	case j.flags&isGuarded != 0:
		err = errors.Join(j.archiveSiblings(r), j.defendOwned(r, &before))
	}
	j.growth += r.weight() - weight
	if counter == j.head.counter && hasAll(theirs.Siblings, r.Siblings) {
		r.source = j.from.ID
	}
	return true, err
}

// hasAll reports whether each of the records has been seen by one of the siblings.
func hasAll(siblings, records changeset.Siblings) bool {
	for i := range records {
		seen := false
		for j := 0; j < len(siblings) && !seen; j++ {
			seen = siblings[j].Vector.Covers(records[i].Vector)
		}
		if !seen {
			return false
		}
	}
	return true
}

func isLaterLife(now, before *changeset.Record) bool {
	if now.Life == before.Life {
		return false
	}
	self, was := now.Entry(changeset.Self), before.Entry(changeset.Self)
	return self == nil || was == nil || self.Dot != was.Dot
}

// isOutlived reports whether a record was replaced by a delete whose tombstone has been collected.
func (j *joiner) isOutlived(r *row, record *changeset.Record) bool {
	if r.Kind > changeset.EdgeRow || !j.outlived.Covers(record.Vector) || r.view().Vector.Covers(record.Vector) {
		return false
	}
	return len(r.Siblings) == 0 || j.g.mv && len(record.Shown)+len(record.Kept) != 0
}

// outlive answers such a record with a write that replaces it, wherever it still is.
func (j *joiner) outlive(r *row, theirs *changeset.Row, record *changeset.Record) (bool, error) {
	if !record.Alive() && len(record.Kept) == 0 {
		return false, nil
	}
	if len(r.Siblings) == 0 {
		r.Deleted, r.LastType = j.now(), theirs.LastType
	}
	dot, err := r.Siblings.Outlive(j.head.site.ID, j.head.counter, record.Vector, record.Life)
	if err == nil {
		j.noteWrite(r, dot)
	}
	return err == nil, err
}

func (j *joiner) lacksValues(r *row) bool {
	j.incomplete = append(j.incomplete, string(r.key))
	return false
}

func (j *joiner) joinByCause(r *row, record *changeset.Record) (bool, error) {
	if hasAll(r.Siblings, changeset.Siblings{*record}) {
		return false, nil
	}
	ours, joined := r.Siblings, j.decoder.Clone(r.Siblings)
	// A site that inserts again after collecting its tombstone no longer has that tombstone's vector.
	for i := range joined {
		if earlier := &joined[i]; isEarlierLife(record, earlier) {
			j.head.collected, j.headChanged = j.head.collected.Join(record.Vector), true
			return false, nil
		} else if isEarlierLife(earlier, record) {
			j.head.collected, j.headChanged = j.head.collected.Join(earlier.Vector), true
			joined = slices.Delete(joined, i, i+1)
			break
		}
	}
	own := j.decoder.CloneRecord(record)
	for _, entries := range [...][]changeset.Entry{own.Shown, own.Kept} {
		for i := range entries {
			if held := ours.Held(&entries[i]); held != nil && held.Removed == entries[i].Removed {
				entries[i].Value = held.Value
			} else if entries[i].Value.Form == changeset.Known {
				return j.lacksValues(r), nil
			}
		}
	}
	changed, err := joined.Adopt(own)
	if changed {
		r.Siblings = joined
		r.touch()
	}
	return changed, err
}

func isEarlierLife(earlier, later *changeset.Record) bool {
	return earlier.Dot.Site == later.Dot.Site && earlier.Dot.Counter < later.Dot.Counter && earlier.Life < later.Life &&
		!later.Vector.Covers(earlier.Vector)
}

// joinByStamps is the LWW rule: the later life, and within one life the later write of each attribute.
func (j *joiner) joinByStamps(r *row, record *changeset.Record) bool {
	view := r.view()
	if view.Life > record.Life {
		return false
	}
	next := changeset.Record{Vector: view.Vector.Join(record.Vector), Life: record.Life}
	next.Dot = slices.MaxFunc(next.Vector, mvreg.Dot.Compare)
	changed, ours := view.Life < record.Life, view.Shown
	if view.Life < record.Life {
		ours = nil
	}
	next.Shown = j.decoder.Entries(len(ours) + len(record.Shown))
	for i := range record.Shown {
		entry := &record.Shown[i]
		for ; len(ours) != 0 && ours[0].Key < entry.Key; ours = ours[1:] {
			next.Shown = append(next.Shown, ours[0])
		}
		if len(ours) != 0 && ours[0].Key == entry.Key {
			if ours[0].Dot == entry.Dot || compareWrites(&ours[0], entry) >= 0 {
				continue
			}
			ours = ours[1:]
		}
		if entry.Value.Form == changeset.Known {
			return j.lacksValues(r)
		}
		next.Shown, changed = append(next.Shown, *entry), true
	}
	if next.Shown = append(next.Shown, ours...); next.Alive() && next.Entry(changeset.Self) == nil {
		return j.lacksValues(r)
	}
	if changed || !view.Vector.Covers(record.Vector) {
		r.Siblings = changeset.Siblings{next}
		r.touch()
	}
	return changed
}

// compareWrites goes on to the dots where two graphs have given one stamp, as agents with one id can.
func compareWrites(a, b *changeset.Entry) int {
	return cmp.Or(lww.Stamp.Compare(a.Value.Stamp, b.Value.Stamp), a.Dot.Compare(b.Dot))
}

func sameValue(a, b *changeset.Entry) bool {
	if a == nil || a.Removed || b == nil || b.Removed {
		return (a == nil || a.Removed) == (b == nil || b.Removed)
	}
	return a.Value.Type == b.Value.Type && bytes.Equal(a.Value.Data, b.Value.Data)
}
