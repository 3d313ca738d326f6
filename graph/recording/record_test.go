package recording_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/recording"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

var values = []graph.Value{
	graph.ValueOf(""), graph.ValueOf("text"), graph.ValueOf(int32(-1)), graph.ValueOf(int32(2)), graph.ValueOf(true),
	graph.ValueOf([3]float32{1, 2, 3}), graph.ValueOf([]uint64{7}), graph.ValueOf([]byte{}),
	graph.ValueOf(slices.Repeat([]byte{9}, 40_000)), graph.ValueOf(slices.Repeat([]float32{0.5}, 10_000)),
}

// change draws from so few names and ids that they are reused all the time. A change that is refused does nothing.
func change(t *rapid.T, g *graph.Graph) {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "word") }
	name := func() string { return pick("a", "b", "c", "d") }
	from, _ := g.NodeByName(name())
	to, _ := g.NodeByName(name())
	edge, _ := g.EdgeByKey(from, to, pick("RT", "has"))
	target := []graph.Object{from, edge}[rapid.IntRange(0, 1).Draw(t, "target")]
	value := graph.NewAttr(pick("x", "y", "z"), values[rapid.IntRange(0, len(values)-1).Draw(t, "value")])
	switch rapid.IntRange(0, 9).Draw(t, "change") {
	case 0, 1:
		_, _ = g.InsertNodeWithID(rapid.Uint64Range(0, 4).Draw(t, "id"), name(), pick("cup", "room"), value)
	case 2, 3:
		_, _ = g.SetEdge(from, to, pick("RT", "has"), value)
	case 4:
		_ = g.DeleteNode(from)
	case 5:
		_ = g.DeleteEdge(edge)
	case 6:
		_ = target.Remove(value.Name())
	case 7:
		_ = target.Remove(value.Name())
		fallthrough
	case 8:
		_ = target.Set(value)
	case 9:
		time.Sleep(100 * time.Microsecond)
	}
}

func TestAReplayEndsInTheRecordedGraph(t *testing.T) {
	g, into := graphtest.Open(t), graphtest.Open(t)
	rapid.Check(t, func(r *rapid.T) {
		period := rapid.SampledFrom([]time.Duration{time.Microsecond, time.Hour}).Draw(r, "period")
		file, recorded := record(r, g, recording.Options{Period: period}, func() {
			for range 60 {
				change(r, g)
			}
		})
		player := begin(r, file, into, recording.Replace)
		require.NoError(r, player.Play(t.Context(), into, recording.End, recording.FullSpeed))
		require.Equal(r, contents(r, g), contents(r, into))
		require.Zero(r, player.Clashes())

		inspected, err := recording.Inspect(bytes.NewReader(file))
		require.NoError(r, err)
		recorded.Started = recorded.Started.Round(0)
		require.Equal(r, recorded, inspected)
		require.Equal(r, recorded, player.Summary())
	})
}

// Two hosts' merges renumber, retype, hide and bring back what the recorded one has.
func TestChangesFromAnotherHostAreRecorded(t *testing.T) {
	var hosts [2]*graph.Graph
	var cursors [2]*graph.Cursor
	for i := range hosts {
		settings := graphtest.Settings(t)
		settings.Strategy, settings.Host = graph.MVRegister, fmt.Sprint("host", i)
		hosts[i] = graphtest.Attach(t, settings)
		var err error
		cursors[i], err = hosts[i].Changes(nil)
		require.NoError(t, err)
		defer cursors[i].Close()
	}
	send := func(r *rapid.T, from int) {
		for _, export := range []func(graph.Limits) (*graph.Changeset, error){cursors[from].Export, cursors[from].ExportLarge} {
			changes, err := export(graph.Limits{})
			require.NoError(r, err)
			if changes.Data == nil {
				continue
			}
			_, err = hosts[1-from].Apply(changes.Data, changes.Large...)
			if incomplete, ok := errors.AsType[*graph.IncompleteError](err); ok {
				cursors[from].Include(incomplete.Keys...)
			} else {
				require.NoError(r, err)
			}
			cursors[from].Ack(changes)
		}
	}
	into := graphtest.Open(t)
	rapid.Check(t, func(r *rapid.T) {
		period := rapid.SampledFrom([]time.Duration{time.Microsecond, time.Hour}).Draw(r, "period")
		file, _ := record(r, hosts[0], recording.Options{Period: period}, func() {
			for range 6 {
				for range 8 {
					change(r, hosts[1])
				}
				change(r, hosts[0])
				send(r, rapid.IntRange(0, 1).Draw(r, "sender"))
			}
		})
		require.NoError(r, begin(r, file, into, recording.Replace).Play(t.Context(), into, recording.End, recording.FullSpeed))
		require.Equal(r, contents(r, hosts[0]), contents(r, into))
	})
}

