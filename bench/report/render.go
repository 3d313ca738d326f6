package main

import (
	"embed"
	"math"
	"strconv"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"list":    func(items ...any) []any { return items },
	"last":    func(items []string) string { return items[len(items)-1] },
	"ratio":   func(a, b float64) string { return number(a / b) },
	"size":    size,
	"dsr":     dsrTime,
	"atLeast": func(target float64, values ...float64) string { return verdict(values, target, math.Inf(1)) },
	"atMost":  func(target float64, values ...float64) string { return verdict(values, 0, target) },
}).ParseFS(templateFiles, "*.tmpl"))

func render(name string, data any) (string, error) {
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, name, data)
	return strings.TrimSpace(text.String()), err
}

// dsrNanoseconds were measured separately; docs/performance.md says how. The keys are our benchmarks' names.
var dsrNanoseconds = map[string]float64{
	"ScalarWrite": 17_700, "ScalarRead": 1200, "CopyNode": 3000, "List100ByType": 362_000, "InsertNode": 23_000,
	"InsertEdge": 12_000, "DeleteNodeWith3Edges": 50_000, "OpenAndClose": 1307e6, "Sleeping": 105_000, "SleepingImage": 1.69e6,
}

func dsrTime(name string) string {
	if ns, ok := dsrNanoseconds[name]; ok {
		return duration(ns)
	}
	return ""
}

// number has three significant digits, or all those of a whole number below a million.
func number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	switch {
	case rounded >= 1e6:
		return number(rounded/1e6) + " M"
	case rounded >= 1000:
		return humanize.Comma(int64(math.Round(v)))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func duration(ns float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if ns < 999.5 {
			return number(ns) + " " + unit
		}
		ns /= 1000
	}
	return number(ns) + " s"
}

// size turns "nodes=10000" into "10,000".
func size(part string) (string, error) {
	_, digits, _ := strings.Cut(part, "=")
	n, err := strconv.ParseInt(digits, 10, 64)
	return humanize.Comma(n), err
}

func verdict(values []float64, least, most float64) string {
	for _, v := range values {
		if v < least || v > most {
			return "**missed**"
		}
	}
	return "met"
}
