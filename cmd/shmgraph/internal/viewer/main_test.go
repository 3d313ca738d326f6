package viewer

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

var speed = graph.NewKey[float32]("speed")

// site is a viewer, and another agent on its graph.
type site struct {
	t        *testing.T
	settings graph.GraphSettings
	g        *graph.Graph
	server   *Server
}

func newSite(t *testing.T, options Options) site {
	return siteOn(t, graphtest.Settings(t), options)
}

func siteOn(t *testing.T, settings graph.GraphSettings, options Options) site {
	s := site{t: t, settings: settings}
	s.g = s.attach("tester")
	options.Listen = "127.0.0.1:0"
	options.ParseAttr = func(name, _, text string, _ []graph.AttrInfo) (graph.Attr, error) {
		number, err := strconv.ParseFloat(text, 32)
		return graph.NewKey[float32](name).Is(float32(number)), err
	}
	var err error
	s.server, err = Listen(s.attach("viewer"), options)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-served)
	})
	return s
}

func (s site) attach(agent string) *graph.Graph {
	settings := s.settings
	settings.AgentName = agent
	return graphtest.Attach(s.t, settings)
}

// send makes a request as the page would, but for the headers given in pairs.
func (s site) send(method, path string, body []byte, headers ...string) (*http.Response, []byte) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.server.origin()+path, bytes.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.server.options.Token)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response, content
}

func (s site) statusOf(path string, headers ...string) int {
	s.t.Helper()
	response, _ := s.send(http.MethodGet, path, nil, headers...)
	return response.StatusCode
}

func (s site) edit(e edit) int {
	s.t.Helper()
	if e.Run == "" {
		e.Run = s.server.run
	}
	body, err := json.Marshal(e)
	require.NoError(s.t, err)
	response, _ := s.send(http.MethodPost, "/api/edit", body)
	return response.StatusCode
}

func fetch[Reply any](s site, path string) (reply Reply) {
	s.t.Helper()
	response, content := s.send(http.MethodGet, path, nil)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s", content)
	require.NoError(s.t, json.Unmarshal(content, &reply))
	return reply
}

// until fetches until the reply passes a test. Its time limit only turns a hang into a failure.
func until[Reply any](s site, path string, done func(Reply) bool) Reply {
	s.t.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		reply := fetch[Reply](s, path)
		if done(reply) {
			return reply
		}
		require.Less(s.t, time.Since(start), time.Minute, "%s still gives %.2000v", path, reply)
	}
}

// insert adds a node, and returns once the viewer knows it.
func (s site) insert(name string, attrs ...graph.Attr) (graph.Node, uint64) {
	s.t.Helper()
	node, err := s.g.InsertNode(name, "thing", attrs...)
	require.NoError(s.t, err)
	return node, s.keyOf(name)
}

func (s site) keyOf(name string) uint64 {
	s.t.Helper()
	isIt := func(row nodeRow) bool { return row.Name == label(name) }
	nodes := until(s, "/api/structure", func(all structure) bool { return slices.ContainsFunc(all.Nodes, isIt) }).Nodes
	return nodes[slices.IndexFunc(nodes, isIt)].Key
}

// about returns the path of a request about an item, with further parameters in pairs.
func about(what string, key uint64, parameters ...string) string {
	query := url.Values{"key": {strconv.FormatUint(key, 10)}}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	return "/api/" + what + "?" + query.Encode()
}
