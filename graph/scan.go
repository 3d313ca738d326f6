package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// Scan is a node or an edge at one instant, in memory that the next read uses again. It is for code that translates
// whole objects, such as the bindings, and cannot afford the allocations of Copy. The zero value is ready.
type Scan struct {
	// CopyUpTo is the size of the largest list that is copied. Longer ones are pinned if PinRest is set, and else
	// left out. With PinRest, what cannot be pinned is copied: a string, or a list past the limit on pins.
	CopyUpTo int
	PinRest  bool

	Type     Symbol
	Name     []byte      // of a node
	Owner    uint32      // of a node
	From, To uint64      // the ids of an edge's nodes
	Fields   []ScanField // in the order of their symbols

	data []byte
	pins []*Pinned[byte]
}

// Symbol is the number that a graph has for an attribute name or a type. See Graph.SymbolName.
type Symbol uint32

// SymbolName returns the attribute name or the type that a symbol from a Scan stands for.
func (g *Graph) SymbolName(sym Symbol) (string, error) {
	name, err := g.nameOf(symbol(sym))
	if err != nil {
		return "", err
	}
	return name[0], nil
}

// MaxSize returns the cap on the graph's memory, by which a reader can judge how much it may keep pinned.
func (g *Graph) MaxSize() int64 { return g.seg.MaxBytes() }

// ScanPlace says where a Scan has a value.
type ScanPlace uint8

// The places.
const (
	InBits  ScanPlace = iota // a number or bool
	InBytes                  // see Scan.Bytes
	InPin                    // see Scan.TakePin
	LeftOut
)

// ScanField is an attribute in a Scan.
type ScanField struct {
	Symbol Symbol
	Type   Type
	Place  ScanPlace
	Size   int // in bytes
	Stamp  lww.Stamp
	Bits   uint64 // the little-endian bytes of a number or bool
}

// Bytes returns the value of a field that is InBytes or InPin.
func (s *Scan) Bytes(f *ScanField) []byte {
	if f.Place == InPin {
		return s.pins[f.Bits].Data
	}
	return s.data[f.Bits:][:f.Size]
}

// TakePin hands the value of a field that is InPin over to the caller, who must Release it.
func (s *Scan) TakePin(f *ScanField) *Pinned[byte] {
	pin := s.pins[f.Bits]
	s.pins[f.Bits], f.Place = nil, LeftOut
	return pin
}

// Release lets go of the pins that have not been taken, and of any large buffer. Each read begins with it.
func (s *Scan) Release() {
	const maxIdleData = 1 << 20
	for i, pin := range s.pins {
		if s.pins[i] = nil; pin != nil {
			pin.Release()
		}
	}
	if s.pins, s.data, s.Fields = s.pins[:0], s.data[:0], s.Fields[:0]; cap(s.data) > maxIdleData {
		s.data = nil
	}
}

// Read takes in a node or edge with all its attributes.
func (s *Scan) Read(o Object) error { return s.read(handleOf(o), allAttrs) }

// ReadHeading is Read without the attributes, on which a transaction then does not depend.
func (s *Scan) ReadHeading(o Object) error { return s.read(handleOf(o), 0) }

func (s *Scan) read(h handle, reads uint64) error {
	return s.releaseOn(h.read(reads, func(w *work, p parts) error {
		s.Release()
		s.Type, s.Name, s.Owner, s.From, s.To = Symbol(p.typ()), s.Name[:0], 0, 0, 0
		if p.kind() == kindEdge {
			fromRef, toRef := splitEnds(h.identity)
			from, to := w.nodeAt(fromRef), w.nodeAt(toRef)
			if from.object == 0 || to.object == 0 {
				return errEdgeGone
			}
			s.From, s.To = from.identity, to.identity
		} else {
			s.Name, s.Owner = append(s.Name, p.name()...), p.owner().ID()
		}
		if reads == 0 {
			return nil
		}
		s.Fields = slices.Grow(s.Fields, p.count())[:p.count()]
		for i := range s.Fields {
			out, slot := &s.Fields[i], p.slot(i)
			if typ := slot.typ(); typ.isShort() && (typ != Bool || uint32(slot.key) <= 1) {
				out.describe(slot, int(unitSizes[typ&15]))
				out.Place, out.Bits = InBits, uint64(uint32(slot.key))
				continue
			}
			f, ok := p.field(i)
			if !ok {
				return errBadAttrs
			}
			if err := s.take(w, &f, out); err != nil {
				return err
			}
		}
		return nil
	}))
}

// ReadAttr takes in one attribute, as the only one of Fields. The rest of the Scan means nothing then.
func (s *Scan) ReadAttr(o Object, name string) error {
	return s.releaseOn(handleOf(o).readField(name, nil, func(w *work, f field) error {
		s.Release()
		s.Fields = append(s.Fields, ScanField{})
		return s.take(w, &f, &s.Fields[0])
	}))
}

func (s *Scan) releaseOn(err error) error {
	if err != nil {
		s.Release()
	}
	return err
}

func (out *ScanField) describe(s slot, size int) {
	out.Symbol, out.Type, out.Size, out.Stamp = Symbol(s.symbol()), s.typ(), size, s.stamp()
}

// take may see garbage: a blob that it copies or pins counts only because the record is afterwards found unchanged.
func (s *Scan) take(w *work, f *field, out *ScanField) error {
	out.describe(f.slot, f.bytes())
	switch {
	case out.Type.isShort():
		out.Place, out.Bits = InBits, uint64(uint32(f.key))
		return nil
	case out.Type == Uint64 || out.Type == Float64:
		out.Place, out.Bits = InBits, f.stored[0]
		return nil
	}
	large := out.Size > s.CopyUpTo
	if large && !s.PinRest {
		out.Place, out.Bits = LeftOut, 0
		return nil
	}
	raw, err := w.bytesOf(*f)
	if err != nil {
		return err
	}
	if large && f.isBlob() && out.Type != String && (w.mode != updating || !w.txn.Owns(f.blob())) {
		var pin shm.Pin
		if pin, err = w.seg.Pin(f.blob()); err == nil {
			out.Place, out.Bits = InPin, uint64(len(s.pins))
			s.pins = append(s.pins, &Pinned[byte]{Data: raw, Stamp: out.Stamp, pin: pin})
			return nil
		}
	}
	out.Place, out.Bits = InBytes, uint64(len(s.data))
	s.data = append(s.data, raw...)
	return nil
}
