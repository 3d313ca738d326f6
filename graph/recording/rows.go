package recording

import (
	"fmt"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// pinFrom is the size from which a list is encoded straight from shared memory. Below it, a copy costs less.
const pinFrom = 16 << 10

// rowWriter encodes a step as a changeset. A row has one record, with the entries that have changed; that of an
// insert also has the Self entry.
type rowWriter struct {
	rows    changeset.Writer
	header  changeset.Header
	names   []string // by changeset.Name
	numbers map[string]changeset.Name
	entries []changeset.Entry
	pins    []interface{ Release() }
}

// attrStamp tells one write of an attribute from every other.
type attrStamp struct {
	name  changeset.Name
	stamp lww.Stamp
}

func (w *rowWriter) init(strategy graph.Strategy) {
	w.header.Strategy, w.names, w.numbers = uint8(strategy), []string{changeset.Self: ""}, map[string]changeset.Name{}
	w.rows.NameOf = func(name changeset.Name) (string, error) { return w.names[name], nil }
}

func (w *rowWriter) number(name string) changeset.Name {
	number, known := w.numbers[name]
	if !known {
		number = changeset.Name(len(w.names))
		w.names, w.numbers[name] = append(w.names, name), number
	}
	return number
}

func (w *rowWriter) finish(buf []byte) []byte { return w.rows.Finish(buf, &w.header) }

func (w *rowWriter) add(k key, name []byte, record changeset.Record) error {
	const headerRoom = 1 << 10
	row := changeset.Row{Kind: changeset.NodeRow, Key: name, Siblings: changeset.Siblings{record}}
	if k.isEdge {
		row.Kind = changeset.EdgeRow
	}
	err := w.rows.Add(&row)
	if err == nil && w.rows.Bytes() > MaxStep-headerRoom {
		return fmt.Errorf("%w: a recording holds at most 4 GiB of one instant; filter out the largest values", graph.ErrLimit)
	}
	return err
}

func (w *rowWriter) addDelete(k key, name []byte) error {
	return w.add(k, name, changeset.Record{Life: deleted})
}

// addDifference adds a row, if need be, that takes an object from o.attrs to infos. It returns their stamps.
func (w *rowWriter) addDifference(k key, o *object, self []byte, infos []graph.AttrInfo) ([]attrStamp, error) {
	defer w.releaseValues()
	if self != nil {
		w.entries = append(w.entries, changeset.Entry{Key: changeset.Self, Value: changeset.Cell{Data: self}})
	}
	before, after := o.attrs, make([]attrStamp, len(infos))
	for i, info := range infos {
		for ; len(before) != 0 && w.names[before[0].name] < info.Name; before = before[1:] {
			w.entries = append(w.entries, changeset.Entry{Key: before[0].name, Removed: true})
		}
		var old attrStamp
		if len(before) != 0 && w.names[before[0].name] == info.Name {
			old, before = before[0], before[1:]
		}
		if after[i] = old; old.name != changeset.Self && old.stamp == info.Stamp {
			continue
		}
		data, err := w.value(o.handle, info)
		if err != nil {
			return nil, err
		}
		after[i] = attrStamp{w.number(info.Name), info.Stamp}
		cell := changeset.Cell{Stamp: info.Stamp, Type: uint8(info.Type), Data: data}
		w.entries = append(w.entries, changeset.Entry{Key: after[i].name, Value: cell})
	}
	for _, gone := range before {
		w.entries = append(w.entries, changeset.Entry{Key: gone.name, Removed: true})
	}
	if len(w.entries) == 0 {
		return after, nil
	}
	return after, w.add(k, o.name, changeset.Record{Life: alive, Shown: w.entries})
}

// value returns bytes that stay valid until releaseValues.
func (w *rowWriter) value(o graph.Object, info graph.AttrInfo) ([]byte, error) {
	const maxPins = 64 // an agent has a limited number
	switch {
	case info.Size < pinFrom || len(w.pins) == maxPins:
	case info.Type == graph.Bytes:
		return pin(w, o, graph.NewKey[[]byte](info.Name))
	case info.Type == graph.Float32s:
		return pin(w, o, graph.NewKey[[]float32](info.Name))
	}
	attr, err := o.Attr(info.Name)
	return attr.Value().Bytes(), err
}

func pin[E byte | float32](w *rowWriter, o graph.Object, key graph.Key[[]E]) ([]byte, error) {
	pinned, err := graph.Pin(key, o)
	if err != nil {
		return nil, err
	}
	w.pins = append(w.pins, pinned)
	return key.Is(pinned.Data).Value().Bytes(), nil
}

func (w *rowWriter) releaseValues() {
	for _, pinned := range w.pins {
		pinned.Release()
	}
	clear(w.entries)
	w.pins, w.entries = w.pins[:0], w.entries[:0]
}
