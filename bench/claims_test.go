package bench

import (
	"errors"
	"testing"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/mvreg"
)

// measurement runs a benchmark's loop, and returns the figure that a claim is about.
type measurement func(*testing.B, graph.Strategy) float64

// claims are the estimates of how much more a delta CRDT like DSR's costs than LWW. A graph keeps its causal
// state in a ledger that only exports and applies touch, so the names tell which of those take part.
var claims = []struct {
	name    string
	claimed float64 // of a range, the lower end
	unit    string
	measure measurement
}{
	{"Write/Register", 10, "ns/op", registerWrite},
	{"Write/Alone", 10, "ns/op", inWorld((*reference.World).Writes)},
	{"Write/BesideExporter", 10, "ns/op", writeBesideExporter},
	{"Write/WithItsExport", 10, "ns/op", writeAndExport},
	{"Read/Alone", 1, "ns/op", inWorld((*reference.World).Reads)},
	{"Join/Registers", 25, "ns/op", registerJoin},
	{"Join/Apply", 25, "ns/op", func(b *testing.B, s graph.Strategy) float64 { return exchange(b, s).apply }},
	{"Memory/Alone", 7.6, "B/node", memory(func(_ *testing.B, w *reference.World) *graph.Graph { return w.Graph })},
	{"Memory/Exported", 7.6, "B/node", memory(func(b *testing.B, w *reference.World) *graph.Graph { return newPair(b, w).Graph })},
	{"Memory/Received", 7.6, "B/node", memory(func(b *testing.B, w *reference.World) *graph.Graph { return newPair(b, w).far })},
	{"Message/WholeNode", 1.7, "B/node", wholeNodeBytes},
	{"Message/10Attrs", 1.7, "B/node", func(b *testing.B, s graph.Strategy) float64 { return exchange(b, s).bytes }},
	{"Message/1AttrAlone", 1.7, "B/node", loneMessageBytes},
	{"Encode/Rows", 2, "ns/op", encodeRows},
	{"Encode/Export", 2, "ns/op", func(b *testing.B, s graph.Strategy) float64 { return exchange(b, s).export }},
	{"List/Handles", 2, "ns/op", listByType(func(graph.Node) error { return nil })},
	{"List/Copies", 2, "ns/op", listByType(func(n graph.Node) error { return errorOf(n.Copy()) })},
	{"Throughput/Alone", 5, "ns/op", throughput(false)},
	{"Throughput/BesideExporter", 5, "ns/op", throughput(true)},
	{"Throughput/ToAnotherGraph", 5, "ns/op", func(b *testing.B, s graph.Strategy) float64 { return exchange(b, s).whole / nodeAttrs }},
}

// BenchmarkClaims prints, on each mv line, the ratio to the lww line before it beside the ratio claimed.
func BenchmarkClaims(b *testing.B) {
	for _, claim := range claims {
		b.Run(claim.name, func(b *testing.B) {
			var underLWW float64
			reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
				figure := claim.measure(b, strategy)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(figure, claim.unit)
				if strategy == graph.LWW {
					underLWW = figure
				} else if underLWW > 0 {
					b.ReportMetric(figure/underLWW, "x-lww")
					b.ReportMetric(claim.claimed, "x-claimed")
				}
			})
		})
	}
}

// BenchmarkAllocations counts those of one write. The claim is 4 to 5 for a CRDT and none for LWW.
func BenchmarkAllocations(b *testing.B) {
	count := func(name string, newWrite func(*testing.B, graph.Strategy) func() error) {
		b.Run(name, func(b *testing.B) {
			reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
				write := newWrite(b, strategy)
				for b.ReportAllocs(); b.Loop(); {
					must(b, write())
				}
			})
		})
	}
	count("Register", newRegisterWrite)
	count("Alone", func(b *testing.B, strategy graph.Strategy) func() error {
		w := reference.New(b, strategy, reference.Nodes)
		return func() error { return reference.Speed.Set(w.Next(), 1) }
	})
	count("WithItsExport", newWriteAndExport)
}

// BenchmarkMVAgainstLWW takes the two strategies by turns, which gives a steadier ratio than two lines do.
func BenchmarkMVAgainstLWW(b *testing.B) {
	compare := func(name string, side func(*reference.World) reference.Side) {
		b.Run(name, func(b *testing.B) {
			mv, plain := reference.New(b, graph.MVRegister, reference.Nodes), reference.New(b, graph.LWW, reference.Nodes)
			caughtUp(b, mv.Graph)
			times := reference.InTurn(b, side(mv), side(plain))
			b.ReportMetric(times[0]/times[1], "x-lww")
		})
	}
	compare("Write", (*reference.World).Writes)
	compare("Read", (*reference.World).Reads)
}

func repeated(b *testing.B, batch int, step func() error) float64 {
	return reference.InTurn(b, reference.Side{Batch: batch, Run: func(n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = step()
		}
		return err
	}})[0]
}

func inWorld(side func(*reference.World) reference.Side) measurement {
	return func(b *testing.B, strategy graph.Strategy) float64 {
		return reference.InTurn(b, side(reference.New(b, strategy, reference.Nodes)))[0]
	}
}

// The estimates are for a node of 10 attributes among 5 sites.
const nodeAttrs, sites = 10, 5

