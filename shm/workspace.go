package shm

// workspace holds a transaction's entries and their words, and is reused so that small ones allocate nothing.
type workspace struct {
	entries []*Entry // beyond its length lie entries to reuse
	filter  uint64   // a bit for each Ref among the first entries, to cut most searches short
	byRef   map[Ref]*Entry
	arena   []uint64
}

const (
	maxScannedEntries = 48
	arenaWords        = 4096
	maxArenaWords     = 1 << 17
	maxIdleEntries    = 4096
)

func filterBit(ref Ref) uint64 { return 1 << (uint32(ref) * 0x9e3779b1 >> 26) }

// Entries returns the objects that the transaction has touched, in the order in which it first did.
func (w *workspace) Entries() []*Entry { return w.entries }

// Find returns the entry that the transaction already has for an object, or nil.
func (w *workspace) Find(ref Ref) *Entry {
	if w.filter&filterBit(ref) == 0 {
		return nil
	}
	if len(w.entries) > maxScannedEntries {
		return w.byRef[ref]
	}
	for _, e := range w.entries {
		if e.Ref == ref {
			return e
		}
	}
	return nil
}

// spareEntry returns a blank entry, which is the caller's until the next call unless it is added.
func (w *workspace) spareEntry(ref Ref) *Entry {
	n := len(w.entries)
	if n == cap(w.entries) {
		w.entries = append(w.entries, nil)[:n]
	}
	room := w.entries[n:cap(w.entries)]
	if room[0] == nil {
		batch := make([]Entry, min(len(room), 256))
		for i := range batch {
			room[i] = &batch[i]
		}
	}
	*room[0] = Entry{Ref: ref}
	return room[0]
}

func (w *workspace) add(e *Entry) {
	w.entries, w.filter = w.entries[:len(w.entries)+1], w.filter|filterBit(e.Ref)
	switch {
	case len(w.entries) > maxScannedEntries+1:
		w.byRef[e.Ref] = e
	case len(w.entries) > maxScannedEntries:
		w.byRef = make(map[Ref]*Entry, 4*maxScannedEntries)
		for _, e := range w.entries {
			w.byRef[e.Ref] = e
		}
	}
}

// allocate returns n words of any content.
func (w *workspace) allocate(n int) []uint64 {
	start := len(w.arena)
	if start+n > cap(w.arena) || w.arena == nil {
		w.arena, start = make([]uint64, 0, max(n, arenaWords, min(2*cap(w.arena), maxArenaWords))), 0
	}
	w.arena = w.arena[:start+n]
	return w.arena[start : start+n : start+n]
}

// deallocate takes back the latest allocation.
func (w *workspace) deallocate(words []uint64) { w.arena = w.arena[:len(w.arena)-cap(words)] }

func (w *workspace) reset() {
	w.entries, w.filter, w.byRef, w.arena = w.entries[:0], 0, nil, w.arena[:0]
}

// shrink lets go of what only a large transaction needed.
func (w *workspace) shrink() {
	if cap(w.entries) > maxIdleEntries {
		*w = workspace{}
	}
}
