package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// tracker turns the feed into events. It remembers every object that passes the node and type filters, which lets
// it name what has been deleted, and after a gap tell exactly what differs.
type tracker struct {
	g      *Graph
	filter Filter
	nodes  map[shm.Ref]object // the filter's lists, nil where empty
	types  map[symbol]bool
	attrs  map[symbol]bool

	feed   *shm.Feed
	epoch  uint64 // of the last listing, which has all messages up to it
	lapped bool   // a listing is owed
	known  map[object]*tracked
	recent [2048]*tracked // of those, by Ref: a third of the cost of an event is otherwise the map

	members uint64
	agents  map[shm.Holder]string

	queue []notice
	taken int
}

// tracked is a node or an edge as the watcher has been told of it.
type tracked struct {
	handle
	name     string
	from, to uint64
	attrs    []trackedAttr // in the order of their symbols
}

type trackedAttr struct {
	symbol symbol
	time   int64
}

func (o *tracked) search(sym symbol) (i int, found bool) {
	if len(o.attrs) != 0 {
		if i := int(sym - o.attrs[0].symbol); i < len(o.attrs) && o.attrs[i].symbol == sym { // as in record.guess
			return i, true
		}
	}
	return slices.BinarySearchFunc(o.attrs, sym, func(a trackedAttr, sym symbol) int { return cmp.Compare(a.symbol, sym) })
}

// notice is an event in brief.
type notice struct {
	kind   EventKind
	listed bool
	stamp  lww.Stamp
	about  *tracked
	attrs  []string
}

func (t *tracker) start(g *Graph, filter Filter) (err error) {
	t.g, t.filter, t.feed = g, filter, g.seg.Feed()
	t.filter.Nodes, t.filter.Types, t.filter.Attrs = slices.Clone(filter.Nodes), nil, nil
	for _, n := range filter.Nodes {
		if err := g.owns(n.handle); err != nil {
			return err
		}
		if err := g.adopt(n.handle).exists(); err != nil {
			return err
		}
		if t.nodes == nil {
			t.nodes = map[shm.Ref]object{}
		}
		t.nodes[n.object.ref()] = n.object
	}
	if t.types, err = g.internAll(filter.Types); err != nil {
		return err
	}
	if t.attrs, err = g.internAll(filter.Attrs); err != nil {
		return err
	}
	if err := t.list(filter.Existing); err != nil {
		return err
	}
	if filter.Agents {
		start := len(t.queue)
		if t.listAgents(true); !filter.Existing {
			t.queue = t.queue[:start]
		}
	}
	return nil
}

func (g *Graph) internAll(names []string) (set map[symbol]bool, err error) {
	for _, name := range names {
		sym, err := g.intern(name, nil)
		if err != nil {
			return nil, err
		}
		if set == nil {
			set = map[symbol]bool{}
		}
		set[sym] = true
	}
	return set, nil
}

func (t *tracker) newBell() (*shm.Bell, error) {
	var interest shm.Interest
	for ref := range t.nodes {
		interest[aboutNodes] = append(interest[aboutNodes], uint32(ref))
	}
	for dimension, set := range map[int]map[symbol]bool{aboutTypes: t.types, aboutAttrs: t.attrs} {
		for sym := range set {
			interest[dimension] = append(interest[dimension], uint32(sym))
		}
	}
	// The delete of a filter's node must be heard of even if its type is not wanted.
	if t.nodes != nil {
		interest[aboutTypes] = nil
	}
	return t.g.seg.Bell(interest, t.filter.NotMine, t.filter.Agents)
}

// next fills in the next event, if there is one.
func (t *tracker) next(event *Event) (bool, error) {
	if t.taken == len(t.queue) {
		if err := t.refill(); err != nil || len(t.queue) == 0 {
			return false, err
		}
	}
	n := &t.queue[t.taken]
	event.Kind, event.Listed, event.Author, event.Time, event.Attrs = n.kind, n.listed, n.stamp.Agent, n.stamp.Time, n.attrs
	if o := n.about; o != nil {
		event.Name, event.From, event.To = o.name, o.from, o.to
		if event.IsEdge = o.shape.kind() == kindEdge; event.IsEdge {
			event.Edge.handle = o.handle
		} else {
			event.Node.handle = o.handle
		}
		event.Type = o.Type()
	}
	t.taken++
	return true, nil
}

// putBack makes the event that was just taken the next again.
func (t *tracker) putBack() { t.taken = max(t.taken-1, 0) }

func (t *tracker) refill() error {
	const maxIdleQueue = 1 << 14
	if t.queue, t.taken = t.queue[:0], 0; cap(t.queue) > maxIdleQueue {
		t.queue = nil
	}
	if err := t.g.seg.Err(); err != nil {
		return err
	}
	if t.filter.Agents && t.g.seg.Members() != t.members {
		t.listAgents(false)
	}
	for more := true; more && !t.lapped; more = len(t.queue) == 0 && t.feed.Partial() {
		var messages []shm.Message
		messages, t.lapped = t.feed.Read()
		for i := range messages {
			if m := &messages[i]; m.Epoch > t.epoch {
				for c := change(m.Words); c.size() != 0; c = c[c.size():] {
					t.apply(c, lww.Stamp{Time: m.Time, Agent: m.Author})
				}
			}
		}
		if len(messages) == 1 && len(t.queue) == 1 { // a watcher that keeps up, and will now want the value
			t.g.seg.Prefetch(&messages[0])
		}
	}
	if !t.lapped {
		return nil
	}
	t.queue = append(t.queue, notice{kind: Lapped, stamp: lww.Stamp{Time: lww.Now()}})
	err := t.list(true)
	t.lapped = err != nil
	return err
}

