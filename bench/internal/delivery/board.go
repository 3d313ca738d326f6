package delivery

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/lww"
)

const boardFile, boardBytes = "board", 4096

// board is memory that the two processes share outside any route. Each part has a cache line to itself.
type board struct {
	signal  atomic.Uint32 // of the bare route
	_       [124]byte
	ready   atomic.Uint32 // the round for which the receiver has begun to wait
	last    atomic.Bool
	_       [120]byte
	arrival Arrival
	done    atomic.Uint32 // the round whose arrival that is
}

func openBoard(dir string) (*board, error) {
	file, err := os.OpenFile(filepath.Join(dir, boardFile), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, boardBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*board)(unsafe.Pointer(&memory[0])), nil
}

func await(counter *atomic.Uint32, round uint32) bool {
	for end := lww.Now() + int64(10*time.Second); counter.Load() < round; {
		if lww.Now() > end {
			return false
		}
	}
	return true
}

// Bare is the least that delivery can cost: a store to a shared word, on which the receiver spins or has a futex.
var Bare = Register("bare", Route{Sender: bareSender, Receiver: bareReceiver})

const futexWait, futexWake = 0, 1

func bareSender(dir string, mode Mode) (Sender, error) {
	shared, err := openBoard(dir)
	sender := Sender{Send: func(round uint32) (int64, error) {
		start := lww.Now()
		if shared.signal.Store(round); mode != Polling {
			_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.signal)), futexWake, 1)
		}
		return start, nil
	}}
	if mode == SleepingImage { // so that all routes find the caches alike
		image := make([]byte, reference.ImageBytes)
		sender.Prepare = func(uint32) error { clear(image); return nil }
	}
	return sender, err
}

func bareReceiver(dir string, mode Mode) (Receiver, error) {
	shared, err := openBoard(dir)
	sleeps := mode != Polling
	return func(round uint32) (Arrival, error) {
		for old := shared.signal.Load(); old != round; old = shared.signal.Load() {
			if sleeps { // raw, so that the return to the Go scheduler is no part of the limit
				_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.signal)), futexWait, uintptr(old), 0, 0, 0)
			}
		}
		now := lww.Now()
		return Arrival{now, now, round}, nil
	}, err
}
