package recording

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
)

// mirror knows what the recording holds, by stamps and without values, and encodes how a view differs from that.
type mirror struct {
	rowWriter
	filter    sieve
	recorded  map[key]*object
	undo      []replaced // since the last commit, in case the view is revoked
	walkedAll bool
}

// object is a node or an edge as it was recorded. It is replaced, never changed.
type object struct {
	handle graph.Object // a handle outlasts its view, and never passes to another node or edge
	name   []byte       // the Key of its rows
	attrs  []attrStamp  // by name
	bare   bool         // it is there only as an edge's end
}

type replaced struct {
	key    key
	before *object
}

func newMirror(g *graph.Graph, filter sieve) *mirror {
	m := &mirror{filter: filter, recorded: map[key]*object{}}
	m.init(g.Strategy())
	return m
}

func (m *mirror) put(k key, o *object) {
	m.undo = append(m.undo, replaced{k, m.recorded[k]})
	m.store(k, o)
}

func (m *mirror) store(k key, o *object) {
	if o == nil {
		delete(m.recorded, k)
	} else {
		m.recorded[k] = o
	}
}

func (m *mirror) commit() { m.undo = nil }

func (m *mirror) rollBack() {
	for _, r := range slices.Backward(m.undo) {
		m.store(r.key, r.before)
	}
	m.undo = nil
	m.rows.Undo(changeset.Mark{})
}

func compareKeys(a, b key) int {
	switch {
	case a.isEdge == b.isEdge:
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.typ, b.typ))
	case a.isEdge:
		return -1
	}
	return 1
}

// update encodes rows in an order in which they can be played: what is known, edges first, so that names are freed
// and an edge is named before its end goes; then new nodes; then new edges.
func (m *mirror) update(tx *graph.Tx, s suspects) error {
	candidates := maps.Keys(s.keys)
	if s.all {
		candidates, m.walkedAll = maps.Keys(m.recorded), true
	}
	keys := slices.SortedFunc(candidates, compareKeys)
	for _, k := range keys {
		if err := m.revisit(tx, k); err != nil {
			return err
		}
	}
	if s.all {
		return m.discoverAll(tx)
	}
	for _, k := range slices.Backward(keys) {
		if err := m.discover(tx, k); err != nil && !errors.Is(err, graph.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (m *mirror) revisit(tx *graph.Tx, k key) error {
	known := m.recorded[k]
	if known == nil {
		return nil
	}
	current, currentKey := *known, k
	switch handle := known.handle.(type) {
	case graph.Node:
		node := tx.Node(handle)
		current.handle, currentKey.from = node, node.ID()
	case graph.Edge:
		edge := tx.Edge(handle)
		current.handle, currentKey.from, currentKey.to = edge, edge.From().ID(), edge.To().ID()
	}
	// What a merge of hosts has renumbered is deleted, and then found anew: such a merge laps every watcher.
	if currentKey == k {
		if err := m.write(k, current, nil); !errors.Is(err, graph.ErrNotFound) {
			return err
		}
	}
	m.put(k, nil)
	return m.addDelete(k, known.name)
}

// write records how an object differs from o.attrs. An insert has the value of its Self entry.
func (m *mirror) write(k key, o object, self []byte) error {
	infos, err := o.handle.List()
	if err != nil {
		return err
	}
	infos = slices.DeleteFunc(infos, func(info graph.AttrInfo) bool { return o.bare || !m.filter.attrs.passes(info.Name) })
	rows := m.rows.Rows()
	if o.attrs, err = m.addDifference(k, &o, self, infos); err == nil && m.rows.Rows() != rows {
		m.put(k, &o)
	}
	return err
}

func (m *mirror) discover(tx *graph.Tx, k key) error {
	if m.recorded[k] != nil {
		return nil
	}
	from, err := tx.NodeByID(k.from)
	if err != nil {
		return err
	}
	if !k.isEdge {
		return m.discoverNode(from, false)
	}
	to, err := tx.NodeByID(k.to)
	if err != nil {
		return err
	}
	edge, err := tx.EdgeByKey(from, to, k.typ)
	if err != nil {
		return err
	}
	return m.discoverEdge(edge)
}

func (m *mirror) discoverAll(tx *graph.Tx) error {
	for node, err := range tx.Nodes() {
		if err == nil {
			err = m.discoverNode(node, false)
		}
		if err != nil {
			return err
		}
	}
	for edge, err := range tx.Edges() {
		if err == nil {
			err = m.discoverEdge(edge)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Name, Type, From and To report no error, but a view that has failed them fails as a whole.

func (m *mirror) discoverNode(node graph.Node, isEnd bool) error {
	k := key{from: node.ID()}
	if m.recorded[k] != nil {
		return nil
	}
	name, typ := node.Name(), node.Type()
	passes := m.filter.passesNode(name, typ)
	if !passes && !isEnd {
		return nil
	}
	return m.write(k, object{handle: node, name: []byte(name), bare: !passes}, changeset.Identity(nil, node.ID(), typ))
}

func (m *mirror) discoverEdge(edge graph.Edge) error {
	from, to := edge.From(), edge.To()
	k := key{true, from.ID(), to.ID(), edge.Type()}
	if m.recorded[k] != nil {
		return nil
	}
	fromName, toName := from.Name(), to.Name()
	if !m.filter.passesEdge(fromName, toName, k.typ) {
		return nil
	}
	if err := cmp.Or(m.discoverNode(from, true), m.discoverNode(to, true)); err != nil {
		return err
	}
	return m.write(k, object{handle: edge, name: changeset.EdgeKey(nil, fromName, toName, k.typ)}, []byte{})
}
