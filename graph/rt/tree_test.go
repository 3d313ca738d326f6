package rt_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// model is a forest in plain Go.
type model struct {
	parents []int // -1 at a top
	poses   []rt.Matrix
}

func (m *model) fromTop(i int) (top int, pose rt.Matrix) {
	for pose = rt.Identity(); m.parents[i] >= 0; i = m.parents[i] {
		pose = m.poses[i].Mul(pose)
	}
	return i, pose
}

func (m *model) isAtOrBelow(i, ancestor int) bool {
	return i == ancestor || i >= 0 && m.isAtOrBelow(m.parents[i], ancestor)
}

// The reader has another attachment and few frames, so nearly every answer comes from a path that it has cached.
func TestTransformsFollowEveryChange(t *testing.T) {
	const frames = 7
	settings := graphtest.Settings(t)
	g, other := graphtest.Attach(t, settings), graphtest.Attach(t, settings)
	writers, reader, r := []*rt.Tree{rt.New(g), rt.New(g)}, rt.New(other), rand.New(rand.NewPCG(2, 2))
	m, nodes := model{make([]int, frames), make([]rt.Matrix, frames)}, make([]graph.Node, frames)
	for i := range nodes {
		nodes[i], m.parents[i] = insertNode(t, g, fmt.Sprint(i)), -1
	}
	for range 1500 {
		parent, child, pose := r.IntN(frames), r.IntN(frames), randomPose(r)
		if m.parents[child] >= 0 && r.IntN(2) == 0 {
			parent = m.parents[child]
		}
		pose.History, pose.Static = []int{0, 0, rt.NoHistory, 1, 5, 40}[r.IntN(6)], r.IntN(10) == 0
		if r.IntN(15) == 0 {
			require.NoError(t, g.DeleteNode(nodes[child]))
			nodes[child] = insertNode(t, g, fmt.Sprint(child))
			for i := range nodes {
				if i == child || m.parents[i] == child {
					m.parents[i] = -1
				}
			}
		} else if err := writers[r.IntN(2)].SetPose(nodes[parent], nodes[child], pose); m.isAtOrBelow(parent, child) {
			require.ErrorIs(t, err, rt.ErrCycle)
		} else {
			require.NoError(t, err)
			m.parents[child], m.poses[child] = parent, pose.Matrix()
		}
		for range 10 {
			dest, orig := r.IntN(frames), r.IntN(frames)
			destTop, destPose := m.fromTop(dest)
			origTop, origPose := m.fromTop(orig)
			got, _, err := reader.TransformByName(fmt.Sprint(dest), fmt.Sprint(orig), rt.Query{})
			if destTop != origTop {
				require.ErrorIs(t, err, rt.ErrNoPath)
				continue
			}
			require.NoError(t, err)
			requireNear(t, destPose.Inverse().Mul(origPose), got, 1e-4)
		}
		for i, p := range m.parents {
			if p >= 0 {
				require.Equal(t, nodes[p].ID(), get(t, parentID, nodes[i]))
				require.Equal(t, get(t, level, nodes[p])+1, get(t, level, nodes[i]))
			}
		}
	}
}

func TestAPoseLeavesTheEdgesOtherAttributesAlone(t *testing.T) {
	w := newWorld(t)
	base := insertNode(t, w.g, "base")
	edge := w.join(w.root, base, 1)
	others := []graph.Attr{
		graph.NewKey[[]float32]("rt_translation_velocity").Is([]float32{1, 2, 3}),
		graph.NewKey[[]float32]("rt_covariance").Is(append(make([]float32, 35), 7)),
		graph.NewKey[string]("source").Is("wheels"),
	}
	require.NoError(t, edge.Set(others...))
	for _, history := range []int{rt.NoHistory, 0, 0, 30, rt.NoHistory} {
		w.set(w.root, base, rt.Pose{History: history})
		for _, want := range others {
			got, err := edge.Attr(want.Name())
			require.NoError(t, err)
			assert.Equal(t, want.Value().Any(), got.Value().Any())
		}
	}
}

func TestMovingAFrameRenumbersAllBelowIt(t *testing.T) {
	w := newWorld(t)
	table, arm := w.insert(w.root, "table", along(1)), w.insert(w.root, "arm", along(10))
	hand, tray := w.insert(arm, "hand", along(20)), w.insert(table, "tray", along(2))
	cup := w.insert(tray, "cup", along(3))

	require.NoError(t, w.Reparent(hand, tray))
	assert.InDelta(t, 6, w.x(w.root, cup), 0, "it has not moved in the world")
	assert.EqualValues(t, 4, get(t, level, cup))
	_, err := w.g.EdgeByKey(table, tray, rt.EdgeType)
	require.ErrorIs(t, err, graph.ErrNotFound)

	require.ErrorIs(t, w.SetPose(cup, arm, along(0)), rt.ErrCycle)
	require.ErrorIs(t, w.SetPose(cup, cup, along(0)), graph.ErrInvalid)
	require.ErrorIs(t, w.Reparent(cup, w.root), rt.ErrCycle)
	assert.InDelta(t, 6, w.x(w.root, cup), 0)
	w.requireConsistent()
}

