//go:build cshared

package main

// #include "host.h"
import "C"

import (
	"cmp"
	"fmt"
	"image"
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/dsr"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/shm"
)

func parseLens(in *C.shmgraph_intrinsics) (camera.Lens, error) {
	if in == nil {
		return camera.Lens{}, errNull("intrinsics")
	}
	if in.projection > C.SHMGRAPH_CYLINDRICAL {
		return camera.Lens{}, errUnknown("shmgraph_projection", in.projection)
	}
	lens := camera.Lens{
		Width: int(in.width), Height: int(in.height), Projection: camera.Projection(in.projection),
		FocalX: float64(in.focal_x), FocalY: float64(in.focal_y),
		Mirrored: in.azimuth_sign < 0, AzimuthOffset: float64(in.azimuth_offset),
	}
	u, v := lens.Center()
	if !(in.centre_x < 0) { // NaN is for the lens to refuse
		u = float64(in.centre_x)
	}
	if !(in.centre_y < 0) {
		v = float64(in.centre_y)
	}
	return lens.WithCenter(u, v), nil
}

// parseWorkingLens is parseLens for one that must be able to do geometry.
func parseWorkingLens(in *C.shmgraph_intrinsics) (camera.Lens, error) {
	lens, err := parseLens(in)
	if err != nil {
		return lens, err
	}
	return lens, lens.Check()
}

func intrinsicsOf(lens camera.Lens) C.shmgraph_intrinsics {
	u, v := lens.Center()
	in := C.shmgraph_intrinsics{
		width: C.uint32_t(lens.Width), height: C.uint32_t(lens.Height), projection: C.uint32_t(lens.Projection),
		focal_x: C.double(lens.FocalX), focal_y: C.double(lens.FocalY), centre_x: C.double(u), centre_y: C.double(v),
		azimuth_sign: 1, azimuth_offset: C.double(lens.AzimuthOffset),
	}
	if lens.Mirrored {
		in.azimuth_sign = -1
	}
	return in
}

func parseImage(f *C.shmgraph_frame) (camera.Image, error) {
	lens, lensErr := parseLens(&f.intrinsics)
	data, err := list((*byte)(f.data), f.size, "a frame's data")
	return camera.Image{Lens: lens, Data: data, Time: timeOf(f.time)}, cmp.Or(lensErr, err)
}

//export go_publish_frames
func go_publish_frames(handle C.shmgraph_graph, node C.shmgraph_object, colour, depth *C.shmgraph_frame) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		var frame camera.Frame
		n, err := outside(a).node(node)
		if colour != nil && err == nil {
			frame.Color = &camera.Color{Channels: int(colour.channels)}
			frame.Color.Image, err = parseImage(colour)
		}
		if depth != nil && err == nil {
			frame.Depth = new(camera.Depth)
			frame.Depth.Image, err = parseImage(depth)
		}
		if err != nil {
			return err
		}
		return camera.Publish(a.Graph.Graph, n, frame)
	})
}

//export go_pin_frame
func go_pin_frame(handle C.shmgraph_graph, node C.shmgraph_object, stream C.uint32_t, out *C.shmgraph_frame, pin *C.shmgraph_pin) status {
	return onGraph(handle, func(_ *call, a *dsr.Agent) error {
		n, err := outside(a).node(node)
		read := camera.ReadColor
		switch {
		case err != nil:
			return err
		case out == nil || pin == nil:
			return errNull("frame or pin")
		case stream == C.SHMGRAPH_DEPTH:
			read = camera.ReadDepth
		case stream != C.SHMGRAPH_COLOUR:
			return errUnknown("shmgraph_stream", stream)
		}
		pinned, err := read(a.Graph.Graph, n)
		if err != nil {
			return err
		}
		picture, channels := imageOf(pinned.Frame)
		address, err := addPin(pinned, picture.Data, pin)
		out.intrinsics, out.channels, out.size, out.time = intrinsicsOf(picture.Lens), C.uint32_t(channels), C.size_t(len(picture.Data)), 0
		if storeAddress(&out.data, address); !picture.Time.IsZero() {
			out.time = C.int64_t(picture.Time.UnixNano())
		}
		return err
	})
}

// imageOf returns a frame's one image. Depths in millimetres are converted.
func imageOf(f camera.Frame) (picture camera.Image, channels int) {
	if f.Color != nil {
		return f.Color.Image, cmp.Or(f.Color.Channels, 3)
	}
	if picture = f.Depth.Image; f.Depth.Millimetres {
		picture.Data = shm.Cast[byte](f.Depth.AppendMetres(nil))
	}
	return picture, 1
}

// fromDepth fills the buffer with what is made of a camera's latest depth image, in at most so many bytes a pixel.
// Convert fills the start of the room that it gets, and returns how much.
func (c *call) fromDepth(a *dsr.Agent, n graph.Node, pixelBytes, step int, convert func(d *camera.Depth, room []byte) (int, error)) error {
	pinned, err := camera.ReadDepth(a.Graph.Graph, n)
	if err != nil {
		return err
	}
	defer pinned.Release()
	d := pinned.Depth
	c.Extend(((d.Width-1)/step + 1) * ((d.Height-1)/step + 1) * pixelBytes)
	size, err := convert(d, c.Data)
	c.Data, c.Count = c.Data[:size], size/pixelBytes
	return err
}

