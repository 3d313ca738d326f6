package viewer

import (
	"math"
	"slices"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
)

// shape is what a node's attributes put in its frame.
type shape struct {
	Key      uint64    `json:"key"`
	Box      []float64 `json:"box,omitempty"`      // its size along x, y and z
	InMetres bool      `json:"inMetres,omitempty"` // or else in the graph's unit
	Color    string    `json:"color,omitempty"`
	Frustum  []float64 `json:"frustum,omitempty"` // half the width and height of the view, one unit ahead
	Figures  []string  `json:"figures,omitempty"`
}

// boxAttrs are the sizes along x, y and z. DSR's older three are those of a wall that faces along z.
var boxAttrs = [][3]string{
	{"width_m", "depth_m", "height_m"},
	{"obj_width_m", "obj_depth_m", "obj_height_m"},
	{"obj_width", "obj_depth", "obj_height"},
	{"width", "height", "depth"},
}

// shapeAttrs are those whose change can change a shape or its figures.
var shapeAttrs = func() map[string]bool {
	names := map[string]bool{"color": true, "texture": true, colorAttr: true}
	for _, box := range boxAttrs {
		names[box[0]], names[box[1]], names[box[2]] = true, true, true
	}
	for _, f := range figures {
		for _, name := range f.attrs {
			names[name] = true
		}
	}
	return names
}()

func shapeOf(it *item) (shape, error) {
	infos, err := it.object.List()
	if err != nil {
		return shape{}, err
	}
	sizes := map[string]int{}
	for _, info := range infos {
		if shapeAttrs[info.Name] {
			sizes[info.Name] = info.Size
		}
	}
	lacks := func(name string) bool { return sizes[name] == 0 }

	result := shape{Key: it.key}
	for _, names := range boxAttrs {
		flat := it.typ == "plane" || it.typ == "floor"
		if !slices.ContainsFunc(names[:2], lacks) && (flat || !lacks(names[2])) {
			result.Box, result.InMetres = boxOf(it.object, names)
			break
		}
	}
	// DSR's planes have their colour as a texture, and in "color" that of the node in a drawing of the graph.
	for _, name := range []string{"color", "texture"} {
		if lacks(name) || sizes[name] > longestLabel {
			continue
		}
		if color, err := graph.NewKey[string](name).Get(it.object); err == nil && (name == "color" || strings.HasPrefix(color, "#")) {
			result.Color = color
		}
	}
	for _, f := range figures {
		if !slices.ContainsFunc(f.attrs, lacks) {
			result.Figures = append(result.Figures, f.name)
		}
	}
	result.Frustum = frustumOf(it.object)
	return result, nil
}

// boxOf takes whole numbers as millimetres, as DSR does.
func boxOf(object graph.Object, names [3]string) (size []float64, inMetres bool) {
	inMetres = strings.HasSuffix(names[0], "_m")
	_, t := optionalNumber(object, names[0])
	millimetres := !inMetres && t != graph.Float32 && t != graph.Float64
	for _, name := range names {
		length, _ := optionalNumber(object, name)
		if !isFinite(length) {
			return nil, false
		}
		if millimetres {
			length /= 1000
		}
		size = append(size, math.Abs(length))
	}
	return size, inMetres || millimetres
}

func frustumOf(object graph.Object) []float64 {
	lens, err := camera.ColorLens(object)
	if err != nil {
		lens, err = camera.DepthLens(object)
	}
	if err != nil || lens.Projection != camera.Pinhole || lens.Check() != nil {
		return nil
	}
	return []float64{float64(lens.Width) / 2 / lens.FocalX, float64(lens.Height) / 2 / lens.FocalY}
}
