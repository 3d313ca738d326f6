package viewer

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/camera"
)

const (
	colorAttr = "cam_rgb"
	depthAttr = "cam_depth"

	// longestSide bounds a picture. A larger image is shown with every n-th row and column.
	longestSide = 2048
	// largestEncoded bounds a JPEG or PNG file that is passed on as it is.
	largestEncoded = 16 << 20
)

// isPicture reports whether an attribute holds an image file, or pixels whose size its neighbours give.
func isPicture(object graph.Object, info graph.AttrInfo) bool {
	if info.Type != graph.Bytes || info.Size == 0 {
		return false
	}
	if width, _ := sizeOfImage(object, info.Name); width != 0 {
		return true
	}
	var mediaType string
	_ = withPinned(object, graph.NewKey[[]byte](info.Name), func(data []byte) { mediaType = encodedType(data) }) // or it has just gone
	return mediaType != ""
}

// sizeOfImage reads NAME_width and NAME_height, or gives zeros. DSR's cam_image has cam_width and cam_height.
func sizeOfImage(object graph.Object, name string) (width, height int) {
	for _, prefix := range []string{name, strings.TrimSuffix(name, "_image")} {
		w, _ := optionalNumber(object, prefix+"_width")
		h, _ := optionalNumber(object, prefix+"_height")
		if w >= 1 && h >= 1 && max(w, h) <= camera.MaxSide {
			return int(w), int(h)
		}
	}
	return 0, 0
}

// encodedType returns the media type of an image file, or "". It reads the header, since pixels can start like one.
func encodedType(data []byte) string {
	if len(data) > largestEncoded {
		return ""
	}
	if config, format, err := image.DecodeConfig(bytes.NewReader(data)); err == nil && max(config.Width, config.Height) <= 4*longestSide {
		return "image/" + format
	}
	return ""
}

// picture is an image as it is sent.
type picture struct {
	*image.RGBA
	step    int // between the pixels that it takes of the image
	caption string
}

func newPicture(width, height, side int) *picture {
	step := (max(width, height) + side - 1) / side
	return &picture{
		RGBA: image.NewRGBA(image.Rect(0, 0, (width+step-1)/step, (height+step-1)/step)),
		step: step, caption: fmt.Sprintf("%d x %d", width, height),
	}
}

func (p *picture) paint(colorAt func(u, v int) color.RGBA) {
	for y := range p.Rect.Dy() {
		for x := range p.Rect.Dx() {
			p.SetRGBA(x, y, colorAt(x*p.step, y*p.step))
		}
	}
}

// image serves a picture, unless the page has the one that was `written` then.
func (s *Server) image(query url.Values) (any, error) {
	object, info, err := s.attribute(query)
	if err != nil {
		return nil, err
	}
	written := strconv.FormatInt(info.Stamp.Time, 10)
	file := rawReply{header: http.Header{}}
	if query.Get("written") != written {
		if file, err = s.imageFile(object, info, query); err != nil {
			return nil, err
		}
	}
	file.header.Set("Written", written)
	return file, nil
}

// imageFile has at most `side` pixels a side. It is a JPEG, or if `exact` a PNG.
func (s *Server) imageFile(object graph.Object, info graph.AttrInfo, query url.Values) (file rawReply, err error) {
	side, err := numberIn(query, "side")
	if err != nil {
		return file, err
	}
	if side == 0 || side > longestSide {
		side = longestSide
	}
	err = withPinned(object, graph.NewKey[[]byte](info.Name), func(data []byte) {
		if mediaType := encodedType(data); mediaType != "" {
			file = rawReply{http.Header{"Content-Type": {mediaType}, "Caption": {mediaType}}, bytes.Clone(data)}
		}
	})
	if err != nil || file.data != nil {
		return file, err
	}
	p, err := s.draw(object, info.Name, int(side))
	if err != nil {
		return file, err
	}
	var out bytes.Buffer
	mediaType := "image/jpeg"
	if query.Has("exact") {
		mediaType, err = "image/png", (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, p.RGBA)
	} else {
		err = jpeg.Encode(&out, p.RGBA, &jpeg.Options{Quality: 88})
	}
	return rawReply{http.Header{"Content-Type": {mediaType}, "Caption": {p.caption}}, out.Bytes()}, err
}

