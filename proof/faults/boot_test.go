package faults

import (
	"bytes"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/lww"
)

// beforeReboot returns the file that a host with a long uptime would leave if it lost power, with an agent attached.
func beforeReboot(t *testing.T) segmentFile {
	const uptime = 1000 * 24 * time.Hour
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	survivor := insert(t, g, "survivor", count.Is(7), label.Is("kept"))
	require.NoError(t, insert(t, g, "owned").Own())
	stamp, err := count.Stamp(survivor)
	require.NoError(t, err)
	boot, err := graph.BootID()
	require.NoError(t, err)

	file := readSegment(t, settings)
	file.replace(t, wordBytes(xxhash.Sum64String(boot)), wordBytes(xxhash.Sum64String("an earlier boot")))
	for _, typ := range []graph.Type{graph.Uint64, graph.String} {
		slot := uint64(stamp.Time)<<4 | uint64(typ)
		file.replace(t, wordBytes(slot), wordBytes(slot+uint64(uptime)<<4))
	}
	// The header also has the time of the last insert, which was the next one.
	for at := 0; at < headerBytes; at += 8 {
		if word := int64(file.word(at)); word > stamp.Time && word < lww.Now() {
			file.setWord(at, uint64(word)+uint64(uptime))
		}
	}
	return file
}

func TestASegmentFromAnEarlierBootIsUsedAndLaterWritesWin(t *testing.T) {
	settings := graphtest.Settings(t)
	beforeReboot(t).write(t, settings)
	startCrew(t, signer, settings, 4).finish() // all start together after a boot

	g := graphtest.Attach(t, settings)
	survivor := find(t, g, "survivor")
	assert.EqualValues(t, 7, get(t, count, survivor))
	_, err := g.NodeByName("owned")
	assert.ErrorIs(t, err, graph.ErrNotFound)

	require.NoError(t, count.Set(survivor, 8))
	untouched, err := label.Stamp(survivor)
	require.NoError(t, err)
	times := []int64{untouched.Time}
	for _, node := range []graph.Node{survivor, insert(t, g, "newcomer", count.Is(0))} {
		stamp, err := count.Stamp(node)
		require.NoError(t, err)
		times = append(times, stamp.Time)
	}
	assert.IsIncreasing(t, append(times, lww.Now()), "the old write, two new ones, and the clock")
}

func TestADamagedSegmentFromAnEarlierBootIsRefusedAndNotWiped(t *testing.T) {
	settings := graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}
	file := beforeReboot(t)
	file.replace(t, []byte("survivor"), []byte("casualty"))
	file.write(t, settings)
	for range 2 {
		_, err := graph.Open(settings)
		require.ErrorIs(t, err, graph.ErrDamaged)
		assert.ErrorContains(t, err, "earlier boot")
	}
	// Attaching writes to the tables, which come before every record.
	records := bytes.Index(file, []byte("casualty")) &^ (pageBytes - 1)
	assert.True(t, bytes.Equal(file[records:], readSegment(t, settings)[records:]), "the records have changed")
}
