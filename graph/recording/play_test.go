package recording_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

const fixturePath = "testdata/version1.recording"

var newFixture = flag.String("new-fixture", "", "write the fixture's story to this file, for a new format version")

// The fixture's graph at the start, after 0.45 s and at the end, which is after about 0.9 s and a gap.
var fixtureStates = [][]string{
	{"1 room room size:vec2=[8 6]", "2 robot robot mode:string=idle speed:float32=0", "room>robot RT x:float32s=[0 0 0]"},
	{
		"1 room room size:vec2=[8 6]", "2 robot robot speed:float32=0.5", "3 cup cup image:bytes=[1 2 3]",
		"robot>cup has", "room>robot RT x:float32s=[1 2 0]",
	},
	{"1 room room count:uint64=9999 size:vec2=[8 6]", "2 robot robot speed:bool=true", "room>robot RT x:float32s=[1 2 0]"},
}

func tellStory(t *testing.T) []byte {
	g := graphtest.Open(t)
	room := insert(t, g, 1, "room", "room", attr("size", [2]float32{8, 6}))
	robot := insert(t, g, 2, "robot", "robot", attr("mode", "idle"), attr("speed", float32(0)))
	pose := link(t, g, room, robot, "RT", attr("x", []float32{0, 0, 0}))
	file, _ := record(t, g, recording.Options{Period: 300 * time.Millisecond}, func() {
		cup := insert(t, g, 3, "cup", "cup", attr("image", []byte{1, 2, 3}))
		link(t, g, robot, cup, "has")
		require.NoError(t, errors.Join(robot.Remove("mode"), robot.Set(attr("speed", float32(0.5))), pose.Set(attr("x", []float32{1, 2, 0}))))
		time.Sleep(450 * time.Millisecond)
		require.NoError(t, errors.Join(g.DeleteNode(cup), robot.Remove("speed"), robot.Set(attr("speed", true))))
		for n := range uint64(10_000) {
			require.NoError(t, count.Set(room, n))
		}
		time.Sleep(450 * time.Millisecond)
	})
	return file
}

func fixture(t testing.TB) []byte {
	file, err := os.ReadFile(fixturePath)
	require.NoError(t, err)
	return file
}

func TestVersion1PlaysUpToAnyTime(t *testing.T) {
	if *newFixture != "" {
		require.NoError(t, os.WriteFile(*newFixture, tellStory(t), 0o600))
	}
	g := graphtest.Open(t)
	player := begin(t, fixture(t), g, recording.IntoEmpty)
	for i, until := range []time.Duration{0, 450 * time.Millisecond, recording.End} {
		assert.False(t, player.Ended())
		require.NoError(t, player.Play(t.Context(), g, until, recording.FullSpeed))
		assert.Equal(t, fixtureStates[i], contents(t, g))
	}
	summary := player.Summary()
	assert.True(t, player.Ended())
	assert.Equal(t, "test", summary.Graph)
	assert.Equal(t, 2, summary.Steps)
	assert.Len(t, summary.Gaps, 1)
	assert.InDelta(t, 0.9, summary.Duration.Seconds(), 0.1)
	assert.False(t, summary.Cut)
}

func TestPlayKeepsItsSpeedAndGoesOnAfterACancel(t *testing.T) {
	g := graphtest.Open(t)
	player := begin(t, fixture(t), g, recording.IntoEmpty)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, player.Play(ctx, g, recording.End, 1e-300), context.DeadlineExceeded)
	assert.Equal(t, fixtureStates[0], contents(t, g))
	assert.ErrorIs(t, player.Play(t.Context(), g, recording.End, 0), graph.ErrInvalid)

	start := time.Now()
	require.NoError(t, player.Play(t.Context(), g, recording.End, 10))
	assert.GreaterOrEqual(t, time.Since(start), player.Position()/10)
	assert.Equal(t, fixtureStates[2], contents(t, g))
}

