package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const output = `machine: a test
BenchmarkWrite/lww-2   10   70 ns/op   5.5 x-lmdb
BenchmarkWrite/lww-2   10   900 ns/op  0.4 x-lmdb
BenchmarkWrite/lww-2   10   60 ns/op   6.1 x-lmdb
strategy: mv
BenchmarkSetPose/history-5-2   10   1500 ns/op
`

func TestAFigureIsTheMedianOfItsRounds(t *testing.T) {
	results, err := parse([]byte(output))
	require.NoError(t, err)
	assert.Equal(t, "a test", results.machine)
	for _, c := range [][3]string{{"ns/op", "Write/lww", "70 ns"}, {"x-lmdb", "Write/lww", "5.5"}, {"ns/op", "SetPose/history-5/mv", "1.5 µs"}} {
		shown, err := results.Show(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], shown)
	}
}

func TestATableWithAMissingFigureIsRefused(t *testing.T) {
	results, err := parse([]byte(output))
	require.NoError(t, err)
	_, err = render("peers", results)
	require.ErrorContains(t, err, "Write/mv has reported no ns/op")
	_, err = drawChart(results)
	require.Error(t, err)
}

func TestATargetIsMissedIfEitherStrategyMissesIt(t *testing.T) {
	assert.Equal(t, "met", verdict([]float64{5, 6}, 5, 10))
	assert.Equal(t, "**missed**", verdict([]float64{6, 4.999}, 5, 10))
	assert.Equal(t, "**missed**", verdict([]float64{10.001, 6}, 5, 10))
}

func TestFiguresAreRounded(t *testing.T) {
	for ns, want := range map[float64]string{11.549: "11.5 ns", 999.7: "1 µs", 17_700: "17.7 µs", 1307e6: "1.31 s"} {
		assert.Equal(t, want, duration(ns))
	}
	for v, want := range map[float64]string{0: "0", 0.08512: "0.0851", 1886: "1,886", 16_420_000: "16.4 M"} {
		assert.Equal(t, want, number(v))
	}
}

func TestOnlyTheTextBetweenMarkersIsReplaced(t *testing.T) {
	page, err := replaceSection("a\n<!-- begin c -->\nold\n<!-- end c -->\n<!-- begin cpp -->\nb\n<!-- end cpp -->", "c", "new")
	require.NoError(t, err)
	assert.Equal(t, "a\n<!-- begin c -->\nnew\n<!-- end c -->\n<!-- begin cpp -->\nb\n<!-- end cpp -->", page)
	_, err = replaceSection("<!-- end c -->", "c", "new")
	require.Error(t, err)
}

func TestEverySectionHasItsTemplateAndItsMarkers(t *testing.T) {
	page, err := os.ReadFile(pagePath)
	require.NoError(t, err)
	for _, s := range sections {
		assert.NotNil(t, templates.Lookup(s.name), s.name)
		_, err := replaceSection(string(page), s.name, "")
		assert.NoError(t, err)
	}
}
