package health

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Process is what the kernel says of an agent's process. Agents in one process have the same.
type Process struct {
	// PID is in the observer's PID namespace, and so may differ from the agent's own.
	PID int
	// CPUPercent is 100 for one busy core. In a first sample it is over the process's life.
	CPUPercent float64
	// CPUTime is the total since the process started.
	CPUTime time.Duration
	// Memory is the resident bytes, with the pages of the graph that the process has touched.
	Memory  int64
	Threads int
	// Stopped is set while a signal or a debugger holds the process.
	Stopped bool
}

// tick is the unit of the times in /proc, on amd64 and arm64.
const tick = 10 * time.Millisecond

// gauge reads one process again and again.
type gauge struct {
	proc    procfs.Proc
	started uint64 // in ticks since boot: tells the process from a later one with its pid
	readAt  time.Duration
	cpuTime time.Duration
}

// newGauge returns nil if the process has gone.
func newGauge(proc procfs.Proc) *gauge {
	stat, err := proc.Stat()
	if err != nil {
		return nil
	}
	return &gauge{proc: proc, started: stat.Starttime, readAt: time.Duration(stat.Starttime) * tick}
}

// read returns nil if the process has gone.
func (g *gauge) read() *Process {
	stat, err := g.proc.Stat()
	if err != nil || stat.Starttime != g.started {
		return nil
	}
	p := &Process{
		PID: g.proc.PID, CPUTime: time.Duration(stat.UTime+stat.STime) * tick, Memory: int64(stat.ResidentMemory()),
		Threads: stat.NumThreads, Stopped: stat.State == "T" || stat.State == "t",
	}
	now := sinceBoot()
	p.CPUPercent = 100 * float64(p.CPUTime-g.cpuTime) / float64(max(now-g.readAt, tick))
	g.readAt, g.cpuTime = now, p.CPUTime
	return p
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}
