package faults

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/shm"
)

func filling(n uint64, size int) []byte { return bytes.Repeat([]byte{byte(n%255 + 1)}, size) }

// filler inserts values of each size that it hears until the segment is full, and says how many.
var filler = agentRole("filler", func(g *graph.Graph, _ int) error {
	proctest.Say("ready")
	for line, asked := proctest.Hear(); asked; line, asked = proctest.Hear() {
		size, err := strconv.Atoi(line)
		inserted := -1
		for ; err == nil; inserted++ {
			n := rand.Uint64()
			_, err = g.InsertNode(fmt.Sprint(n), "load", count.Is(n), image.Is(filling(n, size)))
		}
		if !errors.Is(err, graph.ErrFull) {
			return err
		}
		proctest.Say(inserted)
	}
	return nil
})

// fillAndEmpty has two writers fill a graph with values of one size after another. They stay attached
// throughout, with whatever they have cached.
func fillAndEmpty(t *testing.T, settings graph.GraphSettings, room int, sizes ...int) {
	g := graphtest.Attach(t, settings)
	fillers := startCrew(t, filler, settings, 2)
	for _, size := range sizes {
		fillers.send(size)
		inserted := 0
		for _, p := range fillers {
			n, err := strconv.Atoi(p.Read())
			require.NoError(t, err)
			inserted += n
		}
		t.Logf("%d values of %d bytes: %+v", inserted, size, graphtest.Check(t, g).Bytes)
		const nodeBytes = 200
		assert.Greater(t, inserted*(size+nodeBytes), room/2, "room for values of %d bytes", size)

		// An agent that comes only now must be able to do the clearing up.
		latecomer := graphtest.Attach(t, settings)
		nodes, err := collect(latecomer.Nodes())
		require.NoError(t, err)
		require.Len(t, nodes, inserted)
		for _, node := range nodes {
			require.True(t, bytes.Equal(filling(get(t, count, node), size), get(t, image, node)), "a value has changed")
			require.NoError(t, count.Set(node, 0), "overwriting takes no room")
			require.NoError(t, latecomer.DeleteNode(node))
		}
		require.NoError(t, latecomer.Close())
	}
	fillers.finish()
}

func TestAFullSegmentGivesErrFullAndDeletingMakesRoomForAnySize(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = 12 << 20
	sizes := []int{1000, 300_000, 20_000, 100, 1_000_000}
	fillAndEmpty(t, settings, 8<<20, sizes[:sized(len(sizes), 2)]...)
}

// mounter mounts a tmpfs of N bytes, in its own mount namespace, which lasts as long as it does.
var mounter = role("mounter", func(o orders) error {
	if err := unix.Mount("tmpfs", o.Dir, "tmpfs", 0, fmt.Sprint("size=", o.N)); err != nil {
		proctest.Say(unprivileged, err)
		return nil
	}
	proctest.Say("ready")
	awaitEnd()
	return nil
})

// smallDisk names a graph on a tmpfs of the size that Docker gives /dev/shm.
func smallDisk(t *testing.T) graph.GraphSettings {
	settings := graph.GraphSettings{Name: "test", Dir: t.TempDir()}
	cmd := command(t, mounter, settings, 64<<20)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	p := runOrSkip(t, cmd)
	require.Equal(t, "ready", readOrSkip(t, p))
	settings.Dir = fmt.Sprintf("/proc/%d/root%s", p.Cmd.Process.Pid, settings.Dir)
	return settings
}

func TestAFullFileSystemGivesErrFullAndDeletingMakesRoomForAnySize(t *testing.T) {
	settings := smallDisk(t)
	sizes := []int{20_000, 3_000_000, 5000}
	fillAndEmpty(t, settings, 60<<20, sizes[:sized(len(sizes), 2)]...)
	graphtest.Check(t, graphtest.Attach(t, settings))
}

func TestAFileSystemThatOthersHaveFilledGivesErrFullAndNoFault(t *testing.T) {
	settings := smallDisk(t)
	g := graphtest.Attach(t, settings)
	node := insert(t, g, "node", count.Is(0))
	ballast := filepath.Join(settings.Dir, "ballast")
	require.ErrorIs(t, os.WriteFile(ballast, make([]byte, 64<<20), 0o600), unix.ENOSPC)

	large := make([]byte, 4<<20)
	assert.ErrorIs(t, image.Set(node, large), graph.ErrFull)
	assert.NoError(t, count.Set(node, 1))
	graphtest.Check(t, graphtest.Attach(t, settings))
	_, err := graph.Open(graph.GraphSettings{Name: "another", Dir: settings.Dir})
	assert.ErrorIs(t, err, graph.ErrFull)

	require.NoError(t, os.Remove(ballast))
	assert.NoError(t, image.Set(node, large))
	graphtest.Check(t, g)
}

// viewer opens a view, and when told reads the first picture through it.
var viewer = agentRole("viewer", func(g *graph.Graph, _ int) error {
	proctest.Say(g.View(func(tx *graph.Tx) error {
		camera, err := tx.NodeByName(nameOf("camera", 0))
		if announce(err) != nil {
			return err
		}
		proctest.Hear()
		_, err = image.Get(camera)
		proctest.Say(err)
		return nil
	}))
	return nil
})

func TestAPausedViewIsRevokedAndWritersDoNotFailForIt(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = shm.MinSize
	g := graphtest.Attach(t, settings)
	// There is room for the pictures, but not for two versions of each.
	const pictureBytes = 250_000
	cameras := make([]graph.Node, 11)
	for i := range cameras {
		cameras[i] = insert(t, g, nameOf("camera", i), image.Is(filling(0, pictureBytes)))
	}
	p := ready(t, start(t, viewer, settings, 0))
	pause(t, p)
	for _, camera := range cameras {
		require.NoError(t, image.Set(camera, filling(1, pictureBytes)))
	}
	p.Signal(unix.SIGCONT)
	p.Send()
	assert.Equal(t, graph.ErrRevoked.Error(), p.Read(), "the read")
	assert.Equal(t, graph.ErrRevoked.Error(), p.Read(), "the view, whose callback has passed over that")
}