func (c *call) putCloud(a *dsr.Agent, n, dest graph.Node, options camera.CloudOptions) error {
	const pointBytes = 12
	return c.fromDepth(a, n, pointBytes, max(options.Step, 1), func(d *camera.Depth, room []byte) (size int, err error) {
		points := shm.Cast[float32](room)[:0]
		if dest.Token() == 0 {
			points, err = d.AppendCloud(points, options)
		} else {
			points, _, err = d.AppendCloudIn(points, a.Tree(""), dest, n, options)
		}
		return 4 * len(points), err
	})
}

//export go_point_cloud
func go_point_cloud(handle C.shmgraph_graph, node, dest C.shmgraph_object, step C.uint32_t, out *C.shmgraph_buffer) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		var destNode graph.Node
		n, err := outside(a).node(node)
		if dest != 0 && err == nil {
			destNode, err = outside(a).node(dest)
		}
		if err != nil {
			return err
		}
		return c.putCloud(a, n, destNode, camera.CloudOptions{Step: int(step)})
	})
}

//export go_dsr_point_cloud
func go_dsr_point_cloud(handle C.shmgraph_graph, id C.uint64_t, dest *C.char, every C.uint32_t, unitsPerMetre C.double,
	out *C.shmgraph_buffer,
) status {
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		var destNode graph.Node
		n, err := a.NodeByID(uint64(id))
		if dest != nil && err == nil {
			destNode, err = a.NodeByName(text(dest))
		}
		if err != nil {
			return err
		}
		return c.putCloud(a, n, destNode, camera.CloudOptions{Every: int(every), UnitsPerMetre: float64(unitsPerMetre), Holes: camera.HolesAtCamera})
	})
}

//export go_dsr_depth_image
func go_dsr_depth_image(handle C.shmgraph_graph, id C.uint64_t, gray C.bool, out *C.shmgraph_buffer) status {
	const grayLevelsPerMetre = 15
	return fromGraph(handle, out, func(c *call, a *dsr.Agent) error {
		switch n, err := a.NodeByID(uint64(id)); {
		case err != nil:
			return err
		case bool(gray):
			return c.fromDepth(a, n, 1, 1, func(d *camera.Depth, room []byte) (int, error) {
				return len(d.AppendGray(room[:0], grayLevelsPerMetre)), nil
			})
		default:
			return c.fromDepth(a, n, 4, 1, func(d *camera.Depth, room []byte) (int, error) {
				return 4 * len(d.AppendMetres(shm.Cast[float32](room)[:0])), nil
			})
		}
	})
}

// mapPoints converts each of an array through a lens.
func mapPoints[From, To any](in *C.shmgraph_intrinsics, first *C.double, count C.size_t, out *C.double, convert func(*camera.Lens, From) To) status {
	return run(func(*call) error {
		lens, lensErr := parseWorkingLens(in)
		from, fromErr := list(as[From](first), count, "the input")
		to, toErr := list(as[To](out), count, "the output")
		if err := cmp.Or(lensErr, fromErr, toErr); err != nil {
			return err
		}
		for i := range from {
			to[i] = convert(&lens, from[i])
		}
		return nil
	})
}

//export go_project
func go_project(in *C.shmgraph_intrinsics, points *C.double, count C.size_t, pixels *C.double) status {
	return mapPoints(in, points, count, pixels, func(lens *camera.Lens, point [3]float64) [2]float64 {
		u, v, _ := lens.Project(point)
		return [2]float64{u, v}
	})
}

//export go_rays
func go_rays(in *C.shmgraph_intrinsics, pixels *C.double, count C.size_t, rays *C.double) status {
	return mapPoints(in, pixels, count, rays, func(lens *camera.Lens, pixel [2]float64) [3]float64 { return lens.Ray(pixel[0], pixel[1]) })
}

//export go_region_depth
func go_region_depth(in *C.shmgraph_intrinsics, first *C.float, count C.size_t, corners *C.int32_t, out *C.double) status {
	return run(func(*call) error {
		lens, lensErr := parseWorkingLens(in)
		metres, err := list(as[float32](first), count, "depth")
		switch err = cmp.Or(lensErr, err); {
		case err != nil:
			return err
		case corners == nil || out == nil:
			return errNull("box or point")
		case len(metres) != lens.Width*lens.Height:
			return fmt.Errorf("%w: %d depths are no image of %dx%d", graph.ErrInvalid, len(metres), lens.Width, lens.Height)
		}
		box := unsafe.Slice(corners, 4)
		point, err := camera.NewDepth(lens, metres).Region(image.Rectangle{image.Pt(int(box[0]), int(box[1])), image.Pt(int(box[2]), int(box[3]))})
		if err == nil {
			*as[[3]float64](out) = point
		}
		return err
	})
}

//export go_dsr_intrinsics
func go_dsr_intrinsics(node *C.shmgraph_dsr_draft, stream C.uint32_t, out *C.shmgraph_intrinsics, channels *C.uint32_t) status {
	return run(func(c *call) error {
		draft, err := c.parseDraft(node)
		switch {
		case err != nil:
			return err
		case out == nil:
			return errNull("intrinsics")
		case stream > C.SHMGRAPH_DEPTH:
			return errUnknown("shmgraph_stream", stream)
		}
		lens, count, err := c.write.Intrinsics(&draft, stream == C.SHMGRAPH_DEPTH)
		if err == nil {
			*out = intrinsicsOf(lens)
			store(channels, C.uint32_t(count))
		}
		return err
	})
}
