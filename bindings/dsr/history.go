package dsr

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
)

// Recording is DSR's GHistory: the graph and its changes, on their way to a file of `shmgraph record`.
type Recording struct {
	recorder *recording.Recorder
	file     *os.File
}

// Record starts a recording, which replaces the file.
func (a *Agent) Record(path string) (*Recording, error) {
	if err := checkTarget(a.Graph.Graph, path); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	recorder, err := recording.Start(a.Graph.Graph, file, recording.Options{})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Recording{recorder, file}, nil
}

// Stop returns once the file has every change so far.
func (r *Recording) Stop() error {
	_, err := r.recorder.Stop()
	return errors.Join(err, r.file.Close())
}

// ReadHistory writes a record for each change in a recording, beginning with what was there at its start.
// It plays the file into a graph of its own, and watches that.
func ReadHistory(w *flat.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	player, err := recording.Open(file)
	if err == nil {
		err = tellHistory(w, player)
	}
	if err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}

func tellHistory(w *flat.Writer, player *recording.Player) error {
	stage, err := graph.Open(privateSettings())
	if err != nil {
		return err
	}
	g := flat.Wrap(stage)
	defer g.Close()
	watcher, err := g.Watch(graph.Filter{})
	if err != nil {
		return err
	}
	started := player.Summary().Started
	for err = player.Begin(stage, recording.IntoEmpty); err == nil; {
		if err = putChanges(w, g, watcher, started.Add(player.Position())); err != nil || player.Ended() {
			break
		}
		err = player.Play(context.Background(), stage, player.Position()+time.Millisecond, recording.FullSpeed)
	}
	return err
}

func putChanges(w *flat.Writer, g *flat.Graph, watcher *graph.Watcher, when time.Time) error {
	for {
		e, ok, err := watcher.Poll()
		if !ok {
			return err
		}
		if e.Kind == graph.Lapped {
			continue
		}
		at := len(w.Data)
		if err := putChange(w, g, &e); isNotFound(err) {
			continue // a later step of the same millisecond has deleted it
		} else if err != nil {
			return err
		}
		r := w.Record(at)
		r.Object, r.Agent, r.Time = 0, 0, when.UnixNano()
		for i := range r.Fields() {
			r.Fields()[i].Author, r.Fields()[i].Time = 0, r.Time
		}
	}
}

func putChange(w *flat.Writer, g *flat.Graph, e *graph.Event) error {
	if e.Kind == graph.Deleted {
		return w.PutEvent(g, e, kindsFor(e).delete, nil)
	}
	at := len(w.Data)
	style := flat.Style{Fields: true, Large: true, Only: map[*flat.Name]bool{}}
	for _, text := range e.Attrs {
		name, err := flat.NameOf(text)
		if style.Only[name] = true; err != nil {
			return err
		}
	}
	if err := w.Put(g, &flat.Object{Node: e.Node, Edge: e.Edge}, &style); err != nil {
		return err
	}
	w.Record(at).Kind = kindsFor(e).update
	return nil
}
