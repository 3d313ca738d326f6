package dsrjson_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

func TestLoadGivesTheValuesOfTheFile(t *testing.T) {
	g, report := load(t, scene(t))
	assert.Equal(t, dsrjson.Report{Nodes: 2, Edges: 2}, report)

	robot, err := g.NodeByID(math.MaxUint64)
	require.NoError(t, err)
	assert.Equal(t, "camión", robot.Name())
	assert.Equal(t, "robot", robot.Type())
	for name, want := range map[string]any{
		"active": true, "battery": 0.1, "color": `añil "oscuro"`, "image": []byte{0, 127, 255},
		"level": int32(-1), "memory": uint32(math.MaxUint32), "parent": uint64(1), "speed": float32(0.4),
		"pixel": [2]float32{320, 240}, "quaternion": [4]float32{0, 0, 0, 1}, "pose": [6]float32{1, 2, 3, 0, 0, 0.5},
	} {
		attr, err := robot.Attr(name)
		require.NoError(t, err)
		assert.Equal(t, want, attr.Value().Any(), name)
	}

	root, err := g.NodeByName("root")
	require.NoError(t, err)
	rt, err := g.EdgeByKey(root, robot, "RT")
	require.NoError(t, err)
	translation, err := graph.NewKey[[]float32]("rt_translation").Get(rt)
	require.NoError(t, err)
	assert.Equal(t, []float32{1.5, -2, 0}, translation)
}

func TestEncodingAndLineEndsMakeNoDifference(t *testing.T) {
	text := scene(t)
	utf16 := func(order unicode.Endianness) io.Reader {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return strings.NewReader(encoded)
	}
	for name, r := range map[string]io.Reader{
		"BOM":              strings.NewReader("\ufeff" + text),
		"CRLF":             strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"a byte at a time": iotest.OneByteReader(strings.NewReader(text)),
	} {
		t.Run(name, func(t *testing.T) {
			g := graphtest.Open(t)
			_, err := dsrjson.Load(g, r)
			require.NoError(t, err)
			assert.Equal(t, text, dump(t, g))
		})
	}
}

func TestOlderFilesHaveNumbersForIDsAndMayOmitMembers(t *testing.T) {
	g, report := load(t, fileOf(
		`{"id":9007199254740993,"name":"a","type":"world","links":[{"src":0,"dst":9007199254740993,"label":"RT"}]}`,
		`{"id":0,"name":"b","type":"t","attribute":null,"links":null}`))
	assert.Equal(t, dsrjson.Report{Nodes: 2, Edges: 1}, report)
	assert.Contains(t, facts(t, g), `0>9007199254740993 "RT" `)
}