func TestWrongAttributesMisleadNobodyAndAreMended(t *testing.T) {
	w := newWorld(t)
	a := insertNode(t, w.g, "a", graph.NewKey[int32]("parent").Is(77), level.Is(9))
	b := insertNode(t, w.g, "b", graph.NewKey[uint32]("level").Is(5))
	w.join(w.root, a, 1)
	w.join(a, b, 2)
	assert.InDelta(t, 3, w.x(w.root, b), 0)

	problems, err := w.Repair()
	require.NoError(t, err)
	assert.Len(t, problems, 5)
	assert.Contains(t, problems, `"a" has level 9, which should be 1`)
	w.requireConsistent()

	w.set(w.root, a, along(1), along(1))
	require.NoError(t, errors.Join(level.Set(a, 7), level.Set(b, 8)))
	w.set(w.root, a, along(1))
	w.requireConsistent()
}

func TestParentDecidesBetweenTwoParents(t *testing.T) {
	w := newWorld(t)
	table, shelf := w.insert(w.root, "table", along(10)), w.insert(w.root, "shelf", along(20))
	cup := w.insert(table, "cup", along(1))
	spoon := w.insert(cup, "spoon", along(0))
	assert.InDelta(t, 11, w.x(w.root, cup), 0)
	w.join(shelf, cup, 2)
	assert.InDelta(t, 11, w.x(w.root, cup), 0)
	require.NoError(t, parentID.Set(cup, shelf.ID()))
	assert.InDelta(t, 22, w.x(w.root, cup), 0)

	require.NoError(t, parentID.Remove(cup))
	require.ErrorIs(t, w.failure(w.root, cup), rt.ErrTwoParents)
	assert.Zero(t, w.x(cup, spoon), "this does not depend on the cup's parent")

	w.set(table, cup, along(3))
	assert.InDelta(t, 13, w.x(w.root, cup), 0)
	w.requireConsistent()

	w.join(shelf, cup, 2)
	problems, err := w.Repair()
	require.NoError(t, err)
	assert.Equal(t, []string{`"cup" is under "table", but also has an edge from "shelf"`}, problems)
	w.requireConsistent()
}

func TestALoopIsAnErrorUntilAPoseBreaksIt(t *testing.T) {
	for length := 1; length <= 9; length++ {
		w := newWorld(t)
		loop := []graph.Node{insertNode(t, w.g, "0")}
		for i := 1; i < length; i++ {
			loop = append(loop, w.insert(loop[i-1], fmt.Sprint(i), along(1)))
		}
		below := w.insert(loop[length-1], "!below", along(1))
		assert.InDelta(t, length, w.x(loop[0], below), 0)
		w.join(loop[length-1], loop[0], 1)

		require.ErrorIs(t, w.failure(loop[0], below), rt.ErrCycle)
		require.ErrorIs(t, w.failure(w.root, below), rt.ErrCycle)
		_, err := w.Insert(below, "new", "frame", along(0))
		require.ErrorIs(t, err, rt.ErrCycle)
		frames, err := w.Frames()
		require.NoError(t, err)
		require.Len(t, frames, length+1)
		require.ErrorIs(t, frames[0].Problem, rt.ErrCycle)

		w.set(w.root, loop[0], along(0))
		assert.InDelta(t, length, w.x(w.root, below), 0)
	}
}

func TestAnErrorNamesTheMissingLink(t *testing.T) {
	w := newWorld(t)
	base := w.insert(w.root, "base", along(1))
	camera := w.insert(base, "camera", along(1))
	w.x(w.root, camera)

	require.NoError(t, rotation.Remove(w.edge(w.root, base)))
	require.EqualError(t, w.failure(w.root, camera), `RT edge from "root" to "base": no pose: it has no floats in rt_rotation_euler_xyz`)
	require.NoError(t, w.g.DeleteEdge(w.edge(w.root, base)))
	require.EqualError(t, w.failure(w.root, camera),
		`no path from "camera" to "root": no RT edge joins the tree under "base" to the one under "root"`)
	require.ErrorIs(t, w.failure(w.root, camera), graph.ErrNotFound)
	_, _, err := w.TransformByName("root", "lidar", rt.Query{})
	require.EqualError(t, err, `node "lidar": not found`)
	_, err = w.Parent(base)
	require.ErrorIs(t, err, rt.ErrNoPath)
}

