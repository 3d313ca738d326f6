package cli

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// shortHash is how many digits of a version's hash a table shows.
const shortHash = 12

type versionRow struct {
	Hash string `json:"sha256"`
	siteRow
	Seen       time.Time          `json:"seen"`
	Type       string             `json:"type"`
	Attributes map[string]attrRow `json:"attributes"`
}

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history NODE",
		Short: "List every version of an archived node",
		Long: `List every state that a node of an archived type has had on any host, even if it
lost a conflict or the node was deleted. They are in the order in which this host
learnt of them. 'shmgraph rules add archived TYPE' archives a type from then on.`,
		Example:           "  shmgraph history task\n  shmgraph history task --json",
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.onGraph(func(g *graph.Graph) error { return a.printHistory(g, args[0]) })
		},
	}
}

func (a *app) printHistory(g *graph.Graph, name string) error {
	versions, err := g.History(name)
	var node graph.Node
	if err == nil && len(versions) == 0 { // name may be an id, or a mistake
		if node, err = findNode(g, name); err == nil {
			versions, err = g.History(node.Name())
		}
	}
	if err != nil {
		return err
	}
	rows := []versionRow{}
	for _, version := range versions {
		attrs, err := a.attrRows(version.Attrs)
		if err != nil {
			return fmt.Errorf("version %.6x: %w", version.Hash, err)
		}
		rows = append(rows, versionRow{hex.EncodeToString(version.Hash[:]), newSiteRow(version.Site), version.Seen, version.Type, attrs})
	}
	return a.print(rows, func() {
		if len(rows) == 0 {
			note("%s has no history. 'shmgraph rules add archived %s' keeps the versions that follow.", text.Name(node.Name()), text.Name(node.Type()))
		}
		printTable(a, "VERSION SEEN HOST TYPE ATTRIBUTES", rows, func(v versionRow) []string {
			return []string{v.Hash[:shortHash], v.Seen.Format(time.DateTime), v.name(), text.Name(v.Type), strings.Join(describeAttrs(v.Attributes), "  ")}
		})
	})
}
