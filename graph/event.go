package graph

import "strconv"

// Filter says what a Watcher reports. An event must pass every list that is not empty.
// The zero Filter passes every change to nodes and edges from now on.
type Filter struct {
	// Nodes passes these nodes and the edges that touch them.
	Nodes []Node
	// Types passes the nodes and edges of these types.
	Types []string
	// Attrs passes changes to these attributes, and inserts and deletes of what has one of them.
	// Events then name only these.
	Attrs []string
	// NotMine leaves out what this agent does.
	NotMine bool

	// Existing begins with an Inserted event for everything that passes now, nodes before edges, all as of one
	// instant. The events that follow begin exactly there.
	Existing bool
	// Agents adds Joined and Left events.
	Agents bool
}

// EventKind says what has happened.
type EventKind uint8

// The kinds of event.
const (
	Inserted EventKind = iota + 1
	Changed            // attributes were written or removed
	Deleted
	// Lapped says that the watcher fell too far behind to be told every step. The events that follow bring it
	// up to date: they are the difference between what it had been told and the graph.
	Lapped
	Joined
	Left // an agent has closed or died
)

func (k EventKind) String() string {
	if names := [...]string{"inserted", "changed", "deleted", "lapped", "joined", "left"}; int(k-1) < len(names) {
		return names[k-1]
	}
	return "event " + strconv.Itoa(int(k))
}

// Event is one thing that has happened. It carries no value: read the node or edge for the latest.
type Event struct {
	Kind EventKind
	// Listed marks an event that comes from a listing, for Filter.Existing or after Lapped, and not from one write.
	Listed bool
	IsEdge bool
	// Author is the id of the agent that wrote, or that joined or left. In a listing it is the author of the newest
	// attribute named, or 0.
	Author uint32
	// Time is on the clock of lww.Now.
	Time int64

	Node Node
	// Name is the node's, or that of the agent that joined or left.
	Name string

	Edge Edge
	// From and To are the ids of the edge's nodes.
	From, To uint64

	Type string
	// Attrs names the attributes that were written or removed, or that a deleted object had. It must not be changed.
	Attrs []string
}

// Object returns the event's node or edge.
func (e Event) Object() Object {
	if e.IsEdge {
		return e.Edge
	}
	return e.Node
}
