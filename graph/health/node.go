package health

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// NodeType is the type of DSR's agent node.
const NodeType = "agent"

const (
	linkType = "has"
	// firstAutomaticID begins the ids that each host hands out by itself, and that so repeat from host to host.
	firstAutomaticID = 2048
)

// parentNames are the nodes that an agent's node hangs from, the preferred one first.
var parentNames = [...]string{"mind", "root"}

var (
	idKey          = graph.NewKey[uint32]("agent_id")
	nameKey        = graph.NewKey[string]("agent_name")
	descriptionKey = graph.NewKey[string]("agent_description")
	pidKey         = graph.NewKey[uint32]("agent_pid")
	commandKey     = graph.NewKey[string]("agent_cmd")
	directoryKey   = graph.NewKey[string]("agent_cwd")
	configKey      = graph.NewKey[string]("agent_config")
	createdKey     = graph.NewKey[uint64]("timestamp_creation")
	parentKey      = graph.NewKey[uint64]("parent")
	layoutXKey     = graph.NewKey[float32]("pos_x")
	layoutYKey     = graph.NewKey[float32]("pos_y")

	updatedKey = graph.NewKey[uint64]("timestamp_agent")
	aliveKey   = graph.NewKey[uint64]("timestamp_alivetime")
	cpuKey     = graph.NewKey[float32]("cpu_usage")
	memoryKey  = graph.NewKey[uint32]("memory_usage")
	threadsKey = graph.NewKey[uint32]("num_procs")
)

// NodeOptions describe an agent's node. The zero value works.
type NodeOptions struct {
	// Name is the node's. The default is the agent's name, a space and its id; under MVRegister, an automatic id
	// is followed by " on " and the host's name.
	Name string
	// Description and Config are for people to read: what the agent does, and the text of its configuration.
	Description, Config string
	// Period is the time between updates. The default is a second.
	Period time.Duration
}

// Publisher keeps an agent's node up to date.
type Publisher struct {
	g       *graph.Graph
	name    string
	since   int64
	fixed   []graph.Attr
	process *gauge

	stop    func()
	stopped chan struct{}
	err     error // of the latest update; read after stopped
}

// Publish inserts DSR's agent node for the calling agent, and updates it in the background. The node is owned, so it
// goes when the agent closes or dies. It hangs from the node "mind", or else "root", as soon as there is one, and
// it comes back if it is deleted. If its name is that of another type of node, or of another agent's, the error
// is ErrExists.
func Publish(g *graph.Graph, options NodeOptions) (*Publisher, error) {
	if options.Period < 0 {
		return nil, fmt.Errorf("%w: the period of an agent's node cannot be %v", graph.ErrInvalid, options.Period)
	}
	p, err := newPublisher(g, options)
	if err != nil {
		return nil, err
	}
	if err := p.update(); err != nil {
		return nil, err
	}
	stopping := make(chan struct{})
	p.stop, p.stopped = sync.OnceFunc(func() { close(stopping) }), make(chan struct{})
	go p.run(cmp.Or(options.Period, time.Second), stopping)
	return p, nil
}

func newPublisher(g *graph.Graph, options NodeOptions) (*Publisher, error) {
	agents, err := g.Agents()
	if err != nil {
		return nil, err
	}
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	p := &Publisher{g: g, process: newGauge(self)}
	for _, agent := range agents {
		if agent.ID == g.AgentID() {
			p.name, p.since = fmt.Sprintf("%s %d", agent.Name, agent.ID), agent.Since
		}
	}
	if g.Strategy() == graph.MVRegister && g.AgentID() >= firstAutomaticID {
		site, err := g.Site()
		if err != nil {
			return nil, err
		}
		p.name += " on " + site.Host
	}
	p.name = cmp.Or(options.Name, p.name)
	directory, _ := os.Getwd() // empty if it has been removed
	p.fixed = []graph.Attr{
		idKey.Is(g.AgentID()), nameKey.Is(p.name), descriptionKey.Is(options.Description), configKey.Is(options.Config),
		pidKey.Is(uint32(os.Getpid())), commandKey.Is(strings.Join(os.Args, " ")), directoryKey.Is(directory),
		createdKey.Is(uint64(time.Now().UnixNano())), layoutXKey.Is(10), layoutYKey.Is(10),
	}
	return p, nil
}

