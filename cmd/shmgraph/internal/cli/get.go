package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/dsrjson"
	"github.com/shmgraph/shmgraph/lww"
)

const listAttributes = "'shmgraph get NODE' and 'shmgraph edge get FROM TO TYPE' list the attributes."

// largestInTable is the size in bytes above which text output gives a value's size instead of the value.
const largestInTable = 128

type attrRow struct {
	Type   string          `json:"type"`
	Value  json.RawMessage `json:"value,omitempty"`  // absent if it is too large to show, or not UTF-8
	Base64 []byte          `json:"base64,omitempty"` // a string that is not UTF-8
	Bytes  int             `json:"bytes"`
	Agent  uint32          `json:"agent"`
	Time   int64           `json:"monotonic_ns,string"`
	text   string
}

// readAttr copies the value only if it has at most largest bytes, so that an image costs nothing to list.
func readAttr(object graph.Object, info graph.AttrInfo, largest int) (attrRow, error) {
	if info.Size > largest {
		return sizeOnly(info.Type, info.Size, info.Stamp), nil
	}
	attr, err := object.Attr(info.Name)
	if err != nil {
		return attrRow{}, err
	}
	return newAttrRow(attr)
}

func sizeOnly(typ graph.Type, size int, stamp lww.Stamp) attrRow {
	return attrRow{Type: typ.String(), Bytes: size, Agent: stamp.Agent, Time: stamp.Time, text: "<" + text.Size(int64(size)) + ">"}
}

func newAttrRow(attr graph.Attr) (row attrRow, err error) {
	value, stamp := attr.Value(), attr.Stamp()
	row = attrRow{Type: value.Type().String(), Bytes: len(value.Bytes()), Agent: stamp.Agent, Time: stamp.Time}
	s, isString := value.Any().(string)
	if isString && !utf8.ValidString(s) {
		row.Base64 = []byte(s)
	} else if row.Value, err = dsrjson.MarshalValue(value); err != nil {
		return row, err
	}
	if row.text = string(withoutQuotes(row.Value)); isString {
		row.text = strconv.QuoteToGraphic(s)
	}
	return row, nil
}

func (a *app) getCommand(t target) *cobra.Command {
	var raw bool
	cmd := &cobra.Command{
		Use:   "get " + t.operands + " [ATTR]",
		Short: "Show " + t.noun + ", or print one of its attributes",
		Long: "Show " + t.noun + ` with its attributes, or print the bare value of one.
A node is given by its name or its id.`,
		Example:           t.examples("get", "", "speed", "--json", "image --raw > image.rgb"),
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeTarget(t, attrNames(t), nil),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > t.operandCount() {
				return a.getValue(t, args, raw)
			}
			if raw {
				return usagef("--raw needs an ATTR")
			}
			return a.getObject(t, args)
		},
	}
	cmd.Flags().BoolVar(&raw, "raw", false, "write the value's bytes, little-endian")
	return cmd
}

func (a *app) getValue(t target, args []string, raw bool) error {
	if raw && (a.json || isTerminal(os.Stdout)) {
		return usagef("--raw writes binary data: redirect it to a file or a pipe, and leave out --json")
	}
	var attr graph.Attr
	err := a.onGraph(func(g *graph.Graph) error {
		object, err := t.find(g, args)
		if err != nil {
			return err
		}
		attr, err = object.Attr(args[t.operandCount()])
		return advise(err, graph.ErrNotFound, listAttributes)
	})
	if err != nil {
		return err
	}
	if raw {
		_, err := a.out.Write(attr.Value().Bytes())
		return err
	}
	if a.json {
		encoded, err := dsrjson.MarshalValue(attr.Value())
		if err != nil {
			return advise(err, graph.ErrInvalid, "--raw writes any value.")
		}
		return a.print(json.RawMessage(encoded), nil)
	}
	bare, err := formatValue(attr.Value())
	if err != nil {
		return err
	}
	// A script gets the exact string; a terminal must not.
	if isTerminal(os.Stdout) && !text.IsPlain(string(bare)) {
		bare = []byte(text.Name(string(bare)))
	}
	_, _ = a.out.Write(bare) // a.out keeps the error
	a.line("")
	return nil
}

type nodeDetails struct {
	nodeRow
	Owner      uint32             `json:"owner,omitempty"`
	Attributes map[string]attrRow `json:"attributes"`
	EdgesOut   []edgeRow          `json:"edges_out"`
	EdgesIn    []edgeRow          `json:"edges_in"`
}

type edgeDetails struct {
	edgeRow
	Attributes map[string]attrRow `json:"attributes"`
}

func (a *app) getObject(t target, args []string) error {
	var details any
	var forPeople func()
	err := a.view(func(tx *graph.Tx) error {
		object, err := t.find(tx, args)
		if err != nil {
			return err
		}
		attrs, err := a.readAttrs(object)
		if err != nil {
			return err
		}
		switch object := object.(type) {
		case graph.Node:
			node, err := readNode(object, attrs)
			details, forPeople = node, func() { a.printNode(node) }
			return err
		case graph.Edge:
			edge := edgeDetails{newEdgeRow(object), attrs}
			details, forPeople = edge, func() { a.line("%s", edge.edgeRow); a.printAttrs(attrs) }
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.print(details, forPeople)
}

func (a *app) readAttrs(object graph.Object) (map[string]attrRow, error) {
	largest := largestInTable
	if a.json {
		largest = graph.MaxValueSize
	}
	infos, err := object.List()
	if err != nil {
		return nil, err
	}
	rows := make(map[string]attrRow, len(infos))
	for _, info := range infos {
		if rows[info.Name], err = readAttr(object, info, largest); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func readNode(node graph.Node, attrs map[string]attrRow) (nodeDetails, error) {
	owner, ownerErr := node.Owner()
	out, outErr := sortedEdges(node.EdgesOut())
	in, inErr := sortedEdges(node.EdgesIn())
	return nodeDetails{newNodeRow(node), owner, attrs, out, in}, errors.Join(ownerErr, outErr, inErr)
}

func (a *app) printNode(node nodeDetails) {
	title := fmt.Sprintf("%s, id %d", node.nodeRow, node.ID)
	if node.Owner != 0 {
		title += fmt.Sprintf(", owned by agent %d", node.Owner)
	}
	a.line("%s", title)
	a.printAttrs(node.Attributes)
	// A loop is both out and in: show it once.
	in := slices.DeleteFunc(node.EdgesIn, func(e edgeRow) bool { return e.FromID == e.ToID })
	if edges := slices.Concat(node.EdgesOut, in); len(edges) > 0 {
		a.line("")
		a.printEdges(edges)
	}
}

func (a *app) printAttrs(attrs map[string]attrRow) {
	if len(attrs) > 0 {
		a.line("")
	}
	printTable(a, "ATTRIBUTE TYPE AGENT AGE VALUE", slices.Sorted(maps.Keys(attrs)), func(name string) []string {
		attr, age := attrs[name], "-" // written before this boot
		if attr.Time != 0 {
			age = text.Duration(since(attr.Time))
		}
		return []string{text.Name(name), attr.Type, strconv.Itoa(int(attr.Agent)), age, attr.text}
	})
}
