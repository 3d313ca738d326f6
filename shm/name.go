package shm

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

func hasName(file *os.File, path string) bool {
	var mine, named unix.Stat_t
	err := errors.Join(quietStat(int(file.Fd()), "", &mine), quietStat(unix.AT_FDCWD, path, &named))
	if err != nil {
		// Any other failure says nothing about the name.
		return !errors.Is(err, fs.ErrNotExist)
	}
	return mine.Dev == named.Dev && mine.Ino == named.Ino
}

func (s *Segment) named() bool { return hasName(s.file, s.path) }

// checkName tells every agent if the file has lost its name, and frees the name for a new segment.
func (s *Segment) checkName() {
	if s.health.Load() == healthy && s.named() {
		return
	}
	s.health.Store(0)
	failpoint.At("name/loss-published")
	s.freeName()
	s.WakeAll()
}

// freeName undoes takeName. If that fails, the next creator at worst waits out its cap.
func (s *Segment) freeName() { _ = setLock(s.dir, unix.F_UNLCK, 0, 0) }

// reviveIfMoved makes a file usable again that once lost its name and has been given another, by moving it or by
// copying it out of /proc. The agents that were told of the loss must have left.
func (s *Segment) reviveIfMoved() error {
	switch {
	case s.health.Load() == healthy:
	case !s.named():
		return errStartOver
	case countAgents(s.lock) == 0:
		s.health.Store(healthy)
	case s.health.Load() != healthy: // or else the agent that was counted has just revived it
		return fmt.Errorf("%w by agents that had it open under another name; close them first", ErrInUse)
	}
	return nil
}

// removeName unlinks path if it is still this file, and never a successor, however long the caller is paused.
//
// Linux cannot unlink conditionally. So a remover makes a bin, takes away the bins of all other removers,
// checks the name, and renames the file into its own bin. Whoever could have changed the name since the check
// has first taken that bin away, which makes the rename fail.
func removeName(path string, file *os.File) error {
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".bin "
	for round := range maxOpenRounds {
		bin, err := os.MkdirTemp(dir, prefix)
		if err != nil {
			return err
		}
		failpoint.At("remove/bin-made")
		if err = errors.Join(shareLike(bin, file), removeOtherBins(dir, prefix, bin)); err == nil && hasName(file, path) {
			failpoint.At("remove/name-checked")
			err = unix.Rename(path, filepath.Join(bin, "segment"))
			failpoint.At("remove/renamed")
		}
		removed := os.RemoveAll(bin)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTEMPTY) {
			return errors.Join(err, removed)
		}
		time.Sleep(rand.N(time.Duration(min(round+1, 20)) * 100 * time.Microsecond))
	}
	return errStartOver
}

// shareLike opens a bin to the group that a file is shared with, who could otherwise not take it away.
func shareLike(bin string, file *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil || stat.Mode&unix.S_IWGRP == 0 {
		return err
	}
	_ = os.Lchown(bin, -1, int(stat.Gid)) // an owner who has left the group may still remove the file
	return os.Chmod(bin, 0o770)
}

func isSticky(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

func removeOtherBins(dir, prefix, own string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if bin := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), prefix) && bin != own {
			err = errors.Join(err, os.RemoveAll(bin))
		}
	}
	return err
}

// Info describes a segment file.
type Info struct {
	Bytes     int64
	Agents    int
	Transient bool
}

// Inspect describes the segment at path without attaching. An abandoned transient one is ErrNoGraph.
func Inspect(path string) (Info, error) {
	file, err := openTrusted(path, anyGroup, os.O_RDONLY)
	if err != nil {
		return Info{}, err
	}
	defer func() { _ = file.Close() }()
	info := Info{Agents: countAgents(file)}
	if stat, err := file.Stat(); err == nil {
		info.Bytes = stat.Size()
	}
	h, err := readHeader(file)
	if err != nil {
		return info, err
	}
	if info.Transient = h.transient != 0; info.Transient && info.Agents == 0 {
		return info, ErrNoGraph
	}
	return info, nil
}

// Destroy removes the segment at path, whole or damaged. Only with force does it remove one that has agents,
// or a file that is no segment.
func Destroy(path string, group int, force bool) error {
	file, err := openTrusted(path, group, os.O_RDWR)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = file.Close() }()
	agents := countAgents(file)
	if agents > 0 && !force {
		return fmt.Errorf("%s: %w by %d agents", path, ErrInUse, agents)
	}
	if _, err := readHeader(file); errors.Is(err, ErrRefused) && !force {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := removeName(path, file); err != nil {
		return err
	}
	if s, err := mapExisting(file); err == nil {
		s.health.Store(0)
		s.WakeAll()
		return s.blank(0, s.maxPages)
	}
	return nil
}
