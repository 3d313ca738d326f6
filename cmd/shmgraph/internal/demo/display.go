package demo

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
)

// A terminal must hold the whole live picture, or moving the cursor back over it goes wrong.
const liveColumns, liveRows = 80, 21

// display redraws a picture on a terminal that can take one, and elsewhere prints a log.
type display struct {
	out          io.Writer
	err          error // the first
	live, colour bool

	linesDrawn int
	recentNews []string
	lastTally  time.Duration
}

func newDisplay(out io.Writer) *display {
	d := &display{out: out}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		columns, rows, err := term.GetSize(int(file.Fd()))
		d.live = err == nil && columns >= liveColumns && rows >= liveRows
		d.colour = d.live && os.Getenv("NO_COLOR") == ""
	}
	return d
}

func (d *display) print(lines ...string) {
	if d.err == nil && len(lines) > 0 {
		_, d.err = io.WriteString(d.out, strings.Join(lines, "\n")+"\n")
	}
}

func (d *display) introduce(path string, pids map[string]int) {
	processes := make([]string, len(roles))
	for i, role := range roles {
		processes[i] = fmt.Sprintf("%s %d", role, pids[role])
	}
	d.print(d.styled(bold, "Four processes collect cups. They share one graph, and there is no server."),
		"  graph  "+text.Name(path),
		"  pids   "+strings.Join(processes, ", "),
		"")
}

func (d *display) show(m moment, total time.Duration) {
	if d.live {
		d.redraw(m, total)
		return
	}
	d.print(m.news...)
	if m.elapsed-d.lastTally >= time.Second {
		d.lastTally = m.elapsed.Truncate(time.Second)
		poses, frames := m.measurements[posesSeen], m.measurements[framesSeen]
		d.print(fmt.Sprintf("%5.2f s  (so far) %s delivered in %s each, %s in %s each", m.elapsed.Seconds(),
			text.Count(int(poses.Count), "pose"), text.Duration(poses.Median),
			text.Count(int(frames.Count), "image"), text.Duration(frames.Median)))
	}
}

func (d *display) showLast(m moment, total time.Duration) {
	if d.live {
		d.redraw(m, total)
		return
	}
	d.print(m.news...)
	d.print("")
	d.print(d.table(m.measurements)...)
}

func (d *display) redraw(m moment, total time.Duration) {
	d.recentNews = append(d.recentNews, m.news...)
	d.recentNews = d.recentNews[max(0, len(d.recentNews)-mapRows):]

	lines := d.drawRoom(m)
	clock := fmt.Sprintf("%.0f", m.elapsed.Seconds())
	if total != 0 {
		clock = fmt.Sprintf("%.0f of %s", min(m.elapsed, total).Seconds(), humanize.Ftoa(total.Seconds()))
	}
	lines[0] += fmt.Sprintf("  %s collected, %s s", text.Count(int(m.cupsCollected), "cup"), clock)
	for i, news := range d.recentNews {
		lines[i+1] += " " + news[:min(len(news), liveColumns-mapColumns-4)]
	}
	lines = append(lines, d.table(m.measurements)...)

	const cursorUp, eraseRest = "\x1b[%dF", "\x1b[K"
	for i := range lines {
		lines[i] += eraseRest
	}
	if d.linesDrawn > 0 {
		lines[0] = fmt.Sprintf(cursorUp, d.linesDrawn) + lines[0]
	}
	d.linesDrawn = len(lines)
	d.print(lines...)
}

func (d *display) table(measurements []Measurement) []string {
	const row = "%-7s  %-27s  %8s  %7s %s"
	lines := []string{d.styled(bold, fmt.Sprintf(row, "AGENT", "WHAT IT DOES", "A SECOND", "MEDIAN", "TIME"))}
	for i, m := range measurements {
		rate, median := "-", "-"
		if m.Count > 0 {
			rate, median = fmt.Sprintf("%.0f", m.PerSecond), text.Duration(m.Median)
		}
		lines = append(lines, fmt.Sprintf(row, m.Agent, activities[i].does, rate, median, activities[i].timed))
	}
	return lines
}

func (d *display) conclude(r Result) {
	if r.Interrupted {
		d.print("\rInterrupted.")
	} else {
		rate := fmt.Sprintf("%.1f million writes a second", r.SprintRate/1e6)
		d.print("", "Flat out, all four on one node: "+d.styled(bold, rate)+", none lost.")
	}
	d.print("The agents have left. The graph passed its check, and is gone.")
}
