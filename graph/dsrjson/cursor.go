package dsrjson

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// maxSharedNames bounds the table of member names. Real files use a few hundred.
const maxSharedNames = 4096

// cursor walks JSON text once, in order. Its errors say where in the file they arose.
type cursor struct {
	decoder *jsontext.Decoder
	source  *source
	names   map[string]string // quoted member name to its text, so that each is allocated once
}

func newCursor(src *source) cursor {
	// What a repeated name means depends on the object, so the callers decide.
	decoder := jsontext.NewDecoder(src, jsontext.AllowDuplicateNames(true))
	return cursor{decoder: decoder, source: src, names: map[string]string{}}
}

// offset is just past the last token read.
func (c *cursor) offset() int64 { return c.decoder.InputOffset() }

func (c *cursor) errorAt(offset int64, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrFormat, c.source.lines.locate(offset), fmt.Sprintf(format, args...))
}

// explain restates an error of the decoder. Failures to read pass through.
func (c *cursor) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case c.source.failure != nil:
		return c.source.failure
	case ok && errors.Is(err, io.ErrUnexpectedEOF):
		return c.errorAt(c.source.offset, "the file ends before its JSON does")
	case ok:
		return c.errorAt(syntax.ByteOffset, "not JSON: %v", syntax.Err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the file is empty", ErrFormat)
	}
	return err
}

// value returns the next value's text, which is valid until the cursor moves, and where it starts.
func (c *cursor) value() (jsontext.Value, int64, error) {
	text, err := c.decoder.ReadValue()
	if err != nil {
		return nil, 0, c.explain(err)
	}
	return text, c.offset() - int64(len(text)), nil
}

// unexpected refuses the next value.
func (c *cursor) unexpected(what, want string) error {
	text, start, err := c.value()
	if err != nil {
		return err
	}
	return c.errorAt(start, "%s must be %s, not %s", what, want, excerpt(text))
}

// skipNull consumes the next value if it is null, and says whether it was.
func (c *cursor) skipNull() bool {
	return c.decoder.PeekKind() == 'n' && c.decoder.SkipValue() == nil
}

func (c *cursor) string(what string) (string, error) {
	if c.decoder.PeekKind() != '"' {
		return "", c.unexpected(what, "a string")
	}
	token, err := c.decoder.ReadToken()
	if err != nil {
		return "", c.explain(err)
	}
	return token.String(), nil
}

// array calls element at each element, which it must consume.
func (c *cursor) array(what string, element func() error) error {
	if c.decoder.PeekKind() != '[' {
		return c.unexpected(what, "an array")
	}
	return c.until(']', element)
}

// object calls member at each member's value, which it must consume. start is where the name is.
func (c *cursor) object(what string, member func(name string, start int64) error) error {
	if c.decoder.PeekKind() != '{' {
		return c.unexpected(what, "an object")
	}
	return c.until('}', func() error {
		quoted, start, err := c.value()
		if err != nil {
			return err
		}
		name, known := c.names[string(quoted)]
		if !known {
			name = string(unquote(quoted))
			if len(c.names) < maxSharedNames {
				c.names[string(quoted)] = name
			}
		}
		return member(name, start)
	})
}

// fieldSet has one bit for each of the fields that a record was asked for, in their order.
type fieldSet uint8

// record reads an object with fixed fields. It calls field at each of those, and unknown after skipping any other.
// A field that appears twice is refused, because choosing one would drop the other unseen.
func (c *cursor) record(what string, fields []string, field func(name string) error, unknown func(name string, start int64)) (fieldSet, error) {
	var seen fieldSet
	err := c.object(what, func(name string, start int64) error {
		index := slices.Index(fields, name)
		if index < 0 {
			unknown(name, start)
			return c.explain(c.decoder.SkipValue())
		}
		if seen.has(index) {
			return c.errorAt(start, "%s has the field %q twice", what, name)
		}
		seen |= 1 << index
		return field(name)
	})
	return seen, err
}

func (s fieldSet) has(index int) bool { return s&(1<<index) != 0 }

// until consumes an opening bracket, runs step up to the closing one, and consumes that.
func (c *cursor) until(closing jsontext.Kind, step func() error) error {
	if _, err := c.decoder.ReadToken(); err != nil {
		return c.explain(err)
	}
	for c.decoder.PeekKind() != closing {
		if err := step(); err != nil {
			return err
		}
	}
	_, err := c.decoder.ReadToken()
	return c.explain(err)
}

// end checks that only white space is left.
func (c *cursor) end() error {
	end := c.offset()
	if _, err := c.decoder.ReadToken(); errors.Is(err, io.EOF) || c.source.failure != nil {
		return c.source.failure
	}
	return c.errorAt(end, "text after the end of the JSON")
}
