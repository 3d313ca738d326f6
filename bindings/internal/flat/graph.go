package flat

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/graph"
)

// Scope is a *graph.Graph or a *graph.Tx.
type Scope interface {
	ByToken(token uint64) (graph.Node, graph.Edge, error)
	InsertNode(name, typ string, attrs ...graph.Attr) (graph.Node, error)
	InsertNodeWithID(id uint64, name, typ string, attrs ...graph.Attr) (graph.Node, error)
	SetEdge(from, to graph.Node, typ string, attrs ...graph.Attr) (graph.Edge, error)
	DeleteNode(graph.Node) error
	DeleteEdge(graph.Edge) error
	NodeByName(name string) (graph.Node, error)
	NodeByID(id uint64) (graph.Node, error)
	EdgeByKey(from, to graph.Node, typ string) (graph.Edge, error)
	Nodes() iter.Seq2[graph.Node, error]
	NodesByType(typ string) iter.Seq2[graph.Node, error]
	Edges() iter.Seq2[graph.Edge, error]
	EdgesByType(typ string) iter.Seq2[graph.Edge, error]
}

// Graph is an attachment, with what translating it needs.
type Graph struct {
	*graph.Graph
	// Salt is random. It keeps the handles and copies of one attachment from passing for another's.
	Salt    uint64
	layouts [1024]atomic.Pointer[layout]
	holds   pinnedHolds
}

// Wrap takes over an attachment.
func Wrap(g *graph.Graph) *Graph {
	return &Graph{Graph: g, Salt: rand.Uint64() | 1, holds: pinnedHolds{budget: holdBudget(g)}}
}

// Close detaches. The values that copies hold move out of shared memory, or they would keep the agent attached.
func (g *Graph) Close() error {
	g.holds.close()
	return g.Graph.Close()
}

// Object is a node or an edge. The other is the zero value.
type Object struct {
	Node graph.Node
	Edge graph.Edge
}

// IsEdge tells which it is.
func (o *Object) IsEdge() bool { return o.Edge.Token() != 0 }

// Any returns it as the graph's interface, without an allocation.
func (o *Object) Any() graph.Object {
	if o.IsEdge() {
		return &o.Edge
	}
	return &o.Node
}

// SetAll is Set of the node or edge.
func (o *Object) SetAll(attrs ...graph.Attr) error {
	if o.IsEdge() {
		return o.Edge.Set(attrs...)
	}
	return o.Node.Set(attrs...)
}

// Remove is Remove of the node or edge.
func (o *Object) Remove(name string) error {
	if o.IsEdge() {
		return o.Edge.Remove(name)
	}
	return o.Node.Remove(name)
}

// Discard removes an attribute if it is there.
func (o *Object) Discard(name string) error {
	if err := o.Remove(name); !errors.Is(err, graph.ErrNotFound) {
		return err
	}
	return o.SetAll() // fails if it is the object that was not found
}

// In returns the same object as a transaction sees it.
func (o *Object) In(tx *graph.Tx) Object { return Object{tx.Node(o.Node), tx.Edge(o.Edge)} }

// Tokens are multiplied by scramble, so that a handle that is slightly wrong is far from any other.
const (
	scramble   = 0x9e3779b97f4a7c15
	unscramble = 0xf1de83e19937733d // its inverse
)

// Handle returns the shmgraph_object for a token.
func (g *Graph) Handle(token uint64) uint64 {
	if token == 0 {
		return 0
	}
	return token*scramble ^ g.Salt
}

// HandleOf returns the shmgraph_object of a node or edge.
func (g *Graph) HandleOf(o *Object) uint64 { return g.Handle(o.Node.Token() | o.Edge.Token()) }

// Find undoes Handle.
func (g *Graph) Find(s Scope, handle uint64, o *Object) (err error) {
	o.Node, o.Edge, err = s.ByToken((handle ^ g.Salt) * unscramble)
	return err
}

// FindNow is Find outside any transaction, without the cost of an interface.
func (g *Graph) FindNow(handle uint64, o *Object) (err error) {
	o.Node, o.Edge, err = g.ByToken((handle ^ g.Salt) * unscramble)
	return err
}

var errNotNode = fmt.Errorf("%w: an edge was given for a node", graph.ErrInvalid)

// FindNode is Find for what must be a node.
func (g *Graph) FindNode(s Scope, handle uint64) (graph.Node, error) {
	var o Object
	err := g.Find(s, handle, &o)
	if o.IsEdge() {
		err = errNotNode
	}
	return o.Node, err
}

// layout is what objects of one type and with the same attribute names share. It never changes.
type layout struct {
	typeSymbol graph.Symbol
	symbols    []graph.Symbol
	typ        *Name
	byName     []placedName
}

type placedName struct {
	*Name
	index int // in the Scan
}

func (g *Graph) layoutOf(s *graph.Scan) (*layout, error) {
	hash := uint64(s.Type)
	for i := range s.Fields {
		hash = hash*33 + uint64(s.Fields[i].Symbol)
	}
	cached := &g.layouts[hash*scramble>>32%uint64(len(g.layouts))]
	if l := cached.Load(); l != nil && l.describes(s) {
		return l, nil
	}
	typ, err := g.nameOf(s.Type)
	l := &layout{s.Type, make([]graph.Symbol, len(s.Fields)), typ, make([]placedName, len(s.Fields))}
	for i := 0; i < len(s.Fields) && err == nil; i++ {
		l.symbols[i], l.byName[i].index = s.Fields[i].Symbol, i
		if l.byName[i].Name, err = g.nameOf(l.symbols[i]); err == nil {
			l.byName[i].OfferType(s.Fields[i].Type)
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(l.byName, func(a, b placedName) int { return cmp.Compare(a.Text, b.Text) })
	cached.Store(l)
	return l, nil
}

func (l *layout) describes(s *graph.Scan) bool {
	if l.typeSymbol != s.Type || len(l.symbols) != len(s.Fields) {
		return false
	}
	for i, sym := range l.symbols {
		if s.Fields[i].Symbol != sym {
			return false
		}
	}
	return true
}

func (g *Graph) nameOf(sym graph.Symbol) (*Name, error) {
	text, err := g.SymbolName(sym)
	if err != nil {
		return nil, err
	}
	return NameOf(text)
}
