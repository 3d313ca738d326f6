package camera

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/shmgraph/shmgraph/graph"
)

// Publish copies a frame's images to a node, at one instant with their metadata and the other attributes given.
// An image that the frame lacks is left as it is.
func Publish(g *graph.Graph, camera graph.Node, frame Frame, with ...graph.Attr) error {
	for _, part := range frame.parts() {
		if err := part.image.checkData(part.pixelSize); err != nil {
			return err
		}
	}
	loan, err := Borrow(g, frame)
	if err != nil {
		return err
	}
	defer loan.Release()
	for i, part := range frame.parts() {
		copy(loan.loans[i].Data, part.image.Data)
	}
	return loan.Publish(camera, with...)
}

// part is one of a frame's images.
type part struct {
	image     *Image
	keys      *imageKeys
	pixelSize int
}

func (f Frame) parts() []part {
	var parts []part
	if f.Color != nil {
		parts = append(parts, part{&f.Color.Image, colorKeys, f.Color.pixelSize()})
	}
	if f.Depth != nil {
		parts = append(parts, part{&f.Depth.Image, depthKeys, f.Depth.pixelSize()})
	}
	return parts
}

// Loan is a frame whose Data is room in the segment, to be filled in place and then published. Fill all of it,
// since it starts with whatever was in that memory. Time and CameraID may be set until then.
type Loan struct {
	Frame
	g     *graph.Graph
	parts []part
	loans []*graph.Loan[byte] // one for each part
}

// Borrow takes room for a frame like the given one, whose Data it ignores. The caller must Release it.
func Borrow(g *graph.Graph, like Frame) (*Loan, error) {
	l := &Loan{g: g}
	if like.Color != nil {
		l.Color = new(*like.Color)
	}
	if like.Depth != nil {
		l.Depth = new(*like.Depth)
	}
	if l.parts = l.Frame.parts(); len(l.parts) == 0 {
		return nil, fmt.Errorf("%w: the frame has no image", graph.ErrInvalid)
	}
	for _, part := range l.parts {
		if err := l.borrow(part); err != nil {
			l.Release()
			return nil, err
		}
	}
	return l, nil
}

func (l *Loan) borrow(p part) error {
	size, err := p.image.size(p.pixelSize)
	if err != nil {
		return err
	}
	loan, err := graph.Borrow(l.g, p.keys.data, size)
	if err == nil {
		p.image.Data, l.loans = loan.Data, append(l.loans, loan)
	}
	return err
}

// Release gives the room back, unless it has been published, and empties Data. It may be called more than once.
func (l *Loan) Release() {
	for _, loan := range l.loans {
		loan.Release()
	}
	l.dropData()
}

// Publish is the package's Publish without the copy. If it succeeds, the loan is over.
func (l *Loan) Publish(camera graph.Node, with ...graph.Attr) error {
	err := l.g.Update(func(tx *graph.Tx) error { return l.PublishIn(tx, camera, with...) })
	if err == nil {
		l.Release()
	}
	return err
}

// PublishIn is Publish as part of a transaction, which must give up if this fails. Data must not be touched
// once that has committed.
func (l *Loan) PublishIn(tx *graph.Tx, camera graph.Node, with ...graph.Attr) error {
	camera = tx.Node(camera)
	attrs, err := l.metadata(camera)
	if err != nil {
		return err
	}
	for i, part := range l.parts {
		// DSR's files of 2024 have the time as an int32.
		if _, err = part.keys.millis.Get(camera); errors.Is(err, graph.ErrType) {
			if err = part.keys.millis.Remove(camera); err != nil {
				return err
			}
		}
		if err = l.loans[i].Publish(camera); err != nil {
			return err
		}
	}
	return camera.Set(append(attrs, with...)...)
}

func (l *Loan) metadata(camera graph.Node) ([]graph.Attr, error) {
	lens, now := l.parts[0].image.Lens, time.Now()
	attrs, err := projectionAttrs(camera, lens)
	if err != nil {
		return nil, err
	}
	for i, part := range l.parts {
		if err := l.check(i); err != nil {
			return nil, err
		}
		image, captured := part.image, part.image.Time
		if image.Projection != lens.Projection || image.Mirrored != lens.Mirrored || image.AzimuthOffset != lens.AzimuthOffset {
			return nil, fmt.Errorf("%w: a camera's images must share one projection", graph.ErrInvalid)
		}
		if captured.IsZero() {
			captured = now
		}
		if captured.Unix() < 0 || captured.After(time.Unix(0, math.MaxInt64)) {
			return nil, fmt.Errorf("%w: the time %v is not from 1970 to 2262", graph.ErrInvalid, captured)
		}
		attrs = append(attrs, part.keys.attrs(image, captured)...)
		if part.keys == colorKeys {
			attrs = append(attrs, channelsKey.Is(int32(part.pixelSize)))
		}
	}
	return attrs, nil
}

// check refuses an image that no longer describes the room that was borrowed for it.
func (l *Loan) check(i int) error {
	part, room := l.parts[i], l.loans[i].Data
	if len(room) == 0 {
		return fmt.Errorf("%w: the loan has been published or released", graph.ErrInvalid)
	}
	if err := part.image.checkData(part.pixelSize); err != nil {
		return err
	}
	if len(room) != len(part.image.Data) || &room[0] != &part.image.Data[0] {
		return fmt.Errorf("%w: a loan's Data must be filled, not replaced", graph.ErrInvalid)
	}
	return nil
}
