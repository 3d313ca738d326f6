package graph

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// Graph is one agent's attachment to a graph. It is safe for concurrent use. Each of its calls is atomic
// by itself; Update and View group them.
type Graph struct {
	scope
	seg      *shm.Segment
	name     string
	agentID  uint32
	roots    [shm.Roots]shm.Ref
	direct   work // stands where a transaction would, for calls outside any
	symbols  symbolTable
	recent   recentCache
	idleWork workPool

	ownsNodes atomic.Bool
	reapedAt  atomic.Uint64 // Members when the nodes of departed agents were last deleted

	mu       sync.Mutex
	watchers map[*Watcher]struct{} // nil once closed
}

// The segment's counters.
const (
	automaticIDs      = iota
	lastStructureTime // orders inserts and deletes strictly, however coarse the clock is
)

// Open attaches to a graph as an agent, and creates the graph if there is none.
func Open(settings GraphSettings) (*Graph, error) {
	options, err := settings.options()
	if err != nil {
		return nil, err
	}
	var g *Graph
	var refusal error
	options.Populate = func(seg *shm.Segment) error {
		if g = newGraph(seg, settings.name()); settings.Populate == nil {
			return nil
		}
		refusal = settings.Populate(g)
		return refusal
	}
	seg, err := shm.Open(options)
	if err != nil {
		return nil, cmp.Or(refusal, err)
	}
	if g == nil || g.seg != seg {
		g = newGraph(seg, settings.name())
	}
	if err := g.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", seg.Path(), err), seg.Close())
	}
	return g, nil
}

func newGraph(seg *shm.Segment, name string) *Graph {
	g := &Graph{seg: seg, name: name, agentID: seg.Self().ID(), roots: seg.Roots(), watchers: map[*Watcher]struct{}{}}
	g.symbols.init()
	g.direct.g, g.direct.seg = g, seg
	g.g = g
	g.work.Store(&g.direct)
	return g
}

func (g *Graph) start() error {
	if g.Strategy() != LWW {
		return fmt.Errorf("%w: it uses %v, which this build does not know", ErrRefused, g.Strategy())
	}
	if g.seg.FromEarlierBoot() {
		if err := g.adoptEarlierBoot(); err != nil {
			return err
		}
	}
	// An agent that restarts must find the names of its owned nodes free.
	if !g.direct.isEmpty(ownedNodes) {
		g.seg.Patrol()
		g.reapOwned()
	}
	g.seg.StartJanitor(g.upkeep)
	return nil
}

// Close deletes the nodes that the agent owns, closes its watchers and detaches it. The graph stays, unless it
// is transient and this was its last agent. Pinned values, loans and running callbacks keep the agent attached
// until they end, so that their memory stays valid.
func (g *Graph) Close() error {
	g.mu.Lock()
	watchers := g.watchers
	g.watchers = nil
	g.mu.Unlock()
	for w := range watchers {
		w.shut()
	}
	if g.ownsNodes.Swap(false) {
		_ = g.deleteOwnedBy(g.seg.Self()) // if this fails, the agents that remain do it
	}
	return g.seg.Close()
}

// Name returns the graph's name.
func (g *Graph) Name() string { return g.name }

// Path returns the segment's file.
func (g *Graph) Path() string { return g.seg.Path() }

// AgentID returns the id with which this agent's writes are stamped.
func (g *Graph) AgentID() uint32 { return g.agentID }

// Strategy returns the graph's merge rule.
func (g *Graph) Strategy() Strategy { return Strategy(g.seg.Strategy()) }

// Agent describes an attached agent.
type Agent struct {
	ID    uint32
	Name  string
	PID   int   // in the agent's own PID namespace
	Since int64 // lww.Now when it attached
}

// Agents lists the living agents, this one included, by id.
func (g *Graph) Agents() ([]Agent, error) {
	if err := g.seg.Hold(); err != nil {
		return nil, err
	}
	defer g.seg.Drop()
	g.seg.Patrol()
	var agents []Agent
	for _, a := range g.seg.Agents() {
		agents = append(agents, Agent{a.Holder.ID(), a.Name, a.PID, a.Since})
	}
	return agents, nil
}

// Stats are a graph's sizes.
type Stats struct {
	Nodes, Edges, Agents int
	// FileBytes is the memory that the segment takes, UsedBytes the part that is not free for reuse,
	// and MaxBytes its MaxSize.
	FileBytes, UsedBytes, MaxBytes int64
	FormatVersion                  int
	Transient                      bool
}

// Stat counts the graph's nodes and edges, which takes time in proportion to them.
func (g *Graph) Stat() (Stats, error) {
	agents, err := g.Agents()
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{
		Agents: len(agents), FileBytes: g.seg.FileBytes(), UsedBytes: g.seg.UsedBytes(), MaxBytes: g.seg.MaxBytes(),
		FormatVersion: shm.FormatVersion, Transient: g.seg.Transient(),
	}
	err = g.viewUntilDone(func(s *scope) error {
		stats.Nodes, stats.Edges = 0, 0
		return errors.Join(
			s.each(nodesByType, everyKey, func(handle) bool { stats.Nodes++; return true }),
			s.each(edgesByType, everyKey, func(handle) bool { stats.Edges++; return true }))
	})
	return stats, err
}
