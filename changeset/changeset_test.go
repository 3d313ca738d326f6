package changeset_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

type (
	change = mvreg.Change[changeset.Name, changeset.Cell]
	write  = mvreg.Write[changeset.Name, changeset.Cell]
)

func nameOf(name changeset.Name) (string, error) { return strconv.Itoa(int(name)), nil }

func encode(t require.TestingT, header changeset.Header, rows ...changeset.Row) []byte {
	w := changeset.Writer{NameOf: nameOf}
	for i := range rows {
		require.NoError(t, w.Add(&rows[i]))
	}
	return w.Finish(nil, &header)
}

func open(t require.TestingT, data []byte) *changeset.Reader {
	r := new(changeset.Reader)
	require.NoError(t, r.Open(data))
	for i, text := range r.Names {
		n, err := strconv.Atoi(string(text))
		require.NoError(t, err)
		r.Rename(i, changeset.Name(n))
	}
	return r
}

// drawRow plays a history among three sites, so that the row has siblings, conflicts, lineages and removals.
func drawRow(t *rapid.T) changeset.Row {
	var sites [3]changeset.Siblings
	for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
		at := rapid.IntRange(0, 2).Draw(t, "site")
		c := change{}
		if !sites[at].View().Alive() {
			c.Op = mvreg.Insert
		}
		for _, key := range rapid.SliceOfNDistinct(rapid.IntRange(0, 60), 1, 3, rapid.ID).Draw(t, "keys") {
			cell := changeset.Cell{Stamp: lww.Stamp{Time: int64(step), Agent: 4095}, Type: 5, Data: []byte{byte(step)}}
			c.Writes = append(c.Writes, write{Key: changeset.Name(key), Value: cell})
		}
		_, err := sites[at].Apply(mvreg.SiteID(at)<<60+1, c)
		require.NoError(t, err)
		if to := rapid.IntRange(0, 5).Draw(t, "to"); to < 3 && to != at {
			_, err = sites[to].Join(sites[at][0])
			require.NoError(t, err)
		}
	}
	for _, site := range sites[1:] {
		for _, record := range site {
			_, err := sites[0].Join(record)
			require.NoError(t, err)
		}
	}
	return changeset.Row{Kind: changeset.NodeRow, Key: []byte("n"), Siblings: sites[0]}
}

func TestARowComesBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := drawRow(t)
		var sent, stored changeset.Row
		require.NoError(t, open(t, encode(t, changeset.Header{}, row)).Row(0, &sent))
		require.NoError(t, new(changeset.Decoder).Decode(new(changeset.Encoder).Append(nil, &row), &stored))
		require.Equal(t, fmt.Sprint(row), fmt.Sprint(sent))
		require.Equal(t, fmt.Sprint(row), fmt.Sprint(stored))
	})
}

func sample() (changeset.Header, []changeset.Row) {
	dot, stamp := mvreg.Dot{Counter: 300, Site: 7}, lww.Stamp{Time: 99, Agent: 3}
	vector, deps := mvreg.VersionVector{dot}, []changeset.Name{4, 9}
	header := changeset.Header{
		Strategy: 2, From: changeset.Site{ID: 7, Host: "robot"}, Sites: []changeset.Site{{ID: 8, Host: "gpu"}}, Large: [][32]byte{{1}},
		Trail: changeset.Trail{Cursor: 5, For: 8, Lane: 1, Serial: 4, Previous: 3,
			Reached: changeset.Reached{Serials: [2]uint64{1, 2}, Seen: vector}},
	}
	return header, []changeset.Row{
		{Kind: changeset.NodeRow, Key: []byte("base"), Siblings: changeset.Siblings{{Dot: dot, Vector: vector, Life: 1, Shown: []changeset.Entry{
			{Key: changeset.Self, Dot: mvreg.Dot{Counter: 1, Site: 7}, Value: changeset.Cell{Type: 5, Data: changeset.Identity(nil, 12, "robot")}},
			{Key: 4, Dot: dot, Deps: deps, Value: changeset.Cell{Stamp: stamp, Decided: true, Type: 5, Form: changeset.Hashed, Size: 40000}},
			{Key: 9, Dot: dot, Deps: deps, Removed: true, Value: changeset.Cell{Stamp: stamp, Decided: true}},
		}}}},
		{Kind: changeset.EdgeRow, Key: changeset.EdgeKey(nil, "room", "base", "has"), Deleted: stamp, LastType: []byte{},
			Siblings: changeset.Siblings{{Dot: dot, Vector: vector, Life: 2}}},
	}
}

