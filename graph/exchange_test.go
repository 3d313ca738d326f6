package graph_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// rewrite decodes a changeset, lets edit change it, and encodes it again.
func rewrite(t testing.TB, data []byte, edit func(*changeset.Header, []changeset.Row) []changeset.Row) []byte {
	var reader changeset.Reader
	require.NoError(t, reader.Open(data))
	rows := make([]changeset.Row, reader.Rows())
	for i := range rows {
		require.NoError(t, reader.Row(i, &rows[i]))
	}
	writer := changeset.Writer{NameOf: func(n changeset.Name) (string, error) { return string(reader.Names[n-1]), nil }}
	for _, row := range edit(&reader.Header, rows) {
		require.NoError(t, writer.Add(&row))
	}
	return writer.Finish(nil, &reader.Header)
}

func TestOpeningWithAnotherStrategyOrHostIsRefused(t *testing.T) {
	settings := graphtest.Settings(t)
	t.Setenv("SHMGRAPH_STRATEGY", "MV")
	t.Setenv("SHMGRAPH_HOST", "robot")
	g := graphtest.Attach(t, settings)
	require.Equal(t, graph.MVRegister, g.Strategy())
	site, err := g.Site()
	require.NoError(t, err)
	require.Equal(t, "robot", site.Host)

	t.Setenv("SHMGRAPH_STRATEGY", "lww")
	require.Equal(t, graph.MVRegister, graphtest.Attach(t, settings).Strategy(), "the variable is only a default")
	other := settings
	other.Strategy = graph.LWW
	require.ErrorIs(t, errorOf(graph.Open(other)), graph.ErrStrategy)
	other.Strategy, other.Host = 0, "server"
	require.ErrorContains(t, errorOf(graph.Open(other)), `calls this host "robot"`)
	t.Setenv("SHMGRAPH_STRATEGY", "crdt")
	require.ErrorContains(t, errorOf(graph.Open(settings)), "SHMGRAPH_STRATEGY")
	t.Setenv("SHMGRAPH_STRATEGY", "")
}

func TestEveryKindOfChangeArrivesOnceAndIsNotSentBack(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		there, back := connect(t, a, b), connect(t, b, a)
		fillSample(t, a)
		for _, change := range []func() error{
			func() error { return nil },
			func() error { return keyCount.Set(named(t, a, "node1"), 4) },
			func() error { return keyLabel.Remove(named(t, a, "root")) },
			func() error { return a.DeleteNode(named(t, a, "node2")) },
			func() error { return errorOf(a.InsertNode("node2", "other")) },
			func() error { return a.DeleteNode(named(t, a, "root")) },
		} {
			require.NoError(t, change())
			require.NotZero(t, there.flush())
			require.Equal(t, describe(t, a), describe(t, b))
			require.Zero(t, back.flush())
			require.Zero(t, there.flush())
			require.True(t, there.beat().InStep)
		}
		require.Zero(t, connect(t, a, b).flush(), "a new cursor begins where the receiver is")
	})
}

func TestACursorMovesOnlyByAckAndApplyingTwiceChangesNothing(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		p, n := connect(t, a, b), insert(t, a, "n")
		for i := range int32(100) {
			require.NoError(t, keyCount.Set(n, i))
		}
		lost := p.next(graph.Limits{})
		require.Equal(t, 1, lost.Rows, "only the latest value")
		require.Nil(t, p.next(graph.Limits{}).Data)
		p.Rewind()
		p.Ack(lost)
		again := p.next(graph.Limits{})
		require.Equal(t, 1, p.deliver(again).Changed)
		require.Zero(t, p.deliver(again).Changed+p.deliver(lost).Changed)
		p.Rewind()
		require.Nil(t, p.next(graph.Limits{}).Data)
		require.EqualValues(t, 99, get(t, keyCount, named(t, b, "n")))
	})
}

func TestLimitsBoundAChangesetButNeverSplitACommit(t *testing.T) {
	const commits, each = 30, 5
	for _, how := range []string{"from the feed", "after a gap", "from the start"} {
		t.Run(how, func(t *testing.T) {
			underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
				busy, p := insert(t, a, "busy", keyCount.Is(0)), connect(t, a, b)
				if how != "from the start" {
					p.flush()
				}
				for c := range commits {
					require.NoError(t, a.Update(func(tx *graph.Tx) error {
						for i := range each {
							insert(t, tx, fmt.Sprint(c, "/", i))
						}
						return nil
					}))
				}
				for i := 0; how == "after a gap" && i < 5000; i++ {
					require.NoError(t, keyCount.Set(busy, int32(i)))
				}
				sent := 0
				for i := 0; sent < commits*each; i++ {
					limits := []graph.Limits{{Rows: 12}, {Rows: 1}, {Bytes: 700}}[i%3]
					cs := p.next(limits)
					require.NotNil(t, cs.Data)
					require.LessOrEqual(t, cs.Rows, 16)
					p.deliver(cs)
					sent = 0
					for n, err := range b.Nodes() {
						if must(n, err).Name() != "busy" {
							sent++
						}
					}
					require.Zero(t, sent%each)
				}
			})
		})
	}
}

