package shm

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An idle agent wakes only for its janitor. A Go timer, or a system call that the scheduler is told of, would
// wake the runtime's other threads as well, which triples the cost. The calls here never wait.

// ticker is a timer of the kernel's.
type ticker struct {
	file *os.File
	conn syscall.RawConn
}

func newTicker(first, period time.Duration) (ticker, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return ticker{}, os.NewSyscallError("timerfd_create", err)
	}
	t := ticker{file: os.NewFile(uintptr(fd), "timer")}
	err = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(first)), Interval: unix.NsecToTimespec(int64(period))}, nil)
	if err == nil {
		t.conn, err = t.file.SyscallConn()
	}
	if err != nil {
		return ticker{}, errors.Join(err, t.file.Close())
	}
	return t, nil
}

// wait reports false once the file is closed.
func (t ticker) wait() bool {
	return t.conn.Read(func(fd uintptr) bool {
		var ticks uint64
		_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&ticks)), unsafe.Sizeof(ticks))
		return errno != unix.EAGAIN
	}) == nil
}

// quietStat describes what is at a path below a descriptor, without following a link, or with "" the descriptor's file.
func quietStat(fd int, path string, stat *unix.Stat_t) error {
	name, err := unix.BytePtrFromString(path)
	if err != nil {
		return err
	}
	if _, _, errno := unix.RawSyscall6(sysStatAt, uintptr(fd), uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(stat)),
		unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
