// Command report runs the benchmarks, and writes their tables and a chart into docs/performance.md.
// It runs in its own directory, as "make bench" starts it, and keeps the raw output in bin/bench for benchstat.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	root      = "../.."
	pagePath  = root + "/docs/performance.md"
	chartPath = root + "/docs/performance.svg"
	rawDir    = root + "/bin/bench"
)

func main() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	only := flag.String("sections", "", "measure only these, and leave the other tables: "+strings.Join(names, " "))
	render := flag.Bool("render", false, "measure nothing, and write the tables from the last output")
	flag.Parse()
	chosen := strings.Fields(strings.ReplaceAll(*only, ",", " "))
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "There is no section %q. There are: %s\n", name, strings.Join(names, " "))
			os.Exit(2)
		}
	}
	if err := report(chosen, *render); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// report goes on after a section that fails, whose table stays as it was.
func report(chosen []string, renderOnly bool) error {
	var failures []error
	var summary strings.Builder
	start := time.Now()
	for _, s := range sections {
		if len(chosen) > 0 && !slices.Contains(chosen, s.name) {
			continue
		}
		if _, err := os.Stat(filepath.Join(root, s.built)); err != nil && len(chosen) == 0 {
			fmt.Fprintf(&summary, "%-12s left as it was, since %s has not been built\n", s.name, s.built)
			continue
		}
		var err error
		began := time.Now()
		if !renderOnly {
			err = s.measure()
		}
		if err == nil {
			err = s.publish()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		fmt.Fprintf(&summary, "%-12s %v\n", s.name, time.Since(began).Round(time.Second))
	}
	fmt.Printf("\n%s%-12s %v\n", &summary, "all", time.Since(start).Round(time.Second))
	return errors.Join(failures...)
}

func (s section) rawPath() string { return filepath.Join(rawDir, s.name+".txt") }

func (s section) measure() error {
	machine, err := describeMachine()
	if err != nil {
		return err
	}
	raw := bytes.NewBufferString(machineKey + ": " + machine + "\n")
	for _, r := range s.runs {
		for range max(r.rounds, 1) {
			if err := r.execute(io.MultiWriter(raw, os.Stdout)); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(rawDir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(s.rawPath(), raw.Bytes(), 0o644)
}

func (r run) execute(output io.Writer) error {
	strategies := []string{""}
	if r.eachStrategy {
		strategies = []string{"lww", "mv"}
	}
	for _, strategy := range strategies {
		fmt.Fprintln(os.Stderr, "$", r.line)
		cmd := exec.Command("sh", "-c", r.line)
		cmd.Dir, cmd.Stdout, cmd.Stderr = root, output, os.Stderr
		cmd.Env = append(os.Environ(), "SHMGRAPH_STRATEGY="+strategy)
		if strategy != "" {
			fmt.Fprintf(output, "%s: %s\n", strategyKey, strategy)
		}
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", r.line, err)
		}
	}
	return nil
}

func describeMachine() (string, error) {
	info, err := os.ReadFile("/proc/cpuinfo")
	model := runtime.GOARCH // arm64 names no model
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			model = strings.TrimSpace(value)
		}
	}
	if bytes.Contains(info, []byte(" hypervisor")) {
		model += ", virtual"
	}
	return fmt.Sprintf("%s, %d cores, %s, %s", model, runtime.NumCPU(), runtime.Version(), time.Now().Format(time.DateOnly)), err
}

func (s section) publish() error {
	raw, err := os.ReadFile(s.rawPath())
	if err != nil {
		return err
	}
	results, err := parse(raw)
	if err != nil {
		return err
	}
	table, err := render(s.name, results)
	if err != nil {
		return err
	}
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	table += fmt.Sprintf("\n\n<sub>`make bench SECTIONS=%s`: %s</sub>", s.name, results.machine)
	updated, err := replaceSection(string(page), s.name, table)
	if err != nil {
		return err
	}
	if s.name == charted {
		chart, err := drawChart(results)
		if err == nil {
			err = os.WriteFile(chartPath, []byte(chart+"\n"), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(pagePath, []byte(updated), 0o644)
}

func replaceSection(page, name, content string) (string, error) {
	begin, end := "<!-- begin "+name+" -->\n", "<!-- end "+name+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("the page lacks %q or %q", begin, end)
	}
	return before + begin + content + "\n" + end + after, nil
}
