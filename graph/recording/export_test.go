package recording

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/shmgraph/shmgraph/graph"
)

// StartRevoked is Start on a graph that revokes every other view, at its very end.
func StartRevoked(g *graph.Graph, w io.Writer, options Options) (*Recorder, error) {
	revoke := false
	return start(g, func(read func(*graph.Tx) error) error {
		err := g.View(read)
		if revoke = !revoke; revoke {
			return cmp.Or(err, graph.ErrRevoked)
		}
		return err
	}, w, options)
}

// Stream returns what a file's chunks hold.
func Stream(file []byte) (stream []byte) {
	chunks, _ := newChunkReader(bytes.NewReader(file))
	for chunks.nextChunk() == nil {
		stream = append(stream, chunks.content...)
	}
	return stream
}

var sharedEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

// FileOf undoes Stream, with chunks of so many bytes.
func FileOf(stream []byte, chunk int) []byte {
	file, number := endian.AppendUint32([]byte(magic), version), uint32(0)
	for content := range slices.Chunk(stream, chunk) {
		file, number = appendChunk(file, sharedEncoder, number, content), number+1
	}
	return file
}