func TestNoStepShowsHalfATransaction(t *testing.T) {
	g, into := graphtest.Open(t), graphtest.Open(t)
	nodes := []graph.Node{insert(t, g, 0, "total", "sum", count.Is(0))}
	for id := range uint64(40) {
		nodes = append(nodes, insert(t, g, id+1, fmt.Sprint(id), "part", count.Is(0)))
	}
	file, recorded := record(t, g, recording.Options{Period: time.Microsecond}, func() {
		for n, end := uint64(0), time.Now().Add(300*time.Millisecond); time.Now().Before(end); n++ {
			require.NoError(t, g.Update(func(tx *graph.Tx) error {
				return errors.Join(count.Set(tx.Node(nodes[0]), n+1), count.Set(tx.Node(nodes[1+n%40]), n/40+1))
			}))
			for start := time.Now(); time.Since(start) < 5*time.Microsecond; {
				continue // slow enough that most nodes are no suspects
			}
		}
	})
	player := begin(t, file, into, recording.IntoEmpty)
	for at := time.Duration(0); !player.Ended(); at += 20 * time.Microsecond {
		steps := player.Summary().Steps
		require.NoError(t, player.Play(t.Context(), into, at, recording.FullSpeed))
		if player.Summary().Steps == steps {
			continue
		}
		sums := map[string]uint64{}
		for node, err := range into.Nodes() {
			require.NoError(t, err)
			n, err := count.Get(node)
			require.NoError(t, err)
			sums[node.Type()] += n
		}
		require.Equal(t, sums["sum"], sums["part"], "at %v of %d steps", at, recorded.Steps)
	}
	assert.Equal(t, contents(t, g), contents(t, into))
}

func TestFiltersChooseWhatIsRecorded(t *testing.T) {
	const room, robot, cup = "1 room room size:int32=8", "2 robot robot image:bytes=[2] speed:int32=1", "3 cup cup"
	const pose, holds = "room>robot RT x:int32=5", "robot>cup has"
	for name, c := range map[string]struct {
		filter recording.Filter
		want   []string
	}{
		"none":       {recording.Filter{}, []string{room, robot, cup, pose, holds}},
		"nodes":      {recording.Filter{Nodes: []string{"cup"}}, []string{"2 robot robot", cup, holds}},
		"types":      {recording.Filter{Types: []string{"RT", "room"}}, []string{room, "2 robot robot", pose}},
		"skip types": {recording.Filter{SkipTypes: []string{"cup", "has"}}, []string{room, robot, pose}},
		"attrs":      {recording.Filter{Attrs: []string{"x"}}, []string{"1 room room", "2 robot robot", cup, pose, holds}},
		"skip attrs": {recording.Filter{SkipAttrs: []string{"image"}}, []string{room, "2 robot robot speed:int32=1", cup, pose, holds}},
	} {
		g := graphtest.Open(t)
		room, robot := insert(t, g, 1, "room", "room", attr("size", int32(8))), insert(t, g, 2, "robot", "robot")
		ghost, pose := insert(t, g, 4, "ghost", "ghost"), link(t, g, room, robot, "RT")
		link(t, g, room, ghost, "RT")
		file, _ := record(t, g, recording.Options{Filter: c.filter}, func() {
			link(t, g, robot, insert(t, g, 3, "cup", "cup"), "has")
			require.NoError(t, robot.Set(attr("image", []byte{2}), attr("speed", int32(1))))
			require.NoError(t, errors.Join(pose.Set(attr("x", int32(5))), g.DeleteNode(ghost)))
		})
		assert.ElementsMatch(t, c.want, replayed(t, file), name)
	}
}

