package dsr

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

const large = 3 * flat.SmallValue

// editedCopy is a copy as a DSR layer keeps it, beside what a model says that it has changed.
type editedCopy struct {
	agent   *Agent
	base    *flat.Record
	was     values
	attrs   map[string]flat.Attr
	touched map[string]bool
}

func attrOf(name string, value int, time int64) flat.Attr {
	a := number(name, int32(value))
	if size, isList := map[byte]int{'i': large, 's': 10}[name[0]]; isList {
		a = image(name, byte(value), size)
	}
	a.Time = time
	return a
}

func (c *editedCopy) reload(t *testing.T) {
	if c.base != nil {
		require.NoError(t, c.base.Release())
	}
	c.base = get(t, c.agent, "node")
	c.was, c.attrs, c.touched = valuesOf(t, c.base), map[string]flat.Attr{}, map[string]bool{}
	for _, f := range c.base.Fields() {
		c.attrs[f.Name().Text] = attrOf(f.Name().Text, c.was[f.Name().Text], f.Time)
	}
}

func (c *editedCopy) draft(partial bool, random *rand.Rand) Draft {
	d := Draft{Base: c.base, Partial: partial}
	for _, name := range slices.Sorted(maps.Keys(c.touched)) {
		if _, has := c.attrs[name]; !has && partial {
			d.Attrs = append(d.Attrs, absent(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.attrs)) {
		if !partial || c.touched[name] {
			d.Attrs = append(d.Attrs, c.attrs[name])
		}
	}
	random.Shuffle(len(d.Attrs), func(i, j int) { d.Attrs[i], d.Attrs[j] = d.Attrs[j], d.Attrs[i] })
	return d
}

func TestStaleCopiesWriteOnlyWhatWasDoneToThem(t *testing.T) {
	for _, width := range []int{2, 20} { // a wide node is searched in another way
		a, b := twoAgents(t)
		insert(t, a, "node")
		random, model := rand.New(rand.NewPCG(1, uint64(width))), values{}
		copies := []*editedCopy{{agent: a}, {agent: a}, {agent: b}}
		for _, c := range copies {
			c.reload(t)
		}
		for step := range 3000 {
			c := copies[random.IntN(len(copies))]
			name := fmt.Sprintf("%c%d", "ins"[random.IntN(3)], random.IntN(width))
			switch roll := random.IntN(10); {
			case roll < 5:
				c.attrs[name], c.touched[name] = attrOf(name, random.IntN(3), int64(step)), true
			case roll < 6:
				delete(c.attrs, name)
				c.touched[name] = true
			case roll < 7:
				c.reload(t)
			default:
				next := update(t, c.agent, c.draft(roll == 9, random))
				require.NoError(t, c.base.Release())
				now := valuesOf(t, next)
				for name := range c.touched {
					if _, has := c.attrs[name]; has {
						model[name] = valueOf(c.attrs[name])
						require.Equal(t, model[name], now[name])
					} else if _, had := c.was[name]; had {
						delete(model, name)
					}
				}
				require.Len(t, now, len(c.attrs))
				c.base, c.was, c.touched = next, now, map[string]bool{}
				stored := get(t, b, "node")
				require.Equal(t, model, valuesOf(t, stored), "step %d", step)
				require.NoError(t, stored.Release())
			}
		}
	}
}

func TestAValueChangedInPlaceIsWrittenThoughItsTimeIsTheSame(t *testing.T) {
	a, b := twoAgents(t)
	picture := image("picture", 1, large)
	base := insert(t, a, "node", picture)
	update(t, b, changes(get(t, b, "node"), image("picture", 2, large)))
	base = update(t, a, Draft{Base: base, Attrs: []flat.Attr{picture}})
	assert.Equal(t, values{"picture": 2}, valuesOf(t, get(t, b, "node")))
	picture.Data[large-1] = 3
	update(t, a, Draft{Base: base, Attrs: []flat.Attr{picture}})
	assert.Equal(t, values{"picture": 3}, valuesOf(t, get(t, b, "node")))
}

func TestAssigningWhatTheGraphHasWritesNothing(t *testing.T) {
	a, b := twoAgents(t)
	insert(t, a, "node", number("n", 1), image("picture", 1, large))
	before := get(t, b, "node")
	update(t, b, changes(before, number("n", 1), image("picture", 1, large)))
	after := get(t, b, "node")
	assert.Equal(t, before.Fields(), after.Fields())
	assert.InDelta(t, time.Now().UnixNano(), after.Fields()[0].Time, float64(time.Minute))
}

func TestAValueReplacesOneOfAnotherType(t *testing.T) {
	a, _ := twoAgents(t)
	base := insert(t, a, "node", number("n", 1), number("kept", 2))
	update(t, a, changes(base, flat.Attr{Name: named("n"), Type: graph.Uint64, Bits: 5}))
	stored := get(t, a, "node")
	assert.Equal(t, values{"n": 5, "kept": 2}, valuesOf(t, stored))
	assert.Equal(t, graph.Uint64, stored.Fields()[1].Type)
}

func TestUpdateTellsADeletedNodeFromOneNeverSeen(t *testing.T) {
	a, b := twoAgents(t)
	base := insert(t, a, "node")
	_, err := write(a, changes(base), func(w *Write) error { return w.UpdateNode(base.ID, "renamed") })
	require.ErrorIs(t, err, graph.ErrInvalid)
	_, err = write(a, Draft{}, func(w *Write) error { return w.UpdateNode(5, "node") })
	require.ErrorIs(t, err, graph.ErrNotFound)
	require.NoError(t, b.RemoveNode(NodeRef{ID: base.ID}))
	_, err = tryUpdate(a, changes(base, number("n", 1)))
	require.ErrorIs(t, err, graph.ErrInvalid)
	require.NotErrorIs(t, err, graph.ErrNotFound)
}

func TestABaseFromAnotherGraphCountsAsEmpty(t *testing.T) {
	a, _ := twoAgents(t)
	base := insert(t, a, "node", number("n", 1), image("picture", 1, large), number("dropped", 1))
	private, err := a.OpenPrivate(true)
	require.NoError(t, err)
	defer private.Close()
	update(t, private, changes(get(t, private, "node"), number("n", 2), absent("picture")))
	assert.Equal(t, 1, valuesOf(t, get(t, a, "node"))["n"])
	update(t, private, changes(base, absent("dropped")))
	assert.Equal(t, values{"n": 1, "picture": 1, "dropped": 1}, valuesOf(t, get(t, private, "node")))
}

func TestInsertNamesAndNumbersAsDSRDoes(t *testing.T) {
	a, _ := twoAgents(t)
	first := insert(t, a, "cup")
	assert.Equal(t, uint64(a.AgentID()), first.ID&0xfff)
	assert.WithinDuration(t, time.Now(), time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(first.ID>>24)*10*time.Millisecond), time.Minute)
	for _, wish := range []string{"cup", ""} {
		assert.Regexp(t, `^object_[0-9a-f]{10}-[0-9a-f]{3}-[0-9a-f]{3}$`, insert(t, a, wish).Name())
	}
	assert.Equal(t, "box_0000000abc-012-fff", nameOnClash("box", 0xabc012fff))
	for _, wish := range []string{"free", "cup", ""} {
		_, err := write(a, Draft{}, func(w *Write) error { return w.InsertNode(&first.ID, wish, "object", nil) })
		require.ErrorIs(t, err, graph.ErrExists)
	}
}

func TestIDsRiseWhateverTheClockDoes(t *testing.T) {
	now, last := time.Now(), uint64(0)
	for i := range 10_000 {
		id := newID(7, now.Add(-time.Duration(i%2)*time.Hour))
		require.Greater(t, id, last)
		last = id
	}
}

func TestOneOfTheAgentsThatRaceForANameGetsIt(t *testing.T) {
	a, b := twoAgents(t)
	var group sync.WaitGroup
	for _, agent := range []*Agent{a, b, a, b} {
		group.Go(func() {
			for i := range 100 {
				_, err := write(agent, Draft{}, func(w *Write) error { return w.InsertNode(nil, fmt.Sprint("cup", i), "object", nil) })
				assert.NoError(t, err)
			}
		})
	}
	group.Wait()
	assert.Equal(t, 400, graphtest.Check(t, a.Graph.Graph).Nodes)
	get(t, a, "cup99")
}

func TestAnEdgeIsReplacedByANewOneAndAmendedByItsCopy(t *testing.T) {
	a, b := twoAgents(t)
	from, to := insert(t, a, "from"), insert(t, a, "to")
	assign(t, a, from, to, changes(nil, number("x", 1), number("y", 1)))
	mine := assign(t, a, from, to, changes(nil, number("y", 2), number("z", 2)))
	assert.Equal(t, values{"y": 2, "z": 2}, valuesOf(t, getEdge(t, a, from, to)))

	assign(t, b, from, to, changes(getEdge(t, b, from, to), number("z", 3), number("theirs", 3)))
	mine = assign(t, a, from, to, changes(mine, number("y", 4)))
	assert.Equal(t, values{"y": 4, "z": 3, "theirs": 3}, valuesOf(t, getEdge(t, a, from, to)))

	require.NoError(t, b.RemoveEdge(NodeRef{ID: from.ID}, NodeRef{ID: to.ID}, "has"))
	assign(t, a, from, to, changes(mine, number("y", 5)))
	assert.Equal(t, values{"y": 5, "z": 2}, valuesOf(t, getEdge(t, a, from, to)))

	require.NoError(t, b.RemoveNode(NodeRef{ID: to.ID}))
	_, err := write(a, changes(mine), func(w *Write) error { return w.AssignEdge(from.ID, to.ID, "has") })
	require.ErrorIs(t, err, graph.ErrNotFound)
}

func TestIgnoredAttributesAreNeitherCopiedNorRemoved(t *testing.T) {
	a, b := twoAgents(t)
	node := insert(t, b, "node", number("secret", 1), number("n", 1))
	assign(t, b, node, node, changes(nil, number("secret", 1)))
	a.Ignore([]*flat.Name{named("secret")})
	assert.Equal(t, values{"n": 1}, valuesOf(t, get(t, a, "node")))
	update(t, a, Draft{Base: get(t, a, "node")})
	assign(t, a, node, node, Draft{})
	assert.Equal(t, values{"secret": 1}, valuesOf(t, get(t, b, "node")))
	assert.Equal(t, values{"secret": 1}, valuesOf(t, getEdge(t, b, node, node)))
}

func TestKeptCopiesUseUpNeitherPinsNorTheSegment(t *testing.T) {
	for size, count := range map[int]int{large: 1200, 1 << 20: 40} {
		settings := graphtest.Settings(t)
		settings.MaxSize = 24 << 20
		a := NewAgent(graphtest.Attach(t, settings))
		base := insert(t, a, "node")
		var copies []*flat.Record
		for i := range count {
			require.NoError(t, update(t, a, changes(base, image("picture", byte(i), size))).Release())
			copies = append(copies, get(t, a, "node"))
			require.Equal(t, uint8(flat.Held), copies[i].Fields()[0].Place)
		}
		for i, c := range copies {
			require.Equal(t, values{"picture": i % 256}, valuesOf(t, c))
			require.NoError(t, c.Release())
		}
		_, err := tryUpdate(a, changes(copies[0], number("n", 1)))
		require.ErrorIs(t, err, graph.ErrInvalid, "a released base")
		assert.NotContains(t, valuesOf(t, get(t, a, "node")), "n")
		require.NoError(t, a.Close())
	}
}