func (s *Server) draw(object graph.Object, name string, side int) (p *picture, err error) {
	if node, isNode := object.(graph.Node); isNode && (name == colorAttr || name == depthAttr) {
		return s.drawCamera(node, name, side)
	}
	width, height := sizeOfImage(object, name)
	err = withPinned(object, graph.NewKey[[]byte](name), func(data []byte) {
		if pixels := width * height; pixels > 0 && len(data) > 0 && len(data)%pixels == 0 && len(data) <= 4*pixels {
			raw := camera.Image{Lens: camera.Lens{Width: width, Height: height}, Data: data}
			p = drawColor(&camera.Color{Image: raw, Channels: len(data) / pixels}, side)
		}
	})
	if err == nil && p == nil {
		err = fmt.Errorf("%w: attribute %q is no image of %dx%d", graph.ErrInvalid, name, width, height)
	}
	return p, err
}

func (s *Server) drawCamera(node graph.Node, name string, side int) (*picture, error) {
	read := camera.ReadColor
	if name == depthAttr {
		read = camera.ReadDepth
	}
	frame, err := read(s.g, node)
	if err != nil {
		return nil, err
	}
	defer frame.Release()
	if frame.Depth != nil {
		return drawDepth(frame.Depth, side), nil
	}
	return drawColor(frame.Color, side), nil
}

func drawColor(c *camera.Color, side int) *picture {
	p := newPicture(c.Width, c.Height, side)
	p.paint(func(u, v int) color.RGBA { return colorOfPixel(c.At(u, v)) })
	return p
}

func colorOfPixel(channels []byte) color.RGBA {
	if len(channels) < 3 {
		return color.RGBA{channels[0], channels[0], channels[0], 255}
	}
	return color.RGBA{channels[0], channels[1], channels[2], 255}
}

// drawDepth rounds its range out to half metres, so that the colours of a moving picture keep still.
func drawDepth(d *camera.Depth, side int) *picture {
	p := newPicture(d.Width, d.Height, side)
	near, far := math.Inf(1), 0.0
	for v := 0; v < d.Height; v += p.step {
		for u := 0; u < d.Width; u += p.step {
			if depth := float64(d.At(u, v)); isMeasured(depth) {
				near, far = min(near, depth), max(far, depth)
			}
		}
	}
	near, far = math.Floor(2*near)/2, math.Floor(2*far)/2+0.5
	p.paint(func(u, v int) color.RGBA {
		if depth := float64(d.At(u, v)); isMeasured(depth) {
			return shade((depth - near) / max(far-near, 0.5))
		}
		return color.RGBA{A: 255}
	})
	if near < far {
		p.caption += fmt.Sprintf(", %.4g m (yellow) to %.4g m (violet)", near, far)
	}
	return p
}

func isMeasured(depth float64) bool { return depth > 0 && isFinite(depth) }

// ramp grows darker all the way, so it reads the same without colour vision.
var ramp = [...][3]float64{{255, 236, 120}, {250, 150, 60}, {215, 70, 105}, {125, 45, 150}, {45, 30, 100}}

// shade returns the ramp's colour at a fraction from 0 to 1.
func shade(fraction float64) color.RGBA {
	at := min(max(fraction, 0), 1) * float64(len(ramp)-1)
	i := min(int(at), len(ramp)-2)
	mix := func(channel int) uint8 {
		return uint8(ramp[i][channel] + (at-float64(i))*(ramp[i+1][channel]-ramp[i][channel]))
	}
	return color.RGBA{mix(0), mix(1), mix(2), 255}
}
