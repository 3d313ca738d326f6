package recording

import (
	"bytes"
	"io"
)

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
