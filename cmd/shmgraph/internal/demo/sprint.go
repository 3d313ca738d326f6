package demo

import (
	"errors"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// In the sprint every agent counts, as fast as it can, in its own attribute of the root node.
// Each step reads what the last one wrote, so a write that another agent undid would show.
const (
	sprintNotice = 2 * reportPeriod // long enough for every agent to hear of it
	sprintLength = 300 * time.Millisecond
	sprintBatch  = 256 // writes between looks at the clock
)

var (
	sprintStart     = graph.NewKey[float64]("sprint_start_ns") // on the graph's clock
	errSprintCalled = errors.New("the sprint was called")
)

func sprintCounter(role string) graph.Key[uint64] { return graph.NewKey[uint64](role + "_count") }

func (s scene) callSprint() error {
	return sprintStart.Set(s.root, float64(lww.Now()+int64(sprintNotice)))
}

func (s scene) checkForSprint() error {
	_, err := sprintStart.Get(s.root)
	if errors.Is(err, graph.ErrNotFound) {
		return nil
	}
	if err == nil {
		return errSprintCalled
	}
	return err
}

func (a *agent) sprint() error {
	start, err := sprintStart.Get(a.root)
	if err != nil {
		return err
	}
	counter, written := sprintCounter(a.role), uint64(0)
	if err := counter.Set(a.root, written); err != nil {
		return err
	}
	time.Sleep(time.Duration(int64(start) - lww.Now()))
	for lww.Now() < int64(start)+int64(sprintLength) {
		for range sprintBatch {
			read, err := counter.Get(a.root)
			if err != nil {
				return err
			}
			if read != written {
				return fmt.Errorf("a write was undone: wrote %d, read %d", written, read)
			}
			written++
			if err := counter.Set(a.root, written); err != nil {
				return err
			}
		}
	}
	return nil
}

// sprintWrites returns how many writes the agents made between them.
func (s scene) sprintWrites() (total uint64, err error) {
	for _, role := range roles {
		count, err := sprintCounter(role).Get(s.root)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}
