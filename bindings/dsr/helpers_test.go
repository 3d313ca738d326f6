package dsr

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// twoAgents share a new graph.
func twoAgents(t *testing.T) (*Agent, *Agent) {
	settings := graphtest.Settings(t)
	var agents [2]*Agent
	for i := range agents {
		agents[i] = NewAgent(graphtest.Attach(t, settings))
		t.Cleanup(func() { assert.NoError(t, agents[i].Close()) })
	}
	return agents[0], agents[1]
}

func named(text string) *flat.Name {
	name, err := flat.NameOf(text)
	if err != nil {
		panic(err)
	}
	return name
}

func number(name string, n int32) flat.Attr {
	return flat.Attr{Name: named(name), Type: graph.Int32, Bits: uint64(uint32(n))}
}

func image(name string, fill byte, size int) flat.Attr {
	return flat.Attr{Name: named(name), Type: graph.Bytes, Data: bytes.Repeat([]byte{fill}, size)}
}

func absent(name string) flat.Attr { return flat.Attr{Name: named(name), Type: flat.Absent} }

// changes is a draft that leaves the rest of its base untouched.
func changes(base *flat.Record, attrs ...flat.Attr) Draft { return Draft{base, attrs, true} }

// record returns the one that fill writes.
func record(fill func(*flat.Writer) error) (*flat.Record, error) {
	var w flat.Writer
	defer w.Finish()
	if err := fill(&w); err != nil {
		w.Undo(flat.Mark{})
		return nil, err
	}
	return w.Record(0), nil
}

func write(a *Agent, d Draft, call func(*Write) error) (*flat.Record, error) {
	return record(func(out *flat.Writer) error { return call(&Write{Agent: a, Draft: d, Out: out, WantsBase: true}) })
}

func insert(t *testing.T, a *Agent, name string, attrs ...flat.Attr) *flat.Record {
	t.Helper()
	base, err := write(a, Draft{Attrs: attrs}, func(w *Write) error { return w.InsertNode(nil, name, "object", nil) })
	require.NoError(t, err)
	return base
}

func get(t *testing.T, a *Agent, name string) *flat.Record {
	t.Helper()
	copied, err := record(func(w *flat.Writer) error { return a.GetNode(w, NodeRef{ByName: true, Name: name}) })
	require.NoError(t, err)
	return copied
}

func tryUpdate(a *Agent, d Draft) (*flat.Record, error) {
	return write(a, d, func(w *Write) error { return w.UpdateNode(d.Base.ID, d.Base.Name()) })
}

func update(t *testing.T, a *Agent, d Draft) *flat.Record {
	t.Helper()
	base, err := tryUpdate(a, d)
	require.NoError(t, err)
	return base
}

func assign(t *testing.T, a *Agent, from, to *flat.Record, d Draft) *flat.Record {
	t.Helper()
	base, err := write(a, d, func(w *Write) error { return w.AssignEdge(from.ID, to.ID, "has") })
	require.NoError(t, err)
	return base
}

func getEdge(t *testing.T, a *Agent, from, to *flat.Record) *flat.Record {
	t.Helper()
	copied, err := record(func(w *flat.Writer) error { return a.GetEdge(w, NodeRef{ID: from.ID}, NodeRef{ID: to.ID}, "has") })
	require.NoError(t, err)
	return copied
}

// values stands for a record's attributes: a number for itself, and a list by its last byte.
type values map[string]int

func valuesOf(t require.TestingT, r *flat.Record) values {
	all := values{}
	for i := range r.Fields() {
		f := &r.Fields()[i]
		a, err := (&entry{base: f}).value()
		require.NoError(t, err)
		all[a.Name.Text] = valueOf(a)
	}
	return all
}

func valueOf(a flat.Attr) int {
	if len(a.Data) != 0 {
		return int(a.Data[len(a.Data)-1])
	}
	return int(int32(a.Bits))
}
