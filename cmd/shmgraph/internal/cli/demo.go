package cli

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/demo"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
)

const demoAgentVerb = "demo-agent"

func (a *app) demoCommand() *cobra.Command {
	duration := secondsFlag(6 * time.Second)
	var view bool
	var recordTo string
	var viewing viewFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch four agent processes share a graph",
		Long: `Start four agent processes (base, camera, tracker, planner) that collect cups in
a simulated room, and show what they exchange and how fast. They use a graph of
their own, which goes when they do.`,
		Example: `  shmgraph demo
  shmgraph demo --seconds 60
  shmgraph demo --view
  shmgraph demo --record demo.recording`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			self, err := os.Executable()
			if err != nil {
				return err
			}
			out := io.Writer(os.Stdout)
			if a.json {
				out = io.Discard
			}
			var companions []demo.Companion
			if view {
				companions = append(companions, func(g *graph.Graph) (func() error, error) { return a.startViewer(ctx, g, viewing) })
				if !cmd.Flags().Changed("seconds") {
					duration = 0
				}
			}
			if recordTo == "-" {
				return usagef("--record needs a file, since the demo writes to standard output")
			}
			if recordTo != "" {
				companions = append(companions, recordingCompanion(recordTo))
			}
			result, err := demo.Run(ctx, demo.Options{
				Companions: companions,
				Dir:        a.settings.Dir,
				Duration:   time.Duration(duration),
				Out:        out,
				AgentCommand: func(graphName, role string) []string {
					return []string{self, demoAgentVerb, role, "--graph", graphName, "--dir", a.settings.Dir}
				},
			})
			if err != nil {
				err = advise(err, graph.ErrFull, "The demo needs 32 MiB. Free some space, or pick another directory with --dir.")
				return advise(err, fs.ErrNotExist, createTheDirectory)
			}
			return a.print(result, func() {})
		},
	}
	cmd.Flags().Var(&duration, "seconds", "how long the robot runs")
	cmd.Flags().BoolVar(&view, "view", false, "show the demo in a web browser too, until Ctrl-C")
	cmd.Flags().StringVar(&recordTo, "record", "", "record the demo to this new `file`, for 'shmgraph replay'")
	viewing.addListen(cmd)
	return cmd
}

func recordingCompanion(path string) demo.Companion {
	return func(g *graph.Graph) (func() error, error) {
		r, err := startRecording(g, path, false, recording.Options{})
		return func() error {
			_, err := r.finish()
			return err
		}, err
	}
}

// demoAgentCommand is how the demo starts its agents.
func (a *app) demoAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    demoAgentVerb + " ROLE",
		Hidden: true,
		Args:   operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return demo.RunAgent(ctx, a.settings, args[0], os.Stdin)
		},
	}
}
