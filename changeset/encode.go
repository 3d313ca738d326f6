package changeset

import (
	"slices"

	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// Encoder encodes single rows for storage, with their names as they are. The zero Encoder is ready.
type Encoder struct {
	names  *numbering // nil for storage
	writes []mvreg.Dot
	last   *Entry            // of the row
	placed uint64            // the Ref of its last Placed value
	index  map[mvreg.Dot]int // of the writes, once they are too many to search
}

const maxSearchedWrites = 16

// Append adds a row to buf.
func (e *Encoder) Append(buf []byte, row *Row) []byte {
	buf = wire.AppendBytes(wire.AppendNumber(buf, row.Kind), row.Key)
	buf = wire.AppendNumber(buf, len(row.Siblings))
	e.writes, e.last, e.placed = e.writes[:0], nil, 0
	clear(e.index)
	deleted := false
	for i := range row.Siblings {
		r := &row.Siblings[i]
		deleted = deleted || !r.Alive()
		buf = wire.AppendNumber(appendDot(AppendVector(buf, r.Vector), r.Vector, r.Dot), r.Life)
		for _, entries := range [...][]Entry{r.Shown, r.Kept} {
			buf = wire.AppendNumber(buf, len(entries))
			for j := range entries {
				buf = e.appendEntry(buf, r.Vector, &entries[j])
			}
		}
	}
	if deleted {
		buf = wire.AppendBytes(appendStamp(buf, row.Deleted), row.LastType)
	}
	e.last = nil
	return buf
}

// AppendVector adds a version vector to buf.
func AppendVector(buf []byte, v mvreg.VersionVector) []byte {
	buf = wire.AppendNumber(buf, len(v))
	for _, dot := range v {
		buf = wire.AppendNumber(wire.AppendWord(buf, dot.Site), dot.Counter)
	}
	return buf
}

// appendDot names the site by its place in the vector, from 1, and counts back from that site's latest write.
// A dot that the vector lacks becomes the zero Dot.
func appendDot(buf []byte, v mvreg.VersionVector, dot mvreg.Dot) []byte {
	for i := range v {
		if v[i].Site == dot.Site && dot.Counter-1 < v[i].Counter {
			return wire.AppendNumber(wire.AppendNumber(buf, i+1), v[i].Counter-dot.Counter)
		}
	}
	return append(buf, 0)
}

func appendStamp(buf []byte, stamp lww.Stamp) []byte {
	return wire.AppendNumber(wire.AppendWord(buf, uint64(stamp.Time)), stamp.Agent)
}

func (e *Encoder) appendName(buf []byte, name Name) []byte {
	if e.names != nil {
		name = e.names.of(name)
	}
	return wire.AppendNumber(buf, name)
}

func (e *Encoder) appendEntry(buf []byte, v mvreg.VersionVector, entry *Entry) []byte {
	cell, form := &entry.Value, entry.Value.Form
	switch {
	case form != Placed:
	case e.names != nil:
		form = Inline
	case cell.Ref == uint64(cell.Stamp.Time):
		form = placedAtStamp
	case cell.Ref == e.placed:
		form = placedAsLast
	default:
		e.placed = cell.Ref
	}
	write, shared := len(e.writes), false
	if len(entry.Deps) != 0 {
		write, shared = e.noteWrite(entry.Dot)
	} else if last := e.last; last != nil {
		shared = len(last.Deps) == 0 && last.Dot == entry.Dot && last.Value.Stamp == cell.Stamp
	}
	e.last = entry
	buf = append(buf, byte(form)|bit(entry.Removed, isRemoved)|bit(entry.Restored, isRestored)|
		bit(len(entry.Lineage) != 0, hasLineage)|bit(cell.Decided, isDecided)|bit(shared, sharesWrite))
	if buf = e.appendName(buf, entry.Key); shared {
		buf = wire.AppendNumber(buf, write)
	} else {
		buf = wire.AppendNumber(appendStamp(appendDot(buf, v, entry.Dot), cell.Stamp), len(entry.Deps))
		for _, dep := range entry.Deps {
			buf = e.appendName(buf, dep)
		}
	}
	if len(entry.Lineage) != 0 {
		buf = AppendVector(buf, entry.Lineage)
	}
	switch {
	case entry.Removed, cell.Form == Placed && form > Placed:
		return buf
	case form == Inline:
		return wire.AppendBytes(append(buf, cell.Type), cell.Data)
	default:
		return wire.AppendWord(wire.AppendNumber(append(buf, cell.Type), cell.Size), cell.Ref)
	}
}

func bit(on bool, mask byte) byte {
	if on {
		return mask
	}
	return 0
}

// noteWrite returns the number of a write with deps in this row, and whether it has been encoded before.
func (e *Encoder) noteWrite(dot mvreg.Dot) (write int, known bool) {
	if write = slices.Index(e.writes[:min(len(e.writes), maxSearchedWrites)], dot); write >= 0 {
		return write, true
	}
	if len(e.writes) >= maxSearchedWrites {
		if write, known = e.index[dot]; known {
			return write, true
		}
		if e.index == nil {
			e.index = map[mvreg.Dot]int{}
		}
		e.index[dot] = len(e.writes)
	}
	e.writes = append(e.writes, dot)
	return 0, false
}