// newMVRegister returns the register of site 1, which has heard from all the sites.
func newMVRegister(b *testing.B) *mvreg.Register[int] {
	r := mvreg.NewRegister[int](1)
	for site := range mvreg.SiteID(sites) {
		must(b, r.Join(mvreg.Delta[int]{Context: mvreg.Context{{Site: site + 1, First: 1, Last: 1}}}))
	}
	return r
}

// newRegisterWrite writes a bare register, and makes what it would send.
func newRegisterWrite(b *testing.B, strategy graph.Strategy) func() error {
	if strategy == graph.LWW {
		r := lww.NewRegister[int](1)
		return func() error { err := r.Set(1); r.Entry(); return err }
	}
	r := newMVRegister(b)
	return func() error { return errorOf(r.Write(1)) }
}

func registerWrite(b *testing.B, strategy graph.Strategy) float64 {
	return repeated(b, 10_000, newRegisterWrite(b, strategy))
}

// registerJoin joins the next write of another site into each of a node's bare registers.
func registerJoin(b *testing.B, strategy graph.Strategy) float64 {
	if strategy == graph.LWW {
		var node [nodeAttrs]lww.Register[int]
		var entry lww.Entry[int]
		return repeated(b, 1000, func() error {
			entry.Stamp.Time++
			for i := range node {
				node[i].Join(entry)
			}
			return nil
		})
	}
	var node [nodeAttrs]*mvreg.Register[int]
	for i := range node {
		node[i] = newMVRegister(b)
	}
	delta, err := mvreg.NewRegister[int](2).Write(1)
	must(b, err)
	return repeated(b, 1000, func() error {
		delta.Versions[0].Dot.Counter++
		delta.Context[0].Last++
		for _, r := range node {
			if err := r.Join(delta); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeBesideExporter(b *testing.B, strategy graph.Strategy) float64 {
	w := reference.New(b, strategy, reference.Nodes)
	child := startAgent(b, w, exporter)
	defer child.Finish()
	for b.Loop() {
		must(b, reference.Speed.Set(w.Next(), 1))
	}
	return float64(b.Elapsed()) / float64(b.N)
}

// newWriteAndExport makes a changeset of each write, which is the most that a write can cost.
func newWriteAndExport(b *testing.B, strategy graph.Strategy) func() error {
	p := newPair(b, reference.New(b, strategy, reference.Nodes))
	return func() error { return errorOf(p.writeAndExport()) }
}

func writeAndExport(b *testing.B, strategy graph.Strategy) float64 {
	return repeated(b, 100, newWriteAndExport(b, strategy))
}

// memory gives the bytes in use for each node with its edges, indexes included, beyond those of an empty graph.
func memory(of func(*testing.B, *reference.World) *graph.Graph) measurement {
	return func(b *testing.B, strategy graph.Strategy) (each float64) {
		const size = 10 * reference.Nodes
		empty, full := of(b, reference.New(b, strategy, 1)), of(b, reference.New(b, strategy, size+1))
		for b.Loop() {
			before, err := empty.Stat()
			after, err2 := full.Stat()
			must(b, errors.Join(err, err2))
			each = float64(after.UsedBytes-before.UsedBytes) / size
		}
		return each
	}
}

func listByType(visit func(graph.Node) error) measurement {
	return func(b *testing.B, strategy graph.Strategy) float64 {
		w := reference.New(b, strategy, reference.Nodes)
		caughtUp(b, w.Graph)
		return repeated(b, 100, func() error {
			for n, err := range w.NodesByType(w.Types[w.NextIndex()%len(w.Types)]) {
				if err == nil {
					err = visit(n)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// throughput gives the nanoseconds between writes of two processes together.
func throughput(exporting bool) measurement {
	return func(b *testing.B, strategy graph.Strategy) float64 {
		w := reference.New(b, strategy, reference.Nodes)
		if exporting {
			defer startAgent(b, w, exporter).Finish()
		}
		team := startSprinters(b, w, 2)
		var rates []float64
		for b.Loop() {
			rates = append(rates, sprint(b, apart, team))
		}
		return 1e9 / reference.Quantile(rates, 0.5)
	}
}

// encodeRows times the encoder alone, on the rows of a node and its edges.
func encodeRows(b *testing.B, strategy graph.Strategy) float64 {
	const size = 50 // whose rows fit one changeset
	var reader changeset.Reader
	must(b, reader.Open(newPair(b, reference.New(b, strategy, size)).seed[0]))
	rows, names := make([]changeset.Row, reader.Rows()), make([]string, len(reader.Names))
	if len(rows) != size*(1+len(reference.EdgeTypes)) {
		b.Fatal("the changeset has", len(rows), "rows")
	}
	for i := range rows {
		must(b, reader.Row(i, &rows[i]))
	}
	for i, name := range reader.Names {
		names[i] = string(name)
	}
	writer := changeset.Writer{NameOf: func(n changeset.Name) (string, error) { return names[n-1], nil }}
	var buf []byte
	return repeated(b, 10, func() error {
		for i := range rows {
			if err := writer.Add(&rows[i]); err != nil {
				return err
			}
		}
		buf = writer.Finish(buf[:0], &reader.Header)
		return nil
	}) / size
}
