package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestLoadDumpLoadGivesTheSameGraph(t *testing.T) {
	first, second := newShell(t), newShell(t)
	assert.Contains(t, first.ok("load", kitchen), "Loaded 4 nodes and 3 edges")
	dump := first.ok("dump")

	report := decode[object](t, second.feeding(dump).ok("load", "-", "--json"))
	assert.EqualValues(t, 4, report["nodes"])
	assert.Equal(t, []any{}, report["warnings"])
	assert.Equal(t, dump, second.ok("dump"))
	assert.Len(t, decode[[]object](t, second.ok("graphs", "--json")), 1)
}

func TestLoadWarnsOnceOfADanglingLink(t *testing.T) {
	dangling := strings.Replace(readFile(t, kitchen), `"dst": "103"`, `"dst": "999"`, 1)
	stdout, stderr, status := newShell(t).feeding(dangling).run("load", "-")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "4 nodes and 2 edges")
	assert.Equal(t, 1, strings.Count(stderr, "no node has id 999"), stderr)
}

func TestARefusedCommandLeavesNoGraph(t *testing.T) {
	sh := newShell(t)
	twoBases := strings.Replace(readFile(t, kitchen), `"name": "cup"`, `"name": "base"`, 1)
	assert.Contains(t, sh.feeding(twoBases).fails(1, "load", "-"), "base")
	assert.Contains(t, sh.feeding("{").fails(1, "load", "-"), "nothing was loaded")
	assert.Contains(t, sh.fails(1, "load", "absent.json"), "absent.json")
	sh.fails(1, "load", "testdata")
	sh.fails(1, "load", kitchen, "--max-size", "1KiB")
	sh.fails(1, "restore", kitchen)
	sh.fails(1, "node", "add", "base", "robot", "level:int32=high")
	sh.fails(1, "node", "add", strings.Repeat("long", 20_000), "robot")
	sh.requireNoFiles()
}

func TestRivalCreatorsLoseNothing(t *testing.T) {
	sh := newShell(t)
	var succeeding, failing []process
	for i := range 8 {
		succeeding = append(succeeding,
			sh.start("node", "add", fmt.Sprint("node", i), "node"), sh.start("load", kitchen, "--graph", fmt.Sprint("other", i)))
		failing = append(failing, sh.feeding("{").start("load", "-"))
	}
	for _, p := range succeeding {
		output, status := p.end()
		assert.Zero(t, status, output)
	}
	for _, p := range failing {
		output, _ := p.end()
		assert.Contains(t, output, "nothing was loaded")
	}
	assert.Len(t, decode[[]object](t, sh.ok("graphs", "--json")), 9)
	assert.Len(t, decode[[]object](t, sh.ok("ls", "--json")), 8)
}

func TestARefusedLoadChangesNothing(t *testing.T) {
	sh := newKitchen(t)
	before := sh.ok("dump")
	assert.Contains(t, sh.fails(1, "load", kitchen), "another --graph")
	assert.Equal(t, before, sh.ok("dump"))
}

func TestMaxSizeAppliesToANewGraphOnly(t *testing.T) {
	sh := newShell(t)
	sh.ok("load", kitchen, "--max-size", "16MiB")
	_, stderr, status := sh.run("node", "add", "plate", "plate", "--max-size", "32MiB")
	assert.Zero(t, status)
	assert.Contains(t, stderr, "no effect")
	assert.EqualValues(t, 16<<20, decode[object](t, sh.ok("stat", "--json"))["max_bytes"])

	assert.Contains(t, sh.feeding(strings.Repeat("x", 20<<20)).fails(1, "set", "base", "cloud", "-", "--raw"), "--max-size")
}

func TestGraphvizQuotesNames(t *testing.T) {
	sh := newKitchen(t)
	sh.ok("node", "add", "a\"];b\\\n&lt;\x1b", `\N`, "--id", "7")
	drawing := sh.ok("dump", "--format", "dot")
	assert.Contains(t, drawing, `n7 [label="a\"];b\\\\n&amp;lt;\\x1b\n(\\N)"];`)
	assert.Contains(t, drawing, `n101 -> n103 [label="contains"];`)

	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("Graphviz is not installed, so it has not read the output")
	}
	dot := exec.CommandContext(t.Context(), "dot", "-Tplain")
	dot.Stdin = strings.NewReader(drawing)
	layout, err := dot.Output()
	require.NoError(t, err)
	assert.Equal(t, 5, strings.Count(string(layout), "\nnode "))
}

func TestRestoreBringsBackWhatWasSaved(t *testing.T) {
	sh, file := newKitchen(t), filepath.Join(t.TempDir(), "kitchen.snapshot")
	saved := sh.ok("dump")
	assert.Contains(t, sh.ok("save", file), "Saved 4 nodes and 3 edges")

	sh.ok("node", "rm", "cup")
	assert.Contains(t, sh.fails(1, "restore", file), "--replace")
	sh.ok("restore", file, "--replace")
	assert.Equal(t, saved, sh.ok("dump"))

	sh.ok("destroy")
	whole := readFile(t, file)
	sh.feeding(whole[:len(whole)-1]).fails(1, "restore", "-")
	sh.requireNoFiles()
	assert.Contains(t, sh.feeding(whole).ok("restore", "-"), "Restored 4 nodes and 3 edges")
	assert.Equal(t, saved, sh.ok("dump"))
}

func TestSaveEveryFollowsTheGraphUntilInterrupted(t *testing.T) {
	sh, file := newKitchen(t), filepath.Join(t.TempDir(), "kitchen.snapshot")
	saver := sh.start("save", file, "--every", "0.02")
	saver.await("Saved 4 nodes")
	sh.ok("node", "add", "plate", "plate")
	saver.await("Saved 5 nodes")
	saver.interrupt()
	assert.Contains(t, newShell(t).ok("restore", file), "5 nodes")
}

func TestSaveEveryEndsIfItsFirstSaveFails(t *testing.T) {
	file := filepath.Join(t.TempDir(), "absent", "kitchen.snapshot")
	assert.Contains(t, newKitchen(t).fails(1, "save", file, "--every", "1"), "absent")
}

func TestAFullDiskFailsTheCommand(t *testing.T) {
	sh := newKitchen(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer func() { require.NoError(t, full.Close()) }()
	for _, verb := range []string{"dump", "ls"} {
		cmd := sh.command(verb)
		cmd.Stdout = full
		assert.Error(t, cmd.Run(), verb)
	}
}
