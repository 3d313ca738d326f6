package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/mvreg"
)

type siteRow struct {
	Host string       `json:"host"`
	Site mvreg.SiteID `json:"site,string"`
}

func newSiteRow(site graph.Site) siteRow { return siteRow{site.Host, site.ID} }

// name stands in the site's id for a host that is not known.
func (s siteRow) name() string {
	if s.Host == "" {
		return fmt.Sprint("site ", s.Site)
	}
	return text.Name(s.Host)
}

type sideRow struct {
	siteRow
	Agent      uint32             `json:"agent"`
	Type       string             `json:"type,omitempty"`
	Attributes map[string]attrRow `json:"attributes"`
	Removed    []string           `json:"removed,omitempty"`
	Read       []string           `json:"read,omitempty"`
}

type conflictRow struct {
	ID    uint64    `json:"id"`
	Kind  string    `json:"kind"`
	Node  string    `json:"node,omitempty"`
	From  string    `json:"from,omitempty"`
	To    string    `json:"to,omitempty"`
	Type  string    `json:"type"`
	Lost  sideRow   `json:"lost"`
	Shown []sideRow `json:"shown"`
}

// attrRows leaves out large values, unless they are for JSON.
func (a *app) attrRows(attrs []graph.Attr) (rows map[string]attrRow, err error) {
	rows = map[string]attrRow{}
	for _, attr := range attrs {
		value, stamp := attr.Value(), attr.Stamp()
		if size := len(value.Bytes()); size > largestInTable && !a.json {
			rows[attr.Name()] = sizeOnly(value.Type(), size, stamp)
		} else if rows[attr.Name()], err = newAttrRow(attr); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// describeAttrs returns ATTR=VALUE for each, by name.
func describeAttrs(attrs map[string]attrRow) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		words = append(words, text.Name(name)+"="+attrs[name].text)
	}
	return words
}

func (a *app) newConflictRow(c graph.Conflict) (conflictRow, error) {
	sides := []sideRow{}
	for _, side := range append([]graph.Side{c.Lost}, c.Shown...) {
		attrs, err := a.attrRows(side.Values)
		if err != nil {
			return conflictRow{}, err
		}
		sides = append(sides, sideRow{newSiteRow(side.Site), side.Author, side.Type, attrs, side.Removed, side.Read})
	}
	row := conflictRow{ID: c.ID, Kind: c.Kind.String(), Node: c.Name, To: c.To, Type: c.Type, Lost: sides[0], Shown: sides[1:]}
	if c.IsEdge {
		row.Node, row.From = "", c.Name
	}
	return row, nil
}

func (s sideRow) cells(role string) []string {
	words := describeAttrs(s.Attributes)
	if s.Type != "" {
		words = slices.Insert(words, 0, "inserted as "+text.Name(s.Type))
	}
	for _, name := range s.Removed {
		words = append(words, text.Name(name)+"=<gone>")
	}
	for _, name := range s.Read {
		if _, written := s.Attributes[name]; !written && !slices.Contains(s.Removed, name) {
			words = append(words, "(read "+text.Name(name)+")")
		}
	}
	if len(words) == 0 {
		words = []string{map[string]string{"shown": "deleted", "lost": "inserted"}[role]}
	}
	return []string{"  " + role, s.name(), fmt.Sprint("agent ", s.Agent), strings.Join(words, "  ")}
}

func (a *app) printConflict(c conflictRow) {
	subject := nodeRow{Name: c.Node, Type: c.Type}.String()
	if c.Node == "" {
		subject = edgeRow{From: c.From, To: c.To, Type: c.Type}.String()
	}
	a.line("%d  %s  %s", c.ID, c.Kind, subject)
	var lines [][]string
	for _, side := range c.Shown {
		lines = append(lines, side.cells("shown"))
	}
	printTable(a, "", append(lines, c.Lost.cells("lost")), slices.Clone)
}

func (a *app) conflictsCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "conflicts",
		Short: "List the writes that lost to concurrent ones of other hosts",
		Long: `List the open conflicts. Each has an id, which is the same on every host, a write
that is lost, and what is shown in its place. The kinds are:

  fork       concurrent writes of the same attributes
  stale      a transaction decided on what another host had changed
  overtaken  a write to what another host had deleted
  orphaned   an edge to a node that another host had deleted
  retyped    one name inserted with two types

A conflict stays until 'shmgraph resolve' settles it, or its attributes are
written again.`,
		Example: `  shmgraph conflicts
  shmgraph conflicts --watch --json
  shmgraph conflicts quarantine`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !watch {
				return a.onGraph(a.listConflicts)
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.onGraph(func(g *graph.Graph) error { return a.watchConflicts(ctx, g) })
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "go on, and print each new conflict")
	cmd.AddCommand(a.quarantineCommand())
	return cmd
}

func (a *app) listConflicts(g *graph.Graph) error {
	conflicts, err := g.Conflicts()
	if err != nil {
		return err
	}
	rows := make([]conflictRow, len(conflicts))
	for i, c := range conflicts {
		if rows[i], err = a.newConflictRow(c); err != nil {
			return err
		}
	}
	return a.print(rows, func() {
		if len(rows) == 0 {
			note("No conflicts in graph %s.", text.Name(g.Name()))
		}
		for _, row := range rows {
			a.printConflict(row)
		}
	})
}

func (a *app) watchConflicts(ctx context.Context, g *graph.Graph) error {
	note("Watching the conflicts of graph %s. Ctrl-C ends.", text.Name(g.Name()))
	for c, err := range g.WatchConflicts(ctx) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		row, err := a.newConflictRow(c)
		if err != nil {
			return err
		}
		if err := errors.Join(a.print(row, func() { a.printConflict(row) }), a.out.Flush()); err != nil {
			return err
		}
	}
	return nil
}

type quarantinedRow struct {
	siteRow
	Reason string `json:"reason"`
	Bytes  int    `json:"bytes"`
	Start  []byte `json:"base64"`
}

func (a *app) quarantineCommand() *cobra.Command {
	var empty bool
	cmd := a.reporting(&cobra.Command{
		Use:   "quarantine",
		Short: "List what came from other hosts and was refused",
		Long: `List the latest 256 rows that came from other hosts and were refused, oldest first.
--json has the first 4 KiB of each.`,
	}, func(g *graph.Graph) error {
		if empty {
			return g.ClearQuarantine()
		}
		return a.listQuarantine(g)
	})
	cmd.Example = "  shmgraph conflicts quarantine\n  shmgraph conflicts quarantine --clear"
	cmd.Flags().BoolVar(&empty, "clear", false, "empty the quarantine")
	return cmd
}

func (a *app) listQuarantine(g *graph.Graph) error {
	quarantined, err := g.Quarantine()
	if err != nil {
		return err
	}
	rows := []quarantinedRow{}
	for _, q := range quarantined {
		rows = append(rows, quarantinedRow{newSiteRow(q.From), q.Reason, q.Size, q.Data})
	}
	return a.print(rows, func() {
		if len(rows) == 0 {
			note("The quarantine of graph %s is empty.", text.Name(g.Name()))
		}
		printTable(a, "FROM BYTES REASON", rows, func(q quarantinedRow) []string {
			from := "-" // it could not be decoded
			if q.Site != 0 {
				from = q.name()
			}
			return []string{from, strconv.Itoa(q.Bytes), text.Escape(q.Reason)}
		})
	})
}
