package graph

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/shm"
)

// symbol is the number of an attribute name or a type. Symbols are made on first use, from 1 up, and are never
// freed, so that every agent can cache them for good.
type symbol uint32

const (
	symbolBits = 20
	maxSymbol  = 1<<symbolBits - 1
)

// symbolTable is one agent's cache of the symbols.
type symbolTable struct {
	serial uint64   // tells this table's entries in a Key's memo from another's
	byName sync.Map // string to symbol

	mu    sync.Mutex
	names atomic.Pointer[[]atomic.Pointer[[1]string]] // by symbol; an array, so that an event can list it as it is
}

var symbolTables atomic.Uint64

func (t *symbolTable) init() {
	t.serial = symbolTables.Add(1) << symbolBits
	t.names.Store(new([]atomic.Pointer[[1]string]))
}

// recall returns the symbol that a Key has noted, or 0.
func (t *symbolTable) recall(memo *atomic.Uint64) symbol {
	if memo != nil {
		if sym := memo.Load() ^ t.serial; sym <= maxSymbol {
			return symbol(sym)
		}
	}
	return 0
}

func (t *symbolTable) learn(name string, sym symbol) *[1]string {
	entry := &[1]string{strings.Clone(name)}
	t.byName.Store(entry[0], sym)
	t.mu.Lock()
	defer t.mu.Unlock()
	names := *t.names.Load()
	if int(sym) >= len(names) {
		longer := make([]atomic.Pointer[[1]string], 2*int(sym)+1)
		for i := range names {
			longer[i].Store(names[i].Load())
		}
		names = longer
		t.names.Store(&longer)
	}
	names[sym].Store(entry)
	return entry
}

// symbolOf returns the symbol of a name, or 0 if it has none yet.
func (g *Graph) symbolOf(name string, memo *atomic.Uint64) (symbol, error) {
	sym := g.symbols.recall(memo)
	if sym != 0 {
		return sym, nil
	}
	if known, ok := g.symbols.byName.Load(name); ok {
		sym, _ = known.(symbol)
	} else {
		q := wantName(symbolsByName, kindSymbol, name)
		h, found, err := g.direct.find(&q)
		if !found {
			return 0, err
		}
		if h.identity-1 >= maxSymbol {
			return 0, errMalformed(h.object.ref())
		}
		sym = symbol(h.identity)
		g.symbols.learn(name, sym)
	}
	if memo != nil {
		memo.Store(g.symbols.serial | uint64(sym))
	}
	return sym, nil
}

// intern returns the symbol of a name, and makes one if need be. That is a transaction of its own,
// so that no cache ever holds a symbol that is then rolled back.
func (g *Graph) intern(name string, memo *atomic.Uint64) (symbol, error) {
	if sym, err := g.symbolOf(name, memo); sym != 0 || err != nil {
		return sym, err
	}
	if err := checkName("name", name); err != nil {
		return 0, err
	}
	err := g.transact(context.Background(), shm.Policy{}, func(w *work) error {
		q := wantName(symbolsByName, kindSymbol, name)
		if _, found, err := w.search(&q); found || err != nil {
			return err
		}
		leaf := w.openLeaf(symbolsByID, everyKey.last)
		if leaf == nil {
			return w.txn.Err()
		}
		next := uint64(1)
		if keys := page(leaf.Words).items(); len(keys) != 0 {
			next += keys[len(keys)-1] >> 32
		}
		if next > maxSymbol {
			return fmt.Errorf("%w: the graph has seen %d different attribute names and types", ErrLimit, maxSymbol)
		}
		_, err := w.create(heading{shape: newShape(kindSymbol, 0, len(name)), identity: next, name: shm.StringBytes(name)}, nil)
		return err
	})
	if err != nil {
		return 0, err
	}
	sym, err := g.symbolOf(name, memo)
	if sym == 0 && err == nil {
		err = errBrokenIndex(symbolsByName)
	}
	return sym, err
}

// typeSymbol returns the symbol under which to look for a type, or 0 if nothing can have it. A transaction
// needs a symbol even for an unknown type, to notice when the first such object appears.
func (w *work) typeSymbol(typ string) (symbol, error) {
	if w.mode == updating && len(typ) <= MaxNameLength {
		return w.g.intern(typ, nil)
	}
	return w.g.symbolOf(typ, nil)
}

// nameOf returns a symbol's name, as a list of one that must not be changed.
func (g *Graph) nameOf(sym symbol) ([]string, error) {
	if names := *g.symbols.names.Load(); int(sym) < len(names) {
		if entry := names[sym].Load(); entry != nil {
			return entry[:], nil
		}
	}
	var name []byte
	found := false
	err := g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) error {
		found = false
		return w.scan(symbolsByID, group(uint32(sym)), func(key uint64) bool {
			r, _, _ := w.peek(shm.Ref(key), 0)
			if p, ok := r.parse(); ok && p.kind() == kindSymbol && p.identity() == uint64(sym) && sym <= maxSymbol {
				name, found = append(name[:0], p.name()...), true
			}
			return !found
		})
	})
	if err == nil && !found {
		err = shm.Damaged("symbol %d has no name", sym)
	}
	if err != nil {
		return nil, err
	}
	return g.symbols.learn(string(name), sym)[:], nil
}
