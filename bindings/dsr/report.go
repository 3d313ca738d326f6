package dsr

import (
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph/health"
)

// reporter keeps the agent's own node up to date.
type reporter struct {
	mu        sync.Mutex
	publisher *health.Publisher
}

// Report keeps DSR's node of type `agent` for this agent up to date. A period of 0 stops that, and leaves the node.
func (a *Agent) Report(period time.Duration) (err error) {
	r := &a.reporter
	if period == 0 {
		r.stop()
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.publisher != nil {
		if err := r.publisher.Close(); err != nil {
			return err
		}
	}
	r.publisher, err = health.Publish(a.Graph.Graph, health.NodeOptions{Period: period})
	return err
}

func (r *reporter) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.publisher != nil {
		_ = r.publisher.Stop() // it has stopped, whatever became of the latest update
	}
}
