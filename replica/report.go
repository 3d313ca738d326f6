package replica

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

// statusMemo names the memo that holds a report, as JSON. An incompatible report gets another name.
const statusMemo = "replica.status.1"

// report is a Status, and what tells whether it still holds.
type report struct {
	Status
	Agent   uint32 `json:"agent"`
	Written int64  `json:"written"` // by lww.Now
}

// ReadStatus returns the status of the graph's replica, from any agent. It is a fraction of a second old.
func ReadStatus(g *graph.Graph) (Status, error) {
	stopped := Status{Routes: []Route{}, Peers: []Peer{}}
	data, err := g.Memo(statusMemo)
	if err != nil || data == nil {
		return stopped, err
	}
	var r report
	if err := json.Unmarshal(data, &r); err != nil {
		return stopped, fmt.Errorf("%w: memo %s: %w", graph.ErrInvalid, statusMemo, err)
	}
	agents, err := g.Agents()
	// A replica that was killed has left its last report behind, and its id may be another agent's by now.
	age := time.Duration(lww.Now() - r.Written)
	if age < 0 || !slices.ContainsFunc(agents, func(a graph.Agent) bool { return a.ID == r.Agent && a.Since <= r.Written }) {
		return stopped, err
	}
	r.age(age)
	return r.Status, nil
}

// age corrects a status that was taken so long ago.
func (s *Status) age(by time.Duration) {
	for i := range s.Peers {
		p := &s.Peers[i]
		if p.Silent += by; by > lostAfter {
			p.Connected, p.InStep, p.Error = false, false, "this host's replica is paused"
		}
	}
}

// Status returns the status as it is now.
func (r *Replica) Status() Status {
	status := Status{Routes: []Route{}, Peers: []Peer{}}
	select {
	case <-r.done:
		return status
	default:
	}
	m := r.mesh.Load()
	status.Running, status.Host, status.Site, status.Listen = true, m.site.Host, m.site.ID, r.listen
	if r.server != nil {
		status.Refused = r.server.Refused()
	}
	var peers []*peer
	m.mu.Lock()
	for _, route := range m.routes {
		if route.kind != ownServer {
			status.Routes = append(status.Routes, route.status())
		}
	}
	for _, p := range m.peers {
		peers = append(peers, p)
		status.Peers = append(status.Peers, Peer{Host: p.site.Host, Site: p.site.ID, Connected: len(p.ways) > 0, Silent: time.Since(p.heard)})
	}
	m.mu.Unlock()
	for i, p := range peers {
		p.fillIn(&status.Peers[i])
	}
	slices.SortFunc(status.Peers, func(a, b Peer) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Site, b.Site)) })
	return status
}

// fillIn adds what mesh.mu does not guard. A cursor can take a while to answer.
func (p *peer) fillIn(status *Peer) {
	var known bool
	status.Pending, status.Lag, known = p.pending()
	status.InStep = status.Connected && known && status.Pending == 0 && p.auditor.inStep.Load()
	status.RoundTrip = p.outbound[protocol.Small].sender.RoundTrip()
	status.SentBytes, status.ReceivedBytes = p.meter.Sent.Load(), p.meter.Received.Load()
	status.Repaired = int(p.auditor.repaired.Load())
	for _, lane := range p.outbound {
		if trouble := lane.trouble.Load(); trouble != nil && time.Now().Before(trouble.until) {
			status.Error = trouble.err.Error()
		}
	}
}

// publishStatus ignores errors: a full graph is no reason to stop, and the mesh finds worse ones by itself.
func (r *Replica) publishStatus() {
	if data, err := json.Marshal(report{r.Status(), r.graph.AgentID(), lww.Now()}); err == nil {
		_ = r.graph.SetMemo(statusMemo, data)
	}
}

func (r *Replica) withdrawStatus() { _ = r.graph.SetMemo(statusMemo, nil) }
