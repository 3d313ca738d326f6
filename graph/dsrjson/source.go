package dsrjson

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shmgraph/shmgraph/graph"
)

// MaxFileSize is the most JSON text that Load reads. The largest value that a graph holds takes up to 1 GiB.
const MaxFileSize = 2 << 30

var errFileTooLarge = fmt.Errorf("%w: a DSR file may have at most %d GiB", graph.ErrLimit, MaxFileSize>>30)

// source yields a file as UTF-8 and notes where its lines start, so that the text need not be kept for messages.
type source struct {
	text    io.Reader
	offset  int64
	lines   lineIndex
	failure error // of a read, which the decoder may present as a fault of the text
}

func newSource(r io.Reader) (*source, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
			return nil, errFileTooLarge
		}
	}
	return &source{text: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}, nil
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if s.offset+int64(n) > MaxFileSize {
		n, err = 0, errFileTooLarge
	}
	if err != nil && err != io.EOF {
		s.failure = err
	}
	for line := range bytes.Lines(p[:n]) {
		s.offset += int64(len(line))
		if line[len(line)-1] == '\n' {
			s.lines = append(s.lines, uint32(s.offset)) // at most MaxFileSize
		}
	}
	return n, err
}

// lineIndex holds the offset of every line but the first.
type lineIndex []uint32

// locate counts from 1, and columns in bytes.
func (starts lineIndex) locate(offset int64) string {
	before, _ := slices.BinarySearch(starts, uint32(offset+1)) // at most MaxFileSize
	if before > 0 {
		offset -= int64(starts[before-1])
	}
	return fmt.Sprintf("line %d, column %d", before+1, offset+1)
}
