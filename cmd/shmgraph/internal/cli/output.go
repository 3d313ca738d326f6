package cli

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/lww"
)

func isTerminal(f *os.File) bool {
	return term.IsTerminal(int(f.Fd()))
}

// print writes data as one line of JSON under --json, and otherwise calls forPeople.
func (a *app) print(data any, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(&text.JSONWriter{To: a.out})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(data)
}

func (a *app) line(format string, args ...any) {
	_, _ = fmt.Fprintf(a.out, format+"\n", args...) // a.out keeps the error
}

// printTable aligns rows under a header whose titles are separated by spaces. No rows, no header.
func printTable[Row any](a *app, header string, rows []Row, cells func(Row) []string) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	if header != "" {
		_, _ = fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(cells(row), "\t"))
	}
	_ = table.Flush() // a.out keeps the error
}

// printFields aligns labels and values.
func (a *app) printFields(fields ...[2]string) {
	printTable(a, "", fields, func(field [2]string) []string { return field[:] })
}

// collect converts the items of a listing. The result is never nil, so that its JSON is an array.
func collect[Item, Row any](items iter.Seq2[Item, error], convert func(Item) Row) ([]Row, error) {
	rows := []Row{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		rows = append(rows, convert(item))
	}
	return rows, nil
}

// since returns how long ago the graph's clock read monotonic.
func since(monotonic int64) time.Duration {
	return time.Duration(lww.Now() - monotonic)
}
