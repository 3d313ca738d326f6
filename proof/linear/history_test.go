package linear

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/shm"
)

func TestMain(m *testing.M) { proctest.Main(m) }

const (
	clientCount = 4
	cellCount   = 4
	// callsPerRound keeps a history short enough for Porcupine, whose memory grows with the square of the length.
	callsPerRound = 2500
)

// state is the whole of a model: the value of each cell. Zero is the value at the start.
type state [cellCount]uint64

// cells is a set of cells, one bit each.
type cells uint8

func (c cells) has(cell int) bool { return c>>cell&1 != 0 }

func randomCells() cells { return cells(1 + rand.IntN(1<<cellCount-1)) }

// call is what one call, view or transaction has seen and done. Every call of the graph fits this one model:
// it finds some cells with certain values, or for Taken with any but zero, and gives some cells new ones.
type call struct {
	Kind        string
	Start, End  int64
	Read, Taken cells
	Saw         state
	Wrote       cells
	Put         state
}

func (c *call) saw(cell int, value uint64) { c.Read, c.Saw[cell] = c.Read|1<<cell, value }
func (c *call) put(cell int, value uint64) { c.Wrote, c.Put[cell] = c.Wrote|1<<cell, value }

func (c *call) applyTo(s state) (possible bool, next state) {
	for cell, value := range s {
		if c.Read.has(cell) && c.Saw[cell] != value || c.Taken.has(cell) && value == 0 {
			return false, s
		}
		if c.Wrote.has(cell) {
			s[cell] = c.Put[cell]
		}
	}
	return true, s
}

func modelFrom(initial state) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return initial },
		Step: func(s, input, _ any) (bool, any) { return input.(*call).applyTo(s.(state)) },
	}
}

// store keeps the cells in a graph.
type store interface {
	// act makes one random call. Whatever it writes is the fresh value, which no other call has.
	act(c *call, fresh uint64) error
	// readAll is for a graph at rest.
	readAll() (state, error)
}

// subject is a store, and the role of its clients.
type subject struct {
	open func(*graph.Graph) (store, error)
	role string
}

func newSubject[S store](name string, open func(*graph.Graph) (S, error)) subject {
	s := subject{open: func(g *graph.Graph) (store, error) { return open(g) }}
	s.role = proctest.Register(name, s.serve)
	return s
}

// serve is a client. For each line that it hears it makes a round of calls, and answers with their history.
func (sub subject) serve(args []string) error {
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: args[1]})
	if err != nil {
		return err
	}
	s, err := sub.open(g)
	if err != nil {
		return err
	}
	proctest.Say("ready")
	fresh := uint64(g.AgentID())
	for _, asked := proctest.Hear(); asked; _, asked = proctest.Hear() {
		history := make([]call, callsPerRound)
		for i := range history {
			c := &history[i]
			fresh += shm.MaxAgentID + 1
			c.Start = lww.Now()
			err := s.act(c, fresh)
			if c.End = lww.Now(); err != nil {
				return fmt.Errorf("%s: %w", c.Kind, err)
			}
		}
		proctest.Say("done")
		proctest.Hear() // encoding would take a core from those still at work
		if err := json.NewEncoder(os.Stdout).Encode(history); err != nil {
			return err
		}
	}
	return g.Close()
}

// clockSlack covers a store that is still in its core's buffer when the clock is read.
const clockSlack = 100 * time.Nanosecond

