package changeset

import (
	"crypto/sha256"
	"math"

	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/mvreg"
)

// Site is one host's segment, for as long as it has not lost or rolled back anything.
type Site struct {
	ID   mvreg.SiteID
	Host string
}

// MaxHostName is the most bytes in a host's name.
const MaxHostName = 255

// Header says where a changeset comes from.
type Header struct {
	Strategy uint8  // a graph.Strategy
	Clock    uint64 // names the clock of the stamps, where they decide
	From     Site
	Sites    []Site // the others that it mentions
	Large    [][sha256.Size]byte
	Trail    Trail
	// Root is that of the sender's Merkle tree. Only a heartbeat has it.
	Root []byte
}

// Trail lets a receiver prove to itself that it has missed none of a cursor's changesets.
type Trail struct {
	Cursor uint64       // random; 0 if the changeset is part of no series
	For    mvreg.SiteID // the receiver whose knowledge the cursor relies on, or 0
	Lane   int
	// Serial numbers the changeset, or is 0 for a heartbeat. Previous is the one before it in its lane, or 0.
	Serial, Previous uint64
	Reached          Reached
}

// Lanes is how many series of changesets a cursor has, each in its own order.
const Lanes = 2

// Reached says that whoever has each lane up to these serials has all the writes in Seen.
type Reached struct {
	Serials [Lanes]uint64
	Seen    mvreg.VersionVector
}

// AppendSite adds a site to buf.
func AppendSite(buf []byte, site Site) []byte {
	return wire.AppendBytes(wire.AppendWord(buf, site.ID), site.Host)
}

// ReadSite undoes AppendSite.
func ReadSite(in *wire.Reader) Site {
	return Site{mvreg.SiteID(in.Word()), string(in.Take(in.UpTo(MaxHostName)))}
}

func (h *Header) append(buf []byte) []byte {
	buf = AppendSite(wire.AppendNumber(wire.AppendNumber(buf, h.Strategy), h.Clock), h.From)
	buf = wire.AppendNumber(buf, len(h.Sites))
	for _, site := range h.Sites {
		buf = AppendSite(buf, site)
	}
	buf = wire.AppendNumber(buf, len(h.Large))
	for i := range h.Large {
		buf = append(buf, h.Large[i][:]...)
	}
	buf = wire.AppendBytes(buf, h.Root)
	t := &h.Trail
	if buf = wire.AppendNumber(buf, t.Cursor); t.Cursor == 0 {
		return buf
	}
	for _, n := range [...]uint64{
		uint64(t.For), uint64(t.Lane), t.Serial, t.Previous, t.Reached.Serials[0], t.Reached.Serials[1],
	} {
		buf = wire.AppendNumber(buf, n)
	}
	return AppendVector(buf, t.Reached.Seen)
}

func readHeader(in *wire.Reader) (h Header) {
	h.Strategy, h.Clock, h.From = uint8(in.UpTo(math.MaxUint8)), in.Number(), ReadSite(in)
	for range in.Count(9) {
		h.Sites = append(h.Sites, ReadSite(in))
	}
	for range in.Count(sha256.Size) {
		var hash [sha256.Size]byte
		copy(hash[:], in.Take(len(hash)))
		h.Large = append(h.Large, hash)
	}
	if root := in.Bytes(); len(root) != 0 {
		h.Root = root
	}
	t := &h.Trail
	if t.Cursor = in.Number(); t.Cursor != 0 {
		t.For, t.Lane = mvreg.SiteID(in.Number()), in.UpTo(Lanes-1)
		t.Serial, t.Previous = in.Number(), in.Number()
		t.Reached = Reached{[Lanes]uint64{in.Number(), in.Number()}, ReadVector(in)}
	}
	return h
}
