//go:build failpoints

package failpoints

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

var (
	// The victim writes these.
	count = graph.NewKey[uint64]("count")
	twin  = graph.NewKey[uint64]("twin")
	data  = graph.NewKey[[]byte]("data")
	// The other agents and the rival write these, on the same nodes.
	noise   = graph.NewKey[uint64]("noise")
	rivalry = graph.NewKey[uint64]("rivalry")
	secret  = graph.NewKey[uint64]("secret") // which they declare local first

	errTorn = errors.New("read a state that never existed")
)

// pattern returns a value whose length tells its content, so that any mix of two is noticed.
func pattern(size int) []byte { return bytes.Repeat([]byte{fillFor(size)}, size) }

func fillFor(size int) byte { return byte(size%251 + 1) }

func checkPattern(value []byte) error {
	if bytes.Count(value, []byte{fillFor(len(value))}) != len(value) {
		return fmt.Errorf("%w: a value of %d bytes", errTorn, len(value))
	}
	return nil
}

// state has a key for each node and edge, and "object.attribute" for each number or size of a value.
type state map[string]string

func edgeName(from, to, typ string) string { return from + " " + typ + " " + to }

// readAttr brings one attribute up to date.
func (s state) readAttr(name string, o graph.Object, attr string) (err error) {
	var number uint64
	if attr == data.Name() {
		var pinned *graph.Pinned[byte]
		if pinned, err = graph.Pin(data, o); err == nil {
			number, err = uint64(len(pinned.Data)), checkPattern(pinned.Data)
			pinned.Release()
		}
	} else {
		number, err = graph.NewKey[uint64](attr).Get(o)
	}
	if s[name+"."+attr] = strconv.FormatUint(number, 10); errors.Is(err, graph.ErrNotFound) {
		delete(s, name+"."+attr)
		return nil
	}
	return err
}

func (s state) readObject(name string, o graph.Object) error {
	s[name] = o.Type()
	attrs, err := o.List()
	for _, attr := range attrs {
		err = errors.Join(err, s.readAttr(name, o, attr.Name))
	}
	return err
}

func stateOf(t testing.TB, g *graph.Graph) state {
	s := state{}
	require.NoError(t, g.View(func(tx *graph.Tx) (failure error) {
		for n, err := range tx.Nodes() {
			failure = errors.Join(failure, err, s.readObject(n.Name(), n))
		}
		for e, err := range tx.Edges() {
			failure = errors.Join(failure, err, s.readObject(edgeName(e.From().Name(), e.To().Name(), e.Type()), e))
		}
		return failure
	}))
	return s
}

func (s state) without(drop func(key string) bool) state {
	part := maps.Clone(s)
	maps.DeleteFunc(part, func(key, _ string) bool { return drop(key) })
	return part
}

func isOthers(key string) bool {
	return strings.HasPrefix(key, fillerType) || strings.HasSuffix(key, "."+noise.Name()) || isSecret(key)
}

func isSecret(key string) bool { return strings.HasSuffix(key, "."+secret.Name()) }

func (s state) victimsPart() state {
	return s.without(func(key string) bool { return isOthers(key) || strings.HasSuffix(key, "."+rivalry.Name()) })
}

func (s state) othersPart() state { return s.without(func(key string) bool { return !isOthers(key) }) }

func (s state) forget(name string) {
	maps.DeleteFunc(s, func(key, _ string) bool { return key == name || strings.HasPrefix(key, name+".") })
}

// mirror is a copy of the graph that reads only what a watcher's events name.
type mirror struct {
	watcher *graph.Watcher
	state   state
	names   map[uint64]string
	agents  map[uint32]bool
}

func newMirror(t testing.TB, g *graph.Graph) *mirror {
	watcher, err := g.Watch(graph.Filter{Existing: true, Agents: true})
	require.NoError(t, err)
	m := &mirror{watcher: watcher, state: state{}, names: map[uint64]string{}, agents: map[uint32]bool{}}
	m.catchUp(t)
	return m
}

func (m *mirror) catchUp(t testing.TB) state {
	for {
		event, ok, err := m.watcher.Poll()
		require.NoError(t, err)
		if !ok {
			return m.state
		}
		require.NoError(t, m.apply(event))
	}
}

func (m *mirror) apply(event graph.Event) (err error) {
	name := event.Name
	if event.IsEdge {
		name = edgeName(m.names[event.From], m.names[event.To], event.Type)
	}
	switch event.Kind {
	case graph.Joined:
		m.agents[event.Author] = true
	case graph.Left:
		delete(m.agents, event.Author)
	case graph.Deleted:
		m.state.forget(name)
	case graph.Inserted, graph.Changed:
		if m.state[name] = event.Type; !event.IsEdge {
			m.names[event.Node.ID()] = name
		}
		for _, attr := range event.Attrs {
			err = errors.Join(err, m.state.readAttr(name, event.Object(), attr))
		}
	}
	return err
}