func TestMalformedFileIsRefusedWithItsCause(t *testing.T) {
	good := nodeWith(1)
	for cause, text := range map[string]string{
		"the file is empty": " \n",
		"line 1, column 1: not JSON: invalid character '<'":           "<xml/>",
		"the top level must be an object, not [1]":                    "[1]",
		`the top level has no "DSRModel"`:                             `{"nodes":[]}`,
		`"DSRModel" has no "symbols"`:                                 `{"DSRModel":{}}`,
		`"symbols" must be an object, not null`:                       `{"DSRModel":{"symbols":null}}`,
		`before 2020, with "symbol" in place of "symbols"`:            `{"DSRModel":{"symbol":{}}}`,
		`before 2020, with "symbols" as an array`:                     `{"DSRModel":{"symbols":[],"link":[]}}`,
		`"DSRModel" has the field "symbols" twice`:                    `{"DSRModel":{"symbols":{},"symbols":{}}}`,
		"line 2, column 41: text after the end of the JSON":           fileOf(good) + "\n" + fileOf(),
		"text after the end":                                          fileOf(good) + "}",
		"line 2, column 40: the file ends before its JSON does":       strings.TrimSuffix(fileOf(good), "}"),
		"line 3, column 15: not JSON: invalid UTF-8":                  fileOf(good, "{\"name\":\"a\xf1o\"}"),
		"not JSON: invalid surrogate pair":                            fileOf(good, `{"name":"\ud800 and more"}`),
		"not JSON: exceeded max depth":                                fileOf(good, `{"x":`+strings.Repeat("[", 20_000)),
		"line 3, column 5: a node must be an object, not 7":           fileOf(good, `7`),
		`line 3, column 1: node "b" has no "id"`:                      fileOf(good, `{"name":"b"}`),
		`"id" must be a whole number from 0 to 2^64-1, not "-1"`:      fileOf(good, `{"id":"-1"}`),
		`"id" must be a whole number from 0 to 2^64-1, not 1.5`:       fileOf(good, `{"id":1.5}`),
		`"id" must be a whole number from 0 to 2^64-1, not 1.2e18`:    fileOf(good, `{"id":1.2e18}`),
		`a node's "name" must be a string, not 5`:                     fileOf(good, `{"name":5}`),
		`a node has the field "links" twice`:                          fileOf(good, nodeWith(2, `"links":[]`, `"links":[]`)),
		`line 3, column 15: a link has no "dst"`:                      fileOf(good, nodeWith(2, `"links":[{"src":1,"label":"x"}]`)),
		`attribute "key" must be an object with "type" and "value"`:   fileOf(good, nodeWith(2, `"attribute":{"key":"alias"}`)),
		`one id: node "b" (id 1), and node "n1" (id 1) at line 2`:     fileOf(good, `{"id":1,"name":"b"}`),
		`one name: node "n1" (id 2), and node "n1" (id 1) at line 2,`: fileOf(good, `{"id":2,"name":"n1"}`),
	} {
		t.Run(cause, func(t *testing.T) {
			g := graphtest.Open(t)
			report, err := dsrjson.Load(g, strings.NewReader(text))
			require.ErrorIs(t, err, dsrjson.ErrFormat)
			assert.ErrorContains(t, err, cause)
			assert.Zero(t, report)
			assert.Empty(t, facts(t, g))
		})
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	g, text := graphtest.Open(t), strings.TrimSpace(scene(t))
	for length := range len(text) {
		_, err := dsrjson.Load(g, strings.NewReader(text[:length]))
		require.ErrorIs(t, err, dsrjson.ErrFormat, "cut at %d", length)
	}
	assert.Empty(t, facts(t, g))
}

func TestFailedReadIsPassedOn(t *testing.T) {
	g, text, broken := graphtest.Open(t), scene(t), errors.New("broken disk")
	for length := range len(text) + 1 {
		_, err := dsrjson.Load(g, io.MultiReader(strings.NewReader(text[:length]), iotest.ErrReader(broken)))
		require.ErrorIs(t, err, broken, "failed at %d", length)
	}
	assert.Empty(t, facts(t, g))
}

func TestTakenIDOrNameLoadsNothing(t *testing.T) {
	g, _ := load(t, fileOf(nodeWith(1)))
	before := facts(t, g)
	for _, clash := range []string{`{"id":1,"name":"other","type":"t"}`, `{"id":9,"name":"n1","type":"t"}`} {
		_, err := dsrjson.Load(g, strings.NewReader(fileOf(nodeWith(2), clash)))
		require.ErrorIs(t, err, graph.ErrExists)
		require.ErrorContains(t, err, "line 3")
		assert.Equal(t, before, facts(t, g))
	}
}

func TestFileThatDoesNotFitLoadsNothing(t *testing.T) {
	settings := graphtest.Settings(t)
	settings.MaxSize = 8 << 20
	g := graphtest.Attach(t, settings)
	large := nodeWith(2, `"attribute":{"a":{"type":0,"value":"`+strings.Repeat("x", 9<<20)+`"}}`)
	_, err := dsrjson.Load(g, strings.NewReader(fileOf(nodeWith(1), large)))
	require.ErrorIs(t, err, graph.ErrFull)
	assert.Empty(t, facts(t, g))
}

func TestDanglingLinkIsSkippedAndReported(t *testing.T) {
	g, _ := load(t, fileOf(nodeWith(5)))
	report, err := dsrjson.Load(g, strings.NewReader(fileOf(nodeWith(1,
		`"links":[{"src":1,"dst":7,"label":"a"},{"src":8,"dst":1,"label":"b"},{"src":5,"dst":1,"label":"c"}]`))))
	require.NoError(t, err)
	assert.Equal(t, dsrjson.Report{Nodes: 1, Edges: 1, Warnings: []string{
		`line 2, column 15: link "a" from 1 to 7: skipped, as no node has id 7`,
		`line 2, column 45: link "b" from 8 to 1: skipped, as no node has id 8`,
	}}, report)
	assert.Contains(t, facts(t, g), `5>1 "c" `, "an end may be in the graph already")
}

func TestLastOfRepeatedLinksAndAttributesWins(t *testing.T) {
	g, report := load(t, fileOf(nodeWith(1,
		`"attribute":{"a":{"type":1,"value":1},"a":{"type":0,"value":"x"},"b":{"type":4,"value":true},"b":{"type":4,"value":true}}`,
		`"links":[{"src":1,"dst":1,"label":"e","linkAttribute":{"old":{"type":1,"value":1}}},{"src":1,"dst":1,"label":"e"}]`)))
	assert.Equal(t, map[string]string{
		`1 "n1" "t" `: "", `1 "n1" "t" a`: "string 78", `1 "n1" "t" b`: "bool 01", `1>1 "e" `: "",
	}, facts(t, g))
	assert.Equal(t, 1, report.Edges)
	require.Len(t, report.Warnings, 2)
	assert.Contains(t, report.Warnings[0], `link "e" from 1 to 1: replaces the same link at line 2`)
	assert.Contains(t, report.Warnings[1], `node "n1" (id 1): attribute "a" replaces an earlier one`)
}

func TestUnknownAndMissingFieldsAreReported(t *testing.T) {
	_, report := load(t, fileOf(`{"id":1,"name":"a","attributes":{"x":1}}`))
	assert.Equal(t, []string{
		`line 2, column 24: node "a" (id 1): unknown field "attributes" is ignored`,
		`line 2, column 1: node "a" (id 1): has no "type"; it is left empty`,
	}, report.Warnings)
}

func TestValueThatDoesNotFitItsCodeIsReported(t *testing.T) {
	for _, c := range []struct{ attribute, loaded, warning string }{
		{`"type":1,"value":5010.7`, "5011", "5010.7 is not a whole number; read as 5011"},
		{`"type":6,"value":-1`, "4294967295", "how DSR writes 2^31 and above; read as 4294967295"},
		{`"type":6,"value":-2147483648`, "2147483648", "read as 2147483648"},
		{`"type":7,"value":1.5e18`, `"1500000000000000000"`, "too large to be exact"},
		{`"type":2,"value":"1,5"`, "1.5", "has a decimal comma; read as 1.5"},
		{`"type":3,"value":[1,null,null]`, `[1,"nan","nan"]`, "(1 more elements were changed)"},
		{`"type":0,"value":12.50`, `"12.50"`, "is not in quotes"},
		{`"type":2`, "0", `has no "value" and is read as the zero float32`},
		{`"type":11`, "[0,0,0]", `has no "value"`},
		{`"value":"x"`, `"x"`, `has no "type"`},
		{`"type":1,"value":2147483648`, "", "2147483648 is out of range"},
		{`"type":1,"value":"tall"`, "", `"tall" is not a number`},
		{`"type":1,"value":null`, "", "null is not a number"},
		{`"type":2,"value":1e39`, "", "1e39 is out of range"},
		{`"type":4,"value":2`, "", "2 is not true or false"},
		{`"type":5,"value":[1,256]`, "", "element 1: 256 is out of range"},
		{`"type":3,"value":1`, "", "1 is not an array"},
		{`"type":11,"value":[1,2]`, "", "it has 2 elements, not 3"},
		{`"type":0,"value":[]`, "", "[] is not a string"},
		{`"type":14,"value":1`, "", "type code 14 is not one of 0 to 13"},
	} {
		t.Run(c.attribute, func(t *testing.T) {
			g, report := load(t, fileOf(nodeWith(1, `"attribute":{"a":{`+c.attribute+`}}`)))
			require.Len(t, report.Warnings, 1)
			assert.Contains(t, report.Warnings[0], `line 2, column 19: node "n1" (id 1): attribute "a"`)
			assert.Contains(t, report.Warnings[0], c.warning)
			if c.loaded == "" {
				assert.Contains(t, report.Warnings[0], "is skipped")
				assert.Len(t, facts(t, g), 1)
			} else {
				assert.Contains(t, dump(t, g), `"value": `+c.loaded+"}")
			}
		})
	}
}

func TestWarningsBeyondAThousandAreCounted(t *testing.T) {
	_, report := load(t, fileOf(nodeWith(1, strings.Repeat(`"x":0,`, 1200)+`"links":[{"src":1,"dst":2,"label":"e"}]`)))
	require.Len(t, report.Warnings, 1001)
	assert.Equal(t, "and 201 more warnings", report.Warnings[1000])
}

func TestLimitsAreRefused(t *testing.T) {
	var attrs []string
	for i := range graph.MaxAttrs + 1 {
		attrs = append(attrs, fmt.Sprintf(`"a%d":{"type":1,"value":0}`, i))
	}
	sparse, err := os.Create(filepath.Join(t.TempDir(), "huge.json"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sparse.Close()) })
	require.NoError(t, sparse.Truncate(dsrjson.MaxFileSize+1))

	g := graphtest.Open(t)
	for limit, r := range map[string]io.Reader{
		"attributes": strings.NewReader(fileOf(nodeWith(1), nodeWith(2, `"attribute":{`+strings.Join(attrs, ",")+"}"))),
		"name":       strings.NewReader(fileOf(nodeWith(1), `{"id":2,"name":"`+strings.Repeat("x", graph.MaxNameLength+1)+`"}`)),
		"file":       sparse,
	} {
		_, err := dsrjson.Load(g, r)
		require.ErrorIs(t, err, graph.ErrLimit, limit)
		assert.Empty(t, facts(t, g))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(scene(f)))
	f.Add([]byte(fileOf(nodeWith(1, `"attribute":{"a":{"value":"1,5","type":2},"b":{"type":6,"value":-1}}`, `"links":[{"src":1,"dst":2,"label":""}]`))))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	g := graphtest.Open(f)
	loadAndClear := func(t *testing.T, text []byte) (written string, loaded map[string]string, err error) {
		if _, err = dsrjson.Load(g, bytes.NewReader(text)); err != nil {
			require.Empty(t, facts(t, g))
			return "", nil, err
		}
		written, loaded = dump(t, g), facts(t, g)
		for n, err := range g.Nodes() {
			require.NoError(t, err)
			require.NoError(t, g.DeleteNode(n))
		}
		return written, loaded, nil
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		written, first, err := loadAndClear(t, text)
		if err != nil {
			require.True(t, errors.Is(err, dsrjson.ErrFormat) || errors.Is(err, graph.ErrLimit), "%v", err)
			return
		}
		_, second, err := loadAndClear(t, []byte(written))
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
