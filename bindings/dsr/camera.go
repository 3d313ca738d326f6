package dsr

import (
	"cmp"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
)

// Intrinsics returns the lens and the channels of one image in the copy of a camera's node.
func (ed *Editor) Intrinsics(d *Draft, depth bool) (lens camera.Lens, channels int, err error) {
	if err := ed.compare(d); err != nil {
		return lens, 0, err
	}
	if depth {
		lens, err = camera.DepthLens(draftAttrs(ed.entries))
		return lens, 1, err
	}
	lens, err = camera.ColorLens(draftAttrs(ed.entries))
	stated, _ := draftAttrs(ed.entries).Attr("cam_rgb_depth")
	if n, _ := stated.Value().Any().(int32); n >= 1 && n <= 4 {
		return lens, int(n), err
	}
	return lens, 3, err // some agents store a code of OpenCV's there
}

// draftAttrs is a draft as camera.Attributes. It touches only what it is asked for, so it copies no image.
type draftAttrs []entry

func (d draftAttrs) Attr(name string) (graph.Attr, error) {
	i, found := slices.BinarySearchFunc(d, name, func(e entry, name string) int { return cmp.Compare(e.name().Text, name) })
	if !found || d[i].state == removed {
		return graph.Attr{}, graph.ErrNotFound
	}
	a, err := d[i].value()
	if err != nil {
		return graph.Attr{}, err
	}
	return a.ToGraph(), nil
}