func TestAGraphWithNodesIsRefusedOrMerged(t *testing.T) {
	g := graphtest.Open(t)
	insert(t, g, 3, "mine", "thing")
	insert(t, g, 7, "robot", "robot", attr("own", true), attr("speed", "fast"))
	before := contents(t, g)
	player, err := recording.Open(bytes.NewReader(fixture(t)))
	require.NoError(t, err)
	assert.ErrorIs(t, player.Begin(g, recording.IntoEmpty), graph.ErrExists)
	assert.Equal(t, before, contents(t, g))

	require.NoError(t, player.Begin(g, recording.Merge))
	room, err := g.NodeByName("room")
	require.NoError(t, err)
	require.NoError(t, g.DeleteNode(room))
	require.NoError(t, player.Play(t.Context(), g, recording.End, recording.FullSpeed))
	assert.Equal(t, []string{"3 mine thing", "7 robot robot own:bool=true speed:bool=true"}, contents(t, g))
	assert.Equal(t, recording.Clashes{Renumbered: 1, Skipped: 2}, player.Clashes())
}

// play returns the first error of a whole replay.
func play(file []byte, g *graph.Graph) (*recording.Player, error) {
	player, err := recording.Open(bytes.NewReader(file))
	if err == nil {
		err = player.Begin(g, recording.Replace)
	}
	if err == nil {
		err = player.Play(context.Background(), g, recording.End, recording.FullSpeed)
	}
	return player, err
}

func TestACutFilePlaysUpToTheCut(t *testing.T) {
	rechunked := recording.FileOf(recording.Stream(fixture(t)), 100) // so that entries span chunks
	g := graphtest.Open(t)
	for _, file := range [][]byte{fixture(t), rechunked} {
		reached := -1
		for size := range len(file) {
			for _, zeros := range []int{0, 4096} {
				player, err := play(slices.Concat(file[:size], make([]byte, zeros)), g)
				if err != nil && reached < 0 {
					continue
				}
				require.NoError(t, err, "cut at %d", size)
				summary := player.Summary()
				require.True(t, summary.Cut)
				require.Equal(t, fixtureStates[summary.Steps], contents(t, g))
				if zeros == 0 {
					require.GreaterOrEqual(t, summary.Steps, reached)
					reached = summary.Steps
				}
			}
		}
		assert.GreaterOrEqual(t, reached, 1)
	}
}

func TestDamageIsNamedAndNeverPlayed(t *testing.T) {
	g, file := graphtest.Open(t), fixture(t)
	for at := range file {
		damaged := slices.Clone(file)
		damaged[at] ^= 0x55
		want := recording.ErrCorrupt
		if at < 8 {
			want = recording.ErrNotRecording
		} else if at < 12 {
			want = recording.ErrVersion
		}
		player, err := play(damaged, g)
		require.ErrorIs(t, err, want, "byte %d", at)
		if player != nil {
			require.Equal(t, fixtureStates[player.Summary().Steps], contents(t, g))
		}
		_, err = recording.Inspect(bytes.NewReader(damaged))
		require.ErrorIs(t, err, want, "byte %d", at)
	}
	_, err := play(slices.Concat(file, file), g)
	assert.ErrorIs(t, err, recording.ErrCorrupt)
	_, err = play(nil, g)
	assert.ErrorIs(t, err, recording.ErrNotRecording)
}

// resealed makes the checksums right in whatever looks like a changeset.
func resealed(stream []byte) []byte {
	stream = slices.Clone(stream)
	for _, rest := range bytes.Split(stream, []byte("SGCS\x01"))[1:] {
		for len(rest) >= 8 && int(binary.LittleEndian.Uint32(rest)) <= len(rest)-8 {
			end := 8 + binary.LittleEndian.Uint32(rest)
			binary.LittleEndian.PutUint32(rest[4:], crc32.Checksum(rest[8:end], crc32.MakeTable(crc32.Castagnoli)))
			rest = rest[end:]
		}
	}
	return stream
}

// FuzzPlay takes its input both as a file and as the stream inside one, which gets it past the checksums.
func FuzzPlay(f *testing.F) {
	f.Add(fixture(f))
	f.Add(recording.Stream(fixture(f)))
	g := graphtest.Open(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, file := range [][]byte{input, recording.FileOf(resealed(input), 1<<20)} {
			if player, err := play(file, g); err == nil {
				inspected, err := recording.Inspect(bytes.NewReader(file))
				require.NoError(t, err)
				require.Equal(t, player.Summary(), inspected)
			}
		}
	})
}
