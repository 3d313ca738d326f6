package replica

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/mvreg"
)

const (
	// beat is the time between hellos, and between heartbeats.
	beat = time.Second
	// lostAfter is the silence after which a host counts as gone from a bus.
	lostAfter = 8 * beat
	// patience is how long a pipe may go without progress.
	patience = 10 * time.Second
	// cursorLife is how long a lost peer's cursor is kept up. One that returns later is sent what it lacks.
	cursorLife = time.Minute
	// remembered is how long the status shows a lost peer.
	remembered = 24 * time.Hour
	// upkeep is the time between looks at the site, the peers' silence and the status.
	upkeep = beat / 4
)

// mesh is a replica's routes and peers, for as long as its graph is one site.
type mesh struct {
	*Replica
	id      uint64
	site    graph.Site
	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu     sync.Mutex // also guards the fields of routes and peers that say so
	routes []*route
	peers  map[mvreg.SiteID]*peer
}

func newMesh(ctx context.Context, r *Replica, site graph.Site) *mesh {
	m := &mesh{Replica: r, id: rand.Uint64(), site: site, peers: map[mvreg.SiteID]*peer{}}
	m.ctx, m.end = context.WithCancelCause(ctx)
	for _, to := range r.routes {
		m.routes = append(m.routes, newRoute(m, to))
	}
	return m
}

// run returns why the mesh has ended.
func (m *mesh) run() error {
	for _, r := range m.routes {
		m.running.Go(r.keepConnected)
	}
	for sleep(m.ctx, upkeep) {
		site, err := m.graph.Site()
		if err == nil && site.ID != m.site.ID {
			err = graph.ErrSiteChanged
		}
		m.endIfFatal(err)
		m.mu.Lock()
		m.expire()
		m.mu.Unlock()
		m.publishStatus()
	}
	m.running.Wait()
	return context.Cause(m.ctx)
}

// endIfFatal ends the mesh for an error of the graph that trying again cannot mend.
func (m *mesh) endIfFatal(err error) {
	for _, fatal := range []error{graph.ErrSiteChanged, graph.ErrClosed, graph.ErrUnlinked, graph.ErrDamaged} {
		if errors.Is(err, fatal) {
			m.end(err)
		}
	}
}

// expire drops the hosts that have been silent. The caller holds mu.
func (m *mesh) expire() {
	for _, r := range m.routes {
		r.expire()
	}
	m.link()
	maps.DeleteFunc(m.peers, func(_ mvreg.SiteID, p *peer) bool {
		silent := time.Since(p.heard)
		if silent > cursorLife {
			p.end()
		}
		return silent > remembered
	})
}

// link gives each host that this one should exchange changes with a running peer, and tells it where that host is.
// The caller holds mu.
func (m *mesh) link() {
	ways := map[mvreg.SiteID][]*presence{}
	for _, r := range m.routes {
		for _, partner := range r.partners() {
			ways[partner.Site] = append(ways[partner.Site], partner)
		}
	}
	for site, way := range ways {
		// A replica that has restarted cannot vouch for what it had of the old cursor, so its position would stand still.
		newest := slices.MaxFunc(way, func(a, b *presence) int { return a.since.Compare(b.since) })
		ways[site] = slices.DeleteFunc(way, func(other *presence) bool { return other.Run != newest.Run })
		old := m.peers[site]
		if old != nil && old.ctx.Err() == nil && old.runID == newest.Run {
			continue
		}
		if old != nil {
			old.end()
		}
		m.peers[site] = newPeer(m, newest.Hello)
		m.running.Go(m.peers[site].run)
	}
	for site, p := range m.peers {
		p.setWays(ways[site])
		if len(p.ways) == 0 && m.needless(p) {
			p.end()
			delete(m.peers, site)
		}
	}
}

// needless reports whether a peer that is not a partner anywhere is reached through a hub, or has come back as another site.
func (m *mesh) needless(p *peer) bool {
	for _, r := range m.routes {
		for _, other := range r.present {
			if other.Site == p.site.ID || (other.Host == p.site.Host && other.since.After(p.heard)) {
				return true
			}
		}
	}
	return false
}

// sleep reports whether ctx lasted for d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
