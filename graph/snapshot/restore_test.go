package snapshot_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestVersion1OpensForEver(t *testing.T) {
	g, file := graphtest.Open(t), golden(t)
	summary, err := snapshot.Restore(g, bytes.NewReader(file), false)
	require.NoError(t, err)
	assert.Equal(t, snapshot.Summary{Nodes: 2, Edges: 2, Bytes: int64(len(file))}, summary)
	// The file is from another boot, so its authors stay and its times do not.
	assert.Equal(t, []string{
		"edge 0 18446744073709551615 RT",
		"edge 0 18446744073709551615 RT: float32s rt_translation = [1.5 -2 0] by 4095 at 0",
		"edge 18446744073709551615 18446744073709551615 sees",
		"node 0 root world",
		"node 18446744073709551615 base robot",
		"node 18446744073709551615 base robot: bool e = true by 5 at 0",
		"node 18446744073709551615 base robot: bytes f = [0 255] by 6 at 0",
		"node 18446744073709551615 base robot: float32 c = 0.4 by 3 at 0",
		"node 18446744073709551615 base robot: float32s d = [] by 4 at 0",
		"node 18446744073709551615 base robot: float64 i = -Inf by 9 at 0",
		"node 18446744073709551615 base robot: int32 b = -2 by 2 at 0",
		"node 18446744073709551615 base robot: string a = not UTF-8: \xff by 1 at 0",
		"node 18446744073709551615 base robot: uint32 g = 4294967295 by 7 at 0",
		"node 18446744073709551615 base robot: uint64 h = 9007199254740993 by 8 at 0",
		"node 18446744073709551615 base robot: uint64s j = [1 2] by 10 at 0",
		"node 18446744073709551615 base robot: vec2 k = [1 2] by 11 at 0",
		"node 18446744073709551615 base robot: vec3 l = [1 2 3] by 12 at 0",
		"node 18446744073709551615 base robot: vec4 m = [1 2 3 4] by 13 at 0",
		"node 18446744073709551615 base robot: vec6 n = [1 2 3 4 5 6] by 14 at 0",
	}, listing(t, g))
	assert.Equal(t, listing(t, g), listing(t, restored(t, written(t, g))))
}

func TestLaterWriteWinsOverAStampFarInTheFuture(t *testing.T) {
	source := graphtest.Open(t)
	stamp, err := balance.Stamp(insert(t, source, "account", balance.Is(1)))
	require.NoError(t, err)
	asSaved := func(time int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(time)) }
	body := unsealed(written(t, source))
	require.Equal(t, 1, bytes.Count(body, asSaved(stamp.Time)))

	for _, time := range []int64{stamp.Time + 1e18, math.MaxInt64, math.MinInt64} {
		g := restored(t, sealed(bytes.Replace(body, asSaved(stamp.Time), asSaved(time), 1)))
		account, err := g.NodeByName("account")
		require.NoError(t, err)
		before, err := balance.Stamp(account)
		require.NoError(t, err)

		require.NoError(t, balance.Set(account, 2))
		after, err := account.Attr(balance.Name())
		require.NoError(t, err)
		assert.Equal(t, int32(2), after.Value().Any())
		assert.Greater(t, after.Stamp().Time, before.Time)
		assert.InDelta(t, stamp.Time, after.Stamp().Time, 600e9, "the new stamp comes from the clock, not from the file")
	}
}

func TestEveryTruncationAndBitFlipIsRefusedAndChangesNothing(t *testing.T) {
	g, file := graphtest.Open(t), golden(t)
	insert(t, g, "precious", balance.Is(7))
	before := listing(t, g)
	requireRefused := func(damaged []byte, firstBadByte int) {
		want := snapshot.ErrCorrupt
		if firstBadByte < 8 {
			want = snapshot.ErrNotSnapshot
		} else if firstBadByte < 12 && len(damaged) >= 12 {
			want = snapshot.ErrVersion
		}
		summary, err := snapshot.Restore(g, bytes.NewReader(damaged), true)
		require.ErrorIs(t, err, want, "byte %d", firstBadByte)
		require.Zero(t, summary)
	}
	for at := range file {
		requireRefused(file[:at], at)
		for bit := range 8 {
			flipped := slices.Clone(file)
			flipped[at] ^= 1 << bit
			requireRefused(flipped, at)
		}
	}
	requireRefused(append(file, 0), len(file))
	assert.Equal(t, before, listing(t, g))
}

