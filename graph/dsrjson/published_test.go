package dsrjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// The published graphs belong to their authors, so they lie beside the repository, if anywhere.
const publishedDir = "../../../shared/dsr"

func TestPublishedGraphsLoadOrAreRefusedWithTheirCause(t *testing.T) {
	published := os.DirFS(publishedDir)
	listing, err := fs.ReadFile(published, "graphs-expected.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the graphs published by DSR's users are not in ../shared/dsr")
	}
	require.NoError(t, err)
	var expected map[string]struct {
		Nodes, Edges int
		Refuse       string
	}
	require.NoError(t, json.Unmarshal(listing, &expected))
	files, err := fs.ReadDir(published, "graphs")
	require.NoError(t, err)
	require.Len(t, files, len(expected))

	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			text, err := fs.ReadFile(published, "graphs/"+name)
			require.NoError(t, err)
			g := graphtest.Open(t)
			report, err := dsrjson.Load(g, bytes.NewReader(text))
			if want.Refuse == "attributes that are not typed objects" {
				want.Refuse = `must be an object with "type" and "value"`
			}
			if want.Refuse != "" {
				require.ErrorContains(t, err, want.Refuse)
				t.Log(err)
			} else {
				require.NoError(t, err)
				t.Log(report.Warnings)
				requireRoundTrip(t, g)
			}
			stats, err := g.Stat()
			require.NoError(t, err)
			assert.Equal(t, [2]int{want.Nodes, want.Edges}, [2]int{report.Nodes, report.Edges})
			assert.Equal(t, [2]int{want.Nodes, want.Edges}, [2]int{stats.Nodes, stats.Edges})
		})
	}
}
