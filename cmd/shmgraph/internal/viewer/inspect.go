package viewer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// inspection is one node or edge, with the start of each value.
type inspection struct {
	ID    string    `json:"id,omitempty"` // in decimal, since a page's numbers have 53 bits
	Owner string    `json:"owner,omitempty"`
	Attrs []attrRow `json:"attrs"`
	Lossy bool      `json:"lossy"`
}

type attrRow struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Size    int     `json:"size"`
	Length  int     `json:"length"` // of a list
	Preview string  `json:"preview"`
	Picture bool    `json:"picture"`
	Author  string  `json:"author"`
	Age     float64 `json:"age"` // in seconds
	Rate    float64 `json:"rate"`
}

func (s *Server) inspect(query url.Values) (any, error) {
	it, err := s.model.named(query)
	if err != nil {
		return nil, err
	}
	infos, previews, err := describe(it.object)
	if err != nil {
		return nil, err
	}
	result := inspection{Attrs: make([]attrRow, len(infos))}
	for i, info := range infos {
		result.Attrs[i] = attrRow{
			Name: text.Name(info.Name), Type: info.Type.String(), Size: info.Size, Preview: previews[i],
			Picture: isPicture(it.object, info), Age: seconds(lww.Now() - info.Stamp.Time),
		}
		if size := elementSize(info.Type); size != 0 {
			result.Attrs[i].Length = info.Size / size
		}
	}
	var owner uint32
	if node, isNode := it.object.(graph.Node); isNode {
		result.ID = strconv.FormatUint(node.ID(), 10)
		if owner, err = node.Owner(); err != nil {
			return nil, err
		}
	}

	now := lww.Now()
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	for i, info := range infos {
		result.Attrs[i].Author, result.Attrs[i].Rate = s.model.agents.author(info.Stamp), it.meters[info.Name].rate(now)
	}
	if owner != 0 {
		result.Owner = s.model.agents.author(lww.Stamp{Time: now, Agent: owner})
	}
	result.Lossy = s.model.lossy(now)
	return result, nil
}

// describe reads a small object at one instant. It reads a large one an attribute at a time, and so copies no image.
func describe(object graph.Object) (infos []graph.AttrInfo, previews []string, err error) {
	if infos, err = object.List(); err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(infos, func(info graph.AttrInfo) bool { return info.Size > largestCopied }) {
		attrs, err := object.Attrs()
		infos = infos[:0]
		for _, attr := range attrs {
			value := attr.Value()
			infos = append(infos, graph.AttrInfo{Name: attr.Name(), Type: value.Type(), Size: len(value.Bytes()), Stamp: attr.Stamp()})
			previews = append(previews, preview(value))
		}
		return infos, previews, err
	}
	previews = make([]string, len(infos))
	for i, info := range infos {
		if info.Type == graph.String && info.Size > largestEdited {
			previews[i] = "…"
			continue
		}
		err := withValue(object, info, func(value graph.Value) { previews[i] = preview(value) })
		if err != nil && !errors.Is(err, graph.ErrNotFound) && !errors.Is(err, graph.ErrType) { // or it has just gone
			return nil, nil, err
		}
	}
	return infos, previews, nil
}

// attribute finds the attribute that a query names.
func (s *Server) attribute(query url.Values) (graph.Object, graph.AttrInfo, error) {
	it, err := s.model.named(query)
	if err != nil {
		return nil, graph.AttrInfo{}, err
	}
	infos, err := it.object.List()
	if err != nil {
		return nil, graph.AttrInfo{}, err
	}
	name := unquote(query.Get("attr"))
	i := slices.IndexFunc(infos, func(info graph.AttrInfo) bool { return info.Name == name })
	if i < 0 {
		return nil, graph.AttrInfo{}, fmt.Errorf("attribute %q: %w", name, graph.ErrNotFound)
	}
	return it.object, infos[i], nil
}

// wholeText returns a value for editing.
func (s *Server) wholeText(query url.Values) (any, error) {
	object, info, err := s.attribute(query)
	if err != nil {
		return nil, err
	}
	if info.Size > largestEdited {
		return nil, fmt.Errorf("%w: a value above %s is not edited here; use 'shmgraph set'", graph.ErrLimit, text.Size(largestEdited))
	}
	attr, err := object.Attr(info.Name)
	if err != nil {
		return nil, err
	}
	return asText(attr.Value())
}

// mostPlotted is the most elements of a list in one sample.
const mostPlotted = 16

// sample is a number, or neighbouring elements of a list, for a plot.
type sample struct {
	Values  []*float64 `json:"values"` // nil for what is missing, or what JSON cannot hold
	Written float64    `json:"written"`
}

func (s *Server) numbers(query url.Values) (any, error) {
	first, firstErr := numberIn(query, "first")
	count, countErr := numberIn(query, "count")
	object, info, err := s.attribute(query)
	if err := cmp.Or(firstErr, countErr, err); err != nil {
		return nil, err
	}
	if info.Type == graph.String {
		return nil, fmt.Errorf("%w: a string is not a number", graph.ErrType)
	}
	result := sample{make([]*float64, min(count, mostPlotted)), seconds(info.Stamp.Time)}
	err = withValue(object, info, func(value graph.Value) {
		for i := range result.Values {
			if number, ok := asNumber(value, first+uint64(i)); ok && isFinite(number) {
				result.Values[i] = &number
			}
		}
	})
	return result, err
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
