package flat

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
)

// hold keeps a large value for the copies that refer to it: pinned at first, and in Go's memory once there are
// too many newer ones. Nobody can then fill the segment by keeping copies.
type hold struct {
	id    uint64
	refs  int          // guarded by holds.mu, as is owner
	owner *pinnedHolds // while it is on that list

	mu   sync.Mutex // held while data is in use
	data []byte
	pin  *graph.Pinned[byte]
}

var holds = struct {
	mu     sync.Mutex
	lastID uint64
	byID   map[uint64]*hold
}{byID: map[uint64]*hold{}}

// pinnedHolds are the holds of one attachment that are in shared memory, oldest first. They are guarded by holds.mu.
type pinnedHolds struct {
	list          []*hold
	bytes, budget int
	closed        bool
}

const (
	maxPinnedHolds = 256 // a quarter of an agent's pins
	// leastPinnedHolds stay whatever their size, so that reading a colour and a depth image copies neither.
	leastPinnedHolds = 2
)

// holdBudget is an eighth of the room that the segment can have, and less where that is plenty.
func holdBudget(g *graph.Graph) int {
	const most = 64 << 20
	room := uint64(g.MaxSize())
	if fs := (unix.Statfs_t{}); unix.Statfs(g.Path(), &fs) == nil && fs.Blocks != 0 {
		room = min(room, fs.Blocks*uint64(fs.Bsize))
	}
	return int(min(most, room/8))
}

func newHold(data []byte) *hold {
	holds.lastID++
	h := &hold{id: holds.lastID, refs: 1, data: data}
	holds.byID[h.id] = h
	return h
}

// HoldCopy returns a reference to a copy of a value.
func HoldCopy(data []byte) uint64 {
	data = bytes.Clone(data)
	holds.mu.Lock()
	defer holds.mu.Unlock()
	return newHold(data).id
}

// HoldPinned takes over a pin, and returns a reference to its value.
func (g *Graph) HoldPinned(pin *graph.Pinned[byte]) uint64 {
	p := &g.holds
	holds.mu.Lock()
	for _, h := range slices.Backward(p.list) {
		if &h.data[0] == &pin.Data[0] {
			h.refs++
			holds.mu.Unlock()
			pin.Release()
			return h.id
		}
	}
	h := newHold(pin.Data)
	h.pin, h.owner = pin, p
	p.list, p.bytes = append(p.list, h), p.bytes+len(h.data)
	p.trimAndUnlock()
	return h.id
}

func (p *pinnedHolds) close() {
	holds.mu.Lock()
	p.closed = true
	p.trimAndUnlock()
}

func (p *pinnedHolds) trimAndUnlock() {
	var oldest []*hold
	for n := len(p.list); n > 0 && p.closed || n > maxPinnedHolds || n > leastPinnedHolds && p.bytes > p.budget; n-- {
		oldest = append(oldest, p.list[0])
		p.remove(p.list[0])
	}
	holds.mu.Unlock()
	for _, h := range oldest {
		h.unpin(bytes.Clone)
	}
}

func (p *pinnedHolds) remove(h *hold) {
	i := slices.Index(p.list, h)
	p.list, p.bytes, h.owner = slices.Delete(p.list, i, i+1), p.bytes-len(h.data), nil
}

func (h *hold) unpin(keep func([]byte) []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.data = keep(h.data); h.pin != nil {
		h.pin.Release()
		h.pin = nil
	}
}

var errReleased = fmt.Errorf("%w: the copy has been released", graph.ErrInvalid)

// RetainHold adds a reference.
func RetainHold(id uint64) error {
	holds.mu.Lock()
	defer holds.mu.Unlock()
	h := holds.byID[id]
	if h == nil {
		return errReleased
	}
	h.refs++
	return nil
}

func releaseHold(id uint64) error {
	holds.mu.Lock()
	h := holds.byID[id]
	if h == nil {
		holds.mu.Unlock()
		return errReleased
	}
	h.refs--
	last := h.refs == 0
	if last {
		if delete(holds.byID, id); h.owner != nil {
			h.owner.remove(h)
		}
	}
	holds.mu.Unlock()
	if last {
		h.unpin(func([]byte) []byte { return nil })
	}
	return nil
}

// UseHeld calls use with the bytes of a field that is Held. They are valid only during the call.
func (f *Field) UseHeld(use func([]byte)) error {
	holds.mu.Lock()
	h := holds.byID[f.Bits]
	holds.mu.Unlock()
	if f.Place != Held {
		return fmt.Errorf("%w: the field is not SHMGRAPH_HELD", graph.ErrInvalid)
	}
	if h == nil {
		return errReleased
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.data) != int(f.Size) {
		return errReleased
	}
	use(h.data)
	return nil
}

// Retain makes one more Release of the record due.
func (r *Record) Retain() error { return r.eachHold(RetainHold) }

// Release lets go of what the record and those in it hold.
func (r *Record) Release() error { return r.eachHold(releaseHold) }

func (r *Record) eachHold(visit func(uint64) error) error {
	if r.Flags&Holds == 0 {
		return nil
	}
	if err := r.Check(); err != nil {
		return err
	}
	for _, f := range r.Fields() {
		if f.Place == Held {
			if err := visit(f.Bits); err != nil {
				return err
			}
		}
	}
	for inner := range r.Nested() {
		if err := inner.eachHold(visit); err != nil {
			return err
		}
	}
	return nil
}
