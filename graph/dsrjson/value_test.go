package dsrjson_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// spellings pairs the JSON form with its value, at the edges of each type.
var spellings = []struct {
	text  string
	value graph.Value
}{
	{`""`, graph.ValueOf("")},
	{"\"\\u0000\\n\\\"\\\\<é😀\ufffd\"", graph.ValueOf("\x00\n\"\\<é😀\ufffd")},
	{`-2147483648`, graph.ValueOf[int32](math.MinInt32)},
	{`2147483647`, graph.ValueOf[int32](math.MaxInt32)},
	{`0.1`, graph.ValueOf[float32](0.1)},
	{`-0.0`, graph.ValueOf(math.Float32frombits(1 << 31))},
	{`1e-45`, graph.ValueOf[float32](math.SmallestNonzeroFloat32)},
	{`3.4028235e+38`, graph.ValueOf[float32](math.MaxFloat32)},
	{`"nan"`, graph.ValueOf(math.Float32frombits(0x7fc00000))},
	{`"nan(0xff800001)"`, graph.ValueOf(math.Float32frombits(0xff800001))},
	{`[]`, graph.ValueOf([]float32{})},
	{`["inf","-inf",1]`, graph.ValueOf([]float32{float32(math.Inf(1)), float32(math.Inf(-1)), 1})},
	{`false`, graph.ValueOf(false)},
	{`true`, graph.ValueOf(true)},
	{`[0,255]`, graph.ValueOf([]byte{0, 255})},
	{`2147483648`, graph.ValueOf[uint32](1 << 31)},
	{`"9007199254740993"`, graph.ValueOf[uint64](1<<53 + 1)},
	{`0.30000000000000004`, graph.ValueOf(0.30000000000000004)},
	{`-0.0`, graph.ValueOf(math.Copysign(0, -1))},
	{`"-inf"`, graph.ValueOf(math.Inf(-1))},
	{`"nan(0x7ff8000000000001)"`, graph.ValueOf(math.NaN())},
	{`["0","18446744073709551615"]`, graph.ValueOf([]uint64{0, math.MaxUint64})},
	{`[1,2]`, graph.ValueOf([2]float32{1, 2})},
	{`[1,2,3]`, graph.ValueOf([3]float32{1, 2, 3})},
	{`[1,2,3,4]`, graph.ValueOf([4]float32{1, 2, 3, 4})},
	{`[1,2,3,4,5,6]`, graph.ValueOf([6]float32{1, 2, 3, 4, 5, 6})},
}

func requireParsesAs(t *testing.T, want graph.Value, text string) {
	t.Helper()
	parsed, err := dsrjson.ParseValue(want.Type(), []byte(text))
	require.NoError(t, err, text)
	require.True(t, want.Equal(parsed), "%s gave %s %x", text, parsed.Type(), parsed.Bytes())
}

func TestSpellingOfValues(t *testing.T) {
	for _, s := range spellings {
		text, err := dsrjson.MarshalValue(s.value)
		require.NoError(t, err)
		assert.Equal(t, s.text, string(text))
		requireParsesAs(t, s.value, s.text)
	}
}

func TestOtherExactSpellingsAreAccepted(t *testing.T) {
	for text, want := range map[string]graph.Value{
		` "12" `:               graph.ValueOf[int32](12),
		`-1.2e3`:               graph.ValueOf[int32](-1200),
		`-0`:                   graph.ValueOf[uint32](0),
		`18446744073709551615`: graph.ValueOf[uint64](math.MaxUint64),
		`"true"`:               graph.ValueOf(true),
		`0`:                    graph.ValueOf(false),
		`"-Infinity"`:          graph.ValueOf(math.Inf(-1)),
		`"-nan"`:               graph.ValueOf(math.Float32frombits(0xffc00000)),
		"[ 1 ,\n\"2.5\" ]":     graph.ValueOf([2]float32{1, 2.5}),
	} {
		requireParsesAs(t, want, text)
	}
}

func TestParseValueRefusesWhatLoadWouldReport(t *testing.T) {
	for text, typ := range map[string]graph.Type{
		`1.5`: graph.Int32, `-2147483649`: graph.Int32, `"nan"`: graph.Int32, `"--1"`: graph.Int32, `""`: graph.Int32,
		`-1`: graph.Uint32, `4294967296`: graph.Uint32, `-2`: graph.Uint64, `18446744073709551616`: graph.Uint64,
		`1e30`: graph.Uint64, `"1,5"`: graph.Float32, `null`: graph.Float64, `"nan(0x1)"`: graph.Float32,
		`7`: graph.String, `[1]`: graph.Vec2, `[[1]]`: graph.Float32s, `[-1]`: graph.Bytes, `{}`: graph.Bool,
	} {
		_, err := dsrjson.ParseValue(typ, []byte(text))
		assert.ErrorIs(t, err, graph.ErrType, "%s as %s", text, typ)
	}
	for _, text := range []string{"", "nan", "[1,", "1 2", "\"\xff\""} {
		_, err := dsrjson.ParseValue(graph.Float32, []byte(text))
		assert.ErrorIs(t, err, graph.ErrInvalid, text)
	}
	_, err := dsrjson.ParseValue(graph.Vec6+1, []byte("1"))
	assert.ErrorIs(t, err, graph.ErrInvalid)
}

func TestEveryValueSurvivesAFileBitForBit(t *testing.T) {
	var attrs []graph.Attr
	add := func(v graph.Value) { attrs = append(attrs, graph.NewAttr(fmt.Sprint(len(attrs)), v)) }
	for _, s := range spellings {
		add(s.value)
	}
	random := rand.NewChaCha8([32]byte{})
	for typ, size := range map[graph.Type]int{
		graph.Int32: 4, graph.Float32: 4, graph.Float32s: 4000, graph.Bytes: 99, graph.Uint32: 4, graph.Uint64: 8,
		graph.Float64: 8, graph.Uint64s: 80, graph.Vec2: 8, graph.Vec3: 12, graph.Vec4: 16, graph.Vec6: 24,
	} {
		for range 50 {
			raw := make([]byte, size)
			_, _ = random.Read(raw)
			value, err := graph.ValueFromBytes(typ, raw)
			require.NoError(t, err)
			add(value)
		}
	}
	g := graphtest.Open(t)
	n, err := g.InsertNode("a \"name\"\n", "a/type", attrs...)
	require.NoError(t, err)
	_, err = g.SetEdge(n, n, "loop", attrs...)
	require.NoError(t, err)

	requireRoundTrip(t, g)
	assert.True(t, json.Valid([]byte(dump(t, g))))
}

func FuzzParseValue(f *testing.F) {
	for _, s := range spellings {
		f.Add(uint8(s.value.Type()), []byte(s.text))
	}
	f.Fuzz(func(t *testing.T, code uint8, text []byte) {
		value, err := dsrjson.ParseValue(graph.Type(code), text)
		if err != nil {
			return
		}
		again, err := dsrjson.MarshalValue(value)
		require.NoError(t, err)
		requireParsesAs(t, value, string(again))
	})
}
