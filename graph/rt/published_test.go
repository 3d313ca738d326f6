package rt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// The published graphs belong to their authors, so they lie beside the repository, if anywhere.
const publishedDir = "../../../shared/dsr"

func TestTransformsInPublishedGraphsMatchDSRs(t *testing.T) {
	published := os.DirFS(publishedDir)
	listing, err := fs.ReadFile(published, "graphs-expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the graphs published by DSR's users are not in ../shared/dsr")
	}
	require.NoError(t, err)
	var expected map[string]struct {
		Refuse     string
		Transforms []struct {
			Dest, Orig string
			Rows       [12]float64
		}
	}
	require.NoError(t, json.Unmarshal(listing, &expected))

	count, worst := 0, 0.0
	for name, want := range expected {
		if want.Refuse != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			text, err := fs.ReadFile(published, "graphs/"+name)
			require.NoError(t, err)
			g := graphtest.Open(t)
			_, err = dsrjson.Load(g, bytes.NewReader(text))
			require.NoError(t, err)
			tree := rt.New(g)
			size := sceneSize(t, tree)
			for _, transform := range want.Transforms {
				m, _, err := tree.TransformByName(transform.Dest, transform.Orig, rt.Query{})
				require.NoError(t, err)
				for i, number := range transform.Rows {
					off := math.Abs(m[i/4][i%4] - number)
					if i%4 == 3 {
						off /= size
					}
					assert.LessOrEqual(t, off, 1e-6, "%s from %s, number %d", transform.Dest, transform.Orig, i)
					worst = max(worst, off)
				}
				count++
			}
			_, err = tree.Repair()
			require.NoError(t, err)
			problems, err := tree.Check()
			require.NoError(t, err)
			assert.Empty(t, problems)
		})
	}
	require.NotZero(t, count)
	t.Logf("%d transforms, off by at most %.1e of the scene's size", count, worst)
}

// sceneSize returns the longest offset of a child, or 1. Every edge must have a pose.
func sceneSize(t *testing.T, tree *rt.Tree) float64 {
	frames, err := tree.Frames()
	require.NoError(t, err)
	size := 1.0
	for _, f := range frames {
		if f.Depth > 0 {
			pose, _, err := tree.Pose(f.Node, rt.Query{})
			require.NoError(t, err)
			size = max(size, math.Abs(pose.Translation[0]), math.Abs(pose.Translation[1]), math.Abs(pose.Translation[2]))
		}
	}
	return size
}
