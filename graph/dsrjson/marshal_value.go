package dsrjson

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shmgraph/shmgraph/graph"
)

var errNotUTF8 = fmt.Errorf("%w: JSON cannot hold text that is not valid UTF-8", graph.ErrInvalid)

// MarshalValue returns the JSON form that v has in a file. ParseValue reads it back bit for bit.
// A string that is not valid UTF-8 has no such form, and gives graph.ErrInvalid.
func MarshalValue(v graph.Value) ([]byte, error) {
	if err := checkWritable(v); err != nil {
		return nil, err
	}
	return appendValue(nil, v), nil
}

func checkWritable(v graph.Value) error {
	if v.Type() == graph.String && !utf8.Valid(v.Bytes()) {
		return errNotUTF8
	}
	return checkHasCode(v.Type())
}

// appendValue takes a value that passed checkWritable.
func appendValue(out []byte, v graph.Value) []byte {
	if v.Type() == graph.String {
		return appendQuoted(out, v.Bytes())
	}
	s := shapes[v.Type()]
	if !s.isArray {
		return appendElement(out, s.element, bitsOf(v.Bytes()))
	}
	const usualWidth = len("255,")
	out = append(slices.Grow(out, usualWidth*len(v.Bytes())/s.width+len("[]")), '[')
	first := len(out)
	for element := range slices.Chunk(v.Bytes(), s.width) {
		if len(out) > first {
			out = append(out, ',')
		}
		out = appendElement(out, s.element, bitsOf(element))
	}
	return append(out, ']')
}

func bitsOf(element []byte) uint64 {
	switch len(element) {
	case 1:
		return uint64(element[0])
	case 4:
		return uint64(binary.LittleEndian.Uint32(element))
	}
	return binary.LittleEndian.Uint64(element)
}

// appendQuoted takes valid UTF-8, on which AppendQuote cannot fail.
func appendQuoted[Text string | []byte](out []byte, text Text) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
