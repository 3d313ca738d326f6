package viewer

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/shmgraph/shmgraph/graph"
)

const (
	mostConflicts = 100
	// mostInSide bounds the attributes that are shown of one commit.
	mostInSide = 50
)

type conflictRow struct {
	ID    string    `json:"id"`
	Kind  string    `json:"kind"`
	Name  string    `json:"name"`
	To    string    `json:"to,omitempty"`
	Type  string    `json:"type"`
	Lost  sideRow   `json:"lost"`
	Shown []sideRow `json:"shown"`
}

type sideRow struct {
	Host   string     `json:"host"`
	Author uint32     `json:"author"`
	Type   string     `json:"type,omitempty"` // of the node, if the commit inserted it
	Values []valueRow `json:"values"`
	More   int        `json:"more"`
	Read   []string   `json:"read"`
}

type valueRow struct {
	Name    string `json:"name"`
	Preview string `json:"preview"`
}

func conflictRows(all []graph.Conflict) []conflictRow {
	rows := make([]conflictRow, min(len(all), mostConflicts))
	for i, c := range all[:len(rows)] {
		rows[i] = conflictRow{strconv.FormatUint(c.ID, 10), c.Kind.String(), label(c.Name), "", label(c.Type), newSideRow(c.Lost), []sideRow{}}
		if c.IsEdge {
			rows[i].To = label(c.To)
		}
		for _, side := range c.Shown {
			rows[i].Shown = append(rows[i].Shown, newSideRow(side))
		}
	}
	return rows
}

func newSideRow(side graph.Side) sideRow {
	row := sideRow{Host: label(side.Site.Host), Author: side.Author, Values: []valueRow{}, Read: []string{}}
	if side.Type != "" {
		row.Type = label(side.Type)
	}
	for _, attr := range side.Values[:min(len(side.Values), mostInSide)] {
		row.Values = append(row.Values, valueRow{label(attr.Name()), preview(attr.Value())})
	}
	for _, name := range side.Removed[:min(len(side.Removed), mostInSide)] {
		row.Values = append(row.Values, valueRow{label(name), "(removed)"})
	}
	for _, name := range side.Read[:min(len(side.Read), mostInSide)] {
		row.Read = append(row.Read, label(name))
	}
	row.More = len(side.Values) + len(side.Removed) - len(row.Values)
	return row
}

func (s *Server) conflicts(url.Values) (any, error) {
	c, err := s.census()
	return c.firstConflicts, err
}

func (s *Server) resolve(id string, resolver graph.Resolver) error {
	number, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return fmt.Errorf("%w: %q is not the id of a conflict", graph.ErrInvalid, id)
	}
	defer s.taker.expire()
	return s.g.Resolve(number, resolver)
}
