package viewer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// mirror is a page's copy of the structure.
type mirror struct {
	version uint64
	rows    map[uint64]string
}

func (m *mirror) update(reply structure) {
	if m.version = reply.Version; reply.Whole {
		m.rows = map[uint64]string{}
	}
	for _, key := range reply.Deleted {
		delete(m.rows, key)
	}
	for _, node := range reply.Nodes {
		m.rows[node.Key] = node.Name
	}
	for _, edge := range reply.Edges {
		m.rows[edge.Key] = fmt.Sprintln(m.rows[edge.From], edge.Type, m.rows[edge.To])
	}
}

func rowsOf(t *testing.T, g *graph.Graph) (rows []string) {
	for node, err := range g.Nodes() {
		require.NoError(t, err)
		rows = append(rows, node.Name())
	}
	for edge, err := range g.Edges() {
		require.NoError(t, err)
		rows = append(rows, fmt.Sprintln(edge.From().Name(), edge.Type(), edge.To().Name()))
	}
	return rows
}

// The bursts are of every size, up to those that lap the watcher and outrun the model's memory of births.
func TestAPageEndsWithTheGraphHoweverFarBehindItFalls(t *testing.T) {
	g := graphtest.Open(t)
	s := &Server{g: g, model: newModel()}
	f, err := newFollower(g, s.model)
	require.NoError(t, err)
	defer f.watcher.Close()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() graph.Node {
		id := random.Uint64N(30) + 1
		node, err := g.NodeByID(id)
		if err != nil {
			node, err = g.InsertNodeWithID(id, fmt.Sprint("n", id, "-", random.IntN(3)), "thing")
			require.NoError(t, err)
		}
		return node
	}
	var page mirror
	for round := range 60 {
		for range []int{1, 10, 100, 300, 300, 3000}[random.IntN(6)] {
			edge, err := g.SetEdge(pick(), pick(), []string{"RT", "has"}[random.IntN(2)])
			require.NoError(t, err)
			if choice := random.IntN(40); choice == 0 {
				require.NoError(t, g.DeleteNode(edge.From()))
			} else if choice < 10 {
				require.NoError(t, g.DeleteEdge(edge))
			}
		}
		_, _, err := f.round()
		require.NoError(t, err)
		if round > 20 && round < 50 {
			continue
		}
		reply, err := s.structure(map[string][]string{"since": {fmt.Sprint(page.version)}})
		require.NoError(t, err)
		page.update(reply.(structure))
		require.ElementsMatch(t, rowsOf(t, g), slices.Collect(maps.Values(page.rows)), "round %d", round)
		require.Len(t, s.model.byIdentity, len(page.rows))
	}
	assert.NotZero(t, s.model.laps)
}

func TestAHintNamesWhatChanged(t *testing.T) {
	s := newSite(t, Options{})
	_, still := s.insert("still", speed.Is(0))
	node, key := s.insert("moving", speed.Is(0))
	before := until(s, "/api/hint", func(h hint) bool {
		return len(fetch[hint](s, fmt.Sprint("/api/hint?after=", h.Tick)).Changed) == 0
	})
	require.NoError(t, speed.Set(node, 1))
	after := until(s, fmt.Sprint("/api/hint?after=", before.Tick), func(h hint) bool { return h.Tick > before.Tick })
	assert.Equal(t, []uint64{key}, after.Changed, "and not %d", still)
	assert.False(t, after.More)
	assert.Equal(t, before.Structure, after.Structure)
}

func TestAHintIsBounded(t *testing.T) {
	s := newSite(t, Options{})
	for i := range 3 * mostHinted {
		_, err := s.g.InsertNode(fmt.Sprint("n", i), "thing")
		require.NoError(t, err)
	}
	h := until(s, "/api/hint", func(h hint) bool { return h.Structure == 3*mostHinted })
	assert.Len(t, h.Changed, mostHinted)
	assert.True(t, h.More)
}

func TestStalledClientsKeepNobodyElseWaiting(t *testing.T) {
	s := newSite(t, Options{})
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, key := s.insert("eye", photo.Is(noise), intAttr("photo_width", 1024), intAttr("photo_height", 1024))
	for range cap(s.server.readers) + 1 {
		conn, err := net.Dial("tcp", s.server.Address())
		require.NoError(t, err)
		defer conn.Close()
		for range 3 { // more than the sockets' buffers hold
			_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n",
				about("image", key, "attr", "photo", "exact", "1"), s.server.options.Token)
			require.NoError(t, err)
		}
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience/2)))
		_, err = conn.Read(make([]byte, 1))
		require.NoError(t, err)
	}
	assert.Equal(t, http.StatusOK, s.statusOf(about("object", key)))
	assert.Eventually(t, func() bool { return len(s.server.readers) == 0 }, patience/2, 10*time.Millisecond)
}

func TestMeterGivesTheRateOfTheWritesThemselves(t *testing.T) {
	const ms = int64(time.Millisecond)
	var m meter
	now := 1000 * ms
	for _, period := range []int64{10, 100} {
		for end := now + 5000*ms; now < end; now += period * ms {
			m.add(now)
		}
		assert.InEpsilon(t, 1000/float64(period), m.rate(now), 0.01)
	}
	assert.Zero(t, m.rate(now+2000*ms), "after the writes have stopped")
}