func TestALappedRecorderMarksAGapAndCatchesUp(t *testing.T) {
	g := graphtest.Open(t)
	node, doomed := insert(t, g, 1, "node", "thing"), insert(t, g, 2, "doomed", "thing")
	_, calm := record(t, g, recording.Options{Period: time.Hour}, func() {
		require.NoError(t, errors.Join(count.Set(node, 1), count.Set(node, 2)))
	})
	assert.Empty(t, calm.Gaps)

	file, lapped := record(t, g, recording.Options{Period: time.Hour}, func() {
		link(t, g, node, insert(t, g, 3, "new", "thing"), "has")
		require.NoError(t, g.DeleteNode(doomed))
		for n := range uint64(10_000) {
			require.NoError(t, count.Set(node, n))
		}
	})
	assert.Equal(t, []recording.Gap{{From: 0, To: lapped.Duration}}, lapped.Gaps)
	assert.Equal(t, contents(t, g), replayed(t, file))
}

// gate is a disk that stalls while it is locked.
type gate struct {
	sync.Mutex
	bytes.Buffer
}

func (g *gate) Write(p []byte) (int, error) {
	g.Lock()
	defer g.Unlock()
	return g.Buffer.Write(p)
}

func TestAStalledDiskHoldsUpNoWriterAndLeavesAGap(t *testing.T) {
	g, disk := graphtest.Open(t), new(gate)
	node := insert(t, g, 1, "camera", "rgbd")
	disk.Lock()
	recorder, err := recording.Start(g, disk, recording.Options{})
	require.NoError(t, err)
	image := make([]byte, 8<<20)
	for range 40 { // several times what the recorder queues
		image[0]++
		require.NoError(t, node.Set(attr("image", image)))
		time.Sleep(5 * time.Millisecond)
	}
	disk.Unlock()
	summary, err := recorder.Stop()
	require.NoError(t, err)
	assert.NotEmpty(t, summary.Gaps)
	assert.Equal(t, contents(t, g), replayed(t, disk.Bytes()))
}

func TestARecorderOutlastsRevokedViews(t *testing.T) {
	g := graphtest.Open(t)
	node, doomed := insert(t, g, 1, "node", "thing"), insert(t, g, 2, "doomed", "thing")
	var file bytes.Buffer
	recorder, err := recording.StartRevoked(g, &file, recording.Options{})
	require.NoError(t, err)
	link(t, g, node, insert(t, g, 3, "new", "thing"), "has")
	require.NoError(t, errors.Join(g.DeleteNode(doomed), count.Set(node, 1)))
	time.Sleep(10 * time.Millisecond)
	_, err = recorder.Stop()
	require.NoError(t, err)
	assert.Equal(t, contents(t, g), replayed(t, file.Bytes()))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestARecorderEndsWithItsDiskOrItsGraph(t *testing.T) {
	g := graphtest.Open(t)
	ends := func(w io.Writer, meanwhile func() error) error {
		recorder, err := recording.Start(g, w, recording.Options{})
		require.NoError(t, err)
		require.NoError(t, meanwhile())
		select {
		case <-recorder.Done():
		case <-time.After(patience):
			require.Fail(t, "the recorder goes on")
		}
		_, err = recorder.Stop()
		return err
	}
	assert.ErrorIs(t, ends(fullDisk{}, func() error { return nil }), syscall.ENOSPC)

	var file bytes.Buffer
	insert(t, g, 1, "node", "thing")
	assert.ErrorIs(t, ends(&file, g.Close), graph.ErrClosed)
	assert.Equal(t, []string{"1 node thing"}, replayed(t, file.Bytes()))
}
