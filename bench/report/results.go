package main

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// The lines of configuration that this program adds to the raw output.
const machineKey, strategyKey = "machine", "strategy"

// Results is the output of one section. Templates call its methods, which fail for what was not measured.
type Results struct {
	raw     []byte
	machine string
	names   []string                        // in the order of the output
	samples map[string]map[string][]float64 // by name and unit
}

var processors = regexp.MustCompile(`-\d+$`)

func parse(raw []byte) (*Results, error) {
	first, rest, _ := bytes.Cut(raw, []byte("\n"))
	r := &Results{raw: rest, machine: strings.TrimPrefix(string(first), machineKey+": "), samples: map[string]map[string][]float64{}}
	reader := benchfmt.NewReader(bytes.NewReader(rest), "output")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, record
		case *benchfmt.Result:
			r.add(record)
		}
	}
	return r, reader.Err()
}

func (r *Results) add(result *benchfmt.Result) {
	name := processors.ReplaceAllString(result.Name.String(), "")
	if strategy := result.GetConfig(strategyKey); strategy != "" {
		name += "/" + strategy
	}
	if r.samples[name] == nil {
		r.names, r.samples[name] = append(r.names, name), map[string][]float64{}
	}
	for _, v := range result.Values {
		if v.OrigUnit != "" {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		r.samples[name][v.Unit] = append(r.samples[name][v.Unit], v.Value)
	}
}

// Of returns the median of a benchmark's figures in a unit. The parts of its name are joined by slashes.
func (r *Results) Of(unit string, name ...string) (float64, error) {
	full := strings.Join(name, "/")
	sorted := slices.Sorted(slices.Values(r.samples[full][unit]))
	if len(sorted) == 0 {
		return 0, fmt.Errorf("%s has reported no %s", full, unit)
	}
	return sorted[len(sorted)/2], nil
}

// Has reports whether a benchmark has a figure in a unit.
func (r *Results) Has(unit string, name ...string) bool {
	_, err := r.Of(unit, name...)
	return err == nil
}

// Show is Of as text. It gives nanoseconds a fitting unit, and leaves other units to the caller.
func (r *Results) Show(unit string, name ...string) (string, error) {
	value, err := r.Of(unit, name...)
	if isTime(unit) {
		return duration(value), err
	}
	return number(value), err
}

func isTime(unit string) bool { return unit == "ns/op" || strings.HasSuffix(unit, "-ns") }

// Time is Show for ns/op.
func (r *Results) Time(name ...string) (string, error) { return r.Show("ns/op", name...) }

// Under lists the next parts of the names that begin with these.
func (r *Results) Under(name ...string) (parts []string, err error) {
	prefix := strings.Join(name, "/") + "/"
	for _, full := range r.names {
		if rest, ok := strings.CutPrefix(full, prefix); ok {
			if part, _, _ := strings.Cut(rest, "/"); !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	if len(parts) == 0 {
		return nil, fmt.Errorf("nothing under %s has run", prefix)
	}
	return parts, nil
}

// Names lists the benchmarks that end in a suffix, without it.
func (r *Results) Names(suffix string) (names []string) {
	for _, full := range r.names {
		if name, ok := strings.CutSuffix(full, suffix); ok {
			names = append(names, name)
		}
	}
	return names
}

// routine are units that All leaves out.
var routine = []string{"ns/op", "B/op", "allocs/op", "floor-ns", "ms"}

// All gives the figures that a benchmark reports of its own accord, or if there are none its time.
func (r *Results) All(name ...string) (string, error) {
	var figures []string
	for _, unit := range slices.Sorted(maps.Keys(r.samples[strings.Join(name, "/")])) {
		if value, _ := r.Of(unit, name...); !slices.Contains(routine, unit) {
			figures = append(figures, number(value)+" "+unit)
		}
	}
	if len(figures) == 0 {
		return r.Time(name...)
	}
	return strings.Join(figures, ", "), nil
}

// buildNoise is what CMake prints before a benchmark starts.
var buildNoise = regexp.MustCompile(`(?m)^(\[ *\d+%\]|-- |Consolidate).*\n`)

// Text returns the output of a program that makes its own table.
func (r *Results) Text() string {
	return strings.TrimRight(string(buildNoise.ReplaceAll(r.raw, nil)), "\n")
}
