package recording

import (
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// flushPeriod bounds what a killed recorder loses, while the disk keeps up.
	flushPeriod = 200 * time.Millisecond
	// queuedChunks ride out a disk that stalls. Beyond them the recorder waits, and marks a gap.
	queuedChunks = 16
)

// chunkWriter cuts the stream into chunks, which a goroutine of its own compresses and writes.
type chunkWriter struct {
	content []byte
	begun   time.Time // when content got its first byte
	queue   chan []byte
	spare   chan []byte

	ended chan struct{} // closed when the goroutine has ended, after which its results may be read
	err   error
	bytes int64
}

func newChunkWriter(w io.Writer) *chunkWriter {
	c := &chunkWriter{queue: make(chan []byte, queuedChunks), spare: make(chan []byte, 2), ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		c.err = c.drainTo(w)
	}()
	return c
}

func (c *chunkWriter) drainTo(w io.Writer) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(maxChunkContent))
	if err != nil {
		return err
	}
	out, number := endian.AppendUint32([]byte(magic), version), uint32(0)
	for content := range c.queue {
		out = appendChunk(out, encoder, number, content)
		n, err := w.Write(out)
		if c.bytes += int64(n); err != nil {
			return err
		}
		out, number = out[:0], number+1
		select {
		case c.spare <- content[:0]:
		default:
		}
	}
	return nil
}

func appendChunk(out []byte, encoder *zstd.Encoder, number uint32, content []byte) []byte {
	start := len(out)
	out = append(encoder.EncodeAll(content, append(out, make([]byte, chunkHeadSize)...)), chunkEnd)
	head, frame := out[start:], out[start+chunkHeadSize:]
	endian.PutUint32(head, uint32(len(frame)))
	endian.PutUint32(head[4:], crc32.Checksum(frame, castagnoli))
	endian.PutUint32(head[8:], headSum(number, head))
	return out
}

func (c *chunkWriter) entry(tag byte, time int64, data []byte) {
	var head [entryHeadSize]byte
	c.write(endian.AppendUint32(endian.AppendUint64(append(head[:0], tag), uint64(time)), uint32(len(data))))
	c.write(data)
}

func (c *chunkWriter) write(data []byte) {
	for len(data) != 0 {
		if len(c.content) == 0 {
			c.begun = time.Now()
		}
		n := min(len(data), maxChunkContent-len(c.content))
		if c.content, data = append(c.content, data[:n]...), data[n:]; len(c.content) == maxChunkContent {
			c.flush()
		}
	}
}

func (c *chunkWriter) flushIfDue() {
	if len(c.content) != 0 && time.Since(c.begun) >= flushPeriod {
		c.flush()
	}
}

func (c *chunkWriter) flush() {
	if len(c.content) == 0 {
		return
	}
	select {
	case c.queue <- c.content:
	case <-c.ended:
	}
	select {
	case c.content = <-c.spare:
	default:
		c.content = nil
	}
}

// close returns once all is written, with the size of the file.
func (c *chunkWriter) close() (int64, error) {
	c.flush()
	close(c.queue)
	<-c.ended
	return c.bytes, c.err
}
