package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
	"github.com/shmgraph/shmgraph/replica/internal/flow"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

const (
	// farewell is how long a host that stops may take to say so.
	farewell = 200 * time.Millisecond
	// electedHubs keeps a cluster's hosts connected while one hub is lost, at twice the traffic.
	electedHubs = 2
)

var errGone = errors.New("the peer has gone")

type serverKind int

const (
	ownServer serverKind = iota
	peerServer
	cluster
)

// destination is a server that the settings name.
type destination struct {
	address string
	target  bus.Target
	kind    serverKind
	hub     bool
}

// route keeps a bus to a destination, and knows who is on it.
type route struct {
	destination
	mesh *mesh

	// Guarded by mesh.mu.
	connected bool
	err       error
	present   map[mvreg.SiteID]*presence
	left      map[bus.Nonce]time.Time
	stranger  protocol.VersionError // the latest host that speaks another version
	strangeAt time.Time
}

// presence is one stay of another host on one stay of ours. The pipes to that host end with it.
type presence struct {
	protocol.Hello
	bus   *bus.Bus
	own   protocol.Hello // what this host says on that bus
	since time.Time
	heard time.Time // guarded by mesh.mu
	ctx   context.Context
	end   context.CancelCauseFunc
}

func newRoute(m *mesh, to destination) *route {
	return &route{destination: to, mesh: m, present: map[mvreg.SiteID]*presence{}, left: map[bus.Nonce]time.Time{}}
}

func (r *route) keepConnected() {
	m := r.mesh
	for failures := 0; sleep(m.ctx, flow.Backoff(failures)); failures++ {
		began := time.Now()
		err := r.stay()
		if r.kind == peerServer {
			err = bus.Explain(err)
		}
		m.mu.Lock()
		if time.Since(began) > 2*beat { // it was connected, or has waited for an answer
			failures = 0
		}
		r.connected, r.err = false, err
		clear(r.present)
		m.link()
		m.mu.Unlock()
	}
}

// stay joins the bus, and returns why that has ended.
func (r *route) stay() error {
	m := r.mesh
	ctx, cut := context.WithCancel(context.WithoutCancel(m.ctx))
	defer cut()
	defer context.AfterFunc(m.ctx, func() { time.AfterFunc(farewell, cut) })()
	b, err := bus.Connect(ctx, m.secret, r.target)
	if err != nil {
		return err
	}
	m.mu.Lock()
	r.connected, r.err = true, nil
	m.mu.Unlock()

	own := protocol.Hello{Host: m.site.Host, Site: m.site.ID, Run: m.id, Stay: b.ID, Hub: r.hub}
	greet := make(chan struct{}, 1)
	var greeting sync.WaitGroup
	defer greeting.Wait()
	greeting.Go(func() { r.sayHello(b, own, greet) })
	for {
		notice, err := b.NextNotice()
		if err != nil {
			return err
		}
		if newcomer := r.take(b, own, notice); newcomer {
			signal(greet)
		}
	}
}

// sayHello speaks up once a beat and for each newcomer, and closes the bus when it or the mesh ends.
func (r *route) sayHello(b *bus.Bus, own protocol.Hello, greet <-chan struct{}) {
	defer b.Close()
	for {
		b.Announce(own.Append(nil))
		select {
		case <-greet:
		case <-time.After(beat):
		case <-r.mesh.ctx.Done():
			own.Leaving = true
			b.Announce(own.Append(nil))
			_ = b.Flush() // otherwise the others notice the silence
			return
		case <-b.Context().Done():
			return
		}
	}
}

func (r *route) take(b *bus.Bus, own protocol.Hello, notice []byte) (newcomer bool) {
	message, err := protocol.Decode(notice)
	m := r.mesh
	m.mu.Lock()
	defer m.mu.Unlock()
	if other, ok := errors.AsType[protocol.VersionError](err); ok {
		r.stranger, r.strangeAt = other, time.Now()
	}
	switch message := message.(type) {
	case protocol.Hello:
		newcomer = r.hear(b, own, message)
	case protocol.Open:
		newcomer = r.hear(b, own, message.From)
		if from, p := r.present[message.From.Site], m.peers[message.From.Site]; from != nil {
			m.running.Go(func() { accept(p, from, message) })
		}
	}
	return newcomer
}

// hear notes a sign of life. The caller holds mesh.mu.
func (r *route) hear(b *bus.Bus, own, hello protocol.Hello) (newcomer bool) {
	known := r.present[hello.Site]
	isKnown := known != nil && known.Stay == hello.Stay
	switch {
	case hello.Site == own.Site: // this host's own address is among its peers, or its other connection spoke
		return false
	case !r.left[hello.Stay].IsZero(): // its other connection was slower than its farewell
		return false
	case hello.Leaving:
		if r.left[hello.Stay] = time.Now(); isKnown {
			known.end(errGone)
			delete(r.present, hello.Site)
		}
	case isKnown:
		known.heard = time.Now()
		return false
	default:
		if known != nil {
			known.end(errGone)
		}
		arrival := &presence{Hello: hello, bus: b, own: own, since: time.Now(), heard: time.Now()}
		arrival.ctx, arrival.end = context.WithCancelCause(b.Context())
		r.present[hello.Site] = arrival
	}
	r.mesh.link()
	return !hello.Leaving
}

func (r *route) expire() {
	maps.DeleteFunc(r.left, func(_ bus.Nonce, at time.Time) bool { return time.Since(at) > lostAfter })
	maps.DeleteFunc(r.present, func(_ mvreg.SiteID, other *presence) bool {
		lost := time.Since(other.heard) > lostAfter
		if lost {
			other.end(errGone)
		}
		return lost
	})
}

// partners returns the hosts on the bus that this one exchanges changes with: all for a hub, and otherwise the hubs.
// Hosts relay, so if all pairs did, traffic would grow with the square of their number. The caller holds mesh.mu.
func (r *route) partners() []*presence {
	others := slices.Collect(maps.Values(r.present))
	if r.hub {
		return others
	}
	isHub := func(other *presence) bool { return other.Hub }
	if r.kind != cluster || slices.ContainsFunc(others, isHub) {
		return slices.DeleteFunc(others, func(other *presence) bool { return !isHub(other) })
	}
	byName := func(a, b *presence) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Site, b.Site)) }
	slices.SortFunc(others, byName)
	self := &presence{Hello: protocol.Hello{Host: r.mesh.site.Host, Site: r.mesh.site.ID}}
	if rank, _ := slices.BinarySearchFunc(others, self, byName); rank < electedHubs {
		return others
	}
	return others[:electedHubs]
}

// status must be called with mesh.mu held.
func (r *route) status() Route {
	status := Route{Address: r.address, Connected: r.connected}
	if r.err != nil {
		status.Error = r.err.Error()
	} else if time.Since(r.strangeAt) < lostAfter {
		status.Error = fmt.Sprintf("host %q is ignored: %v", r.stranger.Host, r.stranger)
	}
	return status
}

// signal wakes whoever waits on a channel of capacity 1, now or next.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