func TestTheReceiverSeesWholeCommitsOfRunningWriters(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		const pairs = 40
		for i := range 2 * pairs {
			insert(t, a, fmt.Sprint(i), keyCount.Is(0))
		}
		p := connect(t, a, b)
		p.flush()
		var stop atomic.Bool
		var writers sync.WaitGroup
		for w := range 2 {
			writers.Go(func() {
				for n := int32(w); !stop.Load(); n += 2 {
					assert.NoError(t, a.Update(func(tx *graph.Tx) error {
						i := 2 * (n % pairs)
						first, _ := tx.NodeByName(fmt.Sprint(i))
						second, _ := tx.NodeByName(fmt.Sprint(i + 1))
						return errors.Join(keyCount.Set(first, n), keyCount.Set(second, -n))
					}))
				}
			})
		}
		for round := range 150 {
			if cs := p.next(graph.Limits{Rows: 7}); cs.Data != nil {
				p.deliver(cs)
			}
			if round%10 == 0 {
				time.Sleep(5 * time.Millisecond) // long enough to be lapped
			}
			for i := range pairs {
				assert.Zero(t, get(t, keyCount, named(t, b, fmt.Sprint(2*i)))+get(t, keyCount, named(t, b, fmt.Sprint(2*i+1))))
			}
		}
		stop.Store(true)
		writers.Wait()
		p.flush()
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestLWWSendsOnlyWhatChangedWithItsStampAndRefusesAnotherClock(t *testing.T) {
	a, b := newSite(t, graph.LWW, "a"), newSite(t, graph.LWW, "b")
	n, p := insert(t, a, "n", keyCount.Is(1), keyLabel.Is(string(filled(100, 'x')))), connect(t, a, b)
	p.flush()
	require.NoError(t, keyCount.Set(named(t, b, "n"), 2))
	require.NoError(t, keyCount.Set(n, 3))
	delta := p.next(graph.Limits{})
	require.NotContains(t, string(delta.Data), "xxx")

	foreign := rewrite(t, delta.Data, func(h *changeset.Header, rows []changeset.Row) []changeset.Row {
		h.Clock++
		return rows
	})
	require.ErrorIs(t, errorOf(b.Apply(foreign)), graph.ErrOtherClock)
	require.ErrorIs(t, errorOf(newSite(t, graph.MVRegister, "c").Apply(delta.Data)), graph.ErrStrategy)
	require.EqualValues(t, 2, get(t, keyCount, named(t, b, "n")))

	p.deliver(delta)
	ours, _ := n.Attr("count")
	theirs, _ := named(t, b, "n").Attr("count")
	require.Equal(t, ours, theirs)

	require.NoError(t, keyCount.Set(n, 4))
	require.NoError(t, keyCount.Set(named(t, b, "n"), 5))
	exchange(t, a, b)
	require.EqualValues(t, 5, get(t, keyCount, n))
}

func TestAnEdgeThatArrivesBeforeItsNodesWaitsForThem(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		p := connect(t, a, b)
		p.flush()
		link(t, a, insert(t, a, "x"), insert(t, a, "y"), keyCount.Is(7))
		x, y, edge := p.next(graph.Limits{Rows: 1}), p.next(graph.Limits{Rows: 1}), p.next(graph.Limits{Rows: 1})
		p.deliver(edge)
		p.deliver(y)
		require.Len(t, describe(t, b), 1)
		p.deliver(x)
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestEndlessInsertsAndDeletesTakeBoundedMemoryAndNothingComesBack(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		away := newSite(t, a.Strategy(), "away")
		insert(t, a, "old", keyCount.Is(1))
		insert(t, a, "reborn", keyCount.Is(1))
		exchange(t, a, b, away)
		require.NoError(t, errors.Join(a.DeleteNode(named(t, a, "old")), a.DeleteNode(named(t, a, "reborn"))))
		there, back := connect(t, a, b), connect(t, b, a)
		var used []int64
		for round := range 60 {
			var nodes []graph.Node
			for i := range 100 {
				nodes = append(nodes, insert(t, a, fmt.Sprint(round, "/", i), keyCount.Is(1)))
			}
			there.flush()
			for _, n := range nodes {
				require.NoError(t, a.DeleteNode(n))
			}
			there.flush()
			back.flush()
			if round%29 == 1 {
				used = append(used, graphtest.Check(t, a).Bytes.Records+graphtest.Check(t, b).Bytes.Records)
			}
		}
		require.Less(t, used[2], used[1]*11/10)
		insert(t, a, "reborn", keyLabel.Is("new"))

		// The tombstones that the third host needs are gone, so only the Merkle trees can tell.
		for range 3 {
			for _, pair := range [][2]*graph.Graph{{a, away}, {away, a}, {a, b}} {
				p := connect(t, pair[0], pair[1])
				p.flush()
				p.repair()
				p.flush()
			}
		}
		exchange(t, a, b, away)
		require.Len(t, describe(t, away), 1)
		require.Contains(t, describe(t, away)[0], "thing label=new")
	})
}

