package faults

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var errWrongValue = errors.New("a call succeeded with a wrong value")

func errorOf[T any](_ T, err error) error { return err }

func expectPicture(picture []byte, err error) error {
	if err == nil && !bytes.Equal(picture, filling(0, imageBytes)) {
		return errWrongValue
	}
	return err
}

// everyCall has a call of each kind. They leave the node's count at 1 and its picture as it is.
var everyCall = map[string]func(*graph.Graph, graph.Node) error{
	"get": func(_ *graph.Graph, node graph.Node) error {
		if n, err := count.Get(node); err != nil || n == 1 {
			return err
		}
		return errWrongValue
	},
	"set":       func(_ *graph.Graph, node graph.Node) error { return count.Set(node, 1) },
	"get large": func(_ *graph.Graph, node graph.Node) error { return expectPicture(image.Get(node)) },
	"set large": func(_ *graph.Graph, node graph.Node) error { return image.Set(node, filling(0, imageBytes)) },
	"copy":      func(_ *graph.Graph, node graph.Node) error { return errorOf(node.Copy()) },
	"look up":   func(g *graph.Graph, _ graph.Node) error { return errorOf(g.NodeByName("node")) },
	"list": func(g *graph.Graph, _ graph.Node) error {
		if nodes, err := collect(g.Nodes()); err != nil || len(nodes) != 0 {
			return err
		}
		return errWrongValue
	},
	"stat":  func(g *graph.Graph, _ graph.Node) error { return errorOf(g.Stat()) },
	"check": func(g *graph.Graph, _ graph.Node) error { return errorOf(g.Check()) },
	"insert and delete": func(g *graph.Graph, node graph.Node) error {
		fresh, err := g.InsertNode(nameOf("fresh", rand.Int()), "thing")
		if err != nil {
			return err
		}
		return cmp.Or(fresh.Own(), errorOf(g.SetEdge(node, fresh, "has")), g.DeleteNode(fresh))
	},
	"update": func(g *graph.Graph, node graph.Node) error {
		return g.Update(func(tx *graph.Tx) error { return label.Set(tx.Node(node), wording(rand.Uint64())) })
	},
	"view": func(g *graph.Graph, node graph.Node) error {
		return g.View(func(tx *graph.Tx) error { return expectPicture(image.Get(tx.Node(node))) })
	},
	"borrow": func(g *graph.Graph, node graph.Node) error {
		loan, err := graph.Borrow(g, image, imageBytes)
		if err != nil {
			return err
		}
		defer loan.Release()
		copy(loan.Data, filling(0, imageBytes))
		return loan.Publish(node)
	},
	"pin": func(_ *graph.Graph, node graph.Node) error {
		pinned, err := graph.Pin(image, node)
		if err != nil {
			return err
		}
		defer pinned.Release()
		return expectPicture(pinned.Data, nil)
	},
	"watch": func(g *graph.Graph, _ graph.Node) error {
		w, err := g.Watch(graph.Filter{Agents: true})
		if err != nil {
			return err
		}
		return errors.Join(errorOf(w.Next(context.Background())), w.Close())
	},
}

func TestCallsThatRaceWithCloseSucceedOrGiveErrClosed(t *testing.T) {
	settings := graphtest.Settings(t)
	insert(t, graphtest.Attach(t, settings), "node", count.Is(1), image.Is(filling(0, imageBytes)))
	for range sized(20, 2) {
		// Two kinds at a time: with more, some call always keeps the agent attached until the rest have failed.
		for name, call := range everyCall {
			g := graphtest.Attach(t, settings)
			node := find(t, g, "node")
			var callers sync.WaitGroup
			for _, call := range []func(*graph.Graph, graph.Node) error{call, everyCall["set"]} {
				callers.Go(func() {
					var err error
					// Close deletes the agent's own nodes before it makes calls fail.
					for err == nil || name == "insert and delete" && errors.Is(err, graph.ErrNotFound) {
						err = call(g, node)
						runtime.Gosched()
					}
					assert.ErrorIs(t, err, graph.ErrClosed, name)
				})
			}
			time.Sleep(rand.N(time.Millisecond))
			require.NoError(t, g.Close())
			callers.Wait()
		}
	}
}

func TestAPinAndALoanStayValidPastClose(t *testing.T) {
	settings := graphtest.Settings(t)
	g, other := graphtest.Attach(t, settings), graphtest.Attach(t, settings)
	pinned, err := graph.Pin(image, insert(t, g, "node", image.Is(filling(0, imageBytes))))
	require.NoError(t, err)
	defer pinned.Release()
	loan, err := graph.Borrow(g, image, imageBytes)
	require.NoError(t, err)
	defer loan.Release()
	copy(loan.Data, pinned.Data)
	require.NoError(t, g.Close())

	for n := range uint64(5) {
		require.NoError(t, image.Set(find(t, other, "node"), filling(n+1, imageBytes)))
		graphtest.Check(t, other)
	}
	assert.NoError(t, expectPicture(pinned.Data, nil))
	assert.NoError(t, expectPicture(loan.Data, nil))
}
