package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
)

type replayFlags struct {
	speed                speedFlag
	from, until          instantFlag
	replace, merge, info bool
}

func (a *app) replayCommand() *cobra.Command {
	f := replayFlags{speed: 1, until: instantFlag(recording.End)}
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Play a recording into the graph",
		Long: `Play a file (- for standard input) that 'shmgraph record' wrote, while other agents
watch. This creates the graph if there is none, and leaves it as it was at the
time reached. Times count from the start of the recording.`,
		Example: `  shmgraph replay run.recording --graph review
  shmgraph replay run.recording --replace --from 40 --speed 0.25
  shmgraph replay run.recording --replace --until 42.5 --speed max
  shmgraph replay run.recording --info`,
		Args: operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.replace && f.merge {
				return usagef("--replace and --merge exclude each other")
			}
			if f.from > f.until {
				return usagef("--from is later than --until")
			}
			file, err := openInput(args[0])
			if err != nil {
				return err
			}
			defer closeInput(file)
			if f.info {
				err = a.describeRecording(args[0], file)
			} else {
				err = a.replay(cmd.Context(), args[0], file, f)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", file.Name(), err)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.speed, "speed", "a multiple of real time, or max")
	flags.Var(&f.from, "from", "get to this time without waiting")
	flags.Var(&f.until, "until", "stop at this time")
	flags.BoolVar(&f.replace, "replace", false, "discard what the graph holds")
	flags.BoolVar(&f.merge, "merge", false, "keep what the graph holds, and play over it")
	flags.BoolVar(&f.info, "info", false, "verify and describe FILE, and play nothing")
	a.addCreationFlags(cmd)
	return cmd
}

func (f replayFlags) mode() recording.Mode {
	switch {
	case f.replace:
		return recording.Replace
	case f.merge:
		return recording.Merge
	}
	return recording.IntoEmpty
}

func (a *app) replay(ctx context.Context, path string, input io.Reader, f replayFlags) error {
	player, err := recording.Open(input)
	if err != nil {
		return advise(err, recording.ErrNotRecording, "'shmgraph restore' reads snapshots, and 'shmgraph load' DSR's JSON.")
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	// A new graph appears with the snapshot, and not at all if that fails.
	err = a.onGraphOrNew(ctx, func(_ context.Context, g *graph.Graph) error { return player.Begin(g, f.mode()) })
	if err != nil {
		return advise(err, graph.ErrExists, "Add --replace to discard what the graph holds or --merge to keep it, or pick another --graph.")
	}
	if err := a.onGraph(func(g *graph.Graph) error { return play(ctx, g, player, f) }); err != nil {
		return err
	}
	summary, clashes := player.Summary(), player.Clashes()
	if warnOfGaps(summary.Gaps); summary.Cut && player.Ended() {
		warn("the file is cut short after " + seconds(summary.Duration))
	}
	if clashes.Renumbered != 0 {
		warn(text.Count(clashes.Renumbered, "node") + " got another id, as the recorded one was taken")
	}
	if clashes.Skipped != 0 {
		warn("skipped " + text.Count(clashes.Skipped, "change") + " to what other agents had deleted")
	}
	return a.print(newRecordingRow(path, summary), func() {
		a.line("Replayed %s into graph %s.", describeSpan(summary), text.Name(a.settings.Name))
	})
}

func play(ctx context.Context, g *graph.Graph, player *recording.Player, f replayFlags) error {
	err := player.Play(ctx, g, time.Duration(f.from), recording.FullSpeed)
	if err == nil {
		err = player.Play(ctx, g, time.Duration(f.until), float64(f.speed))
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return nil
	}
	return fmt.Errorf("the replay stopped at %s, where it leaves the graph: %w", seconds(player.Position()), err)
}

func (a *app) describeRecording(path string, input io.Reader) error {
	var s recording.Summary
	err := withProgress("Checking", unknownSize, func(p *progress) (err error) {
		s, err = recording.Inspect(io.TeeReader(input, p))
		return err
	})
	if err != nil && !s.Started.IsZero() {
		return fmt.Errorf("only the first %s can be played: %w", seconds(s.Duration), err)
	}
	if err != nil {
		return err
	}
	return a.print(newRecordingRow(path, s), func() {
		ending := "whole"
		if s.Cut {
			ending = "cut short"
		}
		fields := [][2]string{
			{"graph", text.Name(s.Graph)}, {"started", s.Started.Format(time.DateTime)}, {"length", describeSpan(s)},
			{"file", text.Size(s.Bytes) + ", " + ending},
		}
		for _, gap := range s.Gaps {
			fields = append(fields, [2]string{"gap", seconds(gap.From) + " to " + seconds(gap.To)})
		}
		a.printFields(fields...)
	})
}

// speedFlag is a multiple of real time.
type speedFlag float64

func (*speedFlag) Type() string { return "factor" }

func (s *speedFlag) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }

func (s *speedFlag) Set(arg string) error {
	speed, err := strconv.ParseFloat(arg, 64)
	if arg == "max" || err == nil && speed == 0 {
		speed, err = recording.FullSpeed, nil
	}
	if err != nil || !(speed > 0) {
		return errors.New("want a positive number, or max")
	}
	*s = speedFlag(speed)
	return nil
}

// instantFlag is a secondsFlag that may be 0.
type instantFlag time.Duration

func (*instantFlag) Type() string { return "seconds" }

func (*instantFlag) String() string { return "" }

func (t *instantFlag) Set(arg string) error {
	if zero, err := strconv.ParseFloat(arg, 64); err == nil && zero == 0 || arg == "0s" {
		*t = 0
		return nil
	}
	return (*secondsFlag)(t).Set(arg)
}
