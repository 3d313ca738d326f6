package graph_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// model is the graph as plain maps. A key is a node's name, or "from>to>type" for an edge.
type model map[string]modelObject

type modelObject struct {
	typ   string
	attrs map[string]string // the type's name, a colon, and the value's bytes
}

func (m model) clone() model {
	c := maps.Clone(m)
	for key, o := range c {
		c[key] = modelObject{o.typ, maps.Clone(o.attrs)}
	}
	return c
}

func flat(v graph.Value) string { return v.Type().String() + ":" + string(v.Bytes()) }

func flatten(attrs []graph.Attr) map[string]string {
	out := map[string]string{}
	for _, a := range attrs {
		out[a.Name()] = flat(a.Value())
	}
	return out
}

// api is what Graph and Tx share.
type api interface {
	InsertNode(name, typ string, attrs ...graph.Attr) (graph.Node, error)
	DeleteNode(graph.Node) error
	SetEdge(from, to graph.Node, typ string, attrs ...graph.Attr) (graph.Edge, error)
	DeleteEdge(graph.Edge) error
	NodeByName(string) (graph.Node, error)
	NodeByID(uint64) (graph.Node, error)
	EdgeByKey(from, to graph.Node, typ string) (graph.Edge, error)
	Nodes() iter.Seq2[graph.Node, error]
	NodesByType(string) iter.Seq2[graph.Node, error]
	Edges() iter.Seq2[graph.Edge, error]
	EdgesByType(string) iter.Seq2[graph.Edge, error]
}

func collect[T any](t testing.TB, seq iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for v, err := range seq {
		require.NoError(t, err)
		all = append(all, v)
	}
	return all
}

func edgeKey(e graph.Edge) string { return e.From().Name() + ">" + e.To().Name() + ">" + e.Type() }

func readModel(t testing.TB, g api) model {
	m := model{}
	for _, n := range collect(t, g.Nodes()) {
		c, err := n.Copy()
		require.NoError(t, err)
		m[c.Name] = modelObject{c.Type, flatten(c.Attrs)}
	}
	for _, e := range collect(t, g.Edges()) {
		c, err := e.Copy()
		require.NoError(t, err)
		m[edgeKey(e)] = modelObject{c.Type, flatten(c.Attrs)}
	}
	return m
}

type history struct {
	t     *testing.T
	rand  *rand.Rand
	names int
	model model
}

func (h *history) name() string {
	if h.rand.IntN(6) == 0 {
		return "hub"
	}
	return fmt.Sprint("node", strings.Repeat("-", h.rand.IntN(2)*9), h.rand.IntN(h.names))
}

func (h *history) typ() string { return fmt.Sprint("type", h.rand.IntN(3)) }

func (h *history) attrs(most int) (attrs []graph.Attr) {
	for range h.rand.IntN(most + 1) {
		n := h.rand.IntN(20)
		typ := graph.Type(n % 14)
		if h.rand.IntN(30) == 0 {
			typ = graph.Type(h.rand.IntN(14))
		}
		size := []int{0, 4, 4, 0, 1, 0, 4, 8, 8, 0, 8, 12, 16, 24}[typ]
		if size == 0 {
			size = []int{0, 1, 2, 24, 25, 100, 5000}[h.rand.IntN(7)] * 8
			if typ == graph.String {
				size += h.rand.IntN(8)
			}
		}
		raw := make([]byte, size)
		for i := 0; i < size; i += 1 + i/8 {
			raw[i] = byte(h.rand.IntN(2))
		}
		value, err := graph.ValueFromBytes(typ, raw)
		require.NoError(h.t, err)
		attrs = append(attrs, graph.NewAttr(fmt.Sprint("attr", n), value))
	}
	return attrs
}

// expect checks an error against the model's, and reports whether the call has succeeded.
func (h *history) expect(want, got error) bool {
	h.t.Helper()
	require.ErrorIs(h.t, got, want)
	return want == nil
}

func when(condition bool, err error) error {
	if condition {
		return err
	}
	return nil
}