// Recordings hold changesets, so this one must be read for ever. Never replace it.
const formatVersion1 = "534743530157000000b014ceba0200070000000000000005726f626f74010800000000000000036770750101000000000000000000000000000000000000000000000000000000000000000005080104030102010700000000000000ac0202020134013954000000622f13c801046261736501010700000000000000ac0201000103000001ab0200000000000000000000050d0c00000000000000726f626f742201010063000000000000000302010205c0b8020000000000000000640200002a0000002891f486020d04726f6f6d046261736568617301010700000000000000ac02010002000063000000000000000300"

func TestFormatVersion1IsRead(t *testing.T) {
	header, rows := sample()
	data, err := hex.DecodeString(formatVersion1)
	require.NoError(t, err, "%x", encode(t, header, rows...))
	r := open(t, data)
	require.Equal(t, header, r.Header)
	require.Equal(t, len(rows), r.Rows())
	for i := range rows {
		var row changeset.Row
		require.NoError(t, r.Row(i, &row))
		require.Equal(t, rows[i], row)
	}
}

func TestEveryChangedOrMissingByteIsNoticedAndSpoilsAtMostOneRow(t *testing.T) {
	header, rows := sample()
	data := encode(t, header, rows...)
	var r changeset.Reader
	for i := range data {
		require.Error(t, r.Open(data[:i]), "cut at %d", i)
		data[i] ^= 0x10
		if r.Open(data) == nil {
			first, second := r.Row(0, new(changeset.Row)), r.Row(1, new(changeset.Row))
			require.True(t, (first == nil) != (second == nil), "byte %d", i)
		}
		data[i] ^= 0x10
	}
}

func TestUndoTakesBackRowsAndTheirNames(t *testing.T) {
	header, rows := sample()
	w := changeset.Writer{NameOf: nameOf}
	require.NoError(t, w.Add(&rows[1]))
	mark := w.Mark()
	require.NoError(t, w.Add(&rows[0]))
	w.Undo(mark)
	require.Equal(t, encode(t, header, rows[1]), w.Finish(nil, &header))
}

func frame(data []byte) []byte {
	framed := binary.LittleEndian.AppendUint32(nil, uint32(len(data)))
	return append(binary.LittleEndian.AppendUint32(framed, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))), data...)
}

// The fuzzer gets true checksums, or it would never pass them.
func FuzzReader(f *testing.F) {
	header, rows := sample()
	for _, row := range rows {
		data := encode(f, header, row)
		end := 13 + binary.LittleEndian.Uint32(data[5:])
		f.Add(data[13:end], data[end+8:])
	}
	f.Fuzz(func(t *testing.T, head, body []byte) {
		var r, again changeset.Reader
		var row, same changeset.Row
		_ = new(changeset.Decoder).Decode(body, &row)
		if r.Open(append(append([]byte("SGCS\x01"), frame(head)...), frame(body)...)) != nil || r.Row(0, &row) != nil {
			return
		}
		for _, record := range row.Siblings {
			if record.Validate() != nil {
				return
			}
		}
		require.NoError(t, again.Open(encode(t, r.Header, row)))
		require.NoError(t, again.Row(0, &same))
		require.Equal(t, r.Header, again.Header)
		require.Equal(t, row.Key, same.Key)
		require.Len(t, same.Siblings, len(row.Siblings))
	})
}
