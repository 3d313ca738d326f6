package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

type frameRow struct {
	ID          uint64     `json:"id,string"`
	Name        string     `json:"name"`
	Type        string     `json:"type"`
	Parent      *string    `json:"parent"`
	Depth       int        `json:"depth"`
	Translation *rt.Vector `json:"translation,omitempty"`
	Angles      *rt.Angles `json:"rotation_euler_xyz,omitempty"`
	Time        time.Time  `json:"time,omitzero"`
	Static      bool       `json:"static,omitempty"`
	Problem     string     `json:"problem,omitempty"`
}

func (a *app) treeCommand() *cobra.Command {
	var edgeType string
	var check, repair bool
	cmd := &cobra.Command{
		Use:   "tree [NODE]",
		Short: "Print the tree of frames",
		Long: `Print the frames that RT edges join, or those under NODE, each with its newest pose
under its parent. The edges decide, whatever the attributes "parent" and "level" say.`,
		Example: `  shmgraph tree
  shmgraph tree base --json
  shmgraph tree --repair`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			if (check || repair) && len(args) != 0 {
				return usagef("--check and --repair are for the whole tree, and take no NODE")
			}
			return a.onGraph(func(g *graph.Graph) error {
				tree := rt.NewOver(g, edgeType)
				if check || repair {
					return a.checkTree(tree, repair)
				}
				var rows []frameRow
				if err := g.View(func(tx *graph.Tx) (err error) {
					rows, err = frameRows(tree.In(tx), tx, args)
					return err
				}); err != nil {
					return err
				}
				return a.print(rows, func() { a.printTree(rows) })
			})
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, `list loops, second parents and wrong "parent" and "level" attributes, and fail if there are any`)
	cmd.Flags().BoolVar(&repair, "repair", false, "mend those that can be, and fail if any are left")
	a.addEdgeTypeFlag(cmd, &edgeType)
	return cmd
}

func frameRows(tree *rt.Tree, tx *graph.Tx, args []string) ([]frameRow, error) {
	frames, err := tree.Frames()
	if err != nil {
		return nil, err
	}
	if len(args) != 0 {
		top, err := findNode(tx, args[0])
		if err != nil {
			return nil, err
		}
		frames = subtree(frames, top)
	}
	rows := make([]frameRow, len(frames))
	for i, f := range frames {
		row, problem := &rows[i], f.Problem
		*row = frameRow{ID: f.Node.ID(), Name: f.Node.Name(), Type: f.Node.Type(), Depth: f.Depth}
		if f.Depth > 0 {
			row.Parent = new(f.Parent.Name())
			var pose rt.Pose
			if pose, _, problem = tree.Pose(f.Node, rt.Query{}); problem == nil {
				row.Translation, row.Angles, row.Time, row.Static = &pose.Translation, &pose.Angles, pose.Time.UTC(), pose.Static
			} else if !errors.Is(problem, rt.ErrNoPose) {
				return nil, problem
			}
		}
		if problem != nil {
			row.Problem = problem.Error()
		}
	}
	return rows, nil
}

func subtree(frames []rt.Frame, top graph.Node) []rt.Frame {
	start := slices.IndexFunc(frames, func(f rt.Frame) bool { return f.Node.ID() == top.ID() })
	if start < 0 {
		return []rt.Frame{{Node: top}}
	}
	end := start + 1
	for end < len(frames) && frames[end].Depth > frames[start].Depth {
		end++
	}
	return frames[start:end]
}

// branches returns what stands before each row's name.
func branches(rows []frameRow) []string {
	// Deeper than this a row gives its depth as a number, so that a long chain's output is not its square.
	const maxDrawn = 32
	drawn := make([]string, len(rows))
	var continues [maxDrawn + 1]bool // by depth: whether a later row is a sibling of the one met there
	for i, row := range slices.Backward(rows) {
		depth := row.Depth - rows[0].Depth
		if depth > maxDrawn {
			drawn[i] = fmt.Sprintf("[depth %d] ", row.Depth)
			continue
		}
		for level := 1; level <= depth; level++ {
			pieces := [2]string{"    ", "│   "}
			if level == depth {
				pieces = [2]string{"└── ", "├── "}
			}
			if continues[level] {
				drawn[i] += pieces[1]
			} else {
				drawn[i] += pieces[0]
			}
		}
		continues[depth] = true
		clear(continues[depth+1:])
	}
	return drawn
}

func (a *app) printTree(rows []frameRow) {
	lines := make([][]string, len(rows))
	for i, branch := range branches(rows) {
		row := rows[i]
		lines[i] = []string{branch + text.Name(row.Name), text.Name(row.Type), "-", "-", "-"}
		if row.Translation != nil {
			copy(lines[i][2:], []string{decimals(row.Translation[:], " "), decimals(row.Angles[:], " "), poseTime(row)})
		}
	}
	printTable(a, "FRAME TYPE TRANSLATION ANGLES TIME", lines, func(line []string) []string { return line })
	for _, row := range rows {
		if row.Problem != "" {
			warn(row.Problem)
		}
	}
}

func poseTime(row frameRow) string {
	switch {
	case row.Static:
		return "static"
	case row.Time.IsZero():
		return "-"
	}
	return row.Time.Format(time.RFC3339Nano)
}

func (a *app) checkTree(tree *rt.Tree, repair bool) (err error) {
	var repaired []string
	if repair {
		if repaired, err = tree.Repair(); err != nil {
			return err
		}
	}
	left, err := tree.Check()
	if err != nil {
		return err
	}
	sorted := slices.Sorted(slices.Values(left))
	repaired = slices.DeleteFunc(repaired, func(problem string) bool {
		_, remains := slices.BinarySearch(sorted, problem)
		return remains
	})
	err = a.print(map[string][]string{"problems": append([]string{}, left...), "repaired": append([]string{}, repaired...)}, func() {
		for _, problem := range repaired {
			a.line("repaired: %s", text.Escape(problem))
		}
		for _, problem := range left {
			a.line("%s", text.Escape(problem))
		}
	})
	if err != nil || len(left) == 0 {
		return err
	}
	return fixableError{
		errors.New("the tree has " + text.Count(len(left), "problem")),
		"'shmgraph tree --repair' mends attributes. For a loop or two parents, remove an edge with 'shmgraph edge rm'.",
	}
}
