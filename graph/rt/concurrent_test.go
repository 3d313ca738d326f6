package rt_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// chain is the frames 0 to 8, each under the one before, as one agent sees them.
type chain struct {
	*rt.Tree
	g      *graph.Graph
	frames [9]graph.Node
}

func openChain(dir string) (c chain, err error) {
	if c.g, err = graph.Open(graph.GraphSettings{Name: "test", Dir: dir}); err != nil {
		return c, err
	}
	c.Tree = rt.New(c.g)
	for i := range c.frames {
		if c.frames[i], err = c.g.NodeByName(strconv.Itoa(i)); errors.Is(err, graph.ErrNotFound) && i == 0 {
			c.frames[i], err = c.g.InsertNode("0", "frame")
		} else if errors.Is(err, graph.ErrNotFound) {
			c.frames[i], err = c.Insert(c.frames[i-1], strconv.Itoa(i), "frame", rt.Pose{History: 8 * i})
		}
		if err != nil {
			break
		}
	}
	return c, err
}

func newChain(t *testing.T) (chain, string) {
	dir := graphtest.Settings(t).Dir
	c, err := openChain(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.g.Close()) })
	return c, dir
}

func (c *chain) tip() (rt.Vector, error) {
	m, err := c.Transform(c.frames[0], c.frames[8])
	return m.Translation(), err
}

// shakes are changes to repeat with a growing x. In every state that they pass through, x is 0 or 1 at the tip.
var shakes = map[string]func(c *chain, x float64) error{
	"one transaction": func(c *chain, x float64) error {
		return c.g.Update(func(tx *graph.Tx) error {
			return errors.Join(c.In(tx).SetPose(c.frames[0], c.frames[1], along(3*x)), c.In(tx).SetPose(c.frames[7], c.frames[8], along(-3*x)))
		})
	},
	// The first edge is never behind the last, nor more than a step ahead.
	"ordered writes": func(c *chain, x float64) error {
		return errors.Join(c.SetPose(c.frames[0], c.frames[1], along(x)), c.SetPose(c.frames[7], c.frames[8], along(-x)))
	},
	"moves": func(c *chain, x float64) error {
		return errors.Join(c.SetPose(c.frames[0], c.frames[4], along(0)),
			c.SetPose(c.frames[2], c.frames[3], along(3*x)), c.SetPose(c.frames[3], c.frames[4], along(-3*x)))
	},
}

var shaker = proctest.Register("shaker", func(args []string) error {
	c, err := openChain(args[0])
	for x := 1.0; err == nil && x < 1<<22; x++ { // float32 holds these exactly
		if err = shakes[args[1]](&c, x); x == 1 {
			proctest.Say("shaking")
		}
	}
	proctest.Hear()
	return err
})

func TestAReaderInAnotherProcessNeverSeesAHalfUpdatedChain(t *testing.T) {
	for name := range shakes {
		t.Run(name, func(t *testing.T) {
			c, dir := newChain(t)
			writer := proctest.Start(t, shaker, dir, name)
			writer.Read()
			// On a loaded machine it takes longer to see the writer move so often.
			start, last, changes := time.Now(), 0.0, 0
			for time.Since(start) < 300*time.Millisecond || changes < 20 && time.Since(start) < time.Minute {
				for range 100 {
					if tip, err := c.tip(); err != nil || tip[0] != 0 && tip[0] != 1 {
						require.FailNow(t, "a state that never existed", "x is %v, error %v", tip[0], err)
					}
				}
				first, _, firstErr := c.Pose(c.frames[1], rt.Query{})
				third, _, thirdErr := c.Pose(c.frames[3], rt.Query{})
				require.NoError(t, errors.Join(firstErr, thirdErr))
				if now := first.Translation[0] + third.Translation[0]; now != last {
					last, changes = now, changes+1
				}
			}
			require.GreaterOrEqual(t, changes, 20)

			writer.Kill()
			tip, err := c.tip()
			require.NoError(t, err)
			assert.Contains(t, []float64{0, 1}, tip[0])
			problems, err := c.Check()
			require.NoError(t, err)
			assert.Empty(t, problems)
		})
	}
}

var reader = proctest.Register("reader", func(args []string) error {
	c, err := openChain(args[0])
	for _, more := proctest.Hear(); more && err == nil; _, more = proctest.Hear() {
		var tip rt.Vector
		tip, err = c.tip()
		proctest.Say(tip[0])
	}
	return err
})

func TestAReaderInAnotherProcessNeverSeesAnOldPose(t *testing.T) {
	c, dir := newChain(t)
	other := proctest.Start(t, reader, dir)
	var xs [9]float64
	for i := range 2000 {
		child := 1 + i%8
		parent := child - 1
		if i%3 == 0 {
			parent = 0
		}
		require.NoError(t, c.SetPose(c.frames[parent], c.frames[child], along(float64(i))))
		shift := xs[parent] + float64(i) - xs[child]
		for n := child; n < len(xs); n++ {
			if above, err := c.Parent(c.frames[n]); n > child && (err != nil || above.ID() != c.frames[n-1].ID()) {
				break
			}
			xs[n] += shift
		}
		other.Send("now")
		require.Equal(t, fmt.Sprint(xs[8]), other.Read())
	}
	other.Finish()
}

func TestRacingMovesNeverMakeALoop(t *testing.T) {
	w := newWorld(t)
	a, b := w.insert(w.root, "a", along(0)), w.insert(w.root, "b", along(0))
	for range 500 {
		w.set(w.root, a, along(0))
		w.set(w.root, b, along(0))
		var first, second error
		var both sync.WaitGroup
		both.Go(func() { first = w.SetPose(a, b, along(1)) })
		both.Go(func() { second = w.SetPose(b, a, along(1)) })
		both.Wait()
		require.NotEqual(t, first == nil, second == nil)
		require.ErrorIs(t, errors.Join(first, second), rt.ErrCycle)
	}
	w.requireConsistent()
}

func TestAnInsertedFrameIsNeverSeenWithoutItsPose(t *testing.T) {
	w := newWorld(t)
	var done atomic.Bool
	var group errgroup.Group
	group.Go(func() error {
		for !done.Load() {
			if _, _, err := w.TransformByName("root", "cup", rt.Query{}); errors.Is(err, rt.ErrNoPath) || errors.Is(err, rt.ErrNoPose) {
				return err
			}
		}
		return nil
	})
	for range 2000 {
		require.NoError(t, w.g.DeleteNode(w.insert(w.root, "cup", along(1))))
	}
	done.Store(true)
	require.NoError(t, group.Wait())
}

// A node with many edges is hidden at once, and its edges are cleared away afterwards.
func TestAPathThroughADeletedHubEndsAtOnce(t *testing.T) {
	w := newWorld(t)
	hub := w.insert(w.root, "hub", along(1))
	var spokes []graph.Node
	for i := range 3000 {
		spokes = append(spokes, w.insert(hub, strconv.Itoa(i), along(1)))
	}
	a, b := spokes[len(spokes)-1], spokes[len(spokes)-2]
	w.x(a, b)
	var group errgroup.Group
	group.Go(func() error { return w.g.DeleteNode(hub) })
	for hub.Name() != "" {
		_ = w.failure(a, b) // keeps the path cached
	}
	assert.ErrorIs(t, w.failure(a, b), rt.ErrNoPath)
	require.NoError(t, group.Wait())
}