// run goes on after a failure that may pass, such as a full graph.
func (p *Publisher) run(period time.Duration, stopping <-chan struct{}) {
	defer close(p.stopped)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for !errors.Is(p.err, graph.ErrClosed) && !errors.Is(p.err, graph.ErrUnlinked) {
		select {
		case <-stopping:
			return
		case <-ticker.C:
			p.err = p.update()
		}
	}
}

func (p *Publisher) figures() []graph.Attr {
	attrs := []graph.Attr{updatedKey.Is(uint64(time.Now().UnixNano())), aliveKey.Is(uint64((lww.Now() - p.since) / 1e9))}
	if p.process == nil {
		return attrs
	}
	if now := p.process.read(); now != nil {
		attrs = append(attrs, cpuKey.Is(float32(now.CPUPercent)), threadsKey.Is(uint32(now.Threads)),
			memoryKey.Is(uint32(min(now.Memory>>10, math.MaxUint32))))
	}
	return attrs
}

func (p *Publisher) update() error {
	figures := p.figures()
	return p.g.Update(func(tx *graph.Tx) error {
		node, err := p.claimNode(tx)
		if err != nil {
			return err
		}
		if err := node.Set(figures...); err != nil {
			return err
		}
		return link(tx, node)
	})
}

// claimNode replaces an agent node that nobody owns, such as one from a saved DSR graph.
func (p *Publisher) claimNode(tx *graph.Tx) (graph.Node, error) {
	node, owner, err := p.findNode(tx)
	switch {
	case errors.Is(err, graph.ErrNotFound):
	case err != nil || owner == p.g.AgentID():
		return node, err
	case owner == 0:
		if err := tx.DeleteNode(node); err != nil {
			return node, err
		}
	}
	if node, err = tx.InsertNode(p.name, NodeType, p.fixed...); err != nil {
		return node, err
	}
	return node, node.Own()
}

// findNode gives ErrNotFound also for a node of another type.
func (p *Publisher) findNode(tx *graph.Tx) (node graph.Node, owner uint32, err error) {
	if node, err = tx.NodeByName(p.name); err != nil {
		return node, 0, err
	}
	if node.Type() != NodeType {
		return node, 0, graph.ErrNotFound
	}
	owner, err = node.Owner()
	return node, owner, err
}

// link hangs the node from the first of parentNames that exists, and from no other of them.
func link(tx *graph.Tx, node graph.Node) error {
	linked := false
	for _, name := range parentNames {
		parent, err := tx.NodeByName(name)
		if errors.Is(err, graph.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		edge, err := tx.EdgeByKey(parent, node, linkType)
		switch missing := errors.Is(err, graph.ErrNotFound); {
		case missing && linked:
			err = nil
		case missing:
			_, err = tx.SetEdge(parent, node, linkType)
			err = cmp.Or(err, parentKey.Set(node, parent.ID()))
		case err == nil && linked:
			err = tx.DeleteEdge(edge)
		}
		if linked = true; err != nil {
			return err
		}
	}
	return nil
}

// Name returns the node's name.
func (p *Publisher) Name() string { return p.name }

// Stop ends the updates, and leaves the node until the agent goes. It returns the error of the latest update.
func (p *Publisher) Stop() error {
	p.stop()
	<-p.stopped
	if errors.Is(p.err, graph.ErrClosed) {
		return nil
	}
	return p.err
}

// Close is Stop, and deletes the node. Closing the graph does both too.
func (p *Publisher) Close() error {
	stopErr := p.Stop()
	err := p.g.Update(func(tx *graph.Tx) error {
		node, owner, err := p.findNode(tx)
		if err != nil || owner != p.g.AgentID() {
			return err
		}
		return tx.DeleteNode(node)
	})
	if errors.Is(err, graph.ErrNotFound) || errors.Is(err, graph.ErrClosed) {
		err = nil
	}
	return errors.Join(stopErr, err)
}
