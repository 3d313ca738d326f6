package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shmgraph/shmgraph/graph"
)

func TestInferenceLosesNothingThatWasTyped(t *testing.T) {
	for want, texts := range map[graph.Type][]string{
		graph.Bool:     {"true", "false"},
		graph.Int32:    {"0", "-7", "2147483647"},
		graph.Uint64:   {"2147483648", "18446744073709551615"},
		graph.Float32:  {"0.0", "0.1", "-.5", "1e3", "3.141592"},
		graph.Float64:  {"3.14159265358979", "1e39", "1e-60"},
		graph.Float32s: {"[]", "[1]", "[1, -2.5]", "[1 2]"},
		graph.String:   {"", "True", "007", "0x10", "1.2.3", "1,5", "nan", "[draft]", "[1,]", " 1"},
	} {
		for _, text := range texts {
			assert.Equal(t, want, inferType(text), text)
			_, err := parseValue(want, text)
			assert.NoError(t, err, text)
		}
	}
}
