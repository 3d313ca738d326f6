package rt

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// millis is a time as DSR stores it: milliseconds since the Unix epoch, where 0 stands for none.
type millis = uint64

// lastMillis is in the year 2262, so that the difference of any two times fits a Duration.
const lastMillis = math.MaxInt64 / uint64(time.Millisecond)

func checkTime(t time.Time) error {
	if t.IsZero() || uint64(t.Unix()) < lastMillis/1000 {
		return nil
	}
	return fmt.Errorf("%w: the time %s is not from 1970 to 2262", graph.ErrInvalid, t.UTC().Format(time.RFC3339))
}

// toMillis moves a simulator's time 0 to 1, which DSR's readers do not take for an unused slot.
func toMillis(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return max(millis(t.UnixMilli()), 1)
}

func fromMillis(ms millis) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(min(ms, lastMillis)))
}

// between saturates for the times that other writers may store.
func between(from, to millis) time.Duration {
	return time.Duration(min(to-from, lastMillis)) * time.Millisecond
}

// wallClock reads the time of day once a millisecond at most. A reading costs a quarter of a pose's write.
type wallClock struct {
	mu sync.Mutex // for changing the others
	// until is on the graph's clock, and never later than the end of the millisecond. It is stored after now and
	// loaded before it, so a reader gets that millisecond or one that has since begun.
	until atomic.Int64
	now   atomic.Uint64
}

// at returns the time of day, given a fresh reading of the graph's clock.
func (c *wallClock) at(monotonic int64) millis {
	if monotonic < c.until.Load() {
		return c.now.Load()
	}
	if !c.mu.TryLock() {
		return toMillis(time.Now())
	}
	defer c.mu.Unlock()
	wall := time.Now()
	c.now.Store(toMillis(wall))
	c.until.Store(monotonic + int64(time.Millisecond) - int64(wall.Nanosecond())%int64(time.Millisecond))
	return toMillis(wall)
}
