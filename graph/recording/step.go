package recording

import (
	"errors"
	"fmt"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
)

// step is a decoded snapshot or step. It is checked before any of it is applied.
type step struct {
	reader changeset.Reader
	edits  []edit
}

// edit is what a step does to one node or edge.
type edit struct {
	kind          graph.EventKind
	isEdge        bool
	name, to, typ string // a node's name and, in an insert, its type; or an edge's ends and type
	id            uint64
	set           []graph.Attr
	removed       []string
}

var errStrangeRow = errors.New("a row is not one that a recorder writes")

// decode leaves byte lists in data.
func (s *step) decode(data []byte) error {
	if err := s.decodeRows(data); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return nil
}

func (s *step) decodeRows(data []byte) error {
	if err := s.reader.Open(data); err != nil {
		return err
	}
	names := make([]string, 1+len(s.reader.Names))
	for i, name := range s.reader.Names {
		names[1+i] = string(name)
	}
	s.edits = make([]edit, s.reader.Rows())
	for i := range s.edits {
		var row changeset.Row
		if err := s.reader.Row(i, &row); err != nil {
			return err
		}
		if err := s.edits[i].decode(&row, names); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) decode(row *changeset.Row, names []string) error {
	switch {
	case len(row.Siblings) != 1 || row.Kind != changeset.NodeRow && row.Kind != changeset.EdgeRow:
		return errStrangeRow
	case row.Kind == changeset.NodeRow:
		e.name = string(row.Key)
	default:
		from, to, typ, err := changeset.SplitEdgeKey(row.Key)
		if err != nil {
			return err
		}
		e.isEdge, e.name, e.to, e.typ = true, string(from), string(to), string(typ)
	}
	record := &row.Siblings[0]
	if e.kind = graph.Changed; !record.Alive() {
		e.kind = graph.Deleted
		return nil
	}
	e.set = make([]graph.Attr, 0, len(record.Shown))
	for i := range record.Shown {
		if err := e.decodeEntry(&record.Shown[i], names[record.Shown[i].Key]); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) decodeEntry(entry *changeset.Entry, name string) error {
	switch cell := &entry.Value; {
	case cell.Form != changeset.Inline:
		return errStrangeRow
	case entry.Key == changeset.Self:
		if e.kind = graph.Inserted; !e.isEdge {
			id, typ, err := changeset.SplitIdentity(cell.Data)
			e.id, e.typ = id, string(typ)
			return err
		}
	case entry.Removed:
		e.removed = append(e.removed, name)
	case graph.Type(cell.Type) == graph.Bytes:
		e.set = append(e.set, graph.NewAttr(name, graph.ValueOf(cell.Data)))
	default:
		value, err := graph.ValueFromBytes(graph.Type(cell.Type), cell.Data)
		e.set = append(e.set, graph.NewAttr(name, value))
		return err
	}
	return nil
}

func (s *step) apply(tx *graph.Tx) (clashes Clashes, err error) {
	for i := range s.edits {
		e := &s.edits[i]
		if e.isEdge {
			err = e.applyToEdge(tx)
		} else {
			err = e.applyToNode(tx, &clashes)
		}
		switch {
		case err == nil:
		case !errors.Is(err, graph.ErrNotFound):
			return clashes, fmt.Errorf("replaying %s: %w", e, err)
		case e.kind != graph.Deleted:
			clashes.Skipped++
		}
	}
	return clashes, nil
}

func (e *edit) String() string {
	if e.isEdge {
		return fmt.Sprintf("edge %.80q from %.80q to %.80q", e.typ, e.name, e.to)
	}
	return fmt.Sprintf("node %.80q", e.name)
}

func (e *edit) applyToNode(tx *graph.Tx, clashes *Clashes) error {
	node, err := tx.NodeByName(e.name)
	switch {
	case e.kind == graph.Inserted && errors.Is(err, graph.ErrNotFound):
	case err != nil:
		return err
	case e.kind == graph.Deleted:
		return tx.DeleteNode(node)
	case e.kind == graph.Changed || node.Type() == e.typ:
		return e.applyAttrs(node)
	default:
		if err := tx.DeleteNode(node); err != nil {
			return err
		}
	}
	if _, err = tx.InsertNodeWithID(e.id, e.name, e.typ, e.set...); errors.Is(err, graph.ErrExists) {
		clashes.Renumbered++
		_, err = tx.InsertNode(e.name, e.typ, e.set...)
	}
	return err
}

func (e *edit) applyToEdge(tx *graph.Tx) error {
	from, err := tx.NodeByName(e.name)
	if err != nil {
		return err
	}
	to, err := tx.NodeByName(e.to)
	if err != nil {
		return err
	}
	edge, err := tx.EdgeByKey(from, to, e.typ)
	switch {
	case e.kind == graph.Inserted && errors.Is(err, graph.ErrNotFound):
		_, err = tx.SetEdge(from, to, e.typ, e.set...)
		return err
	case err != nil:
		return err
	case e.kind == graph.Deleted:
		return tx.DeleteEdge(edge)
	}
	return e.applyAttrs(edge)
}

func (e *edit) applyAttrs(o graph.Object) error {
	for _, name := range e.removed {
		if err := o.Remove(name); err != nil && !errors.Is(err, graph.ErrNotFound) {
			return err
		}
	}
	err := o.Set(e.set...)
	if !errors.Is(err, graph.ErrType) {
		return err
	}
	// An attribute was removed and added with another type, between two looks of the recorder.
	for _, attr := range e.set {
		if err := o.Remove(attr.Name()); err != nil && !errors.Is(err, graph.ErrNotFound) {
			return err
		}
	}
	return o.Set(e.set...)
}
