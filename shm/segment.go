package shm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Segment is one agent's attachment to a segment file. It is safe for concurrent use.
type Segment struct {
	// Set before the Segment is shared.
	base unsafe.Pointer
	*tables
	geometry
	pageTable []pageEntry
	bitmaps   []atomic.Uint64
	self      Holder
	blobsOf   func(record []uint64, into []Addr) []Addr
	path      string
	bootHash  uint64
	file      *os.File
	lock      *os.File // holds the liveness lock; never mapped, as a mapping would keep the lock alive
	dir       *os.File // holds the lock that says that this name has agents

	limit     atomic.Uint64 // words known to have memory behind them
	closed    atomic.Bool
	laneCount atomic.Uint32
	myLanes   [lanesPerAgent]atomic.Pointer[Lane]

	_             [64]byte     // the fields below are written often
	users         atomic.Int64 // Hold calls not yet dropped, plus 1 until Close
	snapshotCount atomic.Int32
	pinCount      atomic.Int32
	collectedAt   atomic.Uint64 // the oldest open snapshot when kept blocks were last looked through
	addingLane    atomic.Bool
	sweeping      sync.Mutex
	janitor       janitor
}

const unmapDelay = 500 * time.Millisecond

func mapSegment(file *os.File, maxPages uint32) (*Segment, error) {
	size := int(maxPages) * pageBytes
	region, err := mmap.MapRegion(file, size, mmap.RDWR, 0, 0)
	if errors.Is(err, unix.ENOMEM) {
		// Some arm64 kernels have addresses for only a hundred segments, and closed ones may have them all.
		runtime.GC()
		time.Sleep(2 * unmapDelay)
		region, err = mmap.MapRegion(file, size, mmap.RDWR, 0, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes: %w", size, err)
	}
	s := &Segment{base: unsafe.Pointer(&region[0]), file: file, geometry: geometryOf(maxPages)}
	s.tables = (*tables)(s.base)
	s.pageTable = unsafe.Slice((*pageEntry)(unsafe.Add(s.base, unsafe.Sizeof(tables{}))), maxPages)
	s.bitmaps = unsafe.Slice((*atomic.Uint64)(unsafe.Add(s.base, s.bitmapsOffset())), s.bitmapWords*bitmapCount)
	s.users.Store(1)
	// The addresses stay reserved while anything can reach s, so that a call that races with Close cannot
	// fault, and a little longer for a read that has no more use for s itself.
	runtime.AddCleanup(s, func(region mmap.MMap) { time.AfterFunc(unmapDelay, func() { _ = region.Unmap() }) }, region)
	return s, nil
}

// wordAt and wordsAt are for places that the caller has found to be backed.
func wordAt(base unsafe.Pointer, index uint64) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Add(base, index*8))
}

func wordsAt(base unsafe.Pointer, index, n uint64) []uint64 {
	return (*[1 << 32]uint64)(unsafe.Add(base, index*8))[:uint32(n):uint32(n)] // needs no check at run time
}

func (s *Segment) word(index uint64) *atomic.Uint64 { return wordAt(s.base, index) }
func (s *Segment) words(index, n uint64) []uint64   { return wordsAt(s.base, index, n) }

// backed reports whether the words below end can be touched without a SIGBUS.
func (s *Segment) backed(end uint64) bool { return end <= s.limit.Load() || s.catchUp(end) }

// catchUp learns of growth by other agents. It believes the header only as far as the file goes.
func (s *Segment) catchUp(end uint64) bool {
	pages := s.pages.Load()
	if end > pages*pageWords || pages > uint64(s.maxPages) {
		return false
	}
	info, err := s.file.Stat()
	if err != nil || uint64(info.Size()) < pages*pageBytes {
		return false
	}
	raise(&s.limit, pages*pageWords)
	return true
}

// backedPages returns the number of pages that can be touched.
func (s *Segment) backedPages() uint32 {
	s.backed(s.pages.Load() * pageWords)
	return uint32(s.limit.Load() / pageWords)
}

// Usable is Err for a caller that needs no reason.
func (s *Segment) Usable() bool { return s.health.Load() == healthy && !s.closed.Load() }

