package camera

import (
	"errors"
	"fmt"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// Frame is a camera's images at one instant. Either may be nil.
type Frame struct {
	Color *Color
	Depth *Depth
}

// Pinned is a frame that is read in place. It stays as it is, whatever is published, until Release.
// Its Data is shared with every agent, and must not be changed.
type Pinned struct {
	Frame
	pins []*graph.Pinned[byte]
}

// Release lets the images' memory be reused, and empties their Data. It may be called more than once.
func (p *Pinned) Release() {
	for _, pin := range p.pins {
		pin.Release()
	}
	p.dropData()
}

func (f Frame) dropData() {
	if f.Color != nil {
		f.Color.Data = nil
	}
	if f.Depth != nil {
		f.Depth.Data = nil
	}
}

// Read pins the images that a camera has, as of one instant. The caller must Release them. If it has none,
// the error is ErrNotFound; if one does not fit its stated size, ErrInvalid.
func Read(g *graph.Graph, camera graph.Node) (*Pinned, error) {
	return view(g, camera, (*Pinned).pinColor, (*Pinned).pinDepth)
}

// ReadColor is Read for the colour image alone.
func ReadColor(g *graph.Graph, camera graph.Node) (*Pinned, error) {
	return view(g, camera, (*Pinned).pinColor)
}

// ReadDepth is Read for the depth image alone.
func ReadDepth(g *graph.Graph, camera graph.Node) (*Pinned, error) {
	return view(g, camera, (*Pinned).pinDepth)
}

// ReadIn is Read inside a view or transaction, which the frame outlasts.
func ReadIn(tx *graph.Tx, camera graph.Node) (*Pinned, error) {
	return read(tx.Node(camera), (*Pinned).pinColor, (*Pinned).pinDepth)
}

type pinImage func(*Pinned, graph.Node) error

func view(g *graph.Graph, camera graph.Node, images ...pinImage) (p *Pinned, err error) {
	err = g.View(func(tx *graph.Tx) error {
		p, err = read(tx.Node(camera), images...)
		return err
	})
	if err != nil && p != nil {
		p.Release()
		return nil, err
	}
	return p, err
}

func read(camera graph.Node, images ...pinImage) (*Pinned, error) {
	p := new(Pinned)
	for _, pin := range images {
		if err := pin(p, camera); err != nil {
			p.Release()
			return nil, fmt.Errorf("camera %q: %w", camera.Name(), err)
		}
	}
	if p.Frame == (Frame{}) {
		return nil, fmt.Errorf("an image of camera %q: %w", camera.Name(), graph.ErrNotFound)
	}
	return p, nil
}

func (p *Pinned) pinColor(camera graph.Node) error {
	image, pixelSize, err := p.pin(camera, colorKeys)
	if pixelSize != 0 {
		// The size tells the channels, since some agents keep an OpenCV code in cam_rgb_depth.
		p.Color = &Color{Image: image, Channels: pixelSize}
	}
	return err
}

func (p *Pinned) pinDepth(camera graph.Node) error {
	image, pixelSize, err := p.pin(camera, depthKeys)
	switch pixelSize {
	case 0:
	case 2, 4:
		p.Depth = &Depth{Image: image, Millimetres: pixelSize == 2}
	default:
		return fmt.Errorf("%w: cam_depth has %d bytes a pixel, not 2 or 4", graph.ErrInvalid, pixelSize)
	}
	return err
}

// pin returns a pixelSize of 0 if the image is missing, or empty as in a saved graph.
func (p *Pinned) pin(camera graph.Node, keys *imageKeys) (image Image, pixelSize int, err error) {
	pin, err := graph.Pin(keys.data, camera)
	if errors.Is(err, graph.ErrNotFound) || err == nil && len(pin.Data) == 0 {
		return Image{}, 0, nil
	}
	if err != nil {
		return Image{}, 0, err
	}
	p.pins = append(p.pins, pin)
	if image, err = keys.describe(camera); err != nil {
		return Image{}, 0, err
	}
	if stamp, err := keys.nanos.Stamp(camera); err != nil || stamp != pin.Stamp {
		image.Time = time.Time{} // the time is that of an earlier image
	}
	image.Data = pin.Data
	pixels := image.Width * image.Height
	if pixelSize = len(pin.Data) / pixels; len(pin.Data)%pixels != 0 || pixelSize > 4 {
		return Image{}, 0, fmt.Errorf("%w: the %d bytes of %s are no image of %dx%d",
			graph.ErrInvalid, len(pin.Data), keys.data.Name(), image.Width, image.Height)
	}
	return image, pixelSize, nil
}
