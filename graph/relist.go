package graph

import (
	"errors"
	"maps"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// list brings the tracker to one instant, and if asked reports how that differs from what it knew.
// The feed restarts before the view opens, and messages that the view has are told by their epoch,
// so nothing falls between the two and nothing is told twice.
func (t *tracker) list(report bool) error {
	t.feed.Restart()
	var l lister
	err := t.g.viewUntilDone(func(view *scope) error {
		l = lister{tracker: t, view: view, report: report, found: make(map[object]*tracked, len(t.known))}
		l.epoch = view.work.Load().snapshot.Epoch()
		return l.walk()
	})
	if err != nil {
		return err
	}
	for _, o := range t.knownWhere(func(o *tracked) bool { return !o.isStill(l.found[o.object]) }) {
		if l.found[o.object] != nil {
			renumbered := *o
			renumbered.object ^= 1 << 31 // a handle to no node, which keeps the old id
			o = &renumbered
		}
		t.forget(o, true, lww.Stamp{Time: lww.Now()})
	}
	for _, n := range l.notices {
		t.post(n.kind, true, n.stamp, n.about, n.attrs)
	}
	t.known, t.epoch = l.found, l.epoch
	clear(t.recent[:])
	maps.DeleteFunc(t.nodes, func(ref shm.Ref, _ object) bool { return !l.present[ref] })
	return nil
}

// isStill reports whether a listing has found the object, under the same ids. One that has been renumbered
// is told as deleted and inserted.
func (o *tracked) isStill(found *tracked) bool {
	return found != nil && found.identity == o.identity && found.from == o.from && found.to == o.to
}

// lister is one attempt at a listing. It changes nothing in the tracker, since its view may be revoked.
type lister struct {
	*tracker
	view    *scope
	epoch   uint64
	report  bool
	found   map[object]*tracked
	present map[shm.Ref]bool // which of the filter's nodes exist
	notices []notice
	err     error
}

func (l *lister) walk() (err error) {
	if l.nodes != nil {
		return errors.Join(l.walkNodes(), l.err)
	}
	for _, ix := range [...]index{nodesByType, edgesByType} {
		if l.types == nil {
			err = errors.Join(err, l.view.each(ix, everyKey, l.visit))
		}
		for typ := range l.types {
			err = errors.Join(err, l.view.each(ix, group(uint32(typ)), l.visit))
		}
	}
	return errors.Join(err, l.err)
}

func (l *lister) walkNodes() error {
	l.present = map[shm.Ref]bool{}
	var nodes []Node
	for _, n := range l.filter.Nodes {
		n.scope = l.view
		if err := n.exists(); err == nil {
			l.present[n.object.ref()], nodes = true, append(nodes, n)
			l.visit(n.handle)
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	for _, n := range nodes {
		edges := group(uint32(n.object.ref()))
		if err := errors.Join(l.view.each(edgesOut, edges, l.visit), l.view.each(edgesIn, edges, l.visit)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) visit(h handle) bool {
	if l.err == nil && l.passes(h) && l.found[h.object] == nil {
		l.err = h.read(0, func(w *work, p parts) error {
			o := &tracked{handle: l.g.adopt(h), name: string(p.name()), attrs: make([]trackedAttr, p.count())}
			if o.identity = p.identity(); p.kind() == kindEdge {
				from, to := p.ends()
				o.from, o.to = w.nodeAt(from).identity, w.nodeAt(to).identity
			}
			for i := range o.attrs {
				o.attrs[i] = trackedAttr{p.slot(i).symbol(), p.slot(i).stamp().Time}
			}
			if l.found[h.object] = o; l.report {
				l.compare(l.known[h.object], o, p)
			}
			return nil
		})
	}
	return l.err == nil
}

// compare notes how an object differs from what was known of it, which may be nothing.
func (l *lister) compare(known, o *tracked, p parts) {
	n := notice{kind: Inserted, about: o}
	var before []trackedAttr
	if known != nil && !known.isStill(o) {
		known = nil
	}
	if known != nil {
		n.kind, before = Changed, known.attrs
	}
	most := len(before) + len(o.attrs)
	for i, attr := range o.attrs {
		for ; len(before) != 0 && before[0].symbol < attr.symbol; before = before[1:] {
			n.attrs = l.mention(n.attrs, before[0].symbol, most)
		}
		same := len(before) != 0 && before[0] == attr
		if len(before) != 0 && before[0].symbol == attr.symbol {
			before = before[1:]
		}
		stamp, mentioned := p.slot(i).stamp(), len(n.attrs)
		if same || known != nil && l.filter.NotMine && stamp.Agent == l.g.AgentID() {
			continue
		}
		if n.attrs = l.mention(n.attrs, attr.symbol, most); len(n.attrs) > mentioned && stamp.Compare(n.stamp) > 0 {
			n.stamp = stamp
		}
	}
	for _, attr := range before {
		n.attrs = l.mention(n.attrs, attr.symbol, most)
	}
	if known == nil || n.attrs != nil {
		l.notices = append(l.notices, n)
	}
}
