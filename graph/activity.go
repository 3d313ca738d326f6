package graph

import "github.com/shmgraph/shmgraph/shm"

// Activity is what an agent has been seen to write.
type Activity struct {
	Agent
	// Writes counts single writes and transactions that changed something, since the tally's first Read. It is
	// exact while the agent's rings hold all that came between two Reads, and beyond that a close estimate.
	Writes uint64
	// LastWrite is on the clock of lww.Now, or 0 if none has been seen.
	LastWrite int64
}

// Tally follows how much each agent writes, at no cost to them. It is for one goroutine at a time.
// Package health builds on it.
type Tally struct {
	g     *Graph
	tally *shm.Tally
}

// Tally returns a new tally.
func (g *Graph) Tally() *Tally { return &Tally{g, g.seg.Tally()} }

// Read lists the living agents, this one included, by id.
func (t *Tally) Read() ([]Activity, error) {
	seg := t.g.seg
	if err := seg.Hold(); err != nil {
		return nil, err
	}
	defer seg.Drop()
	seg.Patrol()
	agents := seg.Agents()
	activities := make([]Activity, len(agents))
	for i, seen := range t.tally.Read(agents) {
		a := agents[i]
		activities[i] = Activity{Agent{ID: a.Holder.ID(), Name: a.Name, PID: a.PID, Since: a.Since}, seen.Writes, seen.Last}
	}
	return activities, nil
}
