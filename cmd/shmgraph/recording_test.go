package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func (sh shell) startRecording(args ...string) (recorder process, file string) {
	sh.t.Helper()
	file = filepath.Join(sh.t.TempDir(), "run.recording")
	recorder = sh.start(append([]string{"record", file}, args...)...)
	recorder.await("Recording graph")
	return recorder, file
}

func TestReplayEndsInTheRecordedGraphOrAtAGivenTime(t *testing.T) {
	sh, into := newKitchen(t), newShell(t)
	before := sh.ok("dump")
	recorder, file := sh.startRecording()
	sh.ok("node", "add", "new", "thing", "speed=1.5")
	sh.ok("node", "rm", "base")
	assert.Regexp(t, `Recorded [\d.]+ s in [12] steps? to `, recorder.interrupt())

	into.ok("replay", file, "--until", "0")
	assert.Equal(t, before, into.ok("dump"))
	assert.Contains(t, into.fails(1, "replay", file), "--replace")
	assert.Equal(t, before, into.ok("dump"))
	played := decode[object](t, into.feeding(readFile(t, file)).ok("replay", "-", "--replace", "--speed", "max", "--json"))
	assert.Equal(t, sh.ok("dump"), into.ok("dump"))
	assert.Equal(t, played["seconds"], decode[object](t, into.ok("replay", file, "--info", "--json"))["seconds"])
}

func TestAKilledRecordersFilePlays(t *testing.T) {
	sh, into := newKitchen(t), newShell(t)
	recorder, file := sh.startRecording("--skip-attr", "secret")
	sh.ok("node", "add", "new", "thing", "speed=1.5", "secret=1")
	require.Eventually(t, func() bool {
		info, _, _ := into.run("replay", file, "--info")
		return strings.Contains(info, "1 step")
	}, patience, 50*time.Millisecond)
	require.NoError(t, recorder.cmd.Process.Kill())

	_, warnings, status := into.run("replay", file, "--from", "3600")
	assert.Zero(t, status)
	assert.Contains(t, warnings, "cut short")
	sh.ok("unset", "new", "secret")
	assert.Equal(t, sh.ok("dump"), into.ok("dump"))
}

func TestRecordingRefusesToLoseDataOrToPlayOtherFiles(t *testing.T) {
	sh, into := newKitchen(t), newShell(t)
	file := filepath.Join(t.TempDir(), "precious")
	require.NoError(t, os.WriteFile(file, []byte("precious"), 0o600))
	assert.Contains(t, sh.fails(1, "record", file), "--force")
	assert.Contains(t, sh.fails(1, "record", sh.graphPath(), "--force"), "the graph itself")
	assert.Contains(t, sh.fails(1, "record", "/dev/full"), "no space left")
	assert.Equal(t, "precious", readFile(t, file))

	assert.Contains(t, into.fails(1, "replay", file), "not a shmgraph recording")
	sh.ok("record", file, "--force", "--seconds", "0.01")
	assert.Contains(t, into.feeding(readFile(t, file)[:40]).fails(1, "replay", "-"), "before the end of its snapshot")
	for _, flags := range [][]string{{"--speed", "-1"}, {"--speed", "NaN"}, {"--merge", "--replace"}, {"--from", "2", "--until", "1"}} {
		into.fails(2, append([]string{"replay", file}, flags...)...)
	}
	into.requireNoFiles()
}

func TestARecorderLetsATransientGraphEnd(t *testing.T) {
	sh := newShell(t)
	settings := sh.settings
	settings.Transient = true
	g := graphtest.Attach(t, settings)
	recorder, _ := sh.startRecording()
	require.NoError(t, g.Close())
	rest, status := recorder.end()
	assert.Zero(t, status, rest)
	sh.requireNoFiles()
}
