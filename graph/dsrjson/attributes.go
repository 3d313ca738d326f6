package dsrjson

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shmgraph/shmgraph/graph"
)

// attributeScratch is reused from one attribute object to the next.
type attributeScratch struct {
	attrs      []graph.Attr
	positions  map[string]int // in attrs
	code, text jsontext.Value // copies, as the value may come before its type code
	values     valueParser
}

// attributes reads the attribute object of a node or link. Of two with one name the last wins, as in DSR.
func (p *parser) attributes(what string) ([]graph.Attr, error) {
	if p.skipNull() {
		return nil, nil
	}
	s := &p.scratch
	s.attrs = s.attrs[:0]
	err := p.object(what, func(name string, start int64) error {
		value, usable, err := p.attribute(name, start)
		if err != nil || !usable {
			return err
		}
		if earlier, repeated := s.positions[name]; repeated {
			if !s.attrs[earlier].Value().Equal(value) {
				p.remark(start, "attribute %.80q replaces an earlier one of that name", name)
			}
			s.attrs[earlier] = graph.NewAttr(name, value)
			return nil
		}
		if len(s.attrs) == graph.MaxAttrs {
			return fmt.Errorf("%s: %w: more than %d attributes", p.source.lines.locate(start), graph.ErrLimit, graph.MaxAttrs)
		}
		s.positions[name] = len(s.attrs)
		s.attrs = append(s.attrs, graph.NewAttr(name, value))
		return nil
	})
	clear(s.positions)
	return slices.Clone(s.attrs), err
}

var attributeFields = []string{"type", "value"}

// attribute reads one {"type": code, "value": ...}. A value that its type cannot hold is reported and not usable.
func (p *parser) attribute(name string, start int64) (value graph.Value, usable bool, err error) {
	if p.decoder.PeekKind() != '{' {
		return value, false, p.unexpected(fmt.Sprintf("attribute %.80q", name), `an object with "type" and "value"`)
	}
	s := &p.scratch
	seen, err := p.record("an attribute", attributeFields, func(field string) error {
		text, _, err := p.value()
		if field == "type" {
			s.code = append(s.code[:0], text...)
		} else {
			s.text = append(s.text[:0], text...)
		}
		return err
	}, p.ignoreField)
	if err != nil {
		return value, false, err
	}

	typ := graph.String
	if seen.has(0) {
		code, inexact, err := parseElement(graph.Uint64, s.code)
		if err != nil || inexact != exact || code >= uint64(len(shapes)) {
			p.remark(start, "attribute %.80q is skipped: type code %s is not one of 0 to %d", name, excerpt(s.code), len(shapes)-1)
			return value, false, nil
		}
		typ = graph.Type(code)
	} else {
		p.remark(start, `attribute %.80q has no "type" and is read as a string`, name)
	}
	if !seen.has(1) {
		p.remark(start, `attribute %.80q has no "value" and is read as the zero %s`, name, typ)
		value, err = graph.ValueFromBytes(typ, make([]byte, shapes[typ].fixedSize()))
		return value, err == nil, err
	}

	value, changed, err := s.values.parse(typ, s.text)
	switch {
	case errors.Is(err, graph.ErrLimit):
		return value, false, fmt.Errorf("%s: attribute %.80q: %w", p.source.lines.locate(start), name, err)
	case err != nil:
		p.remark(start, "attribute %.80q of type %s is skipped: %v", name, typ, err)
	case changed != nil:
		p.remark(start, "attribute %.80q of type %s: %s", name, typ, changed)
	}
	return value, err == nil, nil
}
