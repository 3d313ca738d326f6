package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// largestInEvent is the size in bytes above which an event's JSON gives only a value's size:
// a watcher that encoded every image would fall behind.
const largestInEvent = 4096

type eventRow struct {
	Event      string              `json:"event"`
	Time       time.Time           `json:"time"`
	Agent      uint32              `json:"agent,omitempty"`
	AgentName  string              `json:"agent_name,omitempty"`
	Listed     bool                `json:"listed,omitempty"`
	Node       *nodeRow            `json:"node,omitempty"`
	Edge       *edgeRow            `json:"edge,omitempty"`
	Attributes map[string]*attrRow `json:"attributes,omitempty"` // nil for one that is gone
}

func (a *app) watchCommand() *cobra.Command {
	var filter graph.Filter
	var count uint
	cmd := &cobra.Command{
		Use:   "watch [NODE...]",
		Short: "Print changes as they happen",
		Long: `Print a line for each change, until interrupted. With NODEs, watch only those and
the edges that touch them. Values are read when the line is printed, so they can
be newer than the change. A watcher that falls behind prints "lapped" and then
catches up; it never slows a writer.`,
		Example: `  shmgraph watch
  shmgraph watch base --attr speed
  shmgraph watch --type person --existing --json
  shmgraph watch --agents`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.onGraph(func(g *graph.Graph) error {
				for _, arg := range args {
					node, err := findNode(g, arg)
					if err != nil {
						return err
					}
					filter.Nodes = append(filter.Nodes, node)
				}
				return a.watch(ctx, g, filter, count)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&filter.Types, "type", "t", nil, "only nodes and edges of this `type` (repeatable)")
	flags.StringArrayVarP(&filter.Attrs, "attr", "a", nil, "only changes to this `attribute` (repeatable)")
	flags.BoolVar(&filter.Existing, "existing", false, "begin with what the graph holds now")
	flags.BoolVar(&filter.Agents, "agents", false, "also print agents that join and leave")
	flags.UintVarP(&count, "count", "n", 0, "end after this `number` of events")
	completeFlag(cmd, "type", a.fromGraph(allTypes))
	completeFlag(cmd, "attr", a.fromGraph(watchedAttrNames))
	return cmd
}

func (a *app) watch(ctx context.Context, g *graph.Graph, filter graph.Filter, count uint) (err error) {
	showAgents := filter.Agents
	filter.Agents = true // to learn the authors' names
	watcher, err := g.Watch(filter)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, watcher.Close()) }()
	agents, err := g.Agents()
	if err != nil {
		return err
	}
	names := map[uint32]string{}
	for _, agent := range agents {
		names[agent.ID] = agent.Name
	}
	note("Watching graph %s. Ctrl-C ends.", text.Name(g.Name()))

	for printed := uint(0); count == 0 || printed < count; {
		event, err := watcher.Next(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		if event.Kind == graph.Joined || event.Kind == graph.Left {
			names[event.Author] = event.Name
			if !showAgents {
				continue
			}
		}
		if err := a.printEvent(g, event, names[event.Author]); err != nil {
			return err
		}
		printed++
	}
	return nil
}

func (a *app) printEvent(g *graph.Graph, event graph.Event, author string) error {
	row := eventRow{Event: event.Kind.String(), Time: time.Now(), Agent: event.Author, AgentName: author, Listed: event.Listed}
	if event.Time != 0 {
		row.Time = row.Time.Add(-since(event.Time))
	}
	written := event.Kind == graph.Inserted || event.Kind == graph.Changed
	switch {
	case !written && event.Kind != graph.Deleted:
	case event.IsEdge:
		row.Edge = &edgeRow{nameOf(g, event.From), nameOf(g, event.To), event.Type, event.From, event.To}
	default:
		row.Node = &nodeRow{event.Node.ID(), event.Name, event.Type}
	}
	if written {
		var err error
		if row.Attributes, err = a.currentValues(event); err != nil {
			return err
		}
	}
	err := a.print(row, func() { a.line("%s", row.describe(event.Attrs)) })
	return errors.Join(err, a.out.Flush())
}

// nameOf returns "" for a node that has gone. A deleted edge's handle no longer knows its ends.
func nameOf(g *graph.Graph, id uint64) string {
	node, err := g.NodeByID(id)
	if err != nil {
		return ""
	}
	return node.Name()
}

// currentValues reads the attributes that an event names. They, or their object, may have gone since.
func (a *app) currentValues(event graph.Event) (map[string]*attrRow, error) {
	largest := largestInTable
	if a.json {
		largest = largestInEvent
	}
	infos, err := event.Object().List()
	if err != nil && !errors.Is(err, graph.ErrNotFound) {
		return nil, err
	}
	values := make(map[string]*attrRow, len(event.Attrs))
	for _, name := range event.Attrs {
		values[name] = nil
	}
	for _, info := range infos {
		if _, named := values[info.Name]; !named {
			continue
		}
		if value, err := readAttr(event.Object(), info, largest); err == nil {
			values[info.Name] = &value
		} else if !errors.Is(err, graph.ErrNotFound) {
			return nil, err
		}
	}
	return values, nil
}

func (e eventRow) describe(attrs []string) string {
	agent := fmt.Sprintf("agent %d", e.Agent)
	if e.AgentName != "" {
		agent = fmt.Sprintf("%s (%s)", text.Name(e.AgentName), agent)
	}
	words := []string{e.Time.Format("15:04:05.000"), fmt.Sprintf("%-8s", e.Event)}
	switch {
	case e.Node != nil:
		words = append(words, e.Node.String())
	case e.Edge != nil:
		words = append(words, e.Edge.String())
	case e.Event == graph.Lapped.String():
		return strings.Join(append(words, "some changes were missed; the current state follows"), "  ")
	default:
		return strings.Join(append(words, agent), "  ")
	}
	for _, name := range slices.Sorted(slices.Values(attrs)) {
		if value, named := e.Attributes[name]; value != nil {
			words = append(words, text.Name(name)+"="+value.text)
		} else if named {
			words = append(words, text.Name(name)+"=<gone>")
		}
	}
	if e.Listed {
		words = append(words, "(listed)")
	} else if e.Agent != 0 {
		words = append(words, "by "+agent)
	}
	return strings.Join(words, "  ")
}
