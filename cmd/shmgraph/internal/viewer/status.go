package viewer

import (
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/health"
	"github.com/shmgraph/shmgraph/replica"
)

// censusLife is how long pages and scrapes share one census, unless it was slow to take.
const censusLife = 900 * time.Millisecond

// census is what is known of the graph as a whole.
type census struct {
	stats          graph.Stats
	agents         []health.Agent
	sync           replica.Status
	conflicts      int
	firstConflicts []conflictRow
}

type censusTaker struct {
	mu      sync.Mutex
	monitor *health.Monitor
	latest  census
	expires time.Time
}

func (t *censusTaker) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expires = time.Time{}
}

func (s *Server) census() (c census, err error) {
	s.taker.mu.Lock()
	defer s.taker.mu.Unlock()
	start := time.Now()
	if start.Before(s.taker.expires) {
		return s.taker.latest, nil
	}
	if c.stats, err = s.g.Stat(); err != nil {
		return c, err
	}
	if c.agents, err = s.taker.monitor.Sample(); err != nil {
		return c, err
	}
	if c.sync, err = replica.ReadStatus(s.g); err != nil {
		return c, err
	}
	conflicts, err := s.g.Conflicts()
	if err != nil {
		return c, err
	}
	c.conflicts, c.firstConflicts = len(conflicts), conflictRows(conflicts)
	s.taker.latest, s.taker.expires = c, start.Add(max(censusLife, restFactor*time.Since(start)))
	return c, nil
}

type status struct {
	Graph     string     `json:"graph"`
	Path      string     `json:"path"`
	Strategy  string     `json:"strategy"`
	ReadOnly  bool       `json:"readOnly"`
	UsedBytes int64      `json:"usedBytes"`
	FileBytes int64      `json:"fileBytes"`
	MaxBytes  int64      `json:"maxBytes"`
	Rate      float64    `json:"rate"`
	Agents    []agentRow `json:"agents"`
	Syncing   bool       `json:"syncing"`
	Peers     []peerRow  `json:"peers"`
	Conflicts int        `json:"conflicts"`
}

type agentRow struct {
	ID     uint32   `json:"id"`
	Name   string   `json:"name"`
	PID    int      `json:"pid"`
	Joined float64  `json:"joined"`
	Left   float64  `json:"left,omitempty"`
	Paused bool     `json:"paused,omitempty"`
	CPU    *float64 `json:"cpu,omitempty"`
	Memory *int64   `json:"memory,omitempty"`
	Rate   float64  `json:"rate"`
}

type peerRow struct {
	Host      string  `json:"host"`
	Connected bool    `json:"connected"`
	InStep    bool    `json:"inStep"`
	Pending   int     `json:"pending"`
	Lag       float64 `json:"lag"`
	Silence   float64 `json:"silence"`
	Error     string  `json:"error"`
}

func (s *Server) status(url.Values) (any, error) {
	c, err := s.census()
	if err != nil {
		return nil, err
	}
	result := status{
		Graph: label(s.g.Name()), Path: text.Name(s.g.Path()), Strategy: s.g.Strategy().String(), ReadOnly: s.options.ReadOnly,
		UsedBytes: c.stats.UsedBytes, FileBytes: c.stats.FileBytes, MaxBytes: c.stats.MaxBytes,
		Syncing: c.sync.Running, Peers: []peerRow{}, Conflicts: c.conflicts,
	}
	for _, a := range c.agents {
		row := agentRow{ID: a.ID, Name: label(a.Name), PID: a.PID, Joined: seconds(a.Since), Rate: a.WriteRate}
		if p := a.Process; p != nil {
			row.PID, row.Paused, row.CPU, row.Memory = p.PID, p.Stopped, &p.CPUPercent, &p.Memory
		}
		result.Agents, result.Rate = append(result.Agents, row), result.Rate+a.WriteRate
	}
	for _, p := range c.sync.Peers {
		result.Peers = append(result.Peers, peerRow{label(p.Host), p.Connected, p.InStep, p.Pending, p.Lag.Seconds(), p.Silent.Seconds(), text.Escape(p.Error)})
	}
	for _, route := range c.sync.Routes {
		if !route.Connected {
			result.Peers = append(result.Peers, peerRow{Host: label(route.Address), Error: text.Escape(route.Error)})
		}
	}
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	for _, m := range s.model.agents.gone {
		// The census may be older than the agent's leaving.
		result.Agents = slices.DeleteFunc(result.Agents, func(a agentRow) bool { return a.ID == m.id && a.Left == 0 && a.Joined < seconds(m.left) })
		result.Agents = append(result.Agents, agentRow{ID: m.id, Name: label(m.name), Joined: seconds(m.joined), Left: seconds(m.left)})
	}
	return result, nil
}
