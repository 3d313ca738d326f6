// Package health tells how the agents of a graph are doing, and publishes DSR's agent node.
//
// A Monitor asks the kernel and reads the graph's change rings, so the agents need not take part, and one that
// hangs is still reported.
package health

import (
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// Agent is one agent's health. Its rates are over the time since the monitor's previous sample, or since the agent
// came if that is later. The first sample has no write rate.
type Agent struct {
	graph.Agent
	// Process is nil if the agent's process cannot be seen from here, as from inside another container.
	Process *Process
	// Writes counts the single writes and transactions since the monitor's first sample.
	Writes uint64
	// WriteRate is in writes a second.
	WriteRate float64
	// LastWrite is the zero Time if no write has been seen.
	LastWrite time.Time
}

// Monitor samples the health of a graph's agents. It is safe for concurrent use.
type Monitor struct {
	g *graph.Graph

	mu       sync.Mutex
	tally    *graph.Tally
	sampled  int64 // lww.Now at the previous sample
	followed map[graph.Agent]*followed
}

// followed is what a monitor keeps of an agent from sample to sample.
type followed struct {
	gauge  *gauge // nil if the process was not found
	writes uint64
}

// NewMonitor returns a monitor, which needs no closing.
func NewMonitor(g *graph.Graph) *Monitor { return &Monitor{g: g, tally: g.Tally()} }

// Sample lists the living agents, this one included, by id.
func (m *Monitor) Sample() ([]Agent, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	activities, err := m.tally.Read()
	if err != nil {
		return nil, err
	}
	now, wallClock := lww.Now(), time.Now()
	before, processes := m.followed, finder{segment: m.g.Path()}
	m.followed = make(map[graph.Agent]*followed, len(activities))
	agents := make([]Agent, len(activities))
	for i, seen := range activities {
		f := before[seen.Agent]
		if f == nil {
			f = &followed{gauge: processes.find(seen.Agent)}
		}
		a := Agent{Agent: seen.Agent, Writes: seen.Writes}
		if elapsed := time.Duration(now - max(m.sampled, seen.Since)); elapsed > 0 {
			a.WriteRate = float64(seen.Writes-f.writes) / elapsed.Seconds()
		}
		if seen.LastWrite != 0 {
			a.LastWrite = wallClock.Add(time.Duration(seen.LastWrite - now))
		}
		if f.gauge != nil {
			a.Process = f.gauge.read()
		}
		f.writes, m.followed[seen.Agent], agents[i] = seen.Writes, f, a
	}
	m.sampled = now
	return agents, nil
}
