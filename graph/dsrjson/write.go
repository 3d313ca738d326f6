package dsrjson

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/shmgraph/shmgraph/graph"
)

// Write writes g, as it is at one instant, in the format that Load and DSR read.
// Equal graphs give equal text: nodes are ordered by id, links by target and type, attributes by name.
//
// The graph is copied and checked first, so a slow w holds nothing in shared memory, and a
// name or string that is not valid UTF-8 gives graph.ErrInvalid before anything is written.
func Write(w io.Writer, g *graph.Graph) error {
	var content graphCopy
	if err := g.View(content.read); err != nil {
		return err
	}
	content.sort()
	if err := content.checkWritable(); err != nil {
		return err
	}
	return content.print(w)
}

type graphCopy struct {
	nodes []graph.NodeCopy
	edges []graph.EdgeCopy
}

func (c *graphCopy) read(tx *graph.Tx) error {
	for n, err := range tx.Nodes() {
		if err != nil {
			return err
		}
		copied, err := n.Copy()
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, copied)
	}
	for e, err := range tx.Edges() {
		if err != nil {
			return err
		}
		copied, err := e.Copy()
		if err != nil {
			return err
		}
		c.edges = append(c.edges, copied)
	}
	return nil
}

func (c *graphCopy) sort() {
	slices.SortFunc(c.nodes, func(a, b graph.NodeCopy) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.edges, func(a, b graph.EdgeCopy) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Type, b.Type))
	})
}

func (c *graphCopy) checkWritable() error {
	for _, n := range c.nodes {
		if err := checkTexts(n.Attrs, n.Name, n.Type); err != nil {
			return fmt.Errorf("%s: %w", node{id: n.ID, name: n.Name}, err)
		}
	}
	for _, e := range c.edges {
		if err := checkTexts(e.Attrs, e.Type); err != nil {
			return fmt.Errorf("%s: %w", linkKey{e.From, e.To, e.Type}, err)
		}
	}
	return nil
}

func checkTexts(attrs []graph.Attr, names ...string) error {
	for _, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("%.80q: %w", name, errNotUTF8)
		}
	}
	for _, a := range attrs {
		err := checkWritable(a.Value())
		if !utf8.ValidString(a.Name()) {
			err = errNotUTF8
		}
		if err != nil {
			return fmt.Errorf("attribute %.80q: %w", a.Name(), err)
		}
	}
	return nil
}

// print gives each attribute one line, so that files compare well and long arrays stay compact.
func (c *graphCopy) print(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var p printer
	p.open('{')
	p.key("DSRModel").open('{')
	p.key("symbols").open('{')
	edges := c.edges
	for _, n := range c.nodes {
		outgoing := 0
		for outgoing < len(edges) && edges[outgoing].From == n.ID {
			outgoing++
		}
		p.node(n, edges[:outgoing])
		edges = edges[outgoing:]
		if _, err := out.Write(p.text); err != nil {
			return err
		}
		p.text = p.text[:0]
	}
	for p.depth > 0 {
		p.close('}')
	}
	if _, err := out.Write(append(p.text, '\n')); err != nil {
		return err
	}
	return out.Flush()
}

// printer lays out nested objects and arrays, one member to a line.
type printer struct {
	text    []byte
	depth   int
	isEmpty bool // the innermost bracket has no member yet
}

func (p *printer) node(n graph.NodeCopy, outgoing []graph.EdgeCopy) {
	id := strconv.FormatUint(n.ID, 10)
	p.key(id).open('{')
	p.key("id").string(id)
	p.key("name").string(n.Name)
	p.key("type").string(n.Type)
	p.key("attribute").attributes(n.Attrs)
	p.key("links").open('[')
	for _, e := range outgoing {
		p.member().open('{')
		p.key("src").string(id)
		p.key("dst").string(strconv.FormatUint(e.To, 10))
		p.key("label").string(e.Type)
		p.key("linkAttribute").attributes(e.Attrs)
		p.close('}')
	}
	p.close(']')
	p.close('}')
}

func (p *printer) attributes(attrs []graph.Attr) {
	p.open('{')
	for _, a := range attrs {
		p.key(a.Name())
		p.text = strconv.AppendUint(append(p.text, `{"type": `...), uint64(a.Value().Type()), 10)
		p.text = append(appendValue(append(p.text, `, "value": `...), a.Value()), '}')
	}
	p.close('}')
}

func (p *printer) string(s string) { p.text = appendQuoted(p.text, s) }

func (p *printer) key(name string) *printer {
	p.member().string(name)
	p.text = append(p.text, ": "...)
	return p
}

func (p *printer) member() *printer {
	if !p.isEmpty {
		p.text = append(p.text, ',')
	}
	p.isEmpty = false
	p.newLine()
	return p
}

func (p *printer) open(bracket byte) {
	p.text = append(p.text, bracket)
	p.depth++
	p.isEmpty = true
}

func (p *printer) close(bracket byte) {
	p.depth--
	if !p.isEmpty {
		p.newLine()
	}
	p.text = append(p.text, bracket)
	p.isEmpty = false
}

func (p *printer) newLine() {
	p.text = append(p.text, '\n')
	for range p.depth {
		p.text = append(p.text, "  "...)
	}
}
