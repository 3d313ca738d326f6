//go:build failpoints

package linear

import (
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// With failure points built in, a client also gives up its core between steps, which opens windows that are
// otherwise a few instructions wide.
func init() {
	failpoint.SetHook(func(string) {
		if rand.IntN(32) == 0 {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
	})
}
