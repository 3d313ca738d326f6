package recording

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// errCut is the end of the file, wherever it comes.
var errCut = errors.New("the file is cut short")

// chunkReader reads the stream, and hands on only what has passed its checksum.
type chunkReader struct {
	in      *bufio.Reader
	bytes   int64
	number  uint32
	decoder *zstd.Decoder
	frame   []byte
	buffer  []byte
	content []byte // what is left of the buffer
}

func newChunkReader(r io.Reader) (*chunkReader, error) {
	c := &chunkReader{in: bufio.NewReader(r)}
	var head [fileHeadSize]byte
	switch err := c.fill(head[:]); {
	case err != nil && !errors.Is(err, errCut):
		return nil, err
	case string(head[:len(magic)]) != magic:
		return nil, ErrNotRecording
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if found := endian.Uint32(head[len(magic):]); found != version {
		return nil, fmt.Errorf("%w: it has version %d, and this build reads version %d", ErrVersion, found, version)
	}
	var err error
	c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxChunkContent))
	return c, err
}

func (c *chunkReader) fill(buf []byte) error {
	n, err := io.ReadFull(c.in, buf)
	if c.bytes += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// take passes the next n bytes of the stream to use, in pieces.
func (c *chunkReader) take(n int, use func([]byte)) error {
	for n > 0 {
		if len(c.content) == 0 {
			if err := c.nextChunk(); err != nil {
				return err
			}
		}
		piece := c.content[:min(n, len(c.content))]
		use(piece)
		c.content, n = c.content[len(piece):], n-len(piece)
	}
	return nil
}

// appendTo grows buf only as the bytes arrive, so a false length costs nothing.
func (c *chunkReader) appendTo(buf []byte, n int) ([]byte, error) {
	end := len(buf) + n
	err := c.take(n, func(piece []byte) {
		if len(piece) > cap(buf)-len(buf) {
			buf = slices.Grow(buf, min(len(buf)+len(piece), end-len(buf)))
		}
		buf = append(buf, piece...)
	})
	return buf, err
}

func (c *chunkReader) nextChunk() (err error) {
	start := c.bytes
	var head [chunkHeadSize]byte
	if err := c.fill(head[:]); err != nil {
		return err
	}
	size := int(endian.Uint32(head[:]))
	if endian.Uint32(head[8:]) != headSum(c.number, head[:]) || size == 0 || size > maxChunkSize {
		return c.badChunk(start, head[:])
	}
	c.frame = slices.Grow(c.frame[:0], size)[:size]
	if err := c.fill(c.frame); err != nil {
		return err
	}
	if endian.Uint32(head[4:]) != crc32.Checksum(c.frame, castagnoli) {
		return c.badChunk(start, c.frame)
	}
	if c.buffer, err = c.decoder.DecodeAll(c.frame[:size-1], c.buffer[:0]); err != nil {
		return fmt.Errorf("%w: the chunk at byte %d: %w", ErrCorrupt, start, err)
	}
	c.content, c.number = c.buffer, c.number+1
	return nil
}

// badChunk tells damage from a cut. After a power cut, a file can end in zeros where its last writes should be.
func (c *chunkReader) badChunk(start int64, read []byte) error {
	for last := read[len(read)-1]; last == 0; c.bytes++ {
		var err error
		if last, err = c.in.ReadByte(); errors.Is(err, io.EOF) {
			return errCut
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: the chunk at byte %d fails its checksum", ErrCorrupt, start)
}

// checkEnd refuses what follows the end mark, such as a second recording.
func (c *chunkReader) checkEnd() error {
	_, err := c.in.Peek(1)
	if err == nil || len(c.content) != 0 {
		return fmt.Errorf("%w: it goes on after its end, at byte %d", ErrCorrupt, c.bytes)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
