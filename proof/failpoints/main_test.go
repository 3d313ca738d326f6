//go:build failpoints

package failpoints

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

func TestEveryFailurePointIsReachedByAScenario(t *testing.T) {
	reached := map[string]bool{}
	for _, s := range slices.Concat(operations, lifecycles) {
		for _, at := range s.rehearse(t).stops {
			reached[at.point] = true
		}
	}
	assert.ElementsMatch(t, pointsInSource(t), slices.Collect(maps.Keys(reached)))
}

// pointsInSource returns the argument of every call to failpoint.At in the module, tests aside.
func pointsInSource(t *testing.T) []string {
	points := map[string]bool{}
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && isFailpointAt(call.Fun) {
				literal, ok := call.Args[0].(*ast.BasicLit)
				require.True(t, ok, "%s names a failure point by something other than a literal", path)
				name, err := strconv.Unquote(literal.Value)
				require.NoError(t, err)
				points[name] = true
			}
		}
		return nil
	}))
	return slices.Collect(maps.Keys(points))
}

func isFailpointAt(callee ast.Expr) bool {
	selector, ok := callee.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	pkg, ok := selector.X.(*ast.Ident)
	return ok && pkg.Name == "failpoint" && selector.Sel.Name == "At"
}
