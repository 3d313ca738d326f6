package viewer

import (
	"net/http"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/lww"
)

const (
	// mostHinted bounds a hint, whatever has happened since the last.
	mostHinted = 256
	// heartbeat is the longest that a page waits for a hint.
	heartbeat = time.Second
)

// hint tells a page what to fetch again.
type hint struct {
	Run       string   `json:"run"`
	Tick      uint64   `json:"tick"`
	Time      float64  `json:"time"`      // in seconds, on the graph's clock
	Structure uint64   `json:"structure"` // changes when a node or edge comes or goes
	Scene     uint64   `json:"scene"`     // changes when a pose or shape does
	Changed   []uint64 `json:"changed"`   // keys
	More      bool     `json:"more"`      // others may have changed too
}

// announce starts a new tick, if anything has changed.
func (m *model) announce() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending {
		m.tick, m.pending = m.tick+1, false
		close(m.ticked)
		m.ticked = make(chan struct{})
	}
}

// serveHint waits for a tick other than the one that the page has.
func (s *Server) serveHint(w http.ResponseWriter, r *http.Request) {
	after, err := numberIn(r.URL.Query(), "after")
	if err != nil {
		reply(w, nil, err)
		return
	}
	s.model.mu.Lock()
	tick, ticked := s.model.tick, s.model.ticked
	s.model.mu.Unlock()
	if after == tick {
		select {
		case <-ticked:
		case <-time.After(heartbeat):
		case <-r.Context().Done():
		}
	}
	h := s.model.hintAfter(after)
	h.Run = s.run
	reply(w, h, nil)
}

func (m *model) hintAfter(after uint64) hint {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := hint{Tick: m.tick, Time: seconds(lww.Now()), Structure: m.births.added, Scene: min(m.scene, m.tick), Changed: []uint64{}}
	for _, t := range m.touches.values {
		if t.tick > after {
			h.Changed = append(h.Changed, t.key)
		}
	}
	h.More = len(h.Changed) == mostHinted
	slices.Sort(h.Changed)
	h.Changed = slices.Compact(h.Changed)
	return h
}
