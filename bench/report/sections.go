package main

import "fmt"

// section is a pair of markers on the page, and a template of the same name in tables.tmpl.
type section struct {
	name string
	runs []run
	// built is a file without which the section runs only if it is asked for, since building takes minutes.
	built string
}

// run is a shell command, started at the project's root.
type run struct {
	line string
	// rounds is how often to run it. A figure is then the median, of runs that lie apart in time.
	rounds int
	// eachStrategy is for benchmarks that take their strategy from the environment.
	eachStrategy bool
}

func benchmarks(dir, pattern, benchtime string) run {
	return run{line: fmt.Sprintf("go -C %s test -run '^$' -bench '%s' -benchtime %s", dir, pattern, benchtime)}
}

func (r run) times(rounds int) run { r.rounds = rounds; return r }
func (r run) underEach() run       { r.eachStrategy = true; return r }
func (r run) with(flags string) run {
	r.line += " " + flags
	return r
}

func binding(language, built string) section {
	dir := "bindings/" + language
	return section{language, []run{{line: "make -s -C " + dir + " bench"}}, dir + "/" + built}
}

// charted is the section from which the chart is drawn.
const charted = "peers"

// The times are chosen so that all sections together take under ten minutes on two cores.
var sections = []section{
	{name: "peers", runs: []run{benchmarks("bench/peers", ".", "2s")}},
	{name: "operations", runs: []run{
		benchmarks("bench", "Reference", "40ms").times(3),
		benchmarks("bench", "Size", "40ms"),
	}},
	{name: "latency", runs: []run{benchmarks("bench", "Latency", "700ms")}},
	{name: "claims", runs: []run{benchmarks("bench", "Claims|Allocations|MVAgainstLWW", "100ms").times(3)}},
	{name: "robot", runs: []run{benchmarks("bench", "Robot", "10x")}},
	{name: "agents", runs: []run{
		benchmarks("bench", "Processes", "5x"),
		benchmarks("bench", "Sleepers|Watchers|OpenAmong", "200ms"),
		benchmarks("bench", "IdleAgent", "2x"),
	}},
	{name: "shapes", runs: []run{benchmarks("bench", "Attrs|Values|Hub|Chain|Whole", "40ms")}},
	{name: "cli", runs: []run{benchmarks("bench", "CLI", "50ms")}},
	{name: "transforms", runs: []run{benchmarks("graph/rt", "SetPose|Transform$|Structure|Cloud", "50ms").underEach()}},
	{name: "cameras", runs: []run{benchmarks("graph/camera", "Cloud|Frame", "100ms").underEach()}},
	{name: "files", runs: []run{
		benchmarks("graph/dsrjson", "File//(10000_|10_MiB)", "100ms").underEach(),
		benchmarks("graph/recording", "Writer", "500ms").underEach(),
		benchmarks("graph/recording", "Recorder", "2s").underEach(),
	}},
	{name: "hosts", runs: []run{benchmarks("replica", ".", "1s")}},
	{name: "paused", runs: []run{benchmarks("proof/failpoints", ".", "1x").with("-tags failpoints")}},
	{name: "viewer", runs: []run{benchmarks("cmd/shmgraph/internal/viewer", "Viewer/numbers/100k", "3x")}},
	binding("c", "build"),
	binding("python", "build/site"),
	binding("cpp", "build/release"),
}
