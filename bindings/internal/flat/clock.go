package flat

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// wallClock turns stamps into Unix times. Agents compare those to notice a write, so the offset stays the same
// until the wall clock is stepped.
var wallClock struct {
	mu                sync.Mutex
	offset, goodUntil atomic.Int64
}

// unixOffset returns what to add to stamps up to this one.
func unixOffset(stamp int64) int64 {
	if stamp >= wallClock.goodUntil.Load() {
		measureWallClock()
	}
	return wallClock.offset.Load()
}

func measureWallClock() {
	const smallestStep, longestReading = int64(time.Millisecond), int64(50 * time.Microsecond)
	wallClock.mu.Lock()
	defer wallClock.mu.Unlock()
	for {
		before, wall, after := lww.Now(), time.Now().UnixNano(), lww.Now()
		if after-before > longestReading {
			continue
		}
		if step := wall - before - wallClock.offset.Load(); max(step, -step) > smallestStep {
			wallClock.offset.Add(step)
		}
		wallClock.goodUntil.Store(after + int64(time.Second))
		return
	}
}

func newestStamp(s *graph.Scan) (newest lww.Stamp) {
	for i := range s.Fields {
		if stamp := &s.Fields[i].Stamp; stamp.Time >= newest.Time {
			newest = *stamp
		}
	}
	return newest
}
