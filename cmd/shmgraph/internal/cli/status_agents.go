package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/health"
)

// agentRow has nulls for a process that cannot be seen from here, and for a write that has not been seen.
type agentRow struct {
	ID        uint32     `json:"id"`
	Name      string     `json:"name"`
	PID       int        `json:"pid"`
	Since     time.Time  `json:"since"`
	LocalPID  *int       `json:"local_pid"`
	CPU       *float64   `json:"cpu_percent"`
	Memory    *int64     `json:"memory_bytes"`
	Stopped   *bool      `json:"stopped"`
	WriteRate float64    `json:"writes_per_second"`
	LastWrite *time.Time `json:"last_write"`
}

func (a *app) agentsCommand() *cobra.Command {
	var watch bool
	interval := secondsFlag(time.Second / 2)
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "Show the graph's agents and their health",
		Long: `Show each agent attached to the graph, other than this command: its process's
CPU and memory, how often it writes, and when it last did. The agents take no
part in this, so one that hangs or is stopped is shown too.`,
		Example: `  shmgraph agents
  shmgraph agents --watch
  shmgraph agents --graph robot --json`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if watch && !cmd.Flags().Changed("interval") {
				interval = secondsFlag(time.Second)
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.onGraph(func(g *graph.Graph) error { return a.showAgents(ctx, g, time.Duration(interval), watch) })
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show them again each second, until interrupted")
	cmd.Flags().Var(&interval, "interval", "the time over which rates are measured, and between the looks of --watch")
	return cmd
}

func (a *app) showAgents(ctx context.Context, g *graph.Graph, interval time.Duration, watch bool) error {
	monitor := health.NewMonitor(g)
	agents, err := monitor.Sample()
	if err != nil {
		return err
	}
	if len(agents) == 1 && !watch {
		return a.printAgents(g, agents)
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if agents, err = monitor.Sample(); err != nil {
			return err
		}
		if watch && !a.json {
			a.beginLook(g)
		}
		if err := errors.Join(a.out.Flush(), a.printAgents(g, agents), a.out.Flush()); err != nil || !watch {
			return err
		}
	}
}

// beginLook starts a terminal's screen afresh, and elsewhere a new paragraph.
func (a *app) beginLook(g *graph.Graph) {
	start := "\n"
	if isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" {
		start = "\x1b[H\x1b[J"
	}
	a.line("%sGraph %s at %s", start, text.Name(g.Name()), time.Now().Format(time.TimeOnly))
}

func (a *app) printAgents(g *graph.Graph, agents []health.Agent) error {
	rows := []agentRow{}
	for _, agent := range agents {
		if agent.ID != g.AgentID() {
			rows = append(rows, newAgentRow(agent))
		}
	}
	return a.print(rows, func() {
		if len(rows) == 0 {
			note("No agents are attached to graph %s.", text.Name(g.Name()))
		}
		printTable(a, "ID NAME PID ATTACHED CPU MEMORY WRITES/S LAST-WRITE", rows, agentRow.cells)
	})
}

func newAgentRow(agent health.Agent) agentRow {
	row := agentRow{ID: agent.ID, Name: agent.Name, PID: agent.PID, Since: time.Now().Add(-since(agent.Since)), WriteRate: agent.WriteRate}
	if p := agent.Process; p != nil {
		row.LocalPID, row.CPU, row.Memory, row.Stopped = &p.PID, &p.CPUPercent, &p.Memory, &p.Stopped
	}
	if !agent.LastWrite.IsZero() {
		row.LastWrite = &agent.LastWrite
	}
	return row
}

func (r agentRow) cells() []string {
	pid, cpu, memory, lastWrite := fmt.Sprintf("(%d)", r.PID), "-", "-", "-"
	if r.LocalPID != nil {
		pid, cpu, memory = strconv.Itoa(*r.LocalPID), fmt.Sprintf("%.0f%%", *r.CPU), text.Size(*r.Memory)
		if *r.Stopped {
			cpu = "stopped"
		}
	}
	if r.LastWrite != nil {
		lastWrite = text.Duration(time.Since(*r.LastWrite)) + " ago"
	}
	rate := humanize.Comma(int64(r.WriteRate + 0.5))
	if r.WriteRate > 0 && r.WriteRate < 10 {
		rate = fmt.Sprintf("%.1f", r.WriteRate)
	}
	return []string{strconv.Itoa(int(r.ID)), text.Name(r.Name), pid, text.Duration(time.Since(r.Since)), cpu, memory, rate, lastWrite}
}
