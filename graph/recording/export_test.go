package recording

import (
	"bytes"
	"cmp"
	"io"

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

// WriteStream undoes Stream, with chunks of so many bytes.
func WriteStream(w io.Writer, stream []byte, chunk int) {
	chunks := newChunkWriter(w)
	for ; len(stream) != 0; stream = stream[min(chunk, len(stream)):] {
		chunks.write(stream[:min(chunk, len(stream))])
		chunks.flush()
	}
	_, _ = chunks.close()
}
