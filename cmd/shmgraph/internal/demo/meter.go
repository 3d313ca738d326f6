package demo

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// activity is one thing that an agent measures. It reports through a node, like everything else.
type activity int

const (
	poseWrites activity = iota
	framesPublished
	framesSeen
	cupsReplaced
	posesSeen
	decisions
)

var activities = [...]struct{ role, name, does, timed string }{
	poseWrites:      {"base", "pose_writes", "writes the robot's pose", "to write and wake"},
	framesPublished: {"camera", "frames_published", "publishes 640x480 RGB-D", "to publish and wake"},
	framesSeen:      {"tracker", "frames_seen", "wakes and reads it in place", "after the publish"},
	cupsReplaced:    {"tracker", "cups_replaced", "inserts and deletes cups", "a transaction"},
	posesSeen:       {"planner", "poses_seen", "wakes on each pose", "after the write"},
	decisions:       {"planner", "decisions", "decides where to go", "a transaction"},
}

var (
	meterCount  = graph.NewKey[uint64]("count")
	meterRate   = graph.NewKey[float64]("per_second")
	meterMedian = graph.NewKey[float64]("median_ns")
)

// recentSamples bounds a meter's memory; the median is of these.
const recentSamples = 2048

type meter struct {
	node    graph.Node
	started time.Time

	mu     sync.Mutex
	count  uint64
	recent [recentSamples]time.Duration
}

func (m *meter) record(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent[m.count%recentSamples] = d
	m.count++
}

func (m *meter) time(work func() error) error {
	start := time.Now()
	err := work()
	m.record(time.Since(start))
	return err
}

func (m *meter) publish() error {
	m.mu.Lock()
	count, samples := m.count, slices.Clone(m.recent[:min(m.count, recentSamples)])
	m.mu.Unlock()
	if count == 0 {
		return nil
	}
	slices.Sort(samples)
	return m.node.Set(meterCount.Is(count), meterMedian.Is(float64(samples[len(samples)/2])),
		meterRate.Is(float64(count)/time.Since(m.started).Seconds()))
}

// Measurement is what one agent has measured of one of its activities.
type Measurement struct {
	Agent     string        `json:"agent"`
	Activity  string        `json:"activity"`
	Count     uint64        `json:"count"`
	PerSecond float64       `json:"per_second"`
	Median    time.Duration `json:"median_ns"`
}

// readMeters returns a Measurement for each activity, with a zero Count for one not yet reported.
func readMeters(tx *graph.Tx) ([]Measurement, error) {
	all := make([]Measurement, len(activities))
	for i, about := range activities {
		all[i] = Measurement{Agent: about.role, Activity: about.name}
		if err := all[i].read(tx); err != nil && !errors.Is(err, graph.ErrNotFound) {
			return nil, err
		}
	}
	return all, nil
}

func (m *Measurement) read(tx *graph.Tx) error {
	node, err := tx.NodeByName(m.Activity)
	if err != nil {
		return err
	}
	count, countErr := meterCount.Get(node)
	rate, rateErr := meterRate.Get(node)
	median, medianErr := meterMedian.Get(node)
	m.Count, m.PerSecond, m.Median = count, rate, time.Duration(median)
	return errors.Join(countErr, rateErr, medianErr)
}
