package dsrjson

import (
	"fmt"
	"io"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
)

// document is a whole file, read and checked.
type document struct {
	nodes    []node
	links    []link
	warnings warningList
	lines    lineIndex
}

type node struct {
	id        uint64
	name, typ string
	attrs     []graph.Attr
	offset    int64
}

func (n node) String() string { return fmt.Sprintf("node %.80q (id %d)", n.name, n.id) }

type linkKey struct {
	from, to uint64
	label    string
}

func (k linkKey) String() string {
	return fmt.Sprintf("link %.80q from %d to %d", k.label, k.from, k.to)
}

type link struct {
	linkKey
	attrs  []graph.Attr
	offset int64
}

// remark is a warning about a node or link that waits for the name, which files put last.
type remark struct {
	offset int64
	text   string
}

type parser struct {
	cursor
	doc        document
	nodeByID   map[uint64]int // these three give positions in doc
	nodeByName map[string]int
	linkByKey  map[linkKey]int
	remarks    []remark // a stack: those of a link lie above those of its node
	scratch    attributeScratch
}

func parse(r io.Reader) (*document, error) {
	src, err := newSource(r)
	if err != nil {
		return nil, err
	}
	p := parser{
		cursor:     newCursor(src),
		nodeByID:   map[uint64]int{},
		nodeByName: map[string]int{},
		linkByKey:  map[linkKey]int{},
		scratch:    attributeScratch{positions: map[string]int{}},
	}
	seen, err := p.record("the top level", []string{"DSRModel"}, func(string) error { return p.model() }, p.ignoreField)
	if err != nil {
		return nil, err
	}
	if seen == 0 {
		return nil, fmt.Errorf(`%w: the top level has no "DSRModel"`, ErrFormat)
	}
	if err := p.end(); err != nil {
		return nil, err
	}
	p.publishRemarks(0, func() string { return "outside the nodes" })
	doc := p.doc
	doc.lines = src.lines
	return &doc, nil
}

func (p *parser) model() error {
	seen, err := p.record(`"DSRModel"`, []string{"symbols", "symbol"}, func(field string) error {
		if field == "symbol" {
			return p.errorAt(p.offset(), `the layout from before 2020, with "symbol" in place of "symbols", is not supported`)
		}
		if p.decoder.PeekKind() == '[' {
			return p.errorAt(p.offset(), `the layout from before 2020, with "symbols" as an array, is not supported`)
		}
		// As in DSR, the key means nothing: a node's id is in its "id" field.
		return p.object(`"symbols"`, func(_ string, start int64) error { return p.node(start) })
	}, p.ignoreField)
	if err == nil && seen == 0 {
		return p.errorAt(p.offset()-1, `"DSRModel" has no "symbols"`)
	}
	return err
}

var nodeFields = []string{"id", "name", "type", "attribute", "links"}

func (p *parser) node(start int64) error {
	n := node{offset: start}
	mark := len(p.remarks)
	seen, err := p.record("a node", nodeFields, func(field string) (err error) {
		switch field {
		case "id":
			n.id, err = p.id(field)
		case "name":
			n.name, err = p.string(`a node's "name"`)
		case "type":
			n.typ, err = p.string(`a node's "type"`)
		case "attribute":
			n.attrs, err = p.attributes(`"attribute"`)
		case "links":
			if !p.skipNull() {
				err = p.array(`"links"`, p.link)
			}
		}
		return err
	}, p.ignoreField)
	if err != nil {
		return err
	}
	if !seen.has(0) {
		return p.errorAt(start, `node %.80q has no "id"`, n.name)
	}
	for index := 1; index <= 2; index++ {
		if !seen.has(index) {
			p.remark(start, "has no %q; it is left empty", nodeFields[index])
		}
	}
	p.publishRemarks(mark, n.String)
	return p.addNode(n)
}

func (p *parser) addNode(n node) error {
	shared := "id"
	earlier, taken := p.nodeByID[n.id]
	if !taken {
		shared = "name"
		earlier, taken = p.nodeByName[n.name]
	}
	if taken {
		other := p.doc.nodes[earlier]
		return p.errorAt(n.offset, "two nodes with one %s: %s, and %s at %s", shared, n, other, p.source.lines.locate(other.offset))
	}
	p.nodeByID[n.id] = len(p.doc.nodes)
	p.nodeByName[n.name] = len(p.doc.nodes)
	p.doc.nodes = append(p.doc.nodes, n)
	return nil
}

var linkFields = []string{"src", "dst", "label", "linkAttribute"}

func (p *parser) link() error {
	p.decoder.PeekKind() // brings the opening brace into the buffer
	l := link{offset: p.offset() + int64(max(0, slices.Index(p.decoder.UnreadBuffer(), '{')))}
	mark := len(p.remarks)
	seen, err := p.record("a link", linkFields, func(field string) (err error) {
		switch field {
		case "src":
			l.from, err = p.id(field)
		case "dst":
			l.to, err = p.id(field)
		case "label":
			l.label, err = p.string(`a link's "label"`)
		case "linkAttribute":
			l.attrs, err = p.attributes(`"linkAttribute"`)
		}
		return err
	}, p.ignoreField)
	if err != nil {
		return err
	}
	for index, required := range linkFields[:3] {
		if !seen.has(index) {
			return p.errorAt(l.offset, "a link has no %q", required)
		}
	}
	if earlier, repeated := p.linkByKey[l.linkKey]; repeated {
		p.remark(l.offset, "replaces the same link at %s", p.source.lines.locate(p.doc.links[earlier].offset))
		p.doc.links[earlier] = l
	} else {
		p.linkByKey[l.linkKey] = len(p.doc.links)
		p.doc.links = append(p.doc.links, l)
	}
	p.publishRemarks(mark, l.String)
	return nil
}

// id reads a decimal string or, as older files have it, a number.
func (p *parser) id(field string) (uint64, error) {
	text, start, err := p.value()
	if err != nil {
		return 0, err
	}
	id, inexact, err := parseElement(graph.Uint64, text)
	if err != nil || inexact != exact {
		return 0, p.errorAt(start, "%q must be a whole number from 0 to 2^64-1, not %s", field, excerpt(text))
	}
	return id, nil
}

// ignoreField reports a field that DSR passes over in silence, since it may be a misspelt one.
func (p *parser) ignoreField(name string, start int64) {
	p.remark(start, "unknown field %.80q is ignored", name)
}

func (p *parser) remark(offset int64, format string, args ...any) {
	if len(p.doc.warnings.lines)+len(p.remarks) >= maxWarnings {
		p.doc.warnings.omitted++
		return
	}
	p.remarks = append(p.remarks, remark{offset, fmt.Sprintf(format, args...)})
}

// publishRemarks turns the remarks above mark into warnings about subject.
func (p *parser) publishRemarks(mark int, subject func() string) {
	for _, r := range p.remarks[mark:] {
		p.doc.warnings.add("%s: %s: %s", p.source.lines.locate(r.offset), subject(), r.text)
	}
	p.remarks = p.remarks[:mark]
}
