package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica"
)

const (
	// noticeableLag is the lag from which a peer counts as behind.
	noticeableLag = time.Second
	// reminder is how often a running sync repeats figures that keep changing.
	reminder = 10 * time.Second
)

type syncRow struct {
	replica.Status
	Conflicts   int `json:"conflicts"`
	Quarantined int `json:"quarantined"`
}

func newSyncRow(g *graph.Graph, status replica.Status) (syncRow, error) {
	conflicts, err := g.Conflicts()
	if err != nil {
		return syncRow{}, err
	}
	quarantined, err := g.Quarantine()
	return syncRow{status, len(conflicts), len(quarantined)}, err
}

func (a *app) syncStatusCommand() *cobra.Command {
	cmd := a.reporting(&cobra.Command{
		Use:   "status",
		Short: "Show the peers of this host's sync, their lag, and the number of conflicts",
		Long: `Show the peers of this host's sync. PENDING counts the nodes and edges whose changes
a peer has not acknowledged, and LAG is the age of the oldest of them.`,
	}, func(g *graph.Graph) error {
		status, err := replica.ReadStatus(g)
		if err != nil {
			return err
		}
		row, err := newSyncRow(g, status)
		if err != nil {
			return err
		}
		return a.print(row, func() { a.printSyncRow(g, row) })
	})
	cmd.Example = "  shmgraph sync status\n  shmgraph sync status --graph robot --json"
	return cmd
}

func (a *app) printSyncRow(g *graph.Graph, row syncRow) {
	if row.Running {
		a.line("%s", describeHost(g, row.Status))
	} else {
		a.line("No sync runs on graph %s.", text.Name(g.Name()))
	}
	for _, topic := range row.generalTopics() {
		a.line("%s", topic.text)
	}
	if len(row.Peers) > 0 {
		a.line("")
	}
	printTable(a, "PEER PENDING LAG RTT SENT RECEIVED STATE", row.Peers, func(p replica.Peer) []string {
		state := peerState(p)
		if p.InStep {
			state = "in step"
		}
		return []string{text.Name(p.Host), strconv.Itoa(p.Pending), durationOrDash(p.Lag), durationOrDash(p.RoundTrip),
			text.Size(p.SentBytes), text.Size(p.ReceivedBytes), state}
	})
}

func describeHost(g *graph.Graph, status replica.Status) string {
	line := fmt.Sprintf("Host %s syncs graph %s", text.Name(status.Host), text.Name(g.Name()))
	if status.Listen != "" {
		line += ", and listens on " + status.Listen
	}
	return line + "."
}

func durationOrDash(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return text.Duration(d)
}

func peerState(p replica.Peer) string {
	switch {
	case p.Error != "":
		return "failing: " + text.Escape(p.Error)
	case !p.Connected:
		return "lost"
	case p.Lag >= noticeableLag:
		return "behind"
	}
	return "connected"
}

// topic is one line of a running sync's account. A new state is told at once, and other news after a reminder.
type topic struct{ key, state, text string }

func (row syncRow) generalTopics() (topics []topic) {
	for _, route := range row.Routes {
		state := "connected"
		if route.Error != "" {
			state = text.Escape(route.Error)
		} else if !route.Connected {
			continue
		}
		topics = append(topics, topic{route.Address, strconv.FormatBool(route.Error == ""), "server " + text.Name(route.Address) + ": " + state})
	}
	if slices.ContainsFunc(row.Peers, func(p replica.Peer) bool { return p.Connected && p.Host == row.Host }) {
		topics = append(topics, topic{"namesake", "", "a peer has this host's name, so conflicts and host-owned rules cannot tell them apart; see --host"})
	}
	if row.Refused > 0 {
		topics = append(topics, topic{"refused", "", "refused " + text.Count(row.Refused, "connection") + " without the key"})
	}
	if row.Quarantined > 0 {
		topics = append(topics, topic{"quarantine", "", fmt.Sprintf("%d in quarantine; see 'shmgraph conflicts quarantine'", row.Quarantined)})
	}
	conflicts := topic{"conflicts", "none", "no conflicts"}
	if row.Conflicts > 0 {
		conflicts.state, conflicts.text = "some", text.Count(row.Conflicts, "conflict")+"; see 'shmgraph conflicts'"
	}
	return append(topics, conflicts)
}

func (row syncRow) topics() []topic {
	topics := row.generalTopics()
	for _, p := range row.Peers {
		line := "peer " + text.Name(p.Host) + ": " + peerState(p)
		if p.Lag >= noticeableLag && p.Connected {
			line += fmt.Sprintf(", %d pending, lag %s", p.Pending, text.Duration(p.Lag))
		} else if p.Connected && p.Error == "" {
			line += ", lag under " + noticeableLag.String()
		}
		topics = append(topics, topic{fmt.Sprint("peer ", p.Site), peerState(p), line})
	}
	return topics
}

// narrator remembers what it has told.
type narrator map[string]told

type told struct {
	topic
	at time.Time
}

// news returns the lines that are worth telling now.
func (n narrator) news(topics []topic, now time.Time) (lines []string) {
	for _, t := range topics {
		if last, known := n[t.key]; !known || last.state != t.state || (last.text != t.text && now.Sub(last.at) >= reminder) {
			n[t.key], lines = told{t, now}, append(lines, t.text)
		}
	}
	maps.DeleteFunc(n, func(key string, _ told) bool {
		return !slices.ContainsFunc(topics, func(t topic) bool { return t.key == key })
	})
	return lines
}

// narrate prints the news of r until ctx or r ends. Under --json it prints the whole status for each.
func (a *app) narrate(ctx context.Context, g *graph.Graph, r *replica.Replica) error {
	note("%s Ctrl-C ends.", describeHost(g, r.Status()))
	teller := narrator{}
	var row syncRow
	var recount time.Time
	for tick := time.Tick(200 * time.Millisecond); ; {
		now := time.Now()
		if row.Status = r.Status(); now.After(recount) {
			// A count that fails is no reason to stop replicating, and one that is slow must not take much of a core.
			if counted, err := newSyncRow(g, row.Status); err == nil {
				row = counted
			}
			recount = now.Add(max(time.Second, 100*time.Since(now)))
		}
		if lines := teller.news(row.topics(), now); len(lines) > 0 {
			err := a.print(row, func() {
				for _, line := range lines {
					a.line("%s  %s", now.Format(time.TimeOnly), line)
				}
			})
			if err != nil {
				return err
			}
			_ = a.out.Flush() // a log that cannot be written is reported at the end
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		case <-r.Done():
			return nil
		}
	}
}
