package recording

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// Inspect reads a whole recording, verifies its checksums, and describes it. With an error, the summary is of
// what came before that.
func Inspect(r io.Reader) (Summary, error) {
	in, err := newReader(r, false)
	if err != nil {
		return Summary{}, err
	}
	for !in.ended && err == nil {
		if err = in.next(); err == nil {
			in.pass()
		}
	}
	return in.summary, err
}

// reader reads the entries of the stream.
type reader struct {
	chunks    *chunkReader
	keepSteps bool
	summary   Summary // of the entries that have been passed
	ended     bool

	tag  byte
	time time.Duration
	data []byte
}

// newReader reads as far as the snapshot, which is then in data.
func newReader(r io.Reader, keepSteps bool) (*reader, error) {
	chunks, err := newChunkReader(r)
	if err != nil {
		return nil, err
	}
	in := &reader{chunks: chunks, keepSteps: keepSteps}
	if err := in.expect(tagStart); err != nil {
		return nil, err
	}
	in.summary = Summary{Graph: string(in.data), Started: time.Unix(0, int64(in.time))}
	if err := in.expect(tagStep); err != nil {
		return nil, err
	}
	in.summary.Bytes = chunks.bytes
	return in, nil
}

func (in *reader) expect(tag byte) error {
	err := in.readEntry()
	if errors.Is(err, errCut) {
		return fmt.Errorf("%w: %w, before the end of its snapshot", ErrCorrupt, err)
	}
	if err == nil && in.tag != tag {
		return in.malformed()
	}
	return err
}

func (in *reader) malformed() error {
	return fmt.Errorf("%w: an entry before byte %d is malformed", ErrCorrupt, in.chunks.bytes)
}

func (in *reader) readEntry() (err error) {
	const maxOtherEntry = 1 << 10
	if in.data, err = in.chunks.appendTo(in.data[:0], entryHeadSize); err != nil {
		return err
	}
	in.tag, in.time = in.data[0], time.Duration(endian.Uint64(in.data[1:]))
	switch size := int(endian.Uint32(in.data[9:])); {
	case in.tag == tagStep && !in.keepSteps:
		return in.chunks.take(size, func([]byte) {})
	case in.tag != tagStep && size > maxOtherEntry:
		return in.malformed()
	default:
		in.data, err = in.chunks.appendTo(in.data[:0], size)
		return err
	}
}

// next reads an entry after the snapshot. It turns a cut into an end.
func (in *reader) next() error {
	before := in.summary.Duration
	err := in.readEntry()
	switch in.summary.Bytes = in.chunks.bytes; {
	case errors.Is(err, errCut):
		in.tag, in.time, in.summary.Cut = tagEnd, before, true
		return nil
	case err != nil:
		return err
	case in.time < before:
	case in.tag == tagStep, in.tag == tagGap && len(in.data) == 8 && endian.Uint64(in.data) <= uint64(in.time):
		return nil
	case in.tag == tagEnd:
		return in.chunks.checkEnd()
	}
	return in.malformed()
}

// pass adds the entry to the summary.
func (in *reader) pass() {
	switch in.summary.Duration = in.time; in.tag {
	case tagStep:
		in.summary.Steps++
	case tagGap:
		in.summary.addGap(Gap{time.Duration(endian.Uint64(in.data)), in.time})
	case tagEnd:
		in.ended = true
	}
}
