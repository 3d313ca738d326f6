package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// reporting completes a command that takes no operands and reports on the graph.
func (a *app) reporting(cmd *cobra.Command, report func(*graph.Graph) error) *cobra.Command {
	cmd.Example = "  shmgraph " + cmd.Use + "\n  shmgraph " + cmd.Use + " --graph robot --json"
	cmd.Args, cmd.ValidArgsFunction = operandsOfUse, cobra.NoFileCompletions
	cmd.RunE = func(*cobra.Command, []string) error { return a.onGraph(report) }
	return cmd
}

func (a *app) statCommand() *cobra.Command {
	return a.reporting(&cobra.Command{Use: "stat", Short: "Show the graph's counts and size"}, a.printStats)
}

func (a *app) checkCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:   "check",
		Short: "Verify the graph and account for its memory",
		Long: `Verify every structure of the graph and account for every byte, while its agents
go on. The exit status is 1 if the graph is damaged.`,
	}, a.check)
}

type statsRow struct {
	Name          string `json:"name"`
	Path          string `json:"path"`
	Nodes         int    `json:"nodes"`
	Edges         int    `json:"edges"`
	Agents        int    `json:"agents"`
	UsedBytes     int64  `json:"used_bytes"`
	FileBytes     int64  `json:"file_bytes"`
	MaxBytes      int64  `json:"max_bytes"`
	Strategy      string `json:"strategy"`
	Transient     bool   `json:"transient"`
	FormatVersion int    `json:"format_version"`
}

func (a *app) printStats(g *graph.Graph) error {
	s, err := g.Stat()
	if err != nil {
		return err
	}
	others := s.Agents - 1 // as 'agents' does, leave this command out
	row := statsRow{g.Name(), g.Path(), s.Nodes, s.Edges, others, s.UsedBytes, s.FileBytes, s.MaxBytes,
		g.Strategy().String(), s.Transient, s.FormatVersion}
	return a.print(row, func() {
		a.printFields([][2]string{
			{"graph", text.Name(row.Name)},
			{"path", text.Name(row.Path)},
			{"nodes", strconv.Itoa(row.Nodes)},
			{"edges", strconv.Itoa(row.Edges)},
			{"agents", strconv.Itoa(row.Agents)},
			{"used", text.Size(row.UsedBytes)},
			{"file size", text.Size(row.FileBytes)},
			{"max size", text.Size(row.MaxBytes)},
			{"strategy", row.Strategy},
			{"lifetime", lifetime(row.Transient)},
			{"format", strconv.Itoa(row.FormatVersion)},
		}...)
	})
}

type checkRow struct {
	Sound    bool             `json:"sound"`
	Nodes    int              `json:"nodes"`
	Edges    int              `json:"edges"`
	Problems []string         `json:"problems"`
	Bytes    map[string]int64 `json:"bytes"`
}

func (a *app) check(g *graph.Graph) error {
	var report graph.Report
	verdict := withProgress("Checking", unknownSize, func(*progress) (err error) {
		report, err = g.Check()
		return err
	})
	if verdict != nil && len(report.Problems) == 0 {
		return verdict
	}
	row := checkRow{verdict == nil, report.Nodes, report.Edges, append([]string{}, report.Problems...), map[string]int64{}}
	var fields [][2]string
	account := func(name string, bytes int64) {
		row.Bytes[name] = bytes
		fields = append(fields, [2]string{"  " + name, text.Size(bytes)})
	}
	account("tables", report.Bytes.Tables)
	account("records", report.Bytes.Records)
	account("values", report.Bytes.Values)
	account("kept", report.Bytes.Kept)
	account("held", report.Bytes.Held)
	account("free", report.Bytes.Free)
	account("leaked", report.Bytes.Leaked)
	account("total", report.Bytes.Total)

	return errors.Join(verdict, a.print(row, func() {
		state := "sound"
		if !row.Sound {
			state = "damaged"
		}
		a.line("Graph %s is %s: %s.", text.Name(g.Name()), state, text.Contents(row.Nodes, row.Edges))
		a.printFields(fields...)
		for _, problem := range row.Problems {
			a.line("problem: %s", text.Escape(problem))
		}
	}))
}
