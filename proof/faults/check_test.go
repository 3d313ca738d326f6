package faults

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// specimen is a sound file, and where its parts are.
type specimen struct {
	segmentFile
	record, head, blob int // of one node, as offsets
	returned           int // a block that was on loan
	loanTag            uint64
}

const (
	specimenID = 0x1122334455667788
	// A record begins with its tag, two more words of header, its shape, its id and its attributes.
	shapeOffset, idOffset, attrsOffset = 24, 32, 40
	blobHeaderBytes                    = 64
)

func newSpecimen(t *testing.T) (s specimen) {
	settings := graphtest.Settings(t)
	g := graphtest.Attach(t, settings)
	published, borrowed := filling(0xa0, 1000), filling(0xb0, 1000)
	node, err := g.InsertNodeWithID(specimenID, "specimen", "thing", count.Is(1), image.Is(published))
	require.NoError(t, err)
	_, err = g.SetEdge(node, insert(t, g, "neighbour"), "has")
	require.NoError(t, err)
	loan, err := graph.Borrow(g, image, len(borrowed))
	require.NoError(t, err)
	copy(loan.Data, borrowed)
	s.segmentFile = readSegment(t, settings)
	s.returned = bytes.Index(s.segmentFile, borrowed) - blobHeaderBytes
	s.loanTag = s.word(s.returned)
	loan.Release()
	require.NoError(t, g.Close())

	s.segmentFile = readSegment(t, settings)
	s.blob = bytes.Index(s.segmentFile, published) - blobHeaderBytes
	// The blob's tag names the head, and the head the record.
	s.head = int(s.word(s.blob)>>30&(1<<31-1)) * 8
	s.record = int(s.word(s.head)&(1<<30-1)) * 16
	require.EqualValues(t, specimenID, s.word(s.record+idOffset), "the format has changed")
	return s
}

func (s specimen) flip(at int, bits uint64) { s.setWord(at, s.word(at)^bits) }

func (s specimen) check(t *testing.T) (graph.Report, error) {
	settings := graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}
	s.write(t, settings)
	return graphtest.Attach(t, settings).Check()
}

func TestCheckReportsEachKindOfDamage(t *testing.T) {
	sound := newSpecimen(t)
	_, err := sound.check(t)
	require.NoError(t, err)
	for _, c := range []struct {
		name, problem string
		damage        func(specimen)
	}{
		{"changed name", "does not belong there", func(s specimen) { s.replace(t, []byte("specimen"), []byte("impostor")) }},
		{"changed id", "does not belong there", func(s specimen) { s.flip(s.record+idOffset, 1) }},
		{"lost head", "ends at no node", func(s specimen) { s.setWord(s.head, 0) }},
		{"head leads astray", "leads to no block", func(s specimen) { s.flip(s.head, 1<<29) }},
		{"two heads for one record", "not its record", func(s specimen) { s.setWord(s.head+8000, s.word(s.head)) }},
		{"record in free memory", "not its record", func(s specimen) { s.setWord(s.record, 0) }},
		{"record from the future", "epoch that has not come", func(s specimen) { s.flip(s.record+8, 1<<50) }},
		{"impossible shape", "is malformed", func(s specimen) { s.flip(s.record+shapeOffset, 1<<30) }},
		{"attribute without a name", "has no name", func(s specimen) { s.flip(s.record+attrsOffset, 1<<60) }},
		{"large value in free memory", "not its own", func(s specimen) { s.setWord(s.blob, 0) }},
		{"unknown tag", "unknown tag", func(s specimen) { s.setWord(s.returned, 7<<61) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sound
			s.segmentFile = bytes.Clone(sound.segmentFile)
			c.damage(s)
			report, err := s.check(t)
			require.ErrorIs(t, err, graph.ErrDamaged)
			assert.Contains(t, strings.Join(report.Problems, "\n"), c.problem)
		})
	}
}

func TestCheckReportsALeak(t *testing.T) {
	for name, tag := range map[string]func(specimen) uint64{
		"held by an agent that has left":   func(s specimen) uint64 { return s.loanTag },
		"published, but part of no record": func(s specimen) uint64 { return s.word(s.blob) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpecimen(t)
			s.setWord(s.returned, tag(s))
			report, err := s.check(t)
			require.ErrorIs(t, err, graph.ErrDamaged)
			assert.ErrorContains(t, err, "belong to nobody")
			assert.GreaterOrEqual(t, report.Bytes.Leaked, int64(1000))
		})
	}
}

func TestOpenNamesWhatIsWrongWithAFile(t *testing.T) {
	sound := newSpecimen(t).segmentFile
	flipped := func(at int) segmentFile {
		file := bytes.Clone(sound)
		file[at] ^= 0x40
		return file
	}
	for _, c := range []struct {
		file   segmentFile
		kind   error
		reason string
	}{
		{flipped(0), graph.ErrRefused, "not a shmgraph segment"},
		{flipped(8), graph.ErrRefused, "format version"},
		{flipped(24), graph.ErrDamaged, "checksum"},
		{sound[:100], graph.ErrDamaged, "cut short"},
		{sound[:len(sound)-1], graph.ErrDamaged, "cut short"},
	} {
		settings := graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}
		c.file.write(t, settings)
		_, err := graph.Open(settings)
		require.ErrorIs(t, err, c.kind)
		assert.ErrorContains(t, err, c.reason)
		assert.True(t, bytes.Equal(c.file, readSegment(t, settings)), "the file has changed")
	}
}
