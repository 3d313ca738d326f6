//go:build failpoints

package failpoints

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

// fillerType is the type of the other agents' nodes, and the start of their names.
const fillerType = "filler"

// others are the agents that must not be hurt. They remember what they have written.
type others struct {
	t        testing.TB
	g        *graph.Graph
	settings graph.GraphSettings
	wrote    state
	serial   uint64
	slowest  timing
}

type timing struct {
	took time.Duration
	call string
}

func (o *others) call(name string, call func() error) {
	start := time.Now()
	err := call()
	if took := time.Since(start); took > o.slowest.took {
		o.slowest = timing{took, name}
	}
	require.NoError(o.t, err, "another agent's %s", name)
}

// work makes every kind of call: on the victim's nodes, in its indexes, and in any memory that it has let go of.
func (o *others) work() {
	o.overwrite(o.g)
	first := o.insertFillers(0)
	o.call("view", func() error { return o.g.View(func(*graph.Tx) error { return nil }) })
	require.NoError(o.t, o.g.View(func(*graph.Tx) error {
		o.overwrite(o.g)
		return nil
	}))
	for _, n := range first[1:] {
		o.delete(n)
	}
	o.insertFillers(1)
	o.visit()
}

func (o *others) overwrite(g *graph.Graph) {
	var nodes []graph.Node
	for _, name := range []string{"a", "b"} {
		o.call("look-up", func() error {
			n, err := g.NodeByName(name)
			if errors.Is(err, graph.ErrNotFound) {
				return nil
			}
			nodes = append(nodes, n)
			return err
		})
	}
	// An odd number of writes, so that the record does not end up in the block where it was.
	for _, n := range nodes {
		for range 3 {
			o.serial++
			o.call("write", func() error { return noise.Set(n, o.serial) })
		}
		o.call("read", func() error {
			got, err := noise.Get(n)
			if err == nil && got != o.serial {
				return fmt.Errorf("wrote %d and read %d", o.serial, got)
			}
			return err
		})
	}
	o.serial++
	o.call("update", func() error {
		return g.Update(func(tx *graph.Tx) (err error) {
			for _, n := range nodes {
				err = errors.Join(err, noise.Set(tx.Node(n), o.serial))
			}
			return err
		})
	})
	for _, n := range nodes {
		o.wrote[n.Name()+"."+noise.Name()] = strconv.FormatUint(o.serial, 10)
	}
}

// insertFillers takes blocks of the victim's size classes in round 0, and of others in round 1.
func (o *others) insertFillers(round int) (nodes []graph.Node) {
	for _, size := range [][]int{{40, 100, smallBlob + 5, largeBlob + 5}, {8, 150, 3000, 70_000}}[round] {
		o.serial++
		name, value := fmt.Sprint(fillerType, o.serial), pattern(size)
		o.call("insert", func() error {
			n, err := o.g.InsertNode(name, fillerType, data.Is(value))
			nodes = append(nodes, n)
			return err
		})
		o.wrote[name], o.wrote[name+"."+data.Name()] = fillerType, strconv.Itoa(size)
	}
	o.call("edge", func() error {
		_, err := o.g.SetEdge(nodes[0], nodes[0], "holds")
		return err
	})
	o.wrote[edgeName(nodes[0].Name(), nodes[0].Name(), "holds")] = "holds"
	return nodes
}

func (o *others) delete(n graph.Node) {
	o.wrote.forget(n.Name())
	o.call("delete", func() error { return o.g.DeleteNode(n) })
}

// deleteVictimsNodes pulls from under the victim all that it could be working on.
func (o *others) deleteVictimsNodes() {
	for n, err := range o.g.Nodes() {
		require.NoError(o.t, err)
		if !strings.HasPrefix(n.Name(), fillerType) {
			o.delete(n)
		}
	}
}

// visit attaches another agent, which needs an id and a lane.
func (o *others) visit() {
	var g *graph.Graph
	o.call("open", func() (err error) {
		g, err = openQuietly(o.settings)
		return err
	})
	o.t.Cleanup(func() { _ = g.Close() })
	o.overwrite(g)
	o.call("close", g.Close)
}

// requireIntact checks that nothing has undone or damaged what the others wrote on nodes that still exist.
func (o *others) requireIntact(now state) {
	want := o.wrote.without(func(key string) bool {
		node, attr, _ := strings.Cut(key, ".")
		return (attr == noise.Name() || attr == secret.Name()) && now[node] == ""
	})
	require.Equal(o.t, want, now.othersPart(), "what the other agents wrote")
}
