package dsrjson

import (
	"fmt"

	"github.com/shmgraph/shmgraph/graph"
)

// shape is how a type looks in JSON, and in the little-endian raw form of a graph.Value.
type shape struct {
	element graph.Type // a scalar type; graph.Bytes stands for one byte
	width   int        // bytes in an element
	isArray bool
	length  int // of an array; 0 means any
}

// shapes is indexed by DSR's type codes, which are the values of graph.Type. Strings need none.
var shapes = [...]shape{
	graph.String:   {},
	graph.Int32:    {element: graph.Int32, width: 4},
	graph.Float32:  {element: graph.Float32, width: 4},
	graph.Float32s: {element: graph.Float32, width: 4, isArray: true},
	graph.Bool:     {element: graph.Bool, width: 1},
	graph.Bytes:    {element: graph.Bytes, width: 1, isArray: true},
	graph.Uint32:   {element: graph.Uint32, width: 4},
	graph.Uint64:   {element: graph.Uint64, width: 8},
	graph.Float64:  {element: graph.Float64, width: 8},
	graph.Uint64s:  {element: graph.Uint64, width: 8, isArray: true},
	graph.Vec2:     {element: graph.Float32, width: 4, isArray: true, length: 2},
	graph.Vec3:     {element: graph.Float32, width: 4, isArray: true, length: 3},
	graph.Vec4:     {element: graph.Float32, width: 4, isArray: true, length: 4},
	graph.Vec6:     {element: graph.Float32, width: 4, isArray: true, length: 6},
}

func checkHasCode(t graph.Type) error {
	if int(t) >= len(shapes) {
		return fmt.Errorf("%w: DSR has no type code %d", graph.ErrInvalid, uint8(t))
	}
	return nil
}

// fixedSize is the size of the raw form, or 0 if that varies.
func (s shape) fixedSize() int {
	if s.isArray {
		return s.width * s.length
	}
	return s.width
}
