package replica

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

// peer is all that this host sends to one other site and receives from it, by whichever route.
type peer struct {
	mesh  *mesh
	site  graph.Site
	runID uint64
	ctx   context.Context
	end   context.CancelFunc
	meter bus.Meter

	opening  sync.Mutex
	cursor   atomic.Pointer[graph.Cursor] // nil until the peer has told its position
	outbound [2]*outbound                 // the small and the large lane
	inbound  [protocol.Lanes]inbound
	auditor  auditor

	// Guarded by mesh.mu.
	ways    []*presence
	changed chan struct{} // closed and replaced when ways changes
	heard   time.Time
}

func newPeer(m *mesh, hello protocol.Hello) *peer {
	p := &peer{mesh: m, site: graph.Site{ID: hello.Site, Host: hello.Host}, runID: hello.Run, changed: make(chan struct{})}
	p.ctx, p.end = context.WithCancel(m.ctx)
	p.outbound = [...]*outbound{newOutbound(p, protocol.Small), newOutbound(p, protocol.Large)}
	p.auditor.due, p.auditor.walked = make(chan int, 1), time.Now()
	return p
}

func (p *peer) run() {
	var lanes sync.WaitGroup
	for _, lane := range p.outbound {
		lanes.Go(lane.keepSending)
	}
	p.keepAuditing()
	lanes.Wait()
	if cursor := p.cursor.Swap(nil); cursor != nil {
		p.mesh.endIfFatal(cursor.Close())
	}
}

// setWays must be called with mesh.mu held.
func (p *peer) setWays(ways []*presence) {
	for _, way := range ways {
		if way.heard.After(p.heard) {
			p.heard = way.heard
		}
	}
	if !slices.Equal(p.ways, ways) {
		close(p.changed)
		p.ways, p.changed = ways, make(chan struct{})
	}
}

// awaitWay returns where the peer was last heard, once it is present anywhere, or nil when p ends.
func (p *peer) awaitWay() *presence {
	for p.ctx.Err() == nil {
		p.mesh.mu.Lock()
		var best *presence
		for _, way := range p.ways {
			if way.ctx.Err() == nil && (best == nil || way.heard.After(best.heard)) {
				best = way
			}
		}
		changed := p.changed
		p.mesh.mu.Unlock()
		if best != nil {
			return best
		}
		select {
		case <-changed:
		case <-p.ctx.Done():
		}
	}
	return nil
}

// on returns a context that ends with p or with way.
func (p *peer) on(way *presence) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(way.ctx)
	stop := context.AfterFunc(p.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

func (p *peer) knock(way *presence, lane protocol.Lane) (*bus.Pipe, error) {
	open := protocol.Open{From: way.own, Lane: lane, Pipe: bus.NewNonce()}
	return way.bus.Knock(lane.Class(), way.Stay, open.Pipe, open.Append(nil), &p.meter)
}

// openCursor makes the cursor, unless an earlier pipe has.
func (p *peer) openCursor(position []byte) (*graph.Cursor, error) {
	p.opening.Lock()
	defer p.opening.Unlock()
	if cursor := p.cursor.Load(); cursor != nil {
		return cursor, nil
	}
	cursor, err := p.mesh.graph.Changes(position)
	p.cursor.Store(cursor)
	return cursor, err
}

// include has the cursor, if there is one, send rows whole.
func (p *peer) include(keys []string) {
	if cursor := p.cursor.Load(); cursor != nil && len(keys) > 0 {
		cursor.Include(keys...)
	}
}

// pending reports false while there is no cursor to ask.
func (p *peer) pending() (rows int, oldest time.Duration, known bool) {
	cursor := p.cursor.Load()
	if cursor == nil {
		return 0, 0, false
	}
	rows, oldest = cursor.Pending()
	return rows, oldest, true
}
