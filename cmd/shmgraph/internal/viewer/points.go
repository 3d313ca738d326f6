package viewer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image/color"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/lww"
)

// mostPoints bounds a scan, cloud or line. A larger one is thinned evenly.
const mostPoints = 40_000

// deepestFrame ends the search for the top of a tree that has a cycle.
const deepestFrame = 256

// figure is one way in which a node's attributes make points in its frame.
type figure struct {
	name  string   // tells a page how to draw it
	attrs []string // lists of float32, except for the depth image, which has no point function
	// point makes the i-th point of the lists.
	point func(lists [][]float32, i int) (x, y, z float32)
	// stride is the elements that a point takes of each list.
	stride int
	// sensed is set for what a sensor saw from where it was at the time.
	sensed bool
}

func flatPoint(lists [][]float32, i int) (x, y, z float32) { return lists[0][i], lists[1][i], 0 }

var figures = []figure{
	{"scan", []string{"laser_angles", "laser_dists"}, func(lists [][]float32, i int) (x, y, z float32) {
		sin, cos := math.Sincos(float64(lists[0][i]))
		return lists[1][i] * float32(sin), lists[1][i] * float32(cos), 0
	}, 1, true},
	{"lidar", []string{"laser_X", "laser_Y", "laser_Z"}, func(lists [][]float32, i int) (x, y, z float32) {
		return lists[0][i], lists[1][i], lists[2][i]
	}, 1, true},
	{"cloud", []string{"points"}, func(lists [][]float32, i int) (x, y, z float32) {
		return lists[0][3*i], lists[0][3*i+1], lists[0][3*i+2]
	}, 3, false},
	{"path", []string{"path_x_values", "path_y_values"}, flatPoint, 1, false},
	{"outline", []string{"delimiting_polygon_x", "delimiting_polygon_y"}, flatPoint, 1, false},
	{name: "depth", attrs: []string{depthAttr}, sensed: true},
}

// cloud is what a page gets: x, y and z for every point, and then red, green and blue for all of them or none.
type cloud struct {
	positions, colors []byte
	time              time.Time // when it was captured, or else written
}

func (c *cloud) add(x, y, z float32) bool {
	if !isFinite(float64(x) + float64(y) + float64(z)) {
		return false
	}
	for _, coordinate := range [...]float32{x, y, z} {
		c.positions = binary.LittleEndian.AppendUint32(c.positions, math.Float32bits(coordinate))
	}
	return true
}

func (s *Server) points(query url.Values) (any, error) {
	it, err := s.model.named(query)
	if err != nil {
		return nil, err
	}
	for _, f := range figures {
		if node, isNode := it.object.(graph.Node); isNode && f.name == query.Get("figure") {
			var c cloud
			if f.point == nil {
				err = s.addDepth(&c, node)
			} else {
				err = s.addLists(&c, node, f)
			}
			header := http.Header{"Content-Type": {"application/octet-stream"}, "Points": {strconv.Itoa(len(c.positions) / 12)}}
			if f.sensed && err == nil {
				header.Set("Pose", s.poseAt(node, c.time))
			}
			return rawReply{header, append(c.positions, c.colors...)}, err
		}
	}
	return nil, fmt.Errorf("%w: no such figure", graph.ErrInvalid)
}

// poseAt returns where a frame was, as seen from the top of its tree: twelve numbers, or nothing if that is not known.
// By the time that a page has a scan the robot has moved on, and the scan would swing with it.
func (s *Server) poseAt(node graph.Node, when time.Time) string {
	top := node
	for range deepestFrame {
		parent, err := s.tree.Parent(top)
		if err != nil {
			break
		}
		top = parent
	}
	m, _, err := s.tree.TransformAt(top, node, rt.At(when))
	if _, notTop := s.tree.Parent(top); err != nil || !errors.Is(notTop, rt.ErrNoPath) {
		return ""
	}
	return strings.Trim(fmt.Sprint(slices.Concat(m[0][:], m[1][:], m[2][:])), "[]")
}

// addLists pins in a view, so that angles and distances are of one scan, and ends it before the work.
func (s *Server) addLists(c *cloud, node graph.Node, f figure) error {
	var pins []*graph.Pinned[float32]
	err := s.g.View(func(tx *graph.Tx) error {
		for _, name := range f.attrs {
			pin, err := graph.Pin(graph.NewKey[[]float32](name), tx.Node(node))
			if err != nil {
				return err
			}
			pins = append(pins, pin)
		}
		return nil
	})
	lists, count := make([][]float32, len(pins)), math.MaxInt
	for i, pin := range pins {
		defer pin.Release()
		lists[i], count = pin.Data, min(count, len(pin.Data)/f.stride)
	}
	if err != nil {
		return err
	}
	c.time = time.Now().Add(time.Duration(pins[len(pins)-1].Stamp.Time - lww.Now()))
	for i := 0; i < count; i += (count + mostPoints - 1) / mostPoints {
		c.add(f.point(lists, i))
	}
	return nil
}

// addDepth gives points in metres. It takes a colour image as registered with the depth image, as RGB-D drivers do.
func (s *Server) addDepth(c *cloud, node graph.Node) error {
	frame, err := camera.Read(s.g, node)
	if errors.Is(err, graph.ErrInvalid) { // the colour image may be compressed
		frame, err = camera.ReadDepth(s.g, node)
	}
	if err != nil {
		return err
	}
	defer frame.Release()
	d := frame.Depth
	if d == nil {
		return nil
	}
	if err := d.Check(); err != nil {
		return err
	}
	c.time = d.Time
	step := 1
	for ((d.Width+step-1)/step)*((d.Height+step-1)/step) > mostPoints {
		step++
	}
	for v := 0; v < d.Height; v += step {
		for u := 0; u < d.Width; u += step {
			depth := float64(d.At(u, v))
			if p := d.Point(float64(u), float64(v), depth); !isMeasured(depth) || !c.add(float32(p[0]), float32(p[1]), float32(p[2])) {
				continue
			}
			var tint color.RGBA
			if rgb := frame.Color; rgb != nil {
				tint = colorOfPixel(rgb.At(u*rgb.Width/d.Width, v*rgb.Height/d.Height))
			} else {
				tint = shade(depth / 8)
			}
			c.colors = append(c.colors, tint.R, tint.G, tint.B)
		}
	}
	return nil
}