func (h *history) node(g api) (graph.Node, string, bool) {
	name := h.name()
	n, err := g.NodeByName(name)
	_, has := h.model[name]
	return n, name, h.expect(when(!has, graph.ErrNotFound), err)
}

func (h *history) set(key string, attrs []graph.Attr, err error) {
	o, clash := h.model[key], false
	for name, value := range flatten(attrs) {
		typ, _, _ := strings.Cut(value, ":")
		old, had := o.attrs[name]
		clash = clash || had && !strings.HasPrefix(old, typ+":")
	}
	if h.expect(when(clash, graph.ErrType), err) {
		maps.Copy(o.attrs, flatten(attrs))
	}
}

func (h *history) touch(key string, o graph.Object) {
	name := fmt.Sprint("attr", h.rand.IntN(20))
	want, had := h.model[key].attrs[name]
	switch h.rand.IntN(4) {
	case 0:
		if h.expect(when(!had, graph.ErrNotFound), o.Remove(name)) {
			delete(h.model[key].attrs, name)
		}
	case 1:
		if a, err := o.Attr(name); h.expect(when(!had, graph.ErrNotFound), err) {
			require.Equal(h.t, want, flat(a.Value()))
		}
	default:
		attrs := h.attrs(3)
		h.set(key, attrs, o.Set(attrs...))
	}
}

