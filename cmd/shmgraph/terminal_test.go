package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestControlCharactersNeverReachATerminal(t *testing.T) {
	const odd = "odd\x1b[2J\a\r\t\x7f\u009b\u202e"
	sh := newShell(t)
	sh.ok("node", "add", odd, odd, odd+"="+odd)
	sh.ok("edge", "add", odd, odd, odd, odd+"="+odd)
	settings := sh.settings
	settings.AgentName = odd
	graphtest.Attach(t, settings)

	for _, args := range [][]string{
		{"ls"}, {"edge", "ls"}, {"get", odd}, {"get", odd, odd}, {"edge", "get", odd, odd, odd}, {"agents"}, {"dump"},
		{"watch", "--existing", "-n", "2"}, {"get", odd + "absent"}, {"load", odd}, {odd}, {"ls", "--" + odd},
	} {
		for _, args := range [][]string{args, append(args, "--json")} {
			shown := sh.onTerminal(args...)
			assert.Contains(t, shown, "odd")
			// A slow machine may show progress, which returns to the start of the line.
			assert.NotRegexp(t, "[\x1b\a\t\x7f\u009b\u202e]|odd.*\r", shown, "%q", args)
		}
	}
	assert.Equal(t, odd+"\n", sh.ok("get", odd, odd), "a script gets the exact string")
	assert.Equal(t, odd, decode[[]object](t, sh.ok("ls", "--json"))[0]["name"])
}

func TestAStringThatIsNotUTF8CanBeShown(t *testing.T) {
	sh := newShell(t)
	_, err := sh.attach().InsertNode("sign", "sign", graph.NewKey[string]("text").Is("caf\xe9"))
	require.NoError(t, err)
	assert.Contains(t, sh.ok("get", "sign"), `"caf\xe9"`)
	assert.Contains(t, sh.ok("watch", "--existing", "-n", "1", "--json"), `"base64":"Y2Fm6Q=="`)
	assert.Contains(t, sh.fails(1, "get", "sign", "text", "--json"), "--raw")
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	sh := newShell(t)
	subcommand := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	visited := 0
	var visit func(path ...string)
	visit = func(path ...string) {
		visited++
		help := sh.ok(append(path, "--help")...)
		assert.Regexp(t, `Examples:\n(.*\n)*  shmgraph `+strings.Join(path, " "), help)
		for _, match := range subcommand.FindAllStringSubmatch(help, -1) {
			if match[1] != "help" && match[1] != "completion" {
				visit(append(path, match[1])...)
			}
		}
	}
	visit()
	assert.Greater(t, visited, 20)
}

func TestMistakesInUsageEndWithStatus2(t *testing.T) {
	sh := newShell(t)
	for line, want := range map[string]string{
		"lod":                     "load",
		"help lod":                "unknown command",
		"completion csh":          "unknown command",
		"node ad":                 `unknown command "ad"`,
		"set base":                "missing ATTR VALUE",
		"ls base":                 `unexpected argument "base"`,
		"node add a b c":          "ATTR=VALUE",
		"dump --format png":       "json or dot",
		"load x --max-size large": "64MiB",
		"demo --seconds -1":       "positive",
		"save x --every 0":        "positive",
	} {
		assert.Regexp(t, "(?s)"+want+".*--help", sh.fails(2, strings.Fields(line)...))
	}
}

func TestCompletionOffersWhatTheGraphHolds(t *testing.T) {
	sh := newKitchen(t)
	sh.ok("node", "add", "r\x1b", "room")
	sh.ok("node", "add", "r$HOME", "room")
	for line, want := range map[string]string{
		"get r":                  "room root",
		"set base ":              "level model parent speed",
		"set base speed ":        "",
		"set base x 1 --type ve": "vec2 vec3 vec4 vec6",
		"edge rm room ":          "base cup",
		"edge get room cup ":     "contains",
		"edge set room base RT ": "rt_translation",
		"ls --type ro":           "robot room root",
		"watch base --attr s":    "speed",
		"destroy ":               sh.settings.Name,
		"ls --graph ":            sh.settings.Name,
		"get --graph absent ":    "",
	} {
		offered, _, _ := strings.Cut(sh.ok(strings.Split("__complete "+line, " ")...), ":")
		assert.Equal(t, want, strings.Join(strings.Fields(offered), " "), line)
	}
	assert.Contains(t, sh.ok("completion", "bash"), "__start_shmgraph")
}
