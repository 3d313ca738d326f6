//go:build failpoints

package failpoints

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestCheckReportsNoLeakWhileItsOwnAgentIsStillSweeping(t *testing.T) {
	tr := scenarioNamed("scalar write").stage(t, stop{})
	tr.victim.Kill()
	var held atomic.Bool
	sweeping, swept := make(chan struct{}), make(chan error)
	failpoint.SetHook(func(point string) {
		if point == "sweep/begun" && !held.Swap(true) {
			close(sweeping)
			time.Sleep(100 * time.Millisecond) // for the second check to overtake this one, if it can
		}
	})
	defer failpoint.SetHook(nil)
	go func() {
		_, err := tr.g.Check()
		swept <- err
	}()
	<-sweeping
	graphtest.Check(t, tr.g)
	require.NoError(t, <-swept)
}