func TestLargeValuesTravelOnceAndHoldUpNoSmallChange(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		p := connect(t, a, b)
		camera, base := insert(t, a, "camera", keyCount.Is(0)), insert(t, a, "base", keyCount.Is(0))
		p.flush()
		require.NoError(t, errors.Join(keyImage.Set(camera, filled(1<<20, 1)), keyCount.Set(base, 1)))
		small, err := p.Export(graph.Limits{})
		require.NoError(t, err)
		require.NoError(t, p.WaitLarge(t.Context()))
		large, err := p.ExportLarge(graph.Limits{})
		require.NoError(t, err)
		require.Equal(t, []int{1, 0, 1, 1}, []int{small.Rows, len(small.Large), large.Rows, len(large.Large)})

		applied, err := b.Apply(large.Data, filled(1<<20, 2))
		require.NoError(t, err)
		require.Equal(t, graph.Applied{From: applied.From, Quarantined: 1}, applied, "a value that fails its hash")
		p.deliver(small)
		p.deliver(large)
		require.NoError(t, keyCount.Set(camera, 5))
		p.bytes = 0
		p.flush()
		require.Less(t, p.bytes, 1000)
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestChangesAreRelayedAndTheMerkleTreeFindsWhatACursorMissed(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		c := newSite(t, a.Strategy(), "c")
		first, second := connect(t, a, b), connect(t, b, c)
		for i := range 500 {
			insert(t, a, fmt.Sprint(i), keyCount.Is(0))
		}
		first.flush()
		second.flush()
		require.Equal(t, describe(t, a), describe(t, c))
		require.Zero(t, first.repair())

		require.NoError(t, keyCount.Set(named(t, a, "77"), 1))
		first.Ack(first.next(graph.Limits{})) // but never delivered
		require.False(t, first.beat().InStep)
		require.Equal(t, 1, connect(t, a, b).flush()+second.flush()-1, "the receiver does not believe the heartbeat")

		require.NoError(t, keyCount.Set(named(t, a, "78"), 1))
		first.Ack(first.next(graph.Limits{}))
		require.Equal(t, 1, first.repair())
		require.Equal(t, 1, first.flush())
		require.Equal(t, describe(t, a), describe(t, b))
	})
}

func TestBadRowsGoToABoundedQuarantineAndTheOthersAreApplied(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		p := connect(t, a, b)
		p.flush()
		for i := range 5 {
			insert(t, a, fmt.Sprint("node", i), keyCount.Is(1))
		}
		data := rewrite(t, p.next(graph.Limits{}).Data, func(_ *changeset.Header, rows []changeset.Row) []changeset.Row {
			rows[0].Kind = 9
			rows[1].Siblings[0].Shown[1].Value.Data = []byte{1}
			rows[2].Siblings[0].Life = 0
			return rows
		})
		data[len(data)-1] ^= 1
		for range 2 {
			applied, err := b.Apply(data)
			require.NoError(t, err)
			require.Equal(t, 4, applied.Quarantined)
		}
		named(t, b, "node3")
		refused, err := b.Quarantine()
		require.NoError(t, err)
		require.Len(t, refused, 4)
		require.Equal(t, "a", refused[0].From.Host)
		require.Contains(t, refused[3].Reason, "checksum")

		for i := range 300 {
			require.ErrorIs(t, errorOf(b.Apply(append(fmt.Append(nil, i), make([]byte, 10_000)...))), graph.ErrInvalid)
		}
		refused, _ = b.Quarantine()
		require.Len(t, refused, 256)
		require.Equal(t, []int{4096, 10_003}, []int{len(refused[255].Data), refused[255].Size})
		require.NoError(t, b.ClearQuarantine())
		refused, _ = b.Quarantine()
		require.Empty(t, refused)
		exchange(t, a, b)
	})
}

