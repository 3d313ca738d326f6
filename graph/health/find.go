package health

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/shmgraph/shmgraph/graph"
)

// finder finds agents' processes. An agent knows its pid only in its own namespace, and here that number may be
// another process's. So a process must prove itself: it holds the lock on the segment's byte that has the agent's id.
type finder struct {
	segment  string
	byOwnPID map[int][]procfs.Proc // every process in sight; listed only if need be
}

// find returns nil if the process is out of sight.
func (f *finder) find(agent graph.Agent) *gauge {
	if proc, err := procfs.NewProc(agent.PID); err == nil {
		if holds, _ := f.holdsLock(proc, agent.ID); holds {
			return newGauge(proc)
		}
	}
	var closed []procfs.Proc // to this user
	for _, proc := range f.withOwnPID(agent.PID) {
		holds, err := f.holdsLock(proc, agent.ID)
		if holds {
			return newGauge(proc)
		}
		if errors.Is(err, fs.ErrPermission) {
			closed = append(closed, proc)
		}
	}
	// Another user's process cannot prove itself, but where all are in sight, the only one left must be it.
	if len(closed) == 1 && seesEveryProcess() {
		return newGauge(closed[0])
	}
	return nil
}

// withOwnPID returns the processes that have this pid in their innermost namespace.
func (f *finder) withOwnPID(pid int) []procfs.Proc {
	if f.byOwnPID == nil {
		f.byOwnPID = map[int][]procfs.Proc{}
		procs, _ := procfs.AllProcs() // without a listing, none is in sight
		for _, proc := range procs {
			if status, err := proc.NewStatus(); err == nil && len(status.NSpids) != 0 {
				own := int(status.NSpids[len(status.NSpids)-1])
				f.byOwnPID[own] = append(f.byOwnPID[own], proc)
			}
		}
	}
	return f.byOwnPID[pid]
}

func (f *finder) holdsLock(proc procfs.Proc, id uint32) (bool, error) {
	segment, err := os.Stat(f.segment)
	if err != nil {
		return false, err
	}
	descriptors, err := proc.FileDescriptors()
	for _, fd := range descriptors {
		// A descriptor that has been closed meanwhile is not the agent's.
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", proc.PID, fd))
		if !locksByte(string(info), id) {
			continue
		}
		if file, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", proc.PID, fd)); err == nil && os.SameFile(file, segment) {
			return true, nil
		}
	}
	return false, err
}

// locksByte looks for a line such as "lock: 1: OFDLCK ADVISORY WRITE -1 00:1a:52 2048 2048".
func locksByte(fdinfo string, at uint32) bool {
	offset := strconv.Itoa(int(at))
	for line := range strings.Lines(fdinfo) {
		words := strings.Fields(line)
		if len(words) == 9 && words[0] == "lock:" && words[2] == "OFDLCK" && words[7] == offset {
			return true
		}
	}
	return false
}

func seesEveryProcess() bool {
	const initialNamespace = "pid:[4026531836]" // the kernel's PROC_PID_INIT_INO
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace == initialNamespace
}
