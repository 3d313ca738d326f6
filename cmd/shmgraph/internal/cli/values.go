package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
)

const inferenceHelp = `  true, false    bool
  7, -7          int32, or uint64 above its range
  0.5, 1e3       float32, or float64 if that would lose digits
  [1, 2.5]       float32s
  anything else  string`

// Numbers as JSON spells them, so that 007 and 0x10 stay text.
var (
	integer = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	decimal = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d+)?$`)
)

var listTypes = []graph.Type{graph.Float32s, graph.Bytes, graph.Uint64s, graph.Vec2, graph.Vec3, graph.Vec4, graph.Vec6}

func typeNames() []string {
	var names []string
	for t := graph.String; t <= graph.Vec6; t++ {
		names = append(names, t.String())
	}
	return names
}

// assignment is an attribute as the user gave it. Its type may depend on what the graph holds.
type assignment struct {
	name  string
	typ   graph.Type
	typed bool
	text  string
	raw   []byte // if not nil, it stands in for text
}

func newAssignment(name, typeName, text string) (assignment, error) {
	given := assignment{name: name, text: text, typed: typeName != ""}
	if given.typed {
		var err error
		if given.typ, err = graph.ParseType(typeName); err != nil {
			return given, usagef("unknown type %q: want one of %s", typeName, strings.Join(typeNames(), ", "))
		}
	}
	return given, nil
}

// parseAssignments reads arguments of the form ATTR[:TYPE]=VALUE.
func parseAssignments(args []string) ([]assignment, error) {
	given := make([]assignment, len(args))
	for i, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, usagef("%q is not of the form ATTR=VALUE or ATTR:TYPE=VALUE", arg)
		}
		typeName := ""
		if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
			name, typeName = name[:colon], name[colon+1:]
		}
		var err error
		if given[i], err = newAssignment(name, typeName, text); err != nil {
			return nil, err
		}
	}
	return given, nil
}

// resolve gives each assignment the type asked for, or else that of the existing attribute, or else an inferred one.
func resolve(given []assignment, existing []graph.AttrInfo) ([]graph.Attr, error) {
	attrs := make([]graph.Attr, len(given))
	for i, as := range given {
		found := slices.IndexFunc(existing, func(info graph.AttrInfo) bool { return info.Name == as.name })
		fix := "Give a value of that type, or name another type."
		switch {
		case as.typed:
		case found >= 0:
			as.typ, fix = existing[found].Type, "An attribute keeps its type. To change the type, unset the attribute first."
		case as.raw != nil:
			as.typ = graph.Bytes
		default:
			as.typ = inferType(as.text)
		}
		value, err := as.value()
		if err != nil {
			return nil, advise(fmt.Errorf("attribute %q: %w", as.name, err), graph.ErrType, fix)
		}
		attrs[i] = graph.NewAttr(as.name, value)
	}
	return attrs, nil
}

func (as assignment) value() (graph.Value, error) {
	if as.raw != nil && as.typ == graph.Bytes {
		return graph.ValueOf(as.raw), nil // spares an image a copy
	}
	if as.raw != nil {
		return graph.ValueFromBytes(as.typ, as.raw)
	}
	return parseValue(as.typ, as.text)
}

func inferType(text string) graph.Type {
	switch {
	case text == "true" || text == "false":
		return graph.Bool
	case integer.MatchString(text):
		if _, err := strconv.ParseInt(text, 10, 32); err == nil || text[0] == '-' {
			return graph.Int32
		}
		return graph.Uint64
	case decimal.MatchString(text):
		if fitsFloat32(text) {
			return graph.Float32
		}
		return graph.Float64
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") &&
		!slices.ContainsFunc(splitList(text), func(element string) bool { return !decimal.MatchString(element) }):
		return graph.Float32s
	}
	return graph.String
}

// fitsFloat32 reports whether a float32 prints back as the same number.
func fitsFloat32(text string) bool {
	exact, _ := strconv.ParseFloat(text, 64)
	narrowed, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(exact)), 'g', -1, 32), 64)
	return narrowed == exact && !math.IsInf(exact, 0)
}

// splitList returns the elements of "[1, 2]", "1,2" or "1 2".
func splitList(text string) []string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	if !strings.Contains(text, ",") {
		return strings.Fields(text)
	}
	elements := strings.Split(text, ",")
	for i := range elements {
		elements[i] = strings.TrimSpace(elements[i])
	}
	return elements
}

// parseValue reads what formatValue writes, and the JSON forms of numbers and lists.
func parseValue(t graph.Type, text string) (graph.Value, error) {
	if t == graph.String {
		if !utf8.ValidString(text) {
			return graph.Value{}, fmt.Errorf("%q is not valid UTF-8; --raw sets any bytes", text)
		}
		return graph.ValueOf(text), nil
	}
	if slices.Contains(listTypes, t) {
		elements := splitList(text)
		for i := range elements {
			elements[i] = elementJSON(elements[i])
		}
		return dsrjson.ParseValue(t, []byte("["+strings.Join(elements, ",")+"]"))
	}
	return dsrjson.ParseValue(t, []byte(elementJSON(text)))
}

// elementJSON puts quotes around what JSON has no bare form for, such as nan or .5.
func elementJSON(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	quoted, _ := json.Marshal(text) // a string always has a JSON form
	return string(quoted)
}

// formatValue returns a value with no quotes: a string as it is, and a list as [1,2,3].
func formatValue(value graph.Value) ([]byte, error) {
	if value.Type() == graph.String {
		return value.Bytes(), nil
	}
	encoded, err := dsrjson.MarshalValue(value)
	return withoutQuotes(encoded), err
}

// withoutQuotes takes the JSON of numbers, which has quotes around uint64s, nan and inf.
func withoutQuotes(encoded []byte) []byte {
	if bytes.IndexByte(encoded, '"') < 0 {
		return encoded // an image's is too large to copy for nothing
	}
	return bytes.ReplaceAll(encoded, []byte(`"`), nil)
}
