package graph

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/lww"
)

// MaxSelected is the most attributes in a Selection.
const MaxSelected = maxPatches

// Selection is a list of attribute names that are read and edited together, through Fields.
// It is safe for concurrent use.
type Selection struct {
	g     *Graph
	names []string
	memos [MaxSelected]atomic.Uint64

	mu sync.Mutex
	// places has, by symbol, its position in names plus 1, or unselected, or 0 until the symbol is first met.
	// A table is never changed once it is stored here.
	places atomic.Pointer[[]uint8]
	deps   atomic.Pointer[note] // of an Edit, once there has been one
}

const unselected = 0xff

// Select makes a Selection of up to MaxSelected different names. Fields knows each by its position.
func (g *Graph) Select(names ...string) (*Selection, error) {
	if len(names) > MaxSelected {
		return nil, fmt.Errorf("%w: a selection has at most %d attributes", ErrLimit, MaxSelected)
	}
	for i, name := range names {
		if err := checkName("attribute", name); err != nil {
			return nil, err
		}
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("%w: attribute %s is selected twice", ErrInvalid, quote(name))
		}
	}
	s := &Selection{g: g, names: slices.Clone(names)}
	s.places.Store(new([]uint8))
	return s, nil
}

// learn finds the places of symbols.
func (s *Selection) learn(symbols []symbol) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := *s.places.Load()
	places := make([]uint8, max(len(known), int(slices.Max(symbols))+1))
	copy(places, known)
	for _, sym := range symbols {
		name, err := s.g.nameOf(sym)
		if err != nil {
			return err
		}
		if places[sym] = uint8(slices.Index(s.names, name[0]) + 1); places[sym] == 0 {
			places[sym] = unselected
		}
	}
	s.places.Store(&places)
	return nil
}

// learnAll finds the places of all the symbols in a record.
func (s *Selection) learnAll(p parts) error {
	symbols := make([]symbol, p.count())
	for i := range symbols {
		symbols[i] = p.slot(i).symbol()
	}
	return s.learn(symbols)
}

// reads returns the selection as a transaction's read set. Even an absent name needs a symbol for that.
func (s *Selection) reads() (bits uint64, err error) {
	for i, name := range s.names {
		sym := s.g.symbols.recall(&s.memos[i])
		if sym == 0 {
			if sym, err = s.g.intern(name, &s.memos[i]); err != nil {
				return 0, err
			}
		}
		bits |= sym.bit()
	}
	return bits, nil
}

// noteReads follows reads, which has given every name a symbol.
func (s *Selection) noteReads(w *work, h handle) {
	if !w.g.mv {
		return
	}
	symbols := make([]symbol, len(s.names), MaxSelected)
	for i := range symbols {
		symbols[i] = s.g.symbols.recall(&s.memos[i])
		w.noteRead(h.object.ref(), symbols[i])
	}
	if s.deps.Load() == nil {
		slices.Sort(symbols)
		deps := note(appendNote(nil, noteDecided, lww.Stamp{}, symbols))
		s.deps.Store(&deps)
	}
}

func (s *Selection) isGuarded(h handle) bool {
	_, err := s.reads()
	for i := range s.names {
		if err != nil || s.g.guards(h, s.g.symbols.recall(&s.memos[i])) {
			return true
		}
	}
	return false
}

func (s *Selection) owns(h handle) error {
	if s == nil || s.g == nil {
		return fmt.Errorf("%w: the selection was not made by Select", ErrInvalid)
	}
	return s.g.owns(h)
}
