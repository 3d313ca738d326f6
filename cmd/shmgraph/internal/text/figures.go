package text

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count returns a number with its noun: "1 node", "1,200 nodes".
func Count(n int, noun string) string {
	return english.Plural(n, noun, "")
}

// Contents returns "3 nodes and 1 edge".
func Contents(nodes, edges int) string {
	return Count(nodes, "node") + " and " + Count(edges, "edge")
}

// Size returns a number of bytes in binary units: "4.0 GiB".
func Size(bytes int64) string {
	return humanize.IBytes(uint64(max(bytes, 0)))
}

// Duration returns d to the precision that a reader needs: "85 ns", "1.2 ms", "3m20s".
func Duration(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	if d < time.Microsecond {
		return fmt.Sprintf("%d ns", max(d, 0).Nanoseconds())
	}
	value, prefix := humanize.ComputeSI(d.Seconds())
	if value < 10 {
		return fmt.Sprintf("%.1f %ss", value, prefix)
	}
	return fmt.Sprintf("%.0f %ss", value, prefix)
}
