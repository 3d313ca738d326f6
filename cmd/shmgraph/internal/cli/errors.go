package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

const (
	statusFailed = 1
	statusUsage  = 2
)

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// fixableError carries advice that only the command that failed can give.
type fixableError struct {
	error
	fix string
}

func (e fixableError) Unwrap() error { return e.error }

// advise attaches fix to err if err has the given cause.
func advise(err, cause error, fix string) error {
	if errors.Is(err, cause) {
		return fixableError{err, fix}
	}
	return err
}

// generalFixes holds the advice that is right whichever command met the error.
var generalFixes = []struct {
	cause error
	fix   string
}{
	{graph.ErrNoGraph, "'shmgraph graphs' lists the graphs, and --graph picks one. 'shmgraph load FILE' or 'shmgraph node add' creates one."},
	{graph.ErrFull, "Delete nodes or large values, free space in the graph's directory, or create the graph with a larger --max-size."},
	{graph.ErrConflict, "Other agents kept changing the same data. Run the command again."},
	{graph.ErrDamaged, "Stop the graph's agents, then run 'shmgraph destroy' and 'shmgraph restore FILE'."},
	{graph.ErrUnlinked, "The graph was destroyed, or its file removed. Create it again and restart its agents."},
	{graph.ErrRevoked, "The graph had no room to keep old values for this reader. Run the command again when it has more."},
	{graph.ErrNotOwner, "Write it on that host. 'shmgraph rules' lists who owns what."},
	{graph.ErrRefused, "For another user's graph, name its group with --group. Otherwise pick another --graph or --dir."},
}

// exitStatus reports err, if any, with its fix.
func exitStatus(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	warn(err.Error())
	if errors.As(err, new(usageError)) {
		if !cmd.HasSubCommands() {
			note("Usage: %s", cmd.UseLine())
		}
		note("Run '%s --help' for examples.", cmd.CommandPath())
		return statusUsage
	}
	if fix := fixFor(err); fix != "" {
		note("%s", fix)
	}
	return statusFailed
}

func fixFor(err error) string {
	if fixable, ok := errors.AsType[fixableError](err); ok {
		return fixable.fix
	}
	for _, general := range generalFixes {
		if errors.Is(err, general.cause) {
			return general.fix
		}
	}
	return ""
}

func warn(message string) {
	note("shmgraph: %s", strings.TrimSpace(message))
}

// note writes to standard error, which carries everything that is not the command's data.
func note(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(os.Stderr, text.Escape(strings.ReplaceAll(line, "\t", "  ")))
	}
}
