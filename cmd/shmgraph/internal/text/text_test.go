package text

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNameQuotesOnlyWhatCouldMislead(t *testing.T) {
	for name, want := range map[string]string{
		"front door": "front door", "salón": "salón", "": `""`, " a": `" a"`, `"a"`: `"\"a\""`,
		"a\nb": `"a\nb"`, "\xff": `"\xff"`, "\u202e": `"\u202e"`,
	} {
		assert.Equal(t, want, Name(name))
	}
}

func TestEscapeKeepsPlainText(t *testing.T) {
	assert.Equal(t, `"é"\x1b\xff\u009b`, Escape("\"é\"\x1b\xff\u009b"))
}

func TestJSONWriterKeepsTheMeaningHoweverWritesAreCut(t *testing.T) {
	const meaning = "é\x7f\u009b😀\U000e0001"
	document := []byte(`"` + meaning + `"` + "\n")
	for size := 1; size <= len(document); size++ {
		var out strings.Builder
		writer := &JSONWriter{To: &out}
		for chunk := range slices.Chunk(document, size) {
			n, err := writer.Write(chunk)
			require.NoError(t, err)
			require.Equal(t, len(chunk), n)
		}
		assert.Equal(t, `"é\u007f\u009b😀\udb40\udc01"`+"\n", out.String())
		var decoded string
		require.NoError(t, json.Unmarshal([]byte(out.String()), &decoded))
		assert.Equal(t, meaning, decoded)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-1: "0 ns", 85: "85 ns", 1230: "1.2 µs", 42 * time.Millisecond: "42 ms", 3 * time.Second: "3.0 s", 200 * time.Second: "3m20s",
	} {
		assert.Equal(t, want, Duration(d))
	}
}
