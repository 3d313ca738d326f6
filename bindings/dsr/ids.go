package dsr

import (
	"fmt"
	"sync/atomic"
	"time"
)

// A node id is ticks of 10 ms since 2021 (40 bits), a counter (12 bits) and the agent id (12 bits).
const (
	idEpochMillis = 1_609_459_200_000
	idPartBits    = 12
	idPartMask    = 1<<idPartBits - 1
)

// lastSerial is the tick and counter of the latest id.
var lastSerial atomic.Uint64

// newID never waits and never repeats itself: a counter that is used up borrows from the next tick, and a clock
// that steps back is ignored.
func newID(agent uint32, now time.Time) uint64 {
	tick := uint64(max(now.UnixMilli()-idEpochMillis, 0) / 10)
	for {
		last := lastSerial.Load()
		if serial := max(last+1, tick<<idPartBits); lastSerial.CompareAndSwap(last, serial) {
			return serial<<idPartBits | uint64(agent)
		}
	}
}

// nameOnClash is what DSR calls a node whose name is empty or taken.
func nameOnClash(typ string, id uint64) string {
	return fmt.Sprintf("%s_%010x-%03x-%03x", typ, id>>(2*idPartBits), id>>idPartBits&idPartMask, id&idPartMask)
}
