package dsr

import (
	"bytes"
	"sync"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// lastSeen keeps a copy of every node and edge, to hand out when that is deleted.
type lastSeen struct {
	mu      sync.Mutex
	records map[uint64][]byte // by handle; nil until started
	writer  flat.Writer
}

func (l *lastSeen) start(a *Agent) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records != nil {
		return nil
	}
	nodes, err := collect(nil, a.Nodes())
	if err != nil {
		return err
	}
	edges, err := collect(nil, a.Edges())
	if err != nil {
		return err
	}
	l.records = map[uint64][]byte{}
	for _, n := range nodes {
		l.read(a, &flat.Object{Node: n})
	}
	for _, e := range edges {
		l.read(a, &flat.Object{Edge: e})
	}
	return nil
}

func (l *lastSeen) refresh(a *Agent, o *flat.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records != nil {
		l.read(a, o)
	}
}

// read keeps the earlier copy of what has gone meanwhile.
func (l *lastSeen) read(a *Agent, o *flat.Object) {
	style := flat.Style{Fields: true, Copy: true, Ignored: a.style.Load().Ignored}
	defer l.writer.Undo(flat.Mark{})
	if l.writer.Put(a.Graph, o, &style) == nil {
		l.records[a.HandleOf(o)] = bytes.Clone(l.writer.Data)
	}
}

func (l *lastSeen) putDeleted(w *flat.Writer, a *Agent, e *graph.Event, kind uint16) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.records == nil {
		return nil
	}
	handle := a.HandleOf(&flat.Object{Node: e.Node, Edge: e.Edge})
	record, seen := l.records[handle]
	if !seen {
		return w.PutEvent(a.Graph, e, kind, nil)
	}
	delete(l.records, handle)
	at := w.Extend(len(record))
	copy(w.Data[at:], record)
	w.Record(at).Kind, w.Record(at).Agent = kind, e.Author
	w.End(at)
	return nil
}
