// Package dsr is what the Python and C++ layers for DSR agents share: DSR's vocabulary, node ids and names, copies of
// which only the changes are written back, and signals. bindings/c/include/shmgraph_dsr.h states its contract.
package dsr

import (
	_ "embed"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
)

// Word is a kind of type.
type Word uint32

// The kinds of type.
const (
	NodeType Word = iota
	EdgeType
)

var wordNames = [...]string{"node", "edge"}

//go:embed vocabulary.tsv
var vocabularyText string

type vocabulary struct {
	codes map[string]graph.Type
	types [len(wordNames)]sync.Map // DSR's, and those that have been registered
}

var words = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{codes: map[string]graph.Type{}}
	for line := range strings.Lines(vocabularyText) {
		switch row := strings.Fields(line); row[0] {
		case "attr":
			code, _ := strconv.Atoi(row[2]) // a test reads every row
			v.codes[row[1]] = graph.Type(code)
		case "node":
			v.types[NodeType].Store(row[1], true)
		case "edge":
			v.types[EdgeType].Store(row[1], true)
		}
	}
	return v
})

func (w Word) check() error {
	if w > EdgeType {
		return fmt.Errorf("%w: %d is no shmgraph_dsr_word", graph.ErrInvalid, w)
	}
	return nil
}

// RegisterType makes CheckType accept a name.
func RegisterType(word Word, name string) error {
	if err := word.check(); err != nil {
		return err
	}
	kept, err := flat.NameOf(name)
	if err == nil {
		words().types[word].Store(kept.Text, true)
	}
	return err
}

// CheckType accepts a type that is DSR's, has been registered, or is in one of the graphs.
func CheckType(word Word, name string, graphs iter.Seq[*graph.Graph]) error {
	if err := word.check(); err != nil {
		return err
	}
	if _, known := words().types[word].Load(name); known {
		return nil
	}
	for g := range graphs {
		if word == NodeType && yieldsAny(g.NodesByType(name)) || word == EdgeType && yieldsAny(g.EdgesByType(name)) {
			return nil
		}
	}
	return fmt.Errorf("%w: the %s type %.200q is not DSR's, is not in the graph, and has not been registered",
		graph.ErrInvalid, wordNames[word], name)
}

func yieldsAny[T any](listing iter.Seq2[T, error]) bool {
	for _, err := range listing {
		return err == nil
	}
	return false
}

// AttrCode returns the type of an attribute name: DSR's, or else the first that it was read with or offered.
func AttrCode(name *flat.Name, offered graph.Type) graph.Type {
	if code, known := words().codes[name.Text]; known {
		return code
	}
	return name.OfferType(offered)
}
