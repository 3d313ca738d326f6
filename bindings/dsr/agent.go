package dsr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/bindings/internal/watch"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// Agent is an attachment as a DSR agent uses it. It is safe for concurrent use.
type Agent struct {
	*flat.Graph
	awaitUntil  time.Time
	style       atomic.Pointer[flat.Style]
	largeWrites sync.Mutex // see holdWritten
	tree        *rt.Tree
	otherTrees  sync.Map // by edge type

	mu           sync.Mutex
	signals      map[*Signals]bool
	loadWarnings []string

	reporter reporter
}

// NewAgent takes over an attachment.
func NewAgent(g *graph.Graph) *Agent {
	a := &Agent{Graph: flat.Wrap(g), tree: rt.New(g), signals: map[*Signals]bool{}}
	a.Ignore(nil)
	return a
}

// Settings is shmgraph_dsr_settings.
type Settings struct {
	AgentName, File string
	AgentID         uint32
	Domain          int32
	Strategy        graph.Strategy
}

// Open attaches to the transient graph of a domain, and loads the file if that is empty.
func Open(settings Settings) (*Agent, error) {
	patience, err := awaitTime()
	if err != nil {
		return nil, err
	}
	g, err := attach(settings)
	if err != nil {
		return nil, err
	}
	a := NewAgent(g)
	if settings.File == "" {
		a.awaitUntil = time.Now().Add(patience)
	} else if err := a.loadIfEmpty(settings.File); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func attach(settings Settings) (*graph.Graph, error) {
	s := graph.GraphSettings{AgentName: settings.AgentName, AgentID: settings.AgentID, Transient: true}
	if settings.Domain != 0 {
		s.Name = fmt.Sprintf("%s-domain-%d", cmp.Or(os.Getenv("SHMGRAPH_NAME"), "default"), settings.Domain)
	}
	wish := s
	wish.Strategy = settings.Strategy
	g, err := graph.Open(wish)
	if errors.Is(err, graph.ErrStrategy) {
		return graph.Open(s)
	}
	return g, err
}

func awaitTime() (time.Duration, error) {
	const longest = 1e9
	text := cmp.Or(os.Getenv("SHMGRAPH_DSR_WAIT"), "3")
	seconds, err := strconv.ParseFloat(text, 64)
	if isNumber := err == nil && seconds >= 0; !isNumber {
		return 0, fmt.Errorf("%w: SHMGRAPH_DSR_WAIT is %.80q, and must be a number of seconds", graph.ErrInvalid, text)
	}
	return time.Duration(min(seconds, longest) * float64(time.Second)), nil
}

// agentType is the type of the nodes that agents keep about themselves.
const agentType = "agent"

func (a *Agent) isFilled() (bool, error) {
	for n, err := range a.Nodes() {
		if err != nil || n.Type() != agentType {
			return err == nil, err
		}
	}
	return false, nil
}

func (a *Agent) loadIfEmpty(path string) error {
	if filled, err := a.isFilled(); filled || err != nil {
		return err
	}
	err := a.LoadJSON(path)
	if errors.Is(err, graph.ErrExists) || errors.Is(err, graph.ErrConflict) {
		if filled, _ := a.isFilled(); filled {
			return nil // another agent has been quicker
		}
	}
	return err
}

// Await waits for another agent to fill an empty graph, until the time given at Open is over. If the slice ends
// first it returns watch.ErrTimeout. A negative slice is none.
func (a *Agent) Await(slice time.Duration) error {
	left := time.Until(a.awaitUntil)
	if filled, err := a.isFilled(); filled || err != nil || left <= 0 {
		return err
	}
	var outcome error
	if slice >= 0 && slice < left {
		left, outcome = slice, watch.ErrTimeout
	}
	watcher, err := a.Watch(graph.Filter{Existing: true})
	if err != nil {
		return err
	}
	defer watcher.Close()
	ctx, cancel := context.WithTimeout(context.Background(), left)
	defer cancel()
	for {
		switch event, err := watcher.Next(ctx); {
		case errors.Is(err, context.DeadlineExceeded):
			return outcome
		case err != nil || event.Kind == graph.Inserted && !event.IsEdge && event.Type != agentType:
			return err
		}
	}
}

// Ignore replaces the list of attributes that copies and signals leave out.
func (a *Agent) Ignore(names []*flat.Name) {
	style := &flat.Style{Fields: true, Large: true, Edges: true, Copy: true}
	if len(names) != 0 {
		style.Ignored = map[*flat.Name]bool{}
	}
	for _, name := range names {
		style.Ignored[name] = true
	}
	a.style.Store(style)
}

// Close stops reporting and detaches.
func (a *Agent) Close() error {
	a.reporter.stop()
	return a.Graph.Close()
}
