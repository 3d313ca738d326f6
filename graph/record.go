package graph

import (
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

// record is the payload of a node, an edge or a symbol. A change here changes shm.FormatVersion.
//
//	word 0    shape: kind (4 bits), flags (8), the type's symbol (20), attribute count (16), name length (16)
//	word 1    identity: a node's id, an edge's two Refs, or a symbol's number
//	          two words for each attribute, in the order of their symbols:
//	            symbol (20), author (12), and the value if it is short, else its offset (23) and size (9)
//	            pending (1), time (59), type (4)
//	          the name, padded with zeroes
//	          the owner's Holder, if the node is owned
//	          the other values, each padded with zeroes; for a blob, its Addr (32) and size (32)
//	          the notes, if there are any
//
// A record that is read in place may be garbage, and may change while it is read.
type record []uint64

type kind uint8

const (
	kindNode kind = iota + 1
	kindEdge
	kindDying // a deleted node whose edges are still being cleared away
	kindSymbol
	kindIndex
	kindRow // of the ledger
)

type shape uint64

const (
	flagOwned shape = 1 << 52
	flagBlobs shape = shm.BlobsFlag
	flagNotes shape = 1 << 54

	fixedWords = 2
	// maxInline keeps a covariance in the record, and anything that would slow its neighbours' writes out.
	maxInline = 192
	sizeBits  = 9
	blobSize  = 1<<sizeBits - 1

	// uncommitted, added to the time that it had, marks an attribute that a transaction has written.
	// The times below it last for 18 years from boot.
	uncommitted = 1 << 59
)

func newShape(k kind, typ symbol, nameLength int) shape {
	return shape(k)<<60 | shape(typ)<<32 | shape(nameLength)
}

func (s shape) kind() kind            { return kind(s >> 60) }
func (s shape) typ() symbol           { return symbol(s >> 32 & maxSymbol) }
func (s shape) count() int            { return int(uint16(s >> 16)) }
func (s shape) nameLength() int       { return int(uint16(s)) }
func (s shape) withKind(k kind) shape { return s&(1<<60-1) | shape(k)<<60 }
func (s shape) withCount(n int) shape { return s&^(0xffff<<16) | shape(n)<<16 }
func (s shape) nameStart() int        { return fixedWords + 2*s.count() }
func (s shape) nameEnd() int          { return s.nameStart() + wordsFor(s.nameLength()) }
func (s shape) valuesStart() int      { return s.nameEnd() + int(s&flagOwned/flagOwned) }

func wordsFor(size int) int { return (size + 7) >> 3 }

// parts is a record with the one reading of its shape that has been checked against its length.
// Its methods stay within the record even if that changes under them.
type parts struct {
	shape
	words record
}

func (r record) parse() (p parts, wellFormed bool) {
	if len(r) < fixedWords {
		return p, false
	}
	s := shape(r[0])
	return parts{s, r}, s.valuesStart() <= len(r)
}

func (p parts) identity() uint64 { return p.words[1] }

func (p parts) ends() (from, to shm.Ref) { return splitEnds(p.identity()) }

func joinEnds(from, to shm.Ref) uint64         { return uint64(from)<<32 | uint64(to) }
func splitEnds(ends uint64) (from, to shm.Ref) { return shm.Ref(ends >> 32), shm.Ref(ends) }

func (p parts) name() []byte {
	return shm.WordBytes(p.words[p.nameStart():])[:p.nameLength()]
}

func (p parts) isNamed(name string) bool { return string(p.name()) == name }

func (p parts) owner() shm.Holder {
	if p.shape&flagOwned == 0 {
		return 0
	}
	return shm.Holder(p.words[p.nameEnd()])
}

// slot is the two words of an attribute.
type slot struct{ key, time uint64 }

func (p parts) slots() record {
	if p.words == nil {
		return nil
	}
	return p.words[fixedWords:p.nameStart()]
}

func (p parts) slot(i int) slot { return slot{p.words[fixedWords+2*i], p.words[fixedWords+2*i+1]} }

func (s slot) symbol() symbol  { return symbol(s.key >> 44) }
func (s slot) typ() Type       { return Type(s.time & 15) }
func (s slot) offset() int     { return int(uint32(s.key) >> sizeBits) }
func (s slot) size() int       { return int(s.key & blobSize) }
func (s slot) pending() bool   { return s.time>>4 >= uncommitted }
func (s slot) lastTime() int64 { return int64(s.time >> 4 &^ uncommitted) }
func (s slot) isBlob() bool    { return !s.typ().isShort() && s.size() == blobSize }

func (s slot) stamp() lww.Stamp {
	stamp := lww.Stamp{Time: int64(s.time >> 4), Agent: uint32(s.key >> 32 & shm.MaxAgentID)}
	if s.pending() {
		stamp.Time = 0
	}
	return stamp
}

// valueWords is how many words the value takes after the name.
func (s slot) valueWords() int {
	switch {
	case s.typ().isShort():
		return 0
	case s.size() == blobSize:
		return 1
	default:
		return wordsFor(s.size())
	}
}

// setStamp stamps the attribute whose slot is at this word.
func (r record) setStamp(at int, stamp lww.Stamp) {
	r[at+1] = uint64(stamp.Time)<<4 | r[at+1]&15
	r[at] = r[at]&^(shm.MaxAgentID<<32) | uint64(stamp.Agent)<<32
}

func (p parts) setStamp(i int, stamp lww.Stamp) { p.words.setStamp(fixedWords+2*i, stamp) }

// guess returns where in a record an attribute's slot is if the symbols up to it have no gaps, as with attributes
// that were first used together, or else 0.
func (r record) guess(sym symbol) int {
	if len(r) > fixedWords {
		i := uint64(sym) - r[fixedWords]>>44
		if at := fixedWords + 2*i; i < r[0]>>16&0xffff && at+1 < uint64(len(r)) && symbol(r[at]>>44) == sym {
			return int(at)
		}
	}
	return 0
}

// locate returns where in a record an attribute's slot is, or 0.
func (r record) locate(sym symbol) int {
	if p, ok := r.parse(); ok {
		if i, found := p.search(sym); found {
			return fixedWords + 2*i
		}
	}
	return 0
}

// search returns the position of an attribute.
func (p parts) search(sym symbol) (i int, found bool) {
	slots, least := p.slots(), uint64(sym)<<44
	for n := len(slots) / 2; n > 12; {
		half := n / 2
		if slots[2*(i+half)] < least {
			i += half
		}
		n -= half
	}
	for at := uint(2 * i); at < uint(len(slots)); at += 2 {
		if key := slots[at]; key >= least {
			return int(at / 2), symbol(key>>44) == sym
		}
	}
	return 0, false
}

// field is an attribute in place.
type field struct {
	slot
	stored []uint64 // the words of the value that are in the record: for a short one, the slot's first
}

// field reports false if the attribute makes no sense.
func (p parts) field(i int) (f field, ok bool) {
	f.slot = p.slot(i)
	if f.typ().isShort() {
		f.stored = p.words[fixedWords+2*i:][:1]
		return f, f.typ() != Bool || uint32(f.key) <= 1
	}
	end := f.offset() + f.valueWords()
	if f.offset() < p.valuesStart() || end > len(p.words) {
		return f, false
	}
	f.stored = p.words[f.offset():end]
	size := f.bytes()
	return f, f.typ().allows(size) && size <= MaxValueSize && f.isBlob() == (size > maxInline)
}

// bytes returns the size of the value.
func (f field) bytes() int {
	switch {
	case f.typ().isShort():
		return int(unitSizes[f.typ()])
	case f.isBlob():
		return int(uint32(f.stored[0]))
	default:
		return f.size()
	}
}

func (f field) blob() shm.Addr { return shm.Addr(f.stored[0] >> 32) }

// inline returns the bytes of a value that is not a blob.
func (f field) inline() []byte { return shm.WordBytes(f.stored)[:f.bytes()] }

func blobsOf(words []uint64, into []shm.Addr) []shm.Addr {
	if len(words) == 0 || shape(words[0])&flagBlobs == 0 {
		return into
	}
	if shape(words[0]).kind() == kindRow && len(words) > labelWords {
		return append(into, shm.Addr(words[labelWords]))
	}
	p, ok := record(words).parse()
	for i := 0; ok && i < p.count(); i++ {
		if f, ok := p.field(i); ok && f.isBlob() {
			into = append(into, f.blob())
		}
	}
	return into
}

// fits reports whether a value has the type of an attribute and takes the same room in the record.
func (p parts) fits(s slot, v *Value) bool {
	if s.typ() != v.typ || v.typ.isShort() {
		return s.typ() == v.typ
	}
	n := wordsFor(v.size())
	return v.size() <= maxInline && n == wordsFor(s.size()) && s.offset() >= p.valuesStart() && s.offset()+n <= len(p.words)
}

// patch overwrites an attribute with a value that fits.
func (p parts) patch(i int, v *Value) {
	s, key := p.slot(i), &p.words[fixedWords+2*i]
	if v.typ.isShort() {
		*key = s.key&^(1<<32-1) | uint64(uint32(v.fixed[0]))
		return
	}
	*key = s.key&^blobSize | uint64(v.size())
	putValue(p.words[s.offset():][:wordsFor(v.size())], v)
}

// patchScalar overwrites an attribute of at most 8 bytes, and returns where its slot is, or 0 if there is none
// of that type.
func (r record) patchScalar(sym symbol, typ Type, bits uint64) int {
	at := r.guess(sym)
	if at == 0 {
		at = r.locate(sym)
	}
	if at == 0 {
		return 0
	}
	switch s := (slot{r[at], r[at+1]}); {
	case s.typ() != typ:
		return 0
	case typ.isShort():
		r[at] = s.key&^(1<<32-1) | bits
	case s.offset() > at+1 && s.offset() < len(r):
		r[s.offset()] = bits
	default:
		return 0
	}
	return at
}

func putValue(words []uint64, v *Value) {
	if v.typ.isList() {
		putBytes(words, v.list)
		return
	}
	for i := range words {
		words[i] = v.fixed[i]
	}
}

func putBytes(words []uint64, raw []byte) {
	if len(words) != 0 {
		words[len(words)-1] = 0
		copy(shm.WordBytes(words), raw)
	}
}
