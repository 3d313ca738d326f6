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
	host     string // that the graph takes if it turns out to have been moved
	agentID  uint32
	mv       bool // the strategy is MVRegister
	roots    [shm.Roots]shm.Ref
	direct   work // stands where a transaction would, for calls outside any
	symbols  symbolTable
	recent   recentCache
	idleWork workPool

	ownsNodes atomic.Bool
	reapedAt  atomic.Uint64 // Members when the nodes of departed agents were last deleted

	rules    atomic.Pointer[ruleSet]
	exchange exchange

	mu       sync.Mutex
	sleepers map[sleeper]struct{} // nil once closed
}

// sleeper is what Close has to wake and end.
type sleeper interface{ shut() }

func (g *Graph) addSleeper(s sleeper) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sleepers == nil {
		return ErrClosed
	}
	g.sleepers[s] = struct{}{}
	return nil
}

func (g *Graph) endSleeper(s sleeper) {
	g.mu.Lock()
	delete(g.sleepers, s)
	g.mu.Unlock()
	s.shut()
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
		if g = newGraph(seg, settings.name(), settings.host()); settings.Populate == nil {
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
		g = newGraph(seg, settings.name(), settings.host())
	}
	if err := g.start(settings); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", seg.Path(), err), seg.Close())
	}
	return g, nil
}

func newGraph(seg *shm.Segment, name, host string) *Graph {
	g := &Graph{seg: seg, name: name, host: host, agentID: seg.Self().ID(), roots: seg.Roots(), sleepers: map[sleeper]struct{}{}}
	g.mv = g.Strategy() == MVRegister
	g.symbols.init()
	g.direct.g, g.direct.seg = g, seg
	g.g = g
	g.work.Store(&g.direct)
	return g
}

func (g *Graph) start(settings GraphSettings) error {
	if g.Strategy() != LWW && !g.mv {
		return fmt.Errorf("%w: it uses %v, which this build does not know", ErrRefused, g.Strategy())
	}
	if settings.Strategy != 0 && settings.Strategy != g.Strategy() {
		return fmt.Errorf("%w: the graph uses %v, not %v; save it and restore it into a new one to convert it",
			ErrStrategy, g.Strategy(), settings.Strategy)
	}
	if g.seg.FromEarlierBoot() {
		if err := g.adoptEarlierBoot(); err != nil {
			return err
		}
	}
	if settings.Host != "" && g.hasHead() {
		if site, err := g.Site(); err != nil {
			return err
		} else if site.Host != settings.Host {
			return fmt.Errorf("%w: the graph calls this host %s, not %s", ErrInvalid, quote(site.Host), quote(settings.Host))
		}
	}
	// An agent that restarts must find the names of its owned nodes free.
	if !g.direct.isEmpty(ownedNodes) {
		g.seg.Patrol()
		g.reapOwned()
	}
	return g.seg.StartJanitor(g.upkeep)
}

// Close deletes the nodes that the agent owns, closes its watchers and cursors, and detaches it. The graph stays,
// unless it is transient and this was its last agent. Pinned values, loans and running callbacks keep the agent
// attached until they end, so that their memory stays valid.
func (g *Graph) Close() error {
	g.mu.Lock()
	sleepers := g.sleepers
	g.sleepers = nil
	g.mu.Unlock()
	for s := range sleepers {
		s.shut()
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
		FormatVersion: g.seg.Version(), Transient: g.seg.Transient(),
	}
	err = g.viewUntilDone(func(s *scope) error {
		stats.Nodes, stats.Edges = 0, 0
		return errors.Join(
			s.each(nodesByType, everyKey, func(handle) bool { stats.Nodes++; return true }),
			s.each(edgesByType, everyKey, func(handle) bool { stats.Edges++; return true }))
	})
	return stats, err
}
