package delivery

import (
	"context"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// Graph writes to each node of the World in turn, and an image to the first. The receiver watches them all.
var Graph = Register("graph", Route{Sender: graphSender, Receiver: graphReceiver})

func graphSender(dir string, mode Mode) (Sender, error) {
	g, err := graph.Open(reference.SettingsIn(dir))
	if err != nil {
		return Sender{}, err
	}
	var nodes []graph.Node
	for n, err := range g.Nodes() {
		if err != nil {
			return Sender{}, err
		}
		nodes = append(nodes, n)
	}
	if mode != SleepingImage {
		return Sender{Send: func(round uint32) (int64, error) {
			node := nodes[int(round)*reference.Stride%len(nodes)]
			start := lww.Now()
			return start, reference.Count.Set(node, round)
		}}, nil
	}
	var frame *graph.Loan[byte]
	return Sender{
		Prepare: func(round uint32) (err error) {
			if frame, err = graph.Borrow(g, reference.Image, reference.ImageBytes); err == nil {
				clear(frame.Data)
				frame.Data[reference.ImageBytes-1] = byte(round)
			}
			return err
		},
		Send: func(uint32) (int64, error) {
			start := lww.Now()
			return start, frame.Publish(nodes[0])
		},
	}, nil
}

func graphReceiver(dir string, mode Mode) (Receiver, error) {
	g, err := graph.Open(reference.SettingsIn(dir))
	if err != nil {
		return nil, err
	}
	watcher, err := g.Watch(graph.Filter{})
	polls, image := mode == Polling, mode == SleepingImage
	return func(round uint32) (a Arrival, err error) {
		var event graph.Event
		if polls {
			for ok := false; !ok && err == nil; {
				event, ok, err = watcher.Poll()
			}
		} else {
			event, err = watcher.Next(context.Background())
		}
		if err != nil {
			return a, err
		}
		// A round takes one of the two times, so that neither includes a reading of the clock for the other.
		if round%2 == 0 {
			a.Heard = lww.Now()
		}
		if image {
			var frame *graph.Pinned[byte]
			if frame, err = graph.Pin(reference.Image, event.Node); err == nil {
				defer frame.Release()
				a.Value = uint32(frame.Data[reference.ImageBytes-1])
			}
		} else {
			a.Value, err = reference.Count.Get(event.Node)
		}
		if round%2 == 1 {
			a.Read = lww.Now()
		}
		return a, err
	}, err
}
