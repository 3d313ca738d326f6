package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (sh shell) typeOf(node, attr string) string {
	sh.t.Helper()
	type attribute struct{ Type string }
	return decode[struct{ Attributes map[string]attribute }](sh.t, sh.ok("get", node, "--json")).Attributes[attr].Type
}

func TestGetShowsANodeByNameOrID(t *testing.T) {
	sh := newKitchen(t)
	assert.Regexp(t, `(?s)^base \(robot\), id 102\n.*speed +float32 .* 0\.25\n.*room +base +RT\n$`, sh.ok("get", "base"))
	assert.Equal(t, "shadow\n", sh.ok("get", "102", "model"))
	assert.Equal(t, "101\n", sh.ok("get", "base", "parent"))
	assert.Equal(t, "\"101\"\n", sh.ok("get", "base", "parent", "--json"))
	assert.Contains(t, sh.fails(1, "get", "bass"), "shmgraph ls")
	assert.Contains(t, sh.fails(1, "get", "base", "sped"), "sped")

	sh.ok("node", "add", "102", "number", "model=impostor")
	assert.Equal(t, "impostor\n", sh.ok("get", "102", "model"), "a name comes before an id")
}

func TestWhatGetPrintsSetTakes(t *testing.T) {
	sh := newKitchen(t)
	for typ, value := range map[string]string{
		"string": " two words ", "int32": "-2147483648", "float32": "-0.1", "float32s": "[nan,-inf,1.5]", "bool": "true",
		"bytes": "[0,255]", "uint32": "4294967295", "uint64": "18446744073709551615", "float64": "0.1234567890123",
		"uint64s": "[]", "vec2": "[1,2]", "vec3": "[1,2,3]", "vec4": "[1,2,3,4]", "vec6": "[1,2,3,4,5,6]",
	} {
		sh.ok("set", "cup", typ, value, "--type", typ)
		sh.ok("set", "cup", typ, value)
		assert.Equal(t, value+"\n", sh.ok("get", "cup", typ))
		assert.Equal(t, typ, sh.typeOf("cup", typ))
	}
}

func TestSetKeepsATypeAndInfersANewOne(t *testing.T) {
	sh := newKitchen(t)
	for attr, want := range map[string]string{"speed": "float32", "model": "string", "parent": "uint64", "fresh": "int32"} {
		sh.ok("set", "base", attr, "3")
		assert.Equal(t, want, sh.typeOf("base", attr))
	}
}

func TestNegativeNumbersAreValues(t *testing.T) {
	sh := newKitchen(t)
	for want, args := range map[string][]string{
		"-1":      {"set", "cup", "x", "-1"},
		"-0.5":    {"set", "cup", "x", "-.5", "--type", "float64"},
		"-2000":   {"-g", sh.settings.Name, "set", "-t", "float32", "cup", "x", "-2e3", "--json"},
		"[-1,-2]": {"set", "--type=vec2", "cup", "x", "-1,-2"},
		"-inf":    {"set", "cup", "x", "-Inf", "-tfloat32"},
		"--json":  {"set", "cup", "x", "--", "--json"},
		"-3":      {"set", "cup", "--", "x", "-3"},
	} {
		sh.ok(args...)
		assert.Equal(t, want+"\n", sh.ok("get", "cup", "x"))
		sh.ok("unset", "cup", "x")
	}
	assert.Contains(t, sh.fails(2, "set", "cup", "x", "-1", "--type"), "needs an argument")
}

func TestSetRefusesWhatDoesNotFit(t *testing.T) {
	sh := newKitchen(t)
	before := sh.ok("dump")
	for _, args := range [][]string{
		{"level", "1.5"}, {"level", "2147483648"}, {"level", ""}, {"speed", "fast"}, {"speed", "1e39"}, {"speed", "0,5"},
		{"parent", "-1"}, {"new", "-1", "-t", "uint32"}, {"new", "256", "-t", "bytes"}, {"new", "1,2", "-t", "vec3"},
		{"new", "1,,2", "-t", "float32s"}, {"new", "yes", "-t", "bool"}, {"new", "99999999999999999999"},
		{"speed", "1", "-t", "int32"}, {"model", "\xff"},
	} {
		assert.NotEmpty(t, sh.fails(1, append([]string{"set", "base"}, args...)...))
	}
	assert.Contains(t, sh.fails(2, "set", "base", "new", "1", "--type", "float"), "float32")
	assert.Equal(t, before, sh.ok("dump"))
}

