package shm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// chunkPages is the step in which the file grows: 1 MiB, which takes well under a millisecond.
const chunkPages = 16

func roundToChunk(pages uint32) uint32 { return (pages + chunkPages - 1) / chunkPages * chunkPages }

// grow lengthens a file of this many pages by at least n.
func (s *Segment) grow(pages, n uint32) error {
	if pages >= s.maxPages || n > s.maxPages-s.poolStart(NeedRoom) {
		return fmt.Errorf("%w: no room for %d more bytes within its MaxSize of %d", ErrFull, int64(n)*pageBytes, s.MaxBytes())
	}
	end := min(roundToChunk(pages+n), s.maxPages)
	// A value that cannot fit must not leave the file system full for everything else.
	var space unix.Statfs_t
	if end-pages > chunkPages && unix.Fstatfs(int(s.file.Fd()), &space) == nil && space.Blocks != 0 &&
		space.Bavail*uint64(space.Bsize) < uint64(end-pages-chunkPages)*pageBytes && s.backedPages() == pages {
		return fmt.Errorf("%w: %w", ErrFull, unix.ENOSPC)
	}
	for ; pages < end; pages += chunkPages {
		// When fallocate fails on tmpfs it takes back every untouched page of its range, even those that
		// another agent's call has added. So all agents use the same ranges, and allocate each twice:
		// the second call clears the pages, after which nothing takes them back.
		for range 2 {
			if err := allocate(s.file, int64(pages)*pageBytes, chunkPages*pageBytes); err != nil {
				return err
			}
		}
		failpoint.At("grow/allocated")
		raise(&s.pages, uint64(pages+chunkPages))
		raise(&s.limit, uint64(pages+chunkPages)*pageWords)
		failpoint.At("grow/published")
	}
	return nil
}

func allocate(file *os.File, offset, length int64) error {
	for {
		switch err := unix.Fallocate(int(file.Fd()), 0, offset, length); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT), errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EFBIG):
			return fmt.Errorf("%w: %w", ErrFull, err)
		default:
			return os.NewSyscallError("fallocate", err)
		}
	}
}

// FileBytes returns the memory that the segment takes.
func (s *Segment) FileBytes() int64 { return int64(s.backedPages()) * pageBytes }

// MaxBytes returns the size up to which the segment can grow.
func (s *Segment) MaxBytes() int64 { return int64(s.maxPages) * pageBytes }

// UsedBytes estimates, without looking at any block, how much of the file is not free.
func (s *Segment) UsedBytes() int64 {
	bytes := s.FileBytes()
	for page, end := s.firstPage, s.backedPages(); page < end; page++ {
		if state := s.pageState(page); state == 0 {
			bytes -= pageBytes
		} else if class, ok := state.class(); ok {
			bytes -= int64(s.pageTable[page].free.Load()) * int64(classWords[class]) * 8
		}
	}
	return bytes
}
