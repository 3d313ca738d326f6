//go:build failpoints

package schedule

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	itemType    = "item"
	ballastType = "ballast"
	edgeType    = "holds"
)

// world is a stage with the nodes of the model on it, and the record of what was done to them.
type world struct {
	*stage
	history
	judge  *agent // sets the scene and reads the result
	serial uint64
	// listLengths are the lengths that lists take in turn.
	listLengths []int
}

// everyLength has lists in the record, in small blocks and in a run of pages.
var everyLength = []int{2, 2, 7, 30, 30, 600, 9000}

const judgeID = 100

func newWorld(t *testing.T, listLengths []int) *world {
	w := &world{stage: newStage(t), listLengths: listLengths}
	g, err := w.open(judgeID)
	require.NoError(t, err)
	a := w.newAgent(judgeID)
	for i := range nodeCount {
		_, err := g.InsertNode(fmt.Sprint("node", i), "thing", a.numbers[0].Is(0), a.numbers[1].Is(0), a.list.Is(w.listOf(0)))
		require.NoError(t, err)
	}
	// A name that is new makes a transaction inside another, and the second lane is picked by a stack address.
	watcher, err := g.Watch(graph.Filter{Types: []string{itemType, edgeType}})
	require.NoError(t, errors.Join(err, watcher.Close(), g.Close()))
	w.judge = w.attach(judgeID)
	return w
}

func (w *world) listOf(v uint64) []uint64 {
	return slices.Repeat([]uint64{v}, w.listLengths[v%uint64(len(w.listLengths))])
}

// numberOf returns the number that a list stands for.
func (w *world) numberOf(list []uint64) (uint64, error) {
	if len(list) == 0 || len(list) != w.listLengths[list[0]%uint64(len(w.listLengths))] || !slices.Equal(list[1:], list[:len(list)-1]) {
		return 0, fmt.Errorf("a list of %d words is torn", len(list))
	}
	return list[0], nil
}

// agent is one attachment. It has keys of its own, as it would in a process of its own.
type agent struct {
	*world
	id      uint32
	g       *graph.Graph
	nodes   [nodeCount]graph.Node
	numbers [2]graph.Key[uint64]
	list    graph.Key[[]uint64]
}

func (w *world) newAgent(id uint32) *agent {
	return &agent{
		world: w, id: id, list: graph.NewKey[[]uint64]("list"),
		numbers: [...]graph.Key[uint64]{graph.NewKey[uint64]("x"), graph.NewKey[uint64]("y")},
	}
}

func (w *world) attach(id uint32) *agent {
	a := w.newAgent(id)
	require.NoError(w.t, a.join())
	w.t.Cleanup(a.leave)
	return a
}

// leave spares an agent that has died, or that a failure may have left in the middle of a call.
func (a *agent) leave() {
	if a.g != nil && !a.t.Failed() {
		assert.NoError(a.t, a.g.Close())
	}
}

func (a *agent) join() (err error) {
	if a.g, err = a.open(a.id); err != nil {
		return err
	}
	for i := range a.nodes {
		if a.nodes[i], err = a.g.NodeByName(fmt.Sprint("node", i)); err != nil {
			return err
		}
	}
	// The quick paths need each key to know its symbol.
	_, errX := a.numbers[0].Stamp(a.nodes[0])
	_, errY := a.numbers[1].Stamp(a.nodes[0])
	return errors.Join(errX, errY)
}

func (a *agent) start(script func() error) *actor { return a.spawn(a.id, script) }

func (a *agent) die(in *actor) {
	in.kill()
	a.noteDeath(a.id)
	a.g = nil
}

// place is the graph itself or a transaction.
type place interface {
	NodeByName(string) (graph.Node, error)
	InsertNode(name, typ string, attrs ...graph.Attr) (graph.Node, error)
}

func (a *agent) nodeOf(in place, c cell) (graph.Node, error) {
	if c >= firstItem {
		return in.NodeByName(c.String())
	}
	n := a.nodes[c/attrsPerNode]
	if tx, ok := in.(*graph.Tx); ok {
		n = tx.Node(n)
	}
	return n, nil
}

func (a *agent) valueOf(n graph.Node, c cell) (uint64, error) {
	switch {
	case c >= firstItem:
		return a.numbers[0].Get(n)
	case !c.isList():
		return a.numbers[c%attrsPerNode].Get(n)
	}
	list, err := a.list.Get(n)
	if err != nil {
		return 0, err
	}
	return a.numberOf(list)
}

func (a *agent) get(e *event, in place, c cell) (v uint64, err error) {
	n, err := a.nodeOf(in, c)
	if err == nil {
		v, err = a.valueOf(n, c)
	}
	if err != nil && (c < firstItem || !errors.Is(err, graph.ErrNotFound)) {
		return 0, err
	}
	e.read(c, v)
	return v, nil
}

// fresh returns a value that has never been written, and notes the write.
func (a *agent) fresh(e *event, c cell) graph.Attr {
	a.serial++
	e.write(c, a.serial)
	switch {
	case c >= firstItem:
		return a.numbers[0].Is(a.serial)
	case c.isList():
		return a.list.Is(a.listOf(a.serial))
	}
	return a.numbers[c%attrsPerNode].Is(a.serial)
}

// put writes an attribute, or in a transaction inserts an item that is absent and deletes one that is there.
func (a *agent) put(e *event, in place, c cell) error {
	if c >= firstItem {
		return a.toggle(e, in.(*graph.Tx), c)
	}
	n, _ := a.nodeOf(in, c)
	return n.Set(a.fresh(e, c))
}

func (a *agent) toggle(e *event, tx *graph.Tx, c cell) error {
	v, err := a.get(e, tx, c)
	if err != nil {
		return err
	}
	if v == 0 {
		_, err := tx.InsertNode(c.String(), itemType, a.fresh(e, c))
		return err
	}
	n, err := tx.NodeByName(c.String())
	if err != nil {
		return err
	}
	e.write(c, 0)
	return tx.DeleteNode(n)
}

// listItems learns which items there are from an index, so that one which is missing was never touched.
func (a *agent) listItems(e *event, tx *graph.Tx) error {
	found := map[string]uint64{}
	for n, err := range tx.NodesByType(itemType) {
		if err == nil {
			found[n.Name()], err = a.numbers[0].Get(n)
		}
		if err != nil {
			return err
		}
	}
	for c := cell(firstItem); c < firstItem+itemCount; c++ {
		e.read(c, found[c.String()])
	}
	return nil
}