func TestACachedPathEndsWithItsFramesAndItsGraph(t *testing.T) {
	w := newWorld(t)
	lone, base := insertNode(t, w.g, "lone"), w.insert(w.root, "base", along(1))
	w.x(lone, lone)
	require.NoError(t, w.g.DeleteNode(lone))
	require.ErrorIs(t, w.failure(lone, lone), graph.ErrNotFound)
	require.ErrorIs(t, w.failure(graph.Node{}, base), graph.ErrInvalid)
	require.ErrorIs(t, w.failure(newWorld(t).root, base), graph.ErrInvalid)

	w.x(w.root, base)
	require.NoError(t, w.g.Close())
	require.ErrorIs(t, w.failure(w.root, base), graph.ErrClosed)
	require.ErrorIs(t, w.SetPose(w.root, base, along(1)), graph.ErrClosed)
}

func TestMorePairsThanAreCachedStayRight(t *testing.T) {
	w := newWorld(t)
	var nodes []graph.Node
	for i := range 80 {
		nodes = append(nodes, w.insert(w.root, fmt.Sprint(i), along(float64(i*i))))
	}
	for pair := range 2 * 80 * 80 {
		i, j := pair/80%80, pair%80
		require.InDelta(t, j*j-i*i, w.x(nodes[i], nodes[j]), 0)
	}
}

func TestABadPoseChangesNothing(t *testing.T) {
	w := newWorld(t)
	base := w.insert(w.root, "base", along(1))
	for _, pose := range []rt.Pose{
		along(math.NaN()), along(1e39), {Angles: rt.Quaternion{}.Angles()}, {Angles: rt.Angles{0, math.Inf(1)}},
		{Velocity: &rt.Twist{Angular: rt.Vector{math.NaN()}}}, {Covariance: &rt.Covariance{35: math.NaN()}},
		{Time: time.UnixMilli(-1)}, {Time: time.Unix(1<<40, 0)},
	} {
		require.ErrorIs(t, w.SetPose(w.root, base, pose), graph.ErrInvalid, "%+v", pose)
		_, err := w.Insert(w.root, "new", "frame", pose)
		require.ErrorIs(t, err, graph.ErrInvalid)
	}
	require.ErrorIs(t, w.SetPose(w.root, base, rt.Pose{History: rt.MaxHistory + 1}), graph.ErrLimit)
	_, err := w.Insert(w.root, "base", "frame", along(2))
	require.ErrorIs(t, err, graph.ErrExists)
	_, _, err = w.TransformAt(w.root, base, rt.Query{Sampling: 9})
	require.ErrorIs(t, err, graph.ErrInvalid)

	assert.InDelta(t, 1, w.x(w.root, base), 0)
	_, err = w.g.NodeByName("new")
	require.ErrorIs(t, err, graph.ErrNotFound)
}

func TestATransactionSeesItsOwnPosesAndAViewItsInstant(t *testing.T) {
	w := newWorld(t)
	base, refusal := w.insert(w.root, "base", along(1)), errors.New("refused")
	require.ErrorIs(t, w.g.Update(func(tx *graph.Tx) error {
		inside := w
		inside.Tree = w.In(tx)
		inside.set(w.root, base, along(2))
		assert.InDelta(t, 5, inside.x(w.root, inside.insert(base, "camera", along(3))), 0)
		assert.InDelta(t, 1, w.x(w.root, tx.Node(base)), 0)
		return refusal
	}), refusal)
	require.NoError(t, w.g.View(func(tx *graph.Tx) error {
		w.set(w.root, base, along(7))
		m, err := w.In(tx).Transform(w.root, base)
		assert.InDelta(t, 1, m[0][3], 0)
		assert.ErrorIs(t, w.In(tx).SetPose(w.root, base, along(0)), graph.ErrReadOnly)
		return err
	}))
}

func TestAnotherEdgeTypeIsAnotherTree(t *testing.T) {
	w := newWorld(t)
	a, b := w.insert(w.root, "a", along(1)), w.insert(w.root, "b", along(2))
	virtual := w
	virtual.Tree = rt.NewOver(w.g, "VRT")
	virtual.set(a, b, along(50))
	assert.InDelta(t, 50, virtual.x(a, b), 0)
	assert.InDelta(t, 1, w.x(a, b), 0)
	w.requireConsistent()
}

func TestSteadyWritesAndTransformsAllocateNothing(t *testing.T) {
	if raceDetector {
		t.Skip("under the race detector pools drop what they are given")
	}
	for _, pose := range []rt.Pose{{}, {History: 100, Velocity: &rt.Twist{}, Covariance: &rt.Covariance{1}}} {
		w := newWorld(t)
		base := w.insert(w.root, "base", pose)
		var failure error
		assert.Zero(t, testing.AllocsPerRun(1000, func() {
			setErr := w.SetPose(w.root, base, pose)
			_, nowErr := w.Transform(w.root, base)
			_, _, thenErr := w.TransformByName("base", "root", rt.At(time.Now()))
			failure = errors.Join(failure, setErr, nowErr, thenErr)
		}))
		require.NoError(t, failure)
	}
}
