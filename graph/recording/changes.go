package recording

import (
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// key names a node by its id in from, or an edge by its ends and its type.
type key struct {
	isEdge   bool
	from, to uint64
	typ      string
}

// write is of an attribute, or with no name, an insert or a delete.
type write struct {
	key
	attr string
}

// suspects are the nodes and edges that may differ from the recording.
type suspects struct {
	all  bool
	keys map[key]struct{}
	losses
	written map[write]struct{}
}

// losses are what a look may have missed.
type losses struct {
	lapped      bool // events
	overwritten bool // a value
}

// changes turns events into suspects.
//
// Every commit that a view shows has been announced by the time it opens. So the events that are collected inside
// it complete the suspects, and a step has all of a transaction or none. Some of those events are of later commits,
// which is why they are suspects of the next look too.
type changes struct {
	watcher   *graph.Watcher
	filter    sieve
	now, next suspects
}

func watchChanges(g *graph.Graph, filter sieve) (*changes, error) {
	watcher, err := g.Watch(graph.Filter{})
	c := &changes{watcher: watcher, filter: filter, now: suspects{}.emptied(), next: suspects{}.emptied()}
	c.now.all = true
	return c, err
}

func (c *changes) none() bool { return !c.now.all && len(c.now.keys) == 0 }

// collect takes the events up to the present, and no further however fast they come.
func (c *changes) collect(inView bool) error {
	for present := lww.Now(); ; {
		event, ok, err := c.watcher.Poll()
		if !ok {
			return err
		}
		if c.filter.mayMatter(&event) {
			if c.now.note(&event, c.filter.attrs); inView {
				c.next.note(&event, c.filter.attrs)
			}
		}
		if event.Kind == graph.Lapped || !event.Listed && event.Time > present {
			return nil
		}
	}
}

// advance follows a look that has succeeded, and returns what that may have missed.
func (c *changes) advance() losses {
	done := c.now
	c.now, c.next = c.next, done.emptied()
	return done.losses
}

func (s *suspects) note(event *graph.Event, attrs choice) {
	if event.Kind == graph.Lapped {
		s.all, s.lapped = true, true
		return
	}
	k := key{from: event.Node.ID()}
	if event.IsEdge {
		k = key{true, event.From, event.To, event.Type}
	}
	if s.keys[k] = struct{}{}; s.overwritten || event.Listed {
		return
	}
	if event.Kind != graph.Changed {
		s.noteWrite(write{key: k})
	}
	for _, attr := range event.Attrs {
		if attrs.passes(attr) {
			s.noteWrite(write{k, attr})
		}
	}
}

func (s *suspects) noteWrite(w write) {
	before := len(s.written)
	s.written[w] = struct{}{}
	s.overwritten = s.overwritten || len(s.written) == before
}

func (s suspects) emptied() suspects { return suspects{keys: reuse(s.keys), written: reuse(s.written)} }

// reuse drops a large set, which would stay slow to clear and to walk.
func reuse[K comparable](set map[K]struct{}) map[K]struct{} {
	if set == nil || len(set) > 1024 {
		return map[K]struct{}{}
	}
	clear(set)
	return set
}
