package bench

import (
	"errors"
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

// pair is a world, and another graph that has had all of it through a cursor.
type pair struct {
	*reference.World
	far    *graph.Graph
	cursor *graph.Cursor
	seed   [][]byte
	writes float32
}

func newPair(b *testing.B, w *reference.World) *pair {
	p := &pair{World: w, far: reference.New(b, w.Strategy(), 0).Graph}
	position, err := p.far.Position()
	must(b, err)
	p.cursor, err = w.Changes(position)
	must(b, err)
	p.seed, err = reference.Pending(p.cursor)
	must(b, err)
	p.apply(b, p.seed, len(w.All)*(1+len(reference.EdgeTypes)))
	return p
}

// apply requires the changesets to change so many rows.
func (p *pair) apply(b *testing.B, changesets [][]byte, rows int) {
	for _, data := range changesets {
		applied, err := p.far.Apply(data)
		must(b, err)
		rows -= applied.Changed
	}
	if rows != 0 {
		b.Fatal(rows, "rows were left unchanged")
	}
}

// writeAndExport returns the size of the changeset of one write.
func (p *pair) writeAndExport() (int, error) {
	p.writes++
	if err := reference.Speed.Set(p.Next(), p.writes); err != nil {
		return 0, err
	}
	changes, err := p.cursor.Export(graph.Limits{})
	if err != nil {
		return 0, err
	}
	if changes.Rows != 1 {
		return 0, errors.New("the write was not exported")
	}
	p.cursor.Ack(changes)
	return len(changes.Data), nil
}

func totalBytes(changesets [][]byte) (n float64) {
	for _, data := range changesets {
		n += float64(len(data))
	}
	return n
}

// exchangeCosts are medians for one node, in nanoseconds and bytes.
type exchangeCosts struct{ export, apply, whole, bytes float64 }

// exchange writes all attributes of every node, exports them and applies them to another graph.
func exchange(b *testing.B, strategy graph.Strategy) exchangeCosts {
	p := newPair(b, reference.New(b, strategy, reference.Nodes))
	var export, apply, whole, bytes []float64
	for round := 10; b.Loop(); round++ {
		start, odd := lww.Now(), round%2 == 1
		word := map[bool]string{false: "SteelBlue", true: "LightGray"}[odd]
		for _, n := range p.All {
			must(b, n.Set(reference.Level.Is(int32(round)), reference.Count.Is(uint32(round)), reference.Parent.Is(uint64(round)),
				reference.Speed.Is(float32(round)), reference.Mass.Is(float64(round)), reference.Visible.Is(odd), reference.Moving.Is(!odd),
				reference.Color.Is(word), reference.State.Is(word[:4]), reference.Position.Is([]float32{1, 2, float32(round)})))
		}
		written := lww.Now()
		changesets, err := reference.Pending(p.cursor)
		must(b, err)
		exported := lww.Now()
		p.apply(b, changesets, len(p.All))
		applied := lww.Now()
		export, apply = append(export, float64(exported-written)), append(apply, float64(applied-exported))
		whole, bytes = append(whole, float64(applied-start)), append(bytes, totalBytes(changesets))
	}
	each := func(samples []float64) float64 { return reference.Quantile(samples, 0.5) / reference.Nodes }
	return exchangeCosts{each(export), each(apply), each(whole), each(bytes)}
}

func wholeNodeBytes(b *testing.B, strategy graph.Strategy) (each float64) {
	p := newPair(b, reference.New(b, strategy, reference.Nodes))
	for b.Loop() {
		each = totalBytes(p.seed) / reference.Nodes
	}
	return each
}

func loneMessageBytes(b *testing.B, strategy graph.Strategy) float64 {
	p := newPair(b, reference.New(b, strategy, reference.Nodes))
	var samples []int64
	for b.Loop() {
		size, err := p.writeAndExport()
		must(b, err)
		samples = append(samples, int64(size))
	}
	return reference.Quantile(samples, 0.5)
}
