package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shmgraph/shmgraph/replica"
)

func TestSyncTellsANewStateAtOnceAndNewFiguresSeldom(t *testing.T) {
	teller, start := narrator{}, time.Now()
	tell := func(after time.Duration, host string, lag time.Duration) []string {
		status := replica.Status{Host: "robot", Peers: []replica.Peer{{Host: host, Connected: true, Pending: 7, Lag: lag}}}
		return teller.news(syncRow{Status: status}.topics(), start.Add(after))
	}
	assert.Equal(t, []string{"no conflicts", "peer gpu: connected, lag under 1s"}, tell(0, "gpu", 0))
	assert.Empty(t, tell(reminder, "gpu", time.Millisecond))
	assert.Equal(t, []string{"peer gpu: behind, 7 pending, lag 2.0 s"}, tell(reminder, "gpu", 2*time.Second))
	assert.Empty(t, tell(reminder+time.Second, "gpu", 3*time.Second))
	assert.Len(t, tell(2*reminder, "gpu", 4*time.Second), 1)
	assert.Contains(t, tell(2*reminder, "robot", 0)[0], "this host's name")
}