func TestAMergeWithTooManyAttributesIsQuarantined(t *testing.T) {
	a, b := twoHosts(t)
	insert(t, a, "n")
	exchange(t, a, b)
	for _, g := range []*graph.Graph{a, b} {
		attrs := make([]graph.Attr, graph.MaxAttrs/2+1)
		for i := range attrs {
			attrs[i] = graph.NewAttr(fmt.Sprint(g.Path(), i), graph.ValueOf(true))
		}
		require.NoError(t, named(t, g, "n").Set(attrs...))
	}
	insert(t, a, "other")
	p := connect(t, a, b)
	applied := p.deliver(p.next(graph.Limits{Bytes: 1 << 20}))
	require.Equal(t, []int{1, 1}, []int{applied.Changed, applied.Quarantined})
}

func TestWaitSleepsUntilAChangeAndEndsWithTheGraph(t *testing.T) {
	a, b := twoHosts(t)
	p := connect(t, a, b)
	p.flush()
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, p.Wait(brief), context.DeadlineExceeded)
	go insert(t, a, "n")
	require.NoError(t, p.Wait(t.Context()))
	require.Equal(t, 1, p.flush())
	go a.Close()
	require.ErrorIs(t, p.Wait(t.Context()), graph.ErrClosed)
	require.ErrorIs(t, p.WaitLarge(t.Context()), graph.ErrClosed)
}

func TestWatchersHearOfAppliedChanges(t *testing.T) {
	underBothStrategies(t, func(t *testing.T, a, b *graph.Graph) {
		w, err := b.Watch(graph.Filter{})
		require.NoError(t, err)
		p, n := connect(t, a, b), insert(t, a, "n", keyCount.Is(1), keyLabel.Is("x"))
		p.flush()
		require.NoError(t, errors.Join(keyCount.Set(n, 2)))
		p.flush()
		require.NoError(t, keyLabel.Remove(n))
		p.flush()
		require.NoError(t, a.DeleteNode(n))
		p.flush()
		require.Equal(t, []string{"inserted n [count label]", "changed n [count]", "changed n [label]", "deleted n [count]"}, heard(t, w))
	})
}

func heard(t testing.TB, w *graph.Watcher) (events []string) {
	for {
		event, ok, err := w.Poll()
		require.NoError(t, err)
		if !ok {
			return events
		}
		events = append(events, fmt.Sprint(event.Kind, " ", event.Name, " ", event.Attrs))
	}
}

func FuzzApply(f *testing.F) {
	var graphs []*graph.Graph
	for _, strategy := range []graph.Strategy{graph.LWW, graph.MVRegister} {
		a := newSite(f, strategy, "a")
		require.NoError(f, a.Declare(graph.Rule{Kind: graph.Archived, Type: "thing"}, graph.Rule{Kind: graph.HostOwned, Attr: "label", Host: "b"}))
		gone := insert(f, a, "gone")
		link(f, a, insert(f, a, "x", keyCount.Is(1), keyLabel.Is("text")), insert(f, a, "y"), keyPose.Is([]float32{1}))
		require.NoError(f, errorOf(a.Merkle()))
		require.NoError(f, a.DeleteNode(gone))
		cursor, err := a.Changes(nil)
		require.NoError(f, err)
		cs, err := cursor.Export(graph.Limits{})
		require.NoError(f, err)
		var reader changeset.Reader
		require.NoError(f, reader.Open(cs.Data))
		for i := range reader.Rows() {
			f.Add(reader.Raw(i))
		}
		graphs = append(graphs, a)
	}
	// The rows are framed here, or the checksums would keep the fuzzer from all that lies behind them.
	f.Fuzz(func(t *testing.T, raw []byte) {
		var row changeset.Row
		if new(changeset.Decoder).Decode(raw, &row) != nil {
			return
		}
		for _, source := range graphs {
			cursor, err := source.Changes(nil)
			require.NoError(t, err)
			defer cursor.Close()
			g, cs := newSite(t, source.Strategy(), "b"), must(cursor.Export(graph.Limits{}))
			require.NoError(t, errorOf(g.Apply(cs.Data)))
			var reader changeset.Reader
			require.NoError(t, reader.Open(cs.Data))
			writer := changeset.Writer{NameOf: func(n changeset.Name) (string, error) { return string(reader.Names[int(n)%len(reader.Names)]), nil }}
			require.NoError(t, writer.Add(&row))
			if _, err := g.Apply(writer.Finish(nil, &reader.Header)); !errors.As(err, new(*graph.IncompleteError)) {
				require.NoError(t, err)
			}
			for n, err := range g.Nodes() {
				require.NoError(t, keyTotal.Set(must(n, err), 1), n.Name())
			}
			require.NoError(t, errors.Join(errorOf(g.Merkle()), errorOf(g.Conflicts()), errorOf(g.History("x")), errorOf(g.Rules())))
		}
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