func TestGoodChecksumDoesNotExcuseBadContent(t *testing.T) {
	body := string(unsealed(golden(t)))
	edit := func(old, replacement string) string {
		require.Contains(t, body, old)
		return strings.Replace(body, old, replacement, 1)
	}
	maxID := strings.Repeat("\xff", 8)
	lastEdge := body[strings.LastIndex(body, "E"+maxID) : len(body)-1]
	g := graphtest.Open(t)
	for cause, bad := range map[string]string{
		`node "root" (id 18446744073709551615) repeats`: edit("base", "root"),
		`node "base" (id 0) repeats`:                    edit("N"+maxID, "N\x00\x00\x00\x00\x00\x00\x00\x00"),
		`edge "RT" from 0 to 18446744073709551615 is`:   edit("N"+maxID, "Nother id"),
		`edge "sees" from`:                              edit(lastEdge, lastEdge+lastEdge),
		"unexpected record tag 0x58":                    edit("E"+maxID, "X"+maxID),
		"a record with 4294967295 attributes":           edit("robot\x0e\x00\x00\x00", "robot\xff\xff\xff\xff"),
		`attribute "b"`:                                 edit("\x00b\x01", "\x00b\x07"),
		`attribute "c"`:                                 edit("\x00c\x02", "\x00c\x63"),
		"runs past the end":                             edit("\x04\x00\x00\x00base", "\xff\xff\xff\xffbase"),
		"data after the last record":                    body + ".",
	} {
		_, err := snapshot.Restore(g, bytes.NewReader(sealed([]byte(bad))), false)
		require.ErrorIs(t, err, snapshot.ErrCorrupt, cause)
		assert.ErrorContains(t, err, cause)
	}
	assert.Empty(t, listing(t, g))
}

func TestOtherInputIsRefusedUnread(t *testing.T) {
	g, broken := graphtest.Open(t), errors.New("read too far")
	failingAfter := func(start []byte) io.Reader { return io.MultiReader(bytes.NewReader(start), iotest.ErrReader(broken)) }
	_, err := snapshot.Restore(g, failingAfter([]byte(`{"DSRModel": {`)), false)
	require.ErrorIs(t, err, snapshot.ErrNotSnapshot)
	_, err = snapshot.Restore(g, failingAfter(golden(t)), false)
	require.ErrorIs(t, err, broken)
}

func TestGraphThatIsNotEmptyNeedsReplace(t *testing.T) {
	g := graphtest.Open(t)
	old := insert(t, g, "base", balance.Is(1))
	_, err := g.SetEdge(old, insert(t, g, "other"), "has")
	require.NoError(t, err)
	require.NoError(t, insert(t, g, "owned").Own())
	before := listing(t, g)

	_, err = snapshot.Restore(g, bytes.NewReader(golden(t)), false)
	require.ErrorIs(t, err, graph.ErrExists)
	require.ErrorContains(t, err, "not empty")
	assert.Equal(t, before, listing(t, g))

	for range 2 { // the second time, every id, name and edge is taken
		_, err = snapshot.Restore(g, bytes.NewReader(golden(t)), true)
		require.NoError(t, err)
		assert.Equal(t, listing(t, restored(t, golden(t))), listing(t, g))
	}
	_, err = balance.Get(old)
	assert.ErrorIs(t, err, graph.ErrNotFound)
}

func TestOnlyOneOfTwoRestoresFindsTheGraphEmpty(t *testing.T) {
	bank, _ := openBank(t)
	files := [][]byte{written(t, bank), written(t, otherThanBank(t))}
	for range 10 {
		settings, results := graphtest.Settings(t), make(chan error)
		agents := []*graph.Graph{graphtest.Attach(t, settings), graphtest.Attach(t, settings)}
		for i, agent := range agents {
			go func() {
				_, err := snapshot.Restore(agent, bytes.NewReader(files[i]), false)
				results <- err
			}()
		}
		first, second := <-results, <-results
		require.ErrorIs(t, errors.Join(first, second), graph.ErrExists)
		require.True(t, first == nil || second == nil)
	}
}

// otherThanBank has as many nodes as the bank, but none of its ids or names.
func otherThanBank(t *testing.T) *graph.Graph {
	t.Helper()
	g := graphtest.Open(t)
	for i := range uint64(accounts) {
		_, err := g.InsertNodeWithID(math.MaxUint64-i, fmt.Sprint("other", i), "other")
		require.NoError(t, err)
	}
	return g
}

func TestReplacementThatDoesNotFitChangesNothing(t *testing.T) {
	source := graphtest.Open(t)
	insert(t, source, "camera", image.Is(make([]byte, 9<<20)))
	settings := graphtest.Settings(t)
	settings.MaxSize = 8 << 20
	g := graphtest.Attach(t, settings)
	insert(t, g, "precious", balance.Is(7))
	before := listing(t, g)

	_, err := snapshot.Restore(g, bytes.NewReader(written(t, source)), true)
	require.ErrorIs(t, err, graph.ErrFull)
	assert.Equal(t, before, listing(t, g))
}

// FuzzRestore seals its input, or nothing would get past the checksum.
func FuzzRestore(f *testing.F) {
	g := graphtest.Open(f)
	f.Add(unsealed(written(f, g)))
	f.Add(unsealed(golden(f)))
	f.Add(unsealed(readFile(f, "testdata/version2.snapshot")))
	f.Fuzz(func(t *testing.T, body []byte) {
		before := listing(t, g)
		summary, err := snapshot.Restore(g, bytes.NewReader(sealed(body)), true)
		if err != nil {
			require.NotErrorIs(t, err, graph.ErrDamaged)
			require.Equal(t, before, listing(t, g))
			return
		}
		stats, err := g.Stat()
		require.NoError(t, err)
		require.Equal(t, [2]int{summary.Nodes, summary.Edges}, [2]int{stats.Nodes, stats.Edges})

		first := listing(t, g)
		_, err = snapshot.Restore(g, bytes.NewReader(written(t, g)), true)
		require.NoError(t, err)
		require.Equal(t, first, listing(t, g))
	})
}
