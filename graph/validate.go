package graph

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
)

// validator checks rows from outside, as far as that needs no look at the graph.
type validator struct {
	g      *Graph
	hashes [][sha256.Size]byte
	large  map[[sha256.Size]byte][]byte
	saved  bool // the rows are from ReadLedger
}

// maxCounter leaves room for any number of real writes above a counter or life from outside.
const maxCounter = 1 << 62

var errUnknownKind = errors.New("this build does not know the kind of row")

// row also makes the Hashed values Inline.
func (v *validator) row(r *changeset.Row) error {
	if err := checkKey(r); err != nil && (!v.saved || r.Kind != localRulesRow) {
		return err
	}
	byStamps := !v.g.mv && !v.saved && r.Kind <= changeset.EdgeRow
	if len(r.Siblings) == 0 || len(r.Siblings) > 1 && (byStamps || r.Kind == changeset.VersionRow) {
		return fmt.Errorf("the row has %d records", len(r.Siblings))
	}
	if len(r.LastType) > MaxNameLength {
		return errors.New("the name of the type is too long")
	}
	for i := range r.Siblings {
		if err := v.record(r.Kind, &r.Siblings[i], byStamps); err != nil {
			return err
		}
	}
	if r.Kind == changeset.VersionRow {
		return v.g.checkVersion(r)
	}
	return nil
}

func checkKey(r *changeset.Row) error {
	switch r.Kind {
	case changeset.NodeRow:
		return checkName("node name", string(r.Key))
	case changeset.EdgeRow:
		from, to, typ, err := changeset.SplitEdgeKey(r.Key)
		if err != nil || max(len(from), len(to), len(typ)) > MaxNameLength ||
			len(changeset.EdgeKey(make([]byte, 0, 128), from, to, string(typ))) != len(r.Key) {
			return errors.New("the key of the edge is malformed")
		}
	case changeset.VersionRow:
		if len(r.Key) < sha256.Size || len(r.Key) > sha256.Size+MaxNameLength {
			return errors.New("the key of the version is malformed")
		}
	case changeset.RulesRow:
		if len(r.Key) != 0 {
			return errors.New("the rules have a key")
		}
	default:
		return fmt.Errorf("%w: %d", errUnknownKind, r.Kind)
	}
	return nil
}

func (v *validator) record(k changeset.Kind, r *changeset.Record, byStamps bool) (err error) {
	if byStamps {
		err = checkDelta(r)
	} else if v.saved && k == changeset.VersionRow && len(r.Vector) == 0 {
		if len(r.Shown) == 0 || r.Shown[0].Key != changeset.Self {
			err = errors.New("the version does not say what it is")
		}
	} else if err = r.Validate(); err == nil && r.Alive() && k < changeset.RulesRow && r.Entry(changeset.Self) == nil {
		err = errors.New("the record does not say what it is")
	}
	if err == nil && (r.Dot.Counter > maxCounter || k > changeset.EdgeRow && r.Life != 1) {
		err = errors.New("the record's counter or life is out of range")
	}
	for _, entries := range [...][]changeset.Entry{r.Shown, r.Kept} {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = v.entry(k, &entries[i])
		}
	}
	return err
}

// checkDelta checks a record of an LWW graph.
func checkDelta(r *changeset.Record) error {
	now := lww.Now()
	for _, dot := range r.Vector {
		if dot.Counter > maxCounter {
			return errors.New("a counter is out of range")
		}
	}
	if len(r.Kept) != 0 || r.Life == 0 || r.Life > maxCounter || !r.Vector.Contains(r.Dot) || !r.Alive() && len(r.Shown) != 0 {
		return errors.New("the record is not one of an LWW graph")
	}
	for i := range r.Shown {
		entry := &r.Shown[i]
		if i > 0 && r.Shown[i-1].Key >= entry.Key || !r.Vector.Contains(entry.Dot) || len(entry.Deps)+len(entry.Lineage) != 0 {
			return errors.New("an attribute is repeated, or is not one of an LWW graph")
		}
		if time := entry.Value.Stamp.Time; time < 0 || time > now {
			return errors.New("a stamp is not of this clock")
		}
	}
	return nil
}

func (v *validator) entry(k changeset.Kind, e *changeset.Entry) error {
	cell := &e.Value
	if e.Key > maxSymbol || len(e.Deps) != 0 && e.Deps[len(e.Deps)-1] > maxSymbol {
		return errors.New("an attribute's name is too long, or the graph has too many")
	}
	if cell.Form == changeset.Hashed {
		if cell.Ref >= uint64(len(v.hashes)) || v.large[v.hashes[cell.Ref]] == nil {
			return errors.New("a large value is missing or fails its hash")
		}
		cell.Form, cell.Data = changeset.Inline, v.large[v.hashes[cell.Ref]]
	}
	typ, size := Type(cell.Type), len(cell.Data)
	switch {
	case e.Key == changeset.Self:
		_, name, err := changeset.SplitIdentity(cell.Data)
		if k == changeset.EdgeRow && size == 0 {
			err = nil
		}
		if err != nil || len(name) > MaxNameLength || e.Removed || cell.Form != changeset.Inline {
			return errors.New("the id or type is malformed")
		}
	case e.Removed:
	case cell.Form == changeset.Known:
		if k > changeset.EdgeRow {
			return errors.New("a value is left out")
		}
	case !typ.allows(size) || size > MaxValueSize || typ == Bool && cell.Data[0] > 1:
		return fmt.Errorf("a value of %d bytes is no %v", size, typ)
	}
	return nil
}
