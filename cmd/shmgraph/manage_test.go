package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (sh shell) graphPath() string {
	sh.t.Helper()
	return decode[struct{ Path string }](sh.t, sh.ok("stat", "--json")).Path
}

func TestOnlyAddingCreatesAGraph(t *testing.T) {
	sh := newShell(t)
	for _, args := range [][]string{
		{"ls"}, {"get", "a"}, {"dump"}, {"watch"}, {"agents"}, {"stat"}, {"check"}, {"destroy"},
		{"save", filepath.Join(sh.settings.Dir, "snapshot")}, {"set", "a", "b", "1"}, {"unset", "a", "b"},
		{"node", "rm", "a"}, {"edge", "ls"}, {"edge", "add", "a", "b", "c"}, {"edge", "rm", "a", "b", "c"},
	} {
		assert.Regexp(t, `no such graph\n.*shmgraph load`, sh.fails(1, args...))
	}
	assert.JSONEq(t, "[]", sh.ok("graphs", "--json"))
	sh.ok("__complete", "get", "")
	sh.requireNoFiles()
}

func TestFlagsOverrideTheEnvironment(t *testing.T) {
	sh, elsewhere := newKitchen(t), newShell(t)
	sh.ok("node", "add", "lonely", "node", "--graph", "second", "--dir", elsewhere.settings.Dir)
	assert.Regexp(t, `\nsecond .* 0 +lasting\n$`, elsewhere.ok("graphs"))
	assert.NotContains(t, sh.ok("ls"), "lonely")

	sh.fails(2, "destroy", "--graph", "")
	sh.fails(2, "destroy", "")
	sh.fails(2, "destroy", sh.settings.Name, "--graph", "second")
	sh.fails(1, "load", kitchen, "--graph", "../outside")
	assert.Contains(t, elsewhere.ok("destroy", "second"), "Destroyed graph second")
	elsewhere.requireNoFiles()
	assert.Contains(t, sh.ok("ls"), "base")
}

func TestGroupSharesANewGraph(t *testing.T) {
	sh := newShell(t)
	sh.ok("load", kitchen, "--group", strconv.Itoa(os.Getegid()))
	info, err := os.Stat(sh.graphPath())
	require.NoError(t, err)
	assert.EqualValues(t, 0o660, info.Mode().Perm())
}

func TestAgentsAndStatLeaveTheCommandOut(t *testing.T) {
	sh := newKitchen(t)
	assert.JSONEq(t, "[]", sh.ok("agents", "--json"))
	g := sh.attach()

	agents := decode[[]object](t, sh.ok("agents", "--json"))
	require.Len(t, agents, 1)
	assert.EqualValues(t, g.AgentID(), agents[0]["id"])
	assert.EqualValues(t, os.Getpid(), agents[0]["pid"])
	assert.Contains(t, sh.ok("agents"), "tester")
	assert.Regexp(t, `nodes +4\nedges +3\nagents +1\n`, sh.ok("stat"))
}

func TestCheckFailsOnDamageAndDestroyStillWorks(t *testing.T) {
	sh := newKitchen(t)
	assert.Contains(t, sh.ok("check"), "is sound: 4 nodes and 3 edges")
	assert.Equal(t, true, decode[object](t, sh.ok("check", "--json"))["sound"])

	path := sh.graphPath()
	damaged := bytes.ReplaceAll([]byte(readFile(t, path)), []byte("base"), []byte("bass"))
	require.NoError(t, os.WriteFile(path, damaged, 0o600))
	stdout, stderr, status := sh.run("check", "--json")
	assert.Equal(t, 1, status)
	assert.NotEmpty(t, decode[object](t, stdout)["problems"])
	assert.Contains(t, stderr, "shmgraph restore")

	require.NoError(t, os.Truncate(path, 100))
	assert.Contains(t, sh.fails(1, "check"), "damaged")
	assert.Contains(t, sh.ok("graphs"), "damaged")
	sh.ok("destroy")
	sh.requireNoFiles()
}
