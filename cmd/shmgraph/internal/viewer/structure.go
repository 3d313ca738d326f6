package viewer

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
)

// structure is the nodes and edges that have come and gone since a version, or else all of them.
type structure struct {
	Version uint64    `json:"version"`
	Whole   bool      `json:"whole"`
	Nodes   []nodeRow `json:"nodes"`
	Edges   []edgeRow `json:"edges"`
	Deleted []uint64  `json:"deleted"`
}

type nodeRow struct {
	Key  uint64 `json:"key"`
	Name string `json:"name"`
	Type string `json:"type"`
}

type edgeRow struct {
	Key  uint64 `json:"key"`
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	Type string `json:"type"`
}

func (s *Server) structure(query url.Values) (any, error) {
	since, err := numberIn(query, "since")
	if err != nil {
		return nil, err
	}
	result, items := s.model.structureSince(since)
	slices.SortFunc(items, func(a, b *item) int { return cmp.Compare(a.key, b.key) })
	for _, it := range items {
		if it.from == nil {
			result.Nodes = append(result.Nodes, nodeRow{it.key, label(it.name), label(it.typ)})
		} else {
			result.Edges = append(result.Edges, edgeRow{it.key, it.from.key, it.to.key, label(it.typ)})
		}
	}
	return result, nil
}

// structureSince leaves the rows of the items that have come to its caller, who needs no lock for them.
func (m *model) structureSince(since uint64) (result structure, come []*item) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result = structure{Version: m.births.added, Nodes: []nodeRow{}, Edges: []edgeRow{}, Deleted: []uint64{}}
	if result.Whole = since == 0 || since < m.births.oldest() || since > m.births.added; result.Whole {
		return result, slices.Collect(maps.Values(m.byKey))
	}
	for number := since; number < m.births.added; number++ {
		if it := m.births.at(number); it.deleted {
			result.Deleted = append(result.Deleted, it.key)
		} else {
			come = append(come, it)
		}
	}
	return result, come
}
