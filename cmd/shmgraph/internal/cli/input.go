package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/shmgraph/shmgraph/graph"
)

// openInput opens a file, or standard input for "-".
func openInput(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

func closeInput(file *os.File) {
	_ = file.Close() // it was only read
}

// rereadable returns the rest of file in a form that can be read twice. A pipe's data is held in memory.
func rereadable(file *os.File) (*io.SectionReader, error) {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		start, err := file.Seek(0, io.SeekCurrent)
		return io.NewSectionReader(file, start, info.Size()-start), err
	}
	data, err := io.ReadAll(file)
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// interruptible is a reader that fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}

// readInto feeds a file to read, which may run twice, and creates the graph if it has to.
func (a *app) readInto(ctx context.Context, path string, read func(*graph.Graph, io.Reader) error) error {
	file, err := openInput(path)
	if err != nil {
		return err
	}
	defer closeInput(file)
	input, err := rereadable(file)
	if err != nil {
		return err
	}
	return a.onGraphOrNew(ctx, func(ctx context.Context, g *graph.Graph) error {
		label := "Loading"
		if g.Name() != a.settings.Name {
			label = "Checking"
		}
		err := withProgress(label, input.Size(), func(p *progress) error {
			return read(g, interruptible{ctx, io.TeeReader(io.NewSectionReader(input, 0, input.Size()), p)})
		})
		if err != nil {
			return fmt.Errorf("nothing was loaded from %s: %w", file.Name(), err)
		}
		return nil
	})
}
