package dsrjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shmgraph/shmgraph/graph"
)

// ParseValue reads the JSON form of one value of type t, as MarshalValue writes it.
//
// It is stricter than Load, having nowhere to warn: whatever Load would report, such as a fraction
// for an integer or a negative uint32, gives graph.ErrType. Text that is not JSON gives graph.ErrInvalid.
func ParseValue(t graph.Type, jsonText []byte) (graph.Value, error) {
	if err := checkHasCode(t); err != nil {
		return graph.Value{}, err
	}
	text := jsontext.Value(bytes.TrimSpace(jsonText))
	if !text.IsValid() {
		return graph.Value{}, fmt.Errorf("%w: %s is not a JSON value", graph.ErrInvalid, excerpt(text))
	}
	value, changed, err := new(valueParser).parse(t, text)
	switch {
	case errors.Is(err, graph.ErrLimit):
		return graph.Value{}, err
	case err != nil:
		return graph.Value{}, fmt.Errorf("%w: not a valid %s: %w", graph.ErrType, t, err)
	case changed != nil:
		return graph.Value{}, fmt.Errorf("%w: not a valid %s: %s", graph.ErrType, t, changed.cause)
	}
	return value, nil
}

// change describes a value that was read as something other than what it spells.
type change struct {
	cause, readAs string
	others        int // further elements of the same array that changed
}

func (c *change) String() string {
	text := c.cause + "; read as " + c.readAs
	if c.others > 0 {
		text += fmt.Sprintf(" (%d more elements were changed)", c.others)
	}
	return text
}

var errValueTooLarge = fmt.Errorf("%w: a value may have at most %d MiB", graph.ErrLimit, graph.MaxValueSize>>20)

// valueParser converts JSON values. Its zero value is ready, and it keeps its buffers between calls.
type valueParser struct {
	elements jsontext.Decoder
	array    bytes.Buffer
	raw      []byte
	changed  *change
}

// parse takes valid JSON. An error other than graph.ErrLimit says why t cannot hold it.
func (p *valueParser) parse(t graph.Type, text jsontext.Value) (graph.Value, *change, error) {
	p.raw, p.changed = p.raw[:0], nil
	var err error
	switch s := shapes[t]; {
	case t == graph.String:
		err = p.appendString(text)
	case s.isArray:
		err = p.appendArray(s, text)
	default:
		err = p.appendElement(s, text)
	}
	if err != nil {
		return graph.Value{}, nil, err
	}
	value, err := graph.ValueFromBytes(t, p.raw)
	return value, p.changed, err
}

func (p *valueParser) appendString(text jsontext.Value) error {
	switch text.Kind() {
	case '"':
	case '0', 't', 'f':
		p.changed = &change{cause: excerpt(text) + " is not in quotes", readAs: "text"}
	default:
		return fmt.Errorf("%s is not a string", excerpt(text))
	}
	p.raw = append(p.raw, unquote(text)...)
	if len(p.raw) > graph.MaxValueSize {
		return errValueTooLarge
	}
	return nil
}

func (p *valueParser) appendArray(s shape, text jsontext.Value) error {
	if text.Kind() != '[' {
		return fmt.Errorf("%s is not an array", excerpt(text))
	}
	p.array = *bytes.NewBuffer(text) // the decoder reads a bytes.Buffer in place
	p.elements.Reset(&p.array, jsontext.AllowDuplicateNames(true))
	if _, err := p.elements.ReadToken(); err != nil {
		return err
	}
	count := 0
	for ; p.elements.PeekKind() != ']'; count++ {
		element, err := p.elements.ReadValue()
		if err == nil {
			err = p.appendElement(s, element)
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", count, err)
		}
		if len(p.raw) > graph.MaxValueSize {
			return errValueTooLarge
		}
	}
	if s.length != 0 && count != s.length {
		return fmt.Errorf("it has %d elements, not %d", count, s.length)
	}
	return nil
}

func (p *valueParser) appendElement(s shape, text jsontext.Value) error {
	bits, inexact, err := parseElement(s.element, text)
	if err != nil {
		return fmt.Errorf("%s %w", excerpt(text), err)
	}
	switch {
	case inexact == exact:
	case p.changed == nil:
		p.changed = &change{cause: excerpt(text) + " " + string(inexact), readAs: string(appendElement(nil, s.element, bits))}
	default:
		p.changed.others++
	}
	p.raw = binary.LittleEndian.AppendUint64(p.raw, bits)[:len(p.raw)+s.width]
	return nil
}

// unquote returns the text of a valid JSON string, and any other value as it is.
func unquote(text jsontext.Value) []byte {
	if len(text) == 0 || text[0] != '"' {
		return text
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, text) // fails only on invalid JSON
	return unquoted
}

// excerpt shortens a value to fit in a one-line message.
func excerpt(text jsontext.Value) string {
	const most = 40
	short := strings.ToValidUTF8(string(text[:min(len(text), most)]), "")
	short = strings.Join(strings.Fields(short), " ")
	switch {
	case len(text) > most:
		return short + "..."
	case len(text) == 0:
		return "empty text"
	}
	return short
}
