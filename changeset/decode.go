package changeset

import (
	"cmp"
	"math"
	"slices"

	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// Decoder undoes Encoder. The rows share memory with their input, and with the Decoder until Reset.
// The zero Decoder is ready.
type Decoder struct {
	in      wire.Reader
	names   []Name // by number in the changeset; nil for storage
	writes  []*Entry
	last    *Entry
	placed  uint64
	records arena[Record]
	entries arena[Entry]
	dots    arena[mvreg.Dot]
	deps    arena[Name]
}

// arena hands out slices from a buffer that is reused.
type arena[T any] struct{ buffer []T }

func (a *arena[T]) take(n int) []T {
	const maxGrowth = 1 << 14
	start := len(a.buffer)
	if n == 0 {
		return nil
	}
	if start+n > cap(a.buffer) {
		a.buffer, start = make([]T, 0, max(n, 16, min(2*cap(a.buffer), maxGrowth))), 0
	}
	a.buffer = a.buffer[:start+n]
	return a.buffer[start : start+n : start+n]
}

func (a *arena[T]) clone(items []T) []T { return append(a.take(len(items))[:0], items...) }

func (a *arena[T]) reset() { a.buffer = a.buffer[:0] }

// Reset takes back the memory of the rows decoded so far.
func (d *Decoder) Reset() {
	d.records.reset()
	d.entries.reset()
	d.dots.reset()
	d.deps.reset()
}

// Clone copies a list of records, which go on sharing their insides, into the Decoder's memory.
func (d *Decoder) Clone(s Siblings) Siblings { return d.records.clone(s) }

// CloneRecord is Record.Clone in the Decoder's memory.
func (d *Decoder) CloneRecord(r *Record) Record {
	return Record{Dot: r.Dot, Life: r.Life, Vector: d.dots.clone(r.Vector), Shown: d.entries.clone(r.Shown), Kept: d.entries.clone(r.Kept)}
}

// Entries returns room for so many entries in the Decoder's memory.
func (d *Decoder) Entries(n int) []Entry { return d.entries.take(n)[:0] }

// The fewest bytes that each can take.
const (
	minRecordBytes = 5
	minEntryBytes  = 3
	minDotBytes    = 9
)

// Decode reads one row. Entries and deps come out sorted by their names.
func (d *Decoder) Decode(data []byte, row *Row) error {
	d.in, d.writes, d.last, d.placed = wire.NewReader(data), d.writes[:0], nil, 0
	in := &d.in
	*row = Row{Kind: Kind(in.UpTo(math.MaxUint8)), Key: in.Bytes()}
	row.Siblings = d.records.take(in.Count(minRecordBytes))
	deleted := false
	for i := range row.Siblings {
		r := &row.Siblings[i]
		r.Vector = d.vector()
		r.Dot, r.Life = d.dot(r.Vector), in.Number()
		r.Shown, r.Kept = d.entryList(r.Vector), d.entryList(r.Vector)
		deleted = deleted || !r.Alive()
	}
	if deleted {
		row.Deleted, row.LastType = d.stamp(), in.Bytes()
	}
	for i := 0; d.names != nil && i < len(row.Siblings); i++ {
		sortEntries(row.Siblings[i].Shown)
		sortEntries(row.Siblings[i].Kept)
	}
	return in.End()
}

func sortEntries(entries []Entry) {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Key > entries[i].Key {
			slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
			return
		}
	}
}

// ReadVector undoes AppendVector. It fails the reader for a vector that is not valid.
func ReadVector(in *wire.Reader) mvreg.VersionVector {
	return fillVector(in, make(mvreg.VersionVector, in.Count(minDotBytes)))
}

func (d *Decoder) vector() mvreg.VersionVector {
	return fillVector(&d.in, d.dots.take(d.in.Count(minDotBytes)))
}

func fillVector(in *wire.Reader, v mvreg.VersionVector) mvreg.VersionVector {
	for i := range v {
		v[i] = mvreg.Dot{Site: mvreg.SiteID(in.Word()), Counter: in.Number()}
	}
	if v.Validate() != nil {
		in.Fail()
	}
	return v
}

func (d *Decoder) dot(v mvreg.VersionVector) mvreg.Dot {
	place := d.in.UpTo(len(v))
	if place == 0 {
		return mvreg.Dot{}
	}
	latest, back := v[place-1], d.in.Number()
	if back >= latest.Counter {
		d.in.Fail()
	}
	return mvreg.Dot{Counter: latest.Counter - back, Site: latest.Site}
}

func (d *Decoder) stamp() lww.Stamp {
	return lww.Stamp{Time: int64(d.in.Word()), Agent: uint32(d.in.UpTo(maxAuthor))}
}

func (d *Decoder) name() Name {
	if d.names == nil {
		return Name(d.in.UpTo(MaxName))
	}
	return d.names[d.in.UpTo(len(d.names)-1)]
}

func (d *Decoder) entryList(v mvreg.VersionVector) []Entry {
	entries := d.entries.take(d.in.Count(minEntryBytes))
	for i := range entries {
		d.entry(&entries[i], v)
	}
	return entries
}

func (d *Decoder) entry(e *Entry, v mvreg.VersionVector) {
	in, cell := &d.in, &e.Value
	flags := in.UpTo(2*sharesWrite - 1)
	e.Key, e.Removed, e.Restored, e.Lineage = d.name(), flags&isRemoved != 0, flags&isRestored != 0, nil
	*cell = Cell{Form: Form(flags & 3), Decided: flags&isDecided != 0}
	if flags&sharesWrite == 0 {
		d.write(e, v)
	} else if write := in.Number(); write < uint64(len(d.writes)) {
		first := d.writes[write]
		e.Dot, cell.Stamp, e.Deps = first.Dot, first.Value.Stamp, first.Deps
	} else if write == uint64(len(d.writes)) && d.last != nil {
		e.Dot, cell.Stamp, e.Deps = d.last.Dot, d.last.Value.Stamp, nil
	} else {
		in.Fail()
	}
	if d.last = e; flags&hasLineage != 0 {
		e.Lineage = d.vector()
	}
	switch {
	case e.Removed:
		cell.Form = Inline
	case cell.Form == Inline:
		cell.Type, cell.Data = uint8(in.UpTo(math.MaxInt8)), in.Bytes()
	case cell.Form == Placed && d.names != nil:
		in.Fail()
	case cell.Form == placedAtStamp && d.names == nil:
		cell.Form, cell.Ref = Placed, uint64(cell.Stamp.Time)
	case cell.Form == placedAsLast && d.names == nil:
		cell.Form, cell.Ref = Placed, d.placed
	default:
		cell.Type, cell.Size, cell.Ref = uint8(in.UpTo(math.MaxInt8)), uint32(in.UpTo(math.MaxUint32)), in.Word()
		d.placed = cell.Ref
	}
}

func (d *Decoder) write(e *Entry, v mvreg.VersionVector) {
	e.Dot, e.Value.Stamp = d.dot(v), d.stamp()
	if e.Deps = d.deps.take(d.in.Count(1)); len(e.Deps) == 0 {
		return
	}
	for i := range e.Deps {
		e.Deps[i] = d.name()
	}
	if d.writes = append(d.writes, e); d.names != nil {
		slices.Sort(e.Deps)
	}
}
