package main

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func newFrames(t *testing.T) shell {
	sh := newShell(t)
	g := sh.attach()
	tree := rt.New(g)
	insert := func(parent graph.Node, name string, pose rt.Pose) graph.Node {
		n, err := tree.Insert(parent, name, "frame", pose)
		require.NoError(t, err)
		return n
	}
	room, err := g.InsertNode("room", "room")
	require.NoError(t, err)
	base := insert(room, "base", rt.Pose{Time: time.Unix(10, 0)})
	require.NoError(t, tree.SetPose(room, base, rt.Pose{Translation: rt.Vector{1, 2, 0}, Angles: rt.Angles{2: math.Pi / 2}, Time: time.Unix(11, 0)}))
	insert(base, "camera", rt.Pose{Translation: rt.Vector{0.5, 0, 1}, Static: true})
	insert(insert(room, "table", rt.Pose{History: rt.NoHistory}), "cup\x1b[2J", rt.Pose{Static: true})
	return sh
}

type transform struct {
	Matrix  [][]float64
	Point   []float64
	Outcome string
}

func TestTfPrintsTheTransform(t *testing.T) {
	sh := newFrames(t)
	got := decode[transform](t, sh.ok("tf", "room", "camera", "--json", "--point", "-1,0,0"))
	require.Len(t, got.Matrix, 4)
	for i, row := range [][]float64{{0, -1, 0, 1}, {1, 0, 0, 2.5}, {0, 0, 1, 1}, {0, 0, 0, 1}} {
		assert.InDeltaSlice(t, row, got.Matrix[i], 1e-7)
	}
	assert.InDeltaSlice(t, []float64{1, 1.5, 1}, got.Point, 1e-7)
	assert.Contains(t, sh.ok("tf", "room", "camera"), "translation      1 2.5 1\nangles xyz       0 0 1.570796\n")

	for _, moment := range []string{"10.25", "1970-01-01T01:00:10.25+01:00"} {
		got = decode[transform](t, sh.ok("tf", "room", "base", "--json", "--at", moment))
		assert.Equal(t, "interpolated", got.Outcome)
		assert.InDelta(t, 0.25, got.Matrix[0][3], 0)
	}
	_, stderr, _ := sh.run("tf", "room", "base", "--at", "13")
	assert.Contains(t, stderr, "outside the history of 1 edge, by up to 2.0 s")

	sh.fails(2, "tf", "room", "base", "--at", "5m")
	sh.fails(2, "tf", "room", "base", "--point", "1,NaN,2")
	sh.ok("edge", "rm", "room", "base", "RT")
	assert.Contains(t, sh.fails(1, "tf", "room", "camera"), `the tree under "base"`)
}

func TestTreeDrawsTheFrames(t *testing.T) {
	sh := newFrames(t)
	assert.Equal(t, `FRAME                 TYPE   TRANSLATION  ANGLES        TIME
room                  room   -            -             -
├── base              frame  1 2 0        0 0 1.570796  1970-01-01T00:00:11Z
│   └── camera        frame  0.5 0 1      0 0 0         static
└── table             frame  0 0 0        0 0 0         -
    └── "cup\x1b[2J"  frame  0 0 0        0 0 0         static
`, sh.ok("tree"))
	type frame struct {
		Name, Parent string
		Depth        int
	}
	assert.Equal(t, []frame{{"base", "room", 1}, {"camera", "base", 2}}, decode[[]frame](t, sh.ok("tree", "base", "--json")))
}

func TestTreeChecksAndRepairs(t *testing.T) {
	sh := newFrames(t)
	sh.ok("tree", "--check")
	sh.ok("set", "camera", "level", "7")
	stdout, _, status := sh.run("tree", "--check")
	assert.Equal(t, 1, status)
	assert.Equal(t, "\"camera\" has level 7, which should be 2\n", stdout)
	assert.Equal(t, "repaired: "+stdout, sh.ok("tree", "--repair"))

	sh.ok("edge", "add", "camera", "room", "RT")
	stdout, stderr, status := sh.run("tree")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "table")
	assert.Contains(t, stderr, "its own ancestor")
	_, _, status = sh.run("tree", "--repair")
	assert.Equal(t, 1, status)
}