func TestRawValuesPassThroughUnchanged(t *testing.T) {
	sh := newKitchen(t)
	image := strings.Repeat("\x00\xff\n", 640*480)
	sh.feeding(image).ok("set", "cup", "image", "-", "--raw")
	assert.Equal(t, image, sh.ok("get", "cup", "image", "--raw"))
	assert.Contains(t, sh.ok("get", "cup"), "<900 KiB>")
	assert.Contains(t, sh.onTerminal("get", "cup", "image", "--raw"), "redirect")
	sh.feeding("abc").fails(1, "set", "base", "speed", "-", "--raw")
}

func TestUnsetRemovesAllOrNone(t *testing.T) {
	sh := newKitchen(t)
	sh.fails(1, "unset", "base", "speed", "absent")
	assert.Equal(t, "float32", sh.typeOf("base", "speed"))
	sh.ok("unset", "base", "speed", "level")
	assert.Empty(t, sh.typeOf("base", "speed")+sh.typeOf("base", "level"))
}

func TestAddingAndRemovingNodes(t *testing.T) {
	sh := newShell(t)
	id := strings.TrimSpace(sh.ok("node", "add", "base", "robot", "at:vec2=1,2", "note=a=b", "ros:topic:=/odom"))
	assert.Equal(t, "0\n", sh.ok("node", "add", "root", "root", "--id", "0"))
	assert.JSONEq(t, `[{"id":"`+id+`","name":"base","type":"robot"}]`, sh.ok("ls", "--type", "robot", "--json"))
	assert.Equal(t, "vec2", sh.typeOf("base", "at"))
	assert.Equal(t, "a=b\n/odom\n", sh.ok("get", id, "note")+sh.ok("get", id, "ros:topic"))
	assert.Contains(t, sh.fails(1, "node", "add", "base", "robot"), "unique")

	sh.fails(1, "node", "rm", "base", "absent")
	assert.Regexp(t, `^NAME +TYPE +ID\nbase +robot +\d+\nroot +root +0\n$`, sh.ok("ls"))
	sh.ok("node", "rm", "base", id, "root")
	assert.JSONEq(t, "[]", sh.ok("ls", "--json"))
}

func TestAddingChangingAndRemovingEdges(t *testing.T) {
	sh := newKitchen(t)
	sh.fails(1, "edge", "add", "base", "cup", "holds", "force:bool=firm")
	sh.fails(1, "edge", "get", "base", "cup", "holds")

	sh.ok("edge", "add", "base", "cup", "holds", "force=1.5", "hand=left")
	sh.ok("edge", "add", "base", "cup", "holds", "force=2")
	sh.ok("edge", "set", "base", "cup", "holds", "slip", "-1")
	sh.ok("edge", "unset", "base", "cup", "holds", "hand")
	assert.Regexp(t, `^base -> cup \(holds\)\n\n.*\nforce +float32 .* 2\nslip +int32 .* -1\n$`, sh.ok("edge", "get", "base", "cup", "holds"))
	assert.Equal(t, "[1,2,0]\n", sh.ok("edge", "get", "room", "base", "RT", "rt_translation"))

	for filter, want := range map[string]int{"": 4, "--to cup": 2, "--type RT": 2, "--from room -t RT": 1, "--from room --to cup": 1} {
		args := append([]string{"edge", "ls", "--json"}, strings.Fields(filter)...)
		assert.Len(t, decode[[]object](t, sh.ok(args...)), want, filter)
	}
	sh.ok("edge", "rm", "base", "cup", "holds")
	sh.ok("node", "rm", "room")
	assert.Empty(t, sh.ok("edge", "ls"))
}