func (h *history) expectKeys(got []string, pick func(parts []string, typ string) bool) {
	var want []string
	for key, o := range h.model {
		if pick(strings.Split(key, ">"), o.typ) {
			want = append(want, key)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	require.Equal(h.t, want, got)
}

func (h *history) edgeKeys(edges iter.Seq2[graph.Edge, error]) (keys []string) {
	for _, e := range collect(h.t, edges) {
		keys = append(keys, edgeKey(e))
	}
	return keys
}

func (h *history) step(g api, shrinking bool) {
	choice := h.rand.IntN(100)
	if choice < 15 && !shrinking {
		name, typ, attrs := h.name(), h.typ(), h.attrs(6)
		_, taken := h.model[name]
		if _, err := g.InsertNode(name, typ, attrs...); h.expect(when(taken, graph.ErrExists), err) {
			h.model[name] = modelObject{typ, flatten(attrs)}
		}
		return
	}
	n, name, ok := h.node(g)
	switch {
	case !ok:
	case choice < 18:
		if name == "hub" && h.rand.IntN(8) != 0 {
			return
		}
		require.NoError(h.t, g.DeleteNode(n))
		maps.DeleteFunc(h.model, func(key string, _ modelObject) bool { return slices.Contains(strings.Split(key, ">"), name) })
		require.ErrorIs(h.t, n.Set(h.attrs(1)...), graph.ErrNotFound)
	case choice < 45:
		h.touch(name, n)
		same, err := g.NodeByID(n.ID())
		require.NoError(h.t, err)
		require.Equal(h.t, name, same.Name())
	case choice < 47:
		h.expectKeys(h.edgeKeys(n.EdgesOut()), func(p []string, _ string) bool { return len(p) == 3 && p[0] == name })
		h.expectKeys(h.edgeKeys(n.EdgesIn()), func(p []string, _ string) bool { return len(p) == 3 && p[1] == name })
	case choice < 48:
		typ := h.typ()
		keys := h.edgeKeys(g.EdgesByType(typ))
		for _, n := range collect(h.t, g.NodesByType(typ)) {
			keys = append(keys, n.Name())
		}
		h.expectKeys(keys, func(_ []string, has string) bool { return has == typ })
	default:
		h.edgeStep(g, n, name, choice)
	}
}

func (h *history) edgeStep(g api, from graph.Node, fromName string, choice int) {
	to, toName, ok := h.node(g)
	if !ok {
		return
	}
	typ := h.typ()
	key := fromName + ">" + toName + ">" + typ
	_, has := h.model[key]
	if choice < 80 {
		if !has {
			h.model[key] = modelObject{typ, map[string]string{}}
		}
		attrs := h.attrs(2)
		_, err := g.SetEdge(from, to, typ, attrs...)
		h.set(key, attrs, err)
		return
	}
	e, err := g.EdgeByKey(from, to, typ)
	switch {
	case !h.expect(when(!has, graph.ErrNotFound), err):
	case choice < 90:
		h.touch(key, e)
	default:
		require.NoError(h.t, g.DeleteEdge(e))
		delete(h.model, key)
	}
}

// mirror is what a watcher has told, with the values that were read when it did.
type mirror struct {
	watcher *graph.Watcher
	model   model
	names   map[uint64]string
	laps    int
}

func newMirror(t *testing.T, g *graph.Graph) *mirror {
	w, err := g.Watch(graph.Filter{Existing: true})
	require.NoError(t, err)
	return &mirror{watcher: w, model: model{}, names: map[uint64]string{}}
}

func (m *mirror) catchUp(t *testing.T) {
	for {
		event, ok, err := m.watcher.Poll()
		require.NoError(t, err)
		if !ok {
			return
		}
		m.apply(t, event)
	}
}

func (m *mirror) apply(t *testing.T, event graph.Event) {
	key := event.Name
	if event.IsEdge {
		require.Contains(t, m.names, event.From, "an edge event outside the life of its node")
		require.Contains(t, m.names, event.To, "an edge event outside the life of its node")
		key = m.names[event.From] + ">" + m.names[event.To] + ">" + event.Type
	}
	_, known := m.model[key]
	switch event.Kind {
	case graph.Lapped:
		m.laps++
		return
	case graph.Inserted:
		require.False(t, known, "%s was inserted twice", key)
		if m.model[key] = (modelObject{event.Type, map[string]string{}}); !event.IsEdge {
			m.names[event.Node.ID()] = key
		}
	case graph.Deleted:
		require.True(t, known, "%s was deleted unknown", key)
		if delete(m.model, key); !event.IsEdge {
			delete(m.names, event.Node.ID())
		}
		return
	default:
		require.True(t, known, "%s was changed unknown", key)
	}
	for _, name := range event.Attrs {
		if a, err := event.Object().Attr(name); errors.Is(err, graph.ErrNotFound) {
			delete(m.model[key].attrs, name)
		} else {
			require.NoError(t, err)
			m.model[key].attrs[name] = flat(a.Value())
		}
	}
}

func TestRandomHistoriesAgreeWithAPlainModel(t *testing.T) {
	for seed, names := range []int{3, 20, 200, 2000} {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			settings := graphtest.Settings(t)
			agents := []*graph.Graph{graphtest.Attach(t, settings), graphtest.Attach(t, settings)}
			h := &history{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), names: names, model: model{}}
			prompt, slow := newMirror(t, agents[0]), newMirror(t, agents[1])
			for round := range 12 {
				// The view is read after all the writes that follow it.
				require.NoError(t, agents[0].View(func(tx *graph.Tx) error {
					before := h.model.clone()
					for range 1000 {
						h.round(agents[h.rand.IntN(2)], round >= 8)
						prompt.catchUp(t)
					}
					require.Equal(t, before, readModel(t, tx))
					return nil
				}))
				for range 500 {
					h.round(agents[h.rand.IntN(2)], round >= 8)
				}
				require.Equal(t, h.model, readModel(t, agents[1]))
				prompt.catchUp(t)
				require.Equal(t, h.model, prompt.model)
				if round%4 == 3 {
					slow.catchUp(t)
					require.Equal(t, h.model, slow.model)
					graphtest.Check(t, agents[0])
				}
			}
			require.Zero(t, prompt.laps)
		})
	}
}

// round is one step, or a transaction of several that may be given up.
func (h *history) round(g *graph.Graph, shrinking bool) {
	if h.rand.IntN(40) != 0 {
		h.step(g, shrinking)
		return
	}
	before, giveUp := h.model.clone(), when(h.rand.IntN(3) == 0, context.Canceled)
	err := g.Update(func(tx *graph.Tx) error {
		for range h.rand.IntN(60) {
			h.step(tx, shrinking)
		}
		return giveUp
	})
	if !h.expect(giveUp, err) {
		h.model = before
	}
}
