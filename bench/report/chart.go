package main

import "math"

// The chart has a dot for each figure on a logarithmic axis, which bars would misrepresent.
const (
	axisLeft, decadeWidth = 150.0, 130.0
	firstDecade, decades  = 1, 5 // from 10 ns to 1 ms
	chartTop, rowHeight   = 44.0, 19.0
)

// series is a row of the chart. DSR's has no unit, and its name is a key of dsrNanoseconds.
type series struct{ label, name, unit string }

func ours(benchmark string) []series {
	return []series{{"shmgraph LWW", benchmark + "/lww", "ns/op"}, {"shmgraph MV", benchmark + "/mv", "ns/op"}}
}

var panels = []struct {
	title string
	rows  []series
}{
	{"Write one attribute", append(ours("Write"), series{"Go map, one process", "Write/lww", "map-ns"},
		series{"LMDB", "Write/lww", "lmdb-ns"}, series{"Redis", "Write/lww", "redis-ns"}, series{"DSR", "ScalarWrite", ""})},
	{"Read one attribute", append(ours("Read"), series{"Go map, one process", "Read/lww", "map-ns"},
		series{"LMDB", "Read/lww", "lmdb-ns"}, series{"Redis", "Read/lww", "redis-ns"}, series{"DSR", "ScalarRead", ""})},
	{"A value to a process that polls", append(ours("Delivery/Polling"), series{"iceoryx", "Delivery/Polling/lww", "iceoryx-ns"})},
	{"A value to a process that sleeps", append(ours("Delivery/Sleeping"), series{"iceoryx WaitSet", "Delivery/Sleeping/lww", "iceoryx-ns"},
		series{"Redis pub/sub", "Delivery/Sleeping/lww", "redis-ns"}, series{"DSR", "Sleeping", ""})},
}

type mark struct {
	X, Y               float64
	Label, Text, Class string
}

type chart struct {
	Left, Bottom, Height float64
	Ticks, Titles, Dots  []mark
}

func xOf(ns float64) float64 {
	return math.Round(axisLeft + decadeWidth*(math.Log10(ns)-firstDecade+0.3))
}

func drawChart(results *Results) (string, error) {
	c, y := chart{Left: axisLeft}, chartTop
	for decade := range decades + 1 {
		ns := math.Pow10(firstDecade + decade)
		c.Ticks = append(c.Ticks, mark{X: xOf(ns), Text: duration(ns)})
	}
	for _, panel := range panels {
		y += 1.5 * rowHeight
		c.Titles = append(c.Titles, mark{Y: y, Text: panel.title})
		for _, row := range panel.rows {
			ns, err := results.Of(row.unit, row.name)
			class := "peer"
			switch row.unit {
			case "":
				ns, err, class = dsrNanoseconds[row.name], nil, "quoted"
			case "ns/op":
				class = "ours"
			}
			if err != nil {
				return "", err
			}
			y += rowHeight
			c.Dots = append(c.Dots, mark{xOf(ns), y, row.label, duration(ns), class})
		}
	}
	c.Bottom, c.Height = y+rowHeight/2, y+rowHeight
	return render("chart", c)
}
