package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

func (a *app) frameCommands() []*cobra.Command {
	return []*cobra.Command{a.tfCommand(), a.treeCommand()}
}

func (a *app) addEdgeTypeFlag(cmd *cobra.Command, edgeType *string) {
	cmd.Flags().StringVar(edgeType, "edge-type", rt.EdgeType, "`type` of the edges that join frames")
	completeFlag(cmd, "edge-type", a.fromGraph(edgeTypes))
}

// momentFlag is a time, given in RFC 3339 or in seconds since 1970.
type momentFlag time.Time

func (*momentFlag) Type() string { return "time" }

func (m *momentFlag) String() string {
	if time.Time(*m).IsZero() {
		return ""
	}
	return time.Time(*m).Format(time.RFC3339Nano)
}

func (m *momentFlag) Set(arg string) error {
	moment, err := time.Parse(time.RFC3339, arg)
	// A Duration keeps decimals exactly, which a float would not.
	if seconds, notSeconds := time.ParseDuration(arg + "s"); notSeconds == nil && strings.Trim(arg, "0123456789.") == "" {
		moment, err = time.Unix(0, 0).Add(seconds), nil
	}
	if err != nil || moment.Unix() < 0 {
		return errors.New("want seconds since 1970, such as 1778853545.4, or a time such as 2026-05-15T13:59:05.4Z")
	}
	*m = momentFlag(moment)
	return nil
}

type transformRow struct {
	Dest        string        `json:"dest"`
	Orig        string        `json:"orig"`
	Matrix      [4][4]float64 `json:"matrix"`
	Translation rt.Vector     `json:"translation"`
	Angles      rt.Angles     `json:"rotation_euler_xyz"`
	Quaternion  [4]float64    `json:"quaternion_xyzw"`
	Point       *rt.Vector    `json:"point,omitempty"`
	Outcome     string        `json:"outcome"`
	GapMillis   int64         `json:"gap_ms"`
}

type tfOptions struct {
	edgeType string
	at       momentFlag
	nearest  bool
	point    []float64
}

func (a *app) tfCommand() *cobra.Command {
	var o tfOptions
	cmd := &cobra.Command{
		Use:   "tf DEST ORIG",
		Short: "Print the transform between two frames",
		Long: `Print the transform that takes coordinates in ORIG to coordinates in DEST, which is
also the pose of ORIG as DEST sees it. The angles are a, b, c for Rx(a) Ry(b) Rz(c).`,
		Example: `  shmgraph tf room camera
  shmgraph tf room camera --point 0,2,0
  shmgraph tf room base --at 1778853545.4 --json`,
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeOperands(nodeNames, nodeNames, nil),
		RunE: func(_ *cobra.Command, args []string) error {
			if o.point != nil && (len(o.point) != 3 || !(math.Abs(o.point[0])+math.Abs(o.point[1])+math.Abs(o.point[2]) <= math.MaxFloat32)) {
				return usagef("--point takes three finite numbers, such as 0,2,0")
			}
			return a.onGraph(func(g *graph.Graph) error {
				return g.View(func(tx *graph.Tx) error { return a.tf(rt.NewOver(g, o.edgeType).In(tx), tx, args, &o) })
			})
		},
	}
	cmd.Flags().Var(&o.at, "at", "interpolate to this time, in seconds since 1970 or RFC 3339 (default: the newest poses)")
	cmd.Flags().BoolVar(&o.nearest, "nearest", false, "with --at, take the nearest poses")
	cmd.Flags().Float64SliceVar(&o.point, "point", nil, "also transform the point `x,y,z`")
	a.addEdgeTypeFlag(cmd, &o.edgeType)
	return cmd
}

func (a *app) tf(tree *rt.Tree, tx *graph.Tx, args []string, o *tfOptions) error {
	dest, orig, err := findEnds(tx, args)
	if err != nil {
		return err
	}
	query := rt.At(time.Time(o.at))
	if o.nearest {
		query.Sampling = rt.Nearest
	}
	m, fit, err := tree.TransformAt(dest, orig, query)
	if err != nil {
		return advise(err, graph.ErrNotFound, "'shmgraph tree' shows the frames and how they are joined.")
	}
	q := m.Quaternion()
	row := transformRow{
		Dest: dest.Name(), Orig: orig.Name(), Matrix: m.Rows(), Translation: m.Translation(), Angles: m.Angles(),
		Quaternion: [4]float64{q.X, q.Y, q.Z, q.W}, Outcome: fit.Outcome.String(), GapMillis: fit.Gap.Milliseconds(),
	}
	if o.point != nil {
		row.Point = new(m.Point(rt.Vector(o.point)))
	}
	if fit.Clamped() {
		warn("the time is outside the history of " + text.Count(fit.ClampedEdges, "edge") + ", by up to " + text.Duration(fit.Gap.Abs()))
	}
	return a.print(row, func() {
		fields := [][2]string{
			{"translation", decimals(row.Translation[:], " ")},
			{"angles xyz", decimals(row.Angles[:], " ")},
			{"quaternion xyzw", decimals(row.Quaternion[:], " ")},
		}
		if row.Point != nil {
			fields = append(fields, [2]string{"point", decimals(row.Point[:], " ")})
		}
		for i, label := range [...]string{"matrix", "", "", ""} {
			fields = append(fields, [2]string{label, decimals(row.Matrix[i][:], "\t")})
		}
		a.printFields(fields...)
	})
}

// decimals rounds numbers to six places, or fewer if a float32 holds no more.
func decimals(numbers []float64, separator string) string {
	words := make([]string, len(numbers))
	for i, x := range numbers {
		words[i] = strconv.FormatFloat(math.Round(x*1e6)/1e6+0, 'f', -1, 32) // adding 0 clears the sign of -0
	}
	return strings.Join(words, separator)
}
