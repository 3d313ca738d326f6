package faults

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

// segmentFile is a copy of a segment's bytes. Tests find things in it by their content, so that they do not
// depend on the layout.
type segmentFile []byte

func readSegment(t testing.TB, settings graph.GraphSettings) segmentFile {
	t.Helper()
	content, err := os.ReadFile(segmentPath(settings))
	require.NoError(t, err)
	return content
}

func (f segmentFile) write(t testing.TB, settings graph.GraphSettings) {
	t.Helper()
	require.NoError(t, os.WriteFile(segmentPath(settings), f, 0o600))
}

func wordBytes(word uint64) []byte { return binary.LittleEndian.AppendUint64(nil, word) }

func (f segmentFile) word(at int) uint64          { return binary.LittleEndian.Uint64(f[at:]) }
func (f segmentFile) setWord(at int, word uint64) { binary.LittleEndian.PutUint64(f[at:], word) }

// each visits the offset of every copy of some bytes. There must be one; others lie in rings and freed blocks.
func (f segmentFile) each(t testing.TB, content []byte, visit func(at int)) {
	t.Helper()
	require.True(t, bytes.Contains(f, content), "%q is not in the file", content)
	for at := 0; ; at++ {
		next := bytes.Index(f[at:], content)
		if next < 0 {
			return
		}
		at += next
		visit(at)
	}
}

func (f segmentFile) replace(t testing.TB, old, with []byte) {
	t.Helper()
	f.each(t, old, func(at int) { copy(f[at:], with) })
}

const (
	headerBytes = 1024
	pageBytes   = 64 << 10
)
