package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
)

func (a *app) recordingCommands() []*cobra.Command {
	return []*cobra.Command{a.recordCommand(), a.replayCommand()}
}

func (a *app) recordCommand() *cobra.Command {
	var options recording.Options
	var length secondsFlag
	var overwrite bool
	period := secondsFlag(time.Millisecond)
	cmd := &cobra.Command{
		Use:   "record FILE",
		Short: "Record the graph as it changes",
		Long: `Store a snapshot of the graph in FILE (- for standard output) and then its changes,
compressed, until interrupted. The agents are neither woken nor held up: where the
recorder falls behind, it marks a gap and catches up. A file that a crash has cut
plays up to the cut.`,
		Example: `  shmgraph record run.recording
  shmgraph record run.recording --seconds 60 --skip-attr cam_rgb --skip-attr cam_depth
  shmgraph record poses.recording --type RT`,
		Args: operandsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" && (a.json || isTerminal(os.Stdout)) {
				return usagef("a recording on standard output needs a pipe or a file there, and no --json")
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			options.Period = time.Duration(period)
			return a.onGraph(func(g *graph.Graph) error {
				r, err := startRecording(g, args[0], overwrite, options)
				if err != nil {
					return advise(err, fs.ErrExist, "Pick another name, or add --force to overwrite it.")
				}
				note("Recording graph %s. Ctrl-C ends.", text.Name(g.Name()))
				waitErr := awaitEndOfRecording(ctx, g, r, time.Duration(length))
				summary, err := r.finish()
				if err != nil || waitErr != nil || args[0] == "-" {
					return errors.Join(err, waitErr)
				}
				return a.print(newRecordingRow(args[0], summary), func() {
					a.line("Recorded %s to %s (%s).", describeSpan(summary), text.Name(args[0]), text.Size(summary.Bytes))
				})
			})
		},
	}
	flags := cmd.Flags()
	flags.Var(&length, "seconds", "stop after this long")
	flags.Lookup("seconds").DefValue = ""
	flags.StringArrayVarP(&options.Nodes, "node", "n", nil, "only the node with this `name`, and its edges (repeatable)")
	flags.StringArrayVarP(&options.Types, "type", "t", nil, "only nodes and edges of this `type` (repeatable)")
	flags.StringArrayVarP(&options.Attrs, "attr", "a", nil, "only this `attribute` (repeatable)")
	flags.StringArrayVar(&options.SkipTypes, "skip-type", nil, "no nodes and edges of this `type` (repeatable)")
	flags.StringArrayVar(&options.SkipAttrs, "skip-attr", nil, "not this `attribute` (repeatable)")
	flags.Var(&period, "period", "the time between looks at the graph")
	flags.BoolVarP(&overwrite, "force", "f", false, "overwrite FILE")
	completeFlag(cmd, "node", a.fromGraph(nodeNames))
	completeFlag(cmd, "type", a.fromGraph(allTypes))
	completeFlag(cmd, "skip-type", a.fromGraph(allTypes))
	completeFlag(cmd, "attr", a.fromGraph(watchedAttrNames))
	completeFlag(cmd, "skip-attr", a.fromGraph(watchedAttrNames))
	return cmd
}

// awaitEndOfRecording also returns once a transient graph has lost its agents, so that it can end as it should.
func awaitEndOfRecording(ctx context.Context, g *graph.Graph, r *fileRecorder, length time.Duration) error {
	var timeUp, patrols <-chan time.Time
	if length != 0 {
		timeUp = time.After(length)
	}
	stats, err := g.Stat()
	if err != nil {
		return err
	}
	if stats.Transient {
		patrols = time.Tick(100 * time.Millisecond)
	}
	for {
		select {
		case <-patrols:
			if agents, err := g.Agents(); err != nil || len(agents) > 1 {
				continue // the recorder meets the same error
			}
			note("The agents of the transient graph have left.")
		case <-ctx.Done():
		case <-timeUp:
		case <-r.Done():
		}
		return nil
	}
}

// fileRecorder records to a file, or to standard output.
type fileRecorder struct {
	*recording.Recorder
	file *syncingFile
}

func startRecording(g *graph.Graph, path string, overwrite bool, options recording.Options) (*fileRecorder, error) {
	file, err := createRecording(g, path, overwrite)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r := &fileRecorder{file: &syncingFile{File: file, onDisk: info.Mode().IsRegular()}}
	if r.Recorder, err = recording.Start(g, r.file, options); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func createRecording(g *graph.Graph, path string, overwrite bool) (*os.File, error) {
	if path == "-" {
		return os.Stdout, nil
	}
	existing, err := os.Stat(path)
	if err != nil || existing.Mode().IsRegular() && !overwrite {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if segment, err := os.Stat(g.Path()); err == nil && os.SameFile(existing, segment) {
		return nil, fmt.Errorf("%s is the graph itself", path)
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
}

func (r *fileRecorder) finish() (recording.Summary, error) {
	summary, err := r.Stop()
	if err = errors.Join(err, r.file.sync(), r.file.Close()); err != nil {
		return summary, fmt.Errorf("the recording ended after %s: %w", seconds(summary.Duration), err)
	}
	warnOfGaps(summary.Gaps)
	return summary, nil
}

// syncingFile bounds what a power cut loses to about a second.
type syncingFile struct {
	*os.File
	onDisk bool
	synced time.Time
}

func (f *syncingFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if err == nil && time.Since(f.synced) >= time.Second {
		err = f.sync()
	}
	return n, err
}

func (f *syncingFile) sync() error {
	if !f.onDisk {
		return nil
	}
	defer func() { f.synced = time.Now() }()
	return f.Sync()
}

type recordingRow struct {
	File    string    `json:"file"`
	Graph   string    `json:"graph"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Steps   int       `json:"steps"`
	Bytes   int64     `json:"bytes"`
	Gaps    []gapRow  `json:"gaps"`
	Cut     bool      `json:"cut"`
}

type gapRow struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

func newRecordingRow(path string, s recording.Summary) recordingRow {
	row := recordingRow{path, s.Graph, s.Started, s.Duration.Seconds(), s.Steps, s.Bytes, []gapRow{}, s.Cut}
	for _, gap := range s.Gaps {
		row.Gaps = append(row.Gaps, gapRow{gap.From.Seconds(), gap.To.Seconds()})
	}
	return row
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func describeSpan(s recording.Summary) string {
	return seconds(s.Duration) + " in " + text.Count(s.Steps, "step")
}

func warnOfGaps(gaps []recording.Gap) {
	var total time.Duration
	for _, gap := range gaps {
		total += gap.To - gap.From
	}
	if len(gaps) != 0 {
		warn(fmt.Sprintf("the recorder fell behind, and may have missed changes in %s of %s in all; 'shmgraph replay FILE --info' lists them",
			text.Count(len(gaps), "gap"), seconds(total)))
	}
}