// Err returns why the segment can no longer be used, or nil.
func (s *Segment) Err() error {
	switch {
	case s.Usable():
		return nil
	case s.closed.Load():
		return ErrClosed
	default:
		return fmt.Errorf("%s: %w", s.path, ErrUnlinked)
	}
}

// Path returns the name of the file.
func (s *Segment) Path() string { return s.path }

// Self returns this attachment's identity.
func (s *Segment) Self() Holder { return s.self }

// Strategy returns the number given at creation.
func (s *Segment) Strategy() uint16 { return s.strategy }

// Version returns the segment's format version.
func (s *Segment) Version() int { return int(s.version) }

// Flags returns the bits that RaiseFlags has set.
func (s *Segment) Flags() uint64 { return s.flags.Load() }

// RaiseFlags sets bits for good.
func (s *Segment) RaiseFlags(bits uint64) { s.flags.Or(bits) }

// Salt returns a number picked at random when the segment was made.
func (s *Segment) Salt() uint64 { return binary.LittleEndian.Uint64(s.site[:]) }

// Clock names the clock of Now.
func (s *Segment) Clock() uint64 { return s.bootHash }

// Home names this file in this boot. A copy of the segment has another, and so has the segment after a reboot.
func (s *Segment) Home() (uint64, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(s.file.Fd()), &stat)
	return xxhash.Sum64(WordBytes([]uint64{stat.Dev, stat.Ino, s.bootHash})), err
}

// Transient reports whether the segment ends with its last agent.
func (s *Segment) Transient() bool { return s.transient != 0 }

// Roots returns the objects made at creation.
func (s *Segment) Roots() [Roots]Ref { return s.roots }

// Counter returns a shared word that is the caller's to use.
func (s *Segment) Counter(i int) *atomic.Uint64 { return &s.counters[i].Uint64 }

// RaiseCounter makes a counter at least v.
func (s *Segment) RaiseCounter(i int, v uint64) { raise(s.Counter(i), v) }

// FromEarlierBoot reports whether the stamps in the segment are on a clock that has since restarted.
func (s *Segment) FromEarlierBoot() bool { return s.boot.Load() != s.bootHash }

// AdoptBoot declares the stamps to be on this boot's clock.
func (s *Segment) AdoptBoot() { s.boot.Store(s.bootHash) }

// Hold keeps the agent attached until Drop, even past Close.
func (s *Segment) Hold() error {
	for {
		n := s.users.Load()
		if err := s.Err(); err != nil {
			return err
		}
		if n > 0 && s.users.CompareAndSwap(n, n+1) {
			return nil
		}
	}
}

// Drop ends a Hold.
func (s *Segment) Drop() { _ = s.drop() } // whoever could act on the error has already closed

func (s *Segment) drop() error {
	if s.users.Add(-1) != 0 {
		return nil
	}
	return s.detach()
}

// Close makes every later call fail. The agent leaves once its pins, loans and transactions have ended.
func (s *Segment) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	s.janitor.stop()
	return s.drop()
}

func (s *Segment) detach() error {
	s.parkLanes()
	s.freeName()
	failpoint.At("close/lanes-parked")
	// A goroutine that raced with Close must not touch a lane after it has passed to another agent.
	lanesStart := uint32(unsafe.Offsetof(tables{}.lanes) / pageBytes)
	err := s.blank(lanesStart, s.maxPages)
	s.leave()
	if s.Transient() && s.endIfAbandoned() {
		err = errors.Join(err, removeName(s.path, s.file))
	}
	return errors.Join(err, s.release())
}

// release lets go of the file, and with it of the locks.
func (s *Segment) release() error {
	s.closed.Store(true)
	err := errors.Join(s.blank(0, s.maxPages), s.file.Close())
	for _, locked := range []*os.File{s.lock, s.dir} {
		if locked != nil {
			// A child between fork and exec shares the descriptor, so closing alone may not unlock.
			err = errors.Join(err, setLock(locked, unix.F_UNLCK, 0, 0), locked.Close())
		}
	}
	return err
}

// blank puts private zeroes in place of pages of the file.
func (s *Segment) blank(from, to uint32) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Add(s.base, uintptr(from)*pageBytes), uintptr(to-from)*pageBytes,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	return err
}
