package snapshot_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/snapshot"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/replacefile"
)

// oldSnapshot returns the path of a snapshot that is alone in its directory.
func oldSnapshot(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "robot.snapshot")
	require.NoError(t, os.WriteFile(path, golden(t), 0o644))
	return path
}

func requireAlone(t *testing.T, path string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func requireUntouched(t *testing.T, path string) {
	t.Helper()
	require.Equal(t, golden(t), readFile(t, path))
	requireAlone(t, path)
}

func TestSaveReplacesTheFileWithAPrivateOne(t *testing.T) {
	g, path := graphtest.Open(t), oldSnapshot(t)
	insert(t, g, "account", balance.Is(5))
	summary, err := snapshot.Save(g, path)
	require.NoError(t, err)

	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	assert.Equal(t, snapshot.Summary{Nodes: 1, Bytes: info.Size()}, summary)
	assert.Equal(t, listing(t, g), listing(t, restored(t, readFile(t, path))))
	requireAlone(t, path)
}

func TestSaveFollowsASymbolicLink(t *testing.T) {
	g, path := graphtest.Open(t), oldSnapshot(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(path, "latest"))
	_, err := snapshot.Save(g, "latest")
	require.NoError(t, err)
	assert.Equal(t, written(t, g), readFile(t, path))
}

func TestSaveReplacesNothingButAnOrdinaryFile(t *testing.T) {
	g, dir := graphtest.Open(t), t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	for _, path := range []string{"", dir, pipe, g.Path()} {
		_, err := snapshot.Save(g, path)
		require.ErrorIs(t, err, graph.ErrInvalid, path)
	}
	_, err := snapshot.Save(g, filepath.Join(dir, "absent", "file"))
	require.ErrorIs(t, err, fs.ErrNotExist)
	requireAlone(t, pipe)
}

// A limit on file size fails a write part of the way through, as a full disk does, and needs no privilege.
func TestFullDiskLeavesTheOldFileWhole(t *testing.T) {
	g, path := graphtest.Open(t), oldSnapshot(t)
	insert(t, g, "camera", image.Is(make([]byte, 2<<20)))
	size := uint64(len(written(t, g)))
	var usual unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))

	for _, room := range []uint64{size / 2, size - 1} {
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: usual.Max}))
		_, err := snapshot.Save(g, path)
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))
		require.ErrorIs(t, err, unix.EFBIG)
		requireUntouched(t, path)
	}
}

func TestRevokedViewLeavesTheOldFileWhole(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = 32 << 20
	g, path := graphtest.Attach(t, settings), oldSnapshot(t)
	frame := make([]byte, 1<<20)
	var cameras []graph.Node
	for _, name := range "abcdefghijklmnopqr" { // too many to keep two frames of each
		cameras = append(cameras, insert(t, g, string(name), image.Is(frame)))
	}

	err := replacefile.Write(path, 0o600, func(draft io.Writer) error {
		_, err := snapshot.Write(writerFunc(func(p []byte) (int, error) {
			for _, camera := range cameras {
				require.NoError(t, image.Set(camera, frame), "a writer must not fail for a snapshot")
			}
			return draft.Write(p)
		}), g)
		return err
	})
	require.ErrorIs(t, err, graph.ErrRevoked)
	requireUntouched(t, path)
}

func TestKillDuringASaveWouldLeaveNoTrace(t *testing.T) {
	path := oldSnapshot(t)
	probe, err := os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		t.Skip("this file system has no O_TMPFILE:", err)
	}
	require.NoError(t, probe.Close())

	require.NoError(t, replacefile.Write(path, 0o600, func(draft io.Writer) error {
		_, err := io.WriteString(draft, "new")
		requireUntouched(t, path)
		return err
	}))
	assert.Equal(t, "new", string(readFile(t, path)))
}

func TestSaveEveryOutlastsAFailure(t *testing.T) {
	g := graphtest.Open(t)
	dir := filepath.Join(t.TempDir(), "made later")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	var results []any
	err := snapshot.SaveEvery(ctx, g, filepath.Join(dir, "file"), time.Millisecond, func(s snapshot.Summary, err error) {
		results = append(results, err == nil, s.Nodes)
		require.NoError(t, os.MkdirAll(dir, 0o700))
		insert(t, g, string(rune('a'+len(results))))
		if s.Nodes == 2 {
			stop()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []any{false, 0, true, 1, true, 2}, results)
}

func TestSaveEveryEndsWhenItCannotGoOn(t *testing.T) {
	g, path := graphtest.Open(t), oldSnapshot(t)
	ignore := func(snapshot.Summary, error) {}
	require.ErrorIs(t, snapshot.SaveEvery(t.Context(), g, path, 0, ignore), graph.ErrInvalid)
	require.ErrorIs(t, snapshot.SaveEvery(t.Context(), g, filepath.Dir(path), time.Hour, nil), graph.ErrInvalid)
	require.NoError(t, g.Close())
	require.ErrorIs(t, snapshot.SaveEvery(t.Context(), g, path, time.Hour, ignore), graph.ErrClosed)
	requireUntouched(t, path)
}