// record has the clients make one round of calls. It keeps stopping one for a moment, so that calls are
// also cut in the middle where there are too few cores for them to meet.
func record(t *testing.T, clients []*proctest.Process) (history []porcupine.Operation) {
	for _, p := range clients {
		p.Send()
	}
	var working atomic.Int32
	for _, p := range clients {
		working.Add(1)
		go func() {
			defer working.Add(-1)
			p.TryRead()
		}()
	}
	for working.Load() != 0 {
		p := clients[rand.IntN(len(clients))]
		for _, signal := range []unix.Signal{unix.SIGSTOP, unix.SIGCONT} {
			p.Signal(signal)
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) // time.Sleep would take a millisecond
		}
	}
	for id, p := range clients {
		var calls []call
		p.Send()
		require.NoError(t, json.Unmarshal([]byte(p.Read()), &calls))
		for i := range calls {
			c := &calls[i]
			history = append(history, porcupine.Operation{ClientId: id, Input: c, Call: c.Start, Return: c.End + int64(clockSlack)})
		}
	}
	return history
}

// overlaps counts the calls that began while another client's was under way.
func overlaps(history []porcupine.Operation) (n int) {
	slices.SortFunc(history, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
	var busyUntil [clientCount]int64
	for _, op := range history {
		if busyUntil[op.ClientId] = 0; slices.Max(busyUntil[:]) > op.Call {
			n++
		}
		busyUntil[op.ClientId] = op.Return
	}
	return n
}

// check requires every history of the subject's clients to be linearizable.
func (sub subject) check(t *testing.T) {
	settings := graphtest.Settings(t)
	s, err := sub.open(graphtest.Attach(t, settings))
	require.NoError(t, err)
	var clients []*proctest.Process
	for range clientCount {
		p := proctest.Start(t, sub.role, settings.Dir, settings.Name)
		require.Equal(t, "ready", p.Read())
		clients = append(clients, p)
	}
	rounds, concurrent := 10, 0
	if testing.Short() {
		rounds = 1
	}
	for round := range rounds {
		before, err := s.readAll()
		require.NoError(t, err)
		history := record(t, clients)
		concurrent += overlaps(history)

		last := call{Read: 1<<cellCount - 1, Start: lww.Now()}
		last.Saw, err = s.readAll()
		require.NoError(t, err)
		history = append(history, porcupine.Operation{Input: &last, Call: last.Start, Return: lww.Now()})
		if !porcupine.CheckOperations(modelFrom(before), history) {
			t.Fatalf("round %d has no order; the longest ends before:\n%s", round, explain(modelFrom(before), history))
		}
	}
	for _, p := range clients {
		p.Finish()
	}
	t.Logf("%d calls, of which %d began during another", rounds*clientCount*callsPerRound, concurrent)
}

// explain lists the calls around the place where the longest possible order ends. The history is sorted.
func explain(model porcupine.Model, history []porcupine.Operation) string {
	_, info := porcupine.CheckOperationsVerbose(model, history, time.Minute)
	longest := 0
	for _, order := range info.PartialLinearizations()[0] {
		longest = max(longest, len(order))
	}
	var text strings.Builder
	for _, op := range history[max(longest-8, 0):min(longest+8, len(history))] {
		fmt.Fprintf(&text, "client %d: %+v\n", op.ClientId, op.Input)
	}
	return text.String()
}

func TestTheModelRejectsKnownAnomalies(t *testing.T) {
	for name, calls := range map[string][]call{
		"stale read":       {{Start: 1, End: 2, Wrote: 1, Put: state{7}}, {Start: 3, End: 4, Read: 1}},
		"half-seen commit": {{Start: 1, End: 4, Wrote: 3, Put: state{7, 7}}, {Start: 2, End: 3, Read: 3, Saw: state{7, 0}}},
		"write skew":       {{Start: 1, End: 4, Read: 3, Wrote: 1, Put: state{7}}, {Start: 2, End: 3, Read: 3, Wrote: 2, Put: state{0, 8}}},
		"false ErrExists":  {{Start: 1, End: 2, Taken: 1}},
	} {
		var history []porcupine.Operation
		for i, c := range calls {
			history = append(history, porcupine.Operation{ClientId: i, Input: &c, Call: c.Start, Return: c.End})
		}
		require.False(t, porcupine.CheckOperations(modelFrom(state{}), history), name)
	}
}
