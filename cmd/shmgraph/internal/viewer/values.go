package viewer

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
)

const (
	// A preview has so many bytes of a string, or elements of a list.
	previewBytes    = 300
	previewElements = 12
	// largestCopied is the size above which a preview does not copy a value.
	largestCopied = 64 << 10
	// largestEdited is the size above which a value is not offered as text.
	largestEdited = 256 << 10
)

// elementSize returns 0 for a type that is not a list.
func elementSize(t graph.Type) int {
	switch t {
	case graph.Bytes:
		return 1
	case graph.Float32s, graph.Vec2, graph.Vec3, graph.Vec4, graph.Vec6:
		return 4
	case graph.Uint64s:
		return 8
	default:
		return 0
	}
}

// asText returns a value in the form that `shmgraph set` reads.
func asText(value graph.Value) (string, error) {
	if value.Type() == graph.String {
		if !utf8.Valid(value.Bytes()) {
			return "", fmt.Errorf("%w: this string is not UTF-8; 'shmgraph set --raw' replaces it", graph.ErrInvalid)
		}
		return string(value.Bytes()), nil
	}
	encoded, err := dsrjson.MarshalValue(value)
	return strings.NewReplacer(`"`, "", ",", ", ").Replace(string(encoded)), err
}

// preview returns the start of a value.
func preview(value graph.Value) string {
	raw, size := value.Bytes(), elementSize(value.Type())
	if value.Type() == graph.String {
		return strconv.QuoteToGraphic(clip(string(raw[:min(len(raw), previewBytes+1)]), previewBytes))
	}
	if size == 0 || len(raw) <= previewElements*size {
		whole, _ := asText(value) // only a string can fail
		return whole
	}
	start, _ := graph.ValueFromBytes(value.Type(), raw[:previewElements*size]) // whole elements of a list
	return strings.TrimSuffix(preview(start), "]") + ", …]"
}

// withValue lends use an attribute's value. A list is not copied.
func withValue(object graph.Object, info graph.AttrInfo, use func(graph.Value)) error {
	switch name := info.Name; info.Type {
	case graph.Bytes:
		return withPinned(object, graph.NewKey[[]byte](name), func(data []byte) { use(graph.ValueOf(data)) })
	case graph.Float32s:
		return withPinned(object, graph.NewKey[[]float32](name), func(data []float32) { use(graph.ValueOf(data)) })
	case graph.Uint64s:
		return withPinned(object, graph.NewKey[[]uint64](name), func(data []uint64) { use(graph.ValueOf(data)) })
	default:
		attr, err := object.Attr(name)
		if err == nil {
			use(attr.Value())
		}
		return err
	}
}

// asNumber returns a number, or one element of a list.
func asNumber(value graph.Value, index uint64) (float64, bool) {
	if size := uint64(elementSize(value.Type())); size != 0 {
		raw := value.Bytes()
		if index >= uint64(len(raw))/size {
			return 0, false
		}
		if size == 1 {
			return float64(raw[index]), true
		}
		scalar := graph.Float32
		if size == 8 {
			scalar = graph.Uint64
		}
		value, _ = graph.ValueFromBytes(scalar, raw[index*size:][:size]) // the size is the type's
	}
	switch v := value.Any().(type) {
	case int32:
		return float64(v), true
	case uint32:
		return float64(v), true
	case uint64:
		return float64(v), true
	case float32:
		return float64(v), true
	case float64:
		return v, true
	case bool:
		return oneIf(v), true
	default:
		return 0, false
	}
}

func withPinned[E byte | float32 | uint64](object graph.Object, key graph.Key[[]E], use func([]E)) error {
	pinned, err := graph.Pin(key, object)
	if err != nil {
		return err
	}
	defer pinned.Release()
	use(pinned.Data)
	return nil
}

// optionalNumber returns an attribute of any numeric type, or 0.
func optionalNumber(object graph.Object, name string) (number float64, t graph.Type) {
	attr, err := object.Attr(name)
	if err != nil || elementSize(attr.Value().Type()) != 0 {
		return 0, 0
	}
	number, _ = asNumber(attr.Value(), 0) // 0 for a string
	return number, attr.Value().Type()
}
