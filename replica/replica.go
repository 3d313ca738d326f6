package replica

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

// ErrRunning is returned by Start for a graph that has a replica already.
var ErrRunning = errors.New("the graph is being replicated already")

var errStopped = errors.New("the replica was closed")

// Replica exchanges a graph's changes with other hosts, in the background. It is safe for concurrent use.
type Replica struct {
	graph  *graph.Graph
	secret *bus.Secret
	routes []destination
	server *bus.Server // nil without Settings.Listen
	listen string
	lock   *os.File

	mesh atomic.Pointer[mesh]
	stop context.CancelCauseFunc
	done chan struct{}
	err  error // set before done is closed
}

// Start begins to replicate g. It does not wait for peers: they may come and go at any time.
// Close the replica before the graph.
func Start(g *graph.Graph, settings Settings) (*Replica, error) {
	routes, err := settings.dialled()
	if err != nil {
		return nil, err
	}
	if g.Strategy() != graph.MVRegister {
		return nil, fmt.Errorf("%w: graph %q is last-write-wins, and the clocks of two hosts cannot be compared", graph.ErrStrategy, g.Name())
	}
	site, err := g.Site()
	if err != nil {
		return nil, err
	}
	r := &Replica{graph: g, secret: settings.Key.secret, routes: routes, done: make(chan struct{})}
	if r.lock, err = lockGraph(g); err != nil {
		return nil, err
	}
	if err := r.serve(settings.Listen); err != nil {
		return nil, errors.Join(err, r.lock.Close())
	}
	ctx, stop := context.WithCancelCause(context.Background())
	r.stop = stop
	r.mesh.Store(newMesh(ctx, r, site))
	r.publishStatus()
	go r.run(ctx)
	return r, nil
}

// lockGraph keeps other replicas off the graph until the file is closed, or this process dies.
// Agents use byte locks, which are independent of flock.
func lockGraph(g *graph.Graph) (*os.File, error) {
	file, err := os.Open(g.Path())
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return file, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrRunning
	}
	return nil, errors.Join(err, file.Close())
}

func (r *Replica) serve(address string) error {
	if address == "" {
		return nil
	}
	host, port, err := splitAddress(address)
	if err != nil {
		return err
	}
	if r.server, err = bus.Listen(r.secret, host, port); err != nil {
		return err
	}
	r.listen = r.server.Addr()
	r.routes = append(r.routes, destination{address: r.listen, target: r.server.Target(), kind: ownServer, hub: true})
	return nil
}

// run runs one mesh for each site that the graph is in turn.
func (r *Replica) run(ctx context.Context) {
	err := r.mesh.Load().run()
	for errors.Is(err, graph.ErrSiteChanged) {
		var site graph.Site
		if site, err = r.graph.Site(); err == nil {
			r.mesh.Store(newMesh(ctx, r, site))
			err = r.mesh.Load().run()
		}
	}
	if r.server != nil {
		r.server.Close()
	}
	r.withdrawStatus()
	if errors.Is(err, errStopped) {
		err = nil
	}
	r.err = errors.Join(err, r.lock.Close())
	close(r.done)
}

// Addr returns the address of the embedded server, or "" if there is none.
func (r *Replica) Addr() string { return r.listen }

// Done is closed when the replica has ended: by Close, or because its graph was closed, removed or damaged.
// No failure of a peer or of the network ends it.
func (r *Replica) Done() <-chan struct{} { return r.done }

// Close ends the replica, and returns the error that had ended it before, if any.
// Changes that were not sent yet stay in the graph, for the next replica to send.
func (r *Replica) Close() error {
	r.stop(errStopped)
	<-r.done
	return r.err
}