func (t *tracker) passes(h handle) bool {
	if t.types != nil && !t.types[h.shape.typ()] {
		return false
	}
	if t.nodes == nil {
		return true
	}
	if h.shape.kind() != kindEdge {
		return t.nodes[h.object.ref()] == h.object
	}
	from, to := splitEnds(h.identity)
	return t.nodes[from] != 0 || t.nodes[to] != 0
}

func (t *tracker) recentOf(o object) **tracked { return &t.recent[int(o.ref())%len(t.recent)] }

func (t *tracker) apply(c change, stamp lww.Stamp) {
	o := *t.recentOf(c.object())
	if o == nil || o.object != c.object() {
		o = t.known[c.object()]
		*t.recentOf(c.object()) = o
	}
	switch event := c.event(); {
	case event == Deleted:
		t.applyDelete(c, o, stamp)
	case event == Changed && o != nil:
		t.applyAttrs(Changed, o, c.attrs(), stamp)
	case event == Inserted && o == nil:
		h := newHandle(&t.g.scope, c.object().ref(), c.object().birth(), c.shape(), c.identity())
		if !t.passes(h) {
			return
		}
		if o = (&tracked{handle: h, attrs: make([]trackedAttr, 0, len(c.attrs()))}); h.shape.kind() == kindEdge {
			o.from, o.to = c.extra()[0], c.extra()[1]
		} else {
			o.name = string(shm.Cast[byte](c.extra())[:c.shape().nameLength()])
		}
		t.known[c.object()] = o
		t.applyAttrs(Inserted, o, c.attrs(), stamp)
	}
}

func (t *tracker) applyAttrs(event EventKind, o *tracked, attrs []uint64, stamp lww.Stamp) {
	var names []string
	for _, attr := range attrs {
		sym := symbol(attr)
		i, had := o.search(sym)
		switch removed := attr&attrRemoved != 0; {
		case had && removed:
			o.attrs = slices.Delete(o.attrs, i, i+1)
		case had:
			o.attrs[i].time = stamp.Time
		case !removed:
			o.attrs = slices.Insert(o.attrs, i, trackedAttr{sym, stamp.Time})
		}
		names = t.mention(names, sym, len(attrs))
	}
	t.post(event, false, stamp, o, names)
}

func (t *tracker) applyDelete(c change, o *tracked, stamp lww.Stamp) {
	ref := c.object().ref()
	if c.shape().kind() == kindDying {
		for _, edge := range t.knownWhere(func(o *tracked) bool {
			from, to := splitEnds(o.identity)
			return o.shape.kind() == kindEdge && (from == ref || to == ref)
		}) {
			t.forget(edge, false, stamp)
		}
	}
	if o != nil {
		t.forget(o, false, stamp)
	}
	if t.nodes[ref] == c.object() {
		delete(t.nodes, ref) // the Ref may pass to another node
	}
}

// knownWhere returns some of the known objects, edges first.
func (t *tracker) knownWhere(pick func(*tracked) bool) (picked []*tracked) {
	for _, o := range t.known {
		if pick(o) {
			picked = append(picked, o)
		}
	}
	slices.SortFunc(picked, func(a, b *tracked) int {
		return cmp.Or(cmp.Compare(b.shape.kind(), a.shape.kind()), cmp.Compare(a.object, b.object))
	})
	return picked
}

func (t *tracker) forget(o *tracked, listed bool, stamp lww.Stamp) {
	delete(t.known, o.object)
	*t.recentOf(o.object) = nil
	var names []string
	for _, attr := range o.attrs {
		names = t.mention(names, attr.symbol, len(o.attrs))
	}
	t.post(Deleted, listed, stamp, o, names)
}

// mention adds an attribute to the names of an event that will have at most so many, if it passes the filter.
func (t *tracker) mention(names []string, sym symbol, most int) []string {
	if t.attrs != nil && !t.attrs[sym] {
		return names
	}
	name, err := t.g.nameOf(sym)
	switch {
	case err != nil:
		t.lapped = true // the listing reports the cause
	case most == 1:
		return name
	case names == nil:
		names = make([]string, 0, most)
	}
	return append(names, name...)
}

// post queues an event, if it passes the filter.
func (t *tracker) post(kind EventKind, listed bool, stamp lww.Stamp, about *tracked, attrs []string) {
	if len(attrs) == 0 && (kind == Changed || t.attrs != nil) || t.filter.NotMine && !listed && stamp.Agent == t.g.agentID {
		return
	}
	t.queue = append(t.queue, notice{})
	n := &t.queue[len(t.queue)-1]
	n.kind, n.listed, n.stamp, n.about, n.attrs = kind, listed, stamp, about, attrs
}

func (t *tracker) listAgents(listed bool) {
	t.members = t.g.seg.Members()
	before, now := t.agents, lww.Now()
	t.agents = map[shm.Holder]string{}
	var joined []notice
	for _, a := range t.g.seg.Agents() {
		_, knew := before[a.Holder]
		delete(before, a.Holder)
		if t.agents[a.Holder] = a.Name; !knew && (!t.filter.NotMine || a.Holder != t.g.seg.Self()) {
			joined = append(joined, notice{Joined, listed, lww.Stamp{Time: a.Since, Agent: a.Holder.ID()}, &tracked{name: a.Name}, nil})
		}
	}
	for _, h := range slices.Sorted(maps.Keys(before)) {
		t.queue = append(t.queue, notice{Left, listed, lww.Stamp{Time: now, Agent: h.ID()}, &tracked{name: before[h]}, nil})
	}
	t.queue = append(t.queue, joined...)
}
