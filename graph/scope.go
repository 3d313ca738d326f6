package graph

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// scope is where calls act: on the graph itself, or through a transaction until that ends. Graph and Tx embed
// it for the methods that they share, and each handle points to the one that it came from.
type scope struct {
	g    *Graph
	work atomic.Pointer[work]
}

type mode uint8

const (
	direct   mode = iota // read the present in place
	viewing              // read a snapshot in place
	updating             // read and write a transaction's copies
)

// work is the state of one transaction or view. The same graph code runs in every mode.
type work struct {
	g    *Graph
	seg  *shm.Segment
	mode mode

	snapshot shm.Snapshot
	txn      shm.Tx
	doomed   bool // a node has been left dying
	clearing bool // the edges of one are being cleared away
	removed  bool // an attribute has been removed
	touched  []touched
	leaves   [indexCount]leafHint
	edits    []edit
	scratch  record
	message  message
	journal
}

func (g *Graph) takeWork(m mode) *work {
	w := g.idleWork.Get()
	if w == nil {
		w = &work{g: g, seg: g.seg}
		w.txn.Init(g.seg, w)
	}
	w.mode, w.doomed, w.clearing, w.removed = m, false, false, false
	return w
}

// peek returns an object's record, which is nil if there is none. It counts only if seen is unchanged
// afterwards. In a transaction, reads are the attributes that the result will depend on.
func (w *work) peek(ref shm.Ref, reads uint64) (r record, birth uint32, seen shm.Seen) {
	switch w.mode {
	case direct:
		return w.seg.Peek(ref)
	case viewing:
		return w.snapshot.Peek(ref)
	}
	e := w.txn.Open(ref)
	if e == nil {
		return nil, 0, seen
	}
	e.Reads |= reads
	return e.Words, e.Birth, seen
}

// conclude returns what to tell the caller at the end of a call. A reader that has failed sees nothing,
// and must not report that as the truth.
func (w *work) conclude(err error) error {
	var failure error
	switch w.mode {
	case direct:
		failure = w.seg.Err()
	case viewing:
		failure = w.snapshot.Err()
	default:
		failure = w.txn.Validate()
	}
	if failure != nil {
		return failure
	}
	return err
}

// write runs one operation in the scope's transaction, or else in one of its own.
// The operation must make its checks before its first change, or doom the transaction.
func (s *scope) write(need shm.Need, op func(*work) error) error {
	switch w := s.work.Load(); w.mode {
	case viewing:
		return ErrReadOnly
	case updating:
		// Any growth makes the whole transaction an ordinary one.
		w.txn.Policy.Need = min(w.txn.Policy.Need, need)
		return w.conclude(op(w))
	}
	return s.g.transact(context.Background(), shm.Policy{Need: need}, op)
}

func (g *Graph) transact(ctx context.Context, policy shm.Policy, body func(*work) error) error {
	w := g.takeWork(updating)
	err := w.txn.Run(ctx, policy, func() error {
		w.beginJournal(w.seg.Flags())
		if err := body(w); err != nil || w.flags == 0 {
			return err
		}
		return w.prepare()
	})
	doomed := w.doomed
	if g.idleWork.Put(w); err == nil && doomed {
		_ = g.clearDying() // the delete has happened; the janitors finish what this cannot
	}
	return err
}

// Tx is the graph as one transaction or view sees it. It has the node and edge methods of Graph, and the handles
// that they return read and write through it. Once its callback has returned, they and it act on the graph
// directly. Until then they are for one goroutine at a time.
type Tx struct{ scope }

// Node returns a handle to the same node that reads and writes through the transaction.
func (tx *Tx) Node(n Node) Node { return Node{tx.adopt(n.handle)} }

// Edge returns a handle to the same edge that reads and writes through the transaction.
func (tx *Tx) Edge(e Edge) Edge { return Edge{tx.adopt(e.handle)} }

func (s *scope) adopt(h handle) handle {
	if s.owns(h) != nil {
		return handle{}
	}
	h.scope = s
	return h
}

func (s *scope) owns(h handle) error {
	switch {
	case h.scope == nil:
		return errZeroHandle
	case h.scope.g != s.g:
		return errForeignHandle
	}
	return nil
}

// Update runs fn as one transaction: all of its writes take effect at one instant, or none does. It commits
// only if what fn has read is still current, and otherwise runs fn again, so fn should be quick and have no
// other effects. If fn returns an error, nothing is written and Update returns that error.
//
// Only handles that come from tx take part; see Tx.Node.
func (g *Graph) Update(fn func(tx *Tx) error) error { return g.UpdateContext(context.Background(), fn) }

// UpdateContext is Update, but stops retrying when ctx ends.
func (g *Graph) UpdateContext(ctx context.Context, fn func(tx *Tx) error) error {
	if err := g.seg.Hold(); err != nil {
		return err
	}
	defer g.seg.Drop()
	tx := &Tx{scope{g: g}}
	return g.transact(ctx, shm.Policy{Need: shm.NeedDelete, Foreign: true}, func(w *work) error {
		tx.work.Store(w)
		defer tx.work.Store(&g.direct)
		return fn(tx)
	})
}

// View runs fn once, on the graph as it was at one instant. It holds up no writer, however long it takes,
// but what writers replace meanwhile stays in memory; if that runs short, the view fails with ErrRevoked.
func (g *Graph) View(fn func(tx *Tx) error) error {
	snapshot, err := g.seg.Snapshot()
	if err != nil {
		return err
	}
	w, tx := g.takeWork(viewing), &Tx{scope{g: g}}
	w.snapshot = snapshot
	tx.work.Store(w)
	defer func() {
		tx.work.Store(&g.direct)
		w.snapshot.Close()
		g.idleWork.Put(w)
	}()
	// The callback may have passed over a failed read.
	if err = fn(tx); err == nil {
		err = w.snapshot.Err()
	}
	return err
}

// viewUntilDone is View for the library's own reads, which can be repeated if they are revoked.
func (g *Graph) viewUntilDone(fn func(*scope) error) (err error) {
	const attempts = 16
	for range attempts {
		if err = g.View(func(tx *Tx) error { return fn(&tx.scope) }); !errors.Is(err, ErrRevoked) {
			break
		}
	}
	return err
}
