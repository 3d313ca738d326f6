package viewer

import (
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

func TestNothingOfTheGraphIsServedWithoutTheToken(t *testing.T) {
	s := newSite(t, Options{})
	_, key := s.insert("secret", speed.Is(1))
	token := s.server.options.Token
	paths := []string{"/metrics", "/api/status", "/api/hint", "/api/structure", "/api/scene", about("object", key), about("text", key, "attr", "speed")}
	for _, path := range paths {
		assert.Equal(t, http.StatusOK, s.statusOf(path), path)
		for _, wrong := range []string{"", "Bearer ", token, "Bearer " + token[1:], "Bearer " + token + "x"} {
			assert.Equal(t, http.StatusUnauthorized, s.statusOf(path, "Authorization", wrong), "%s with %q", path, wrong)
		}
	}
	response, _ := s.send(http.MethodPost, "/api/edit", []byte(`{"run":"`+s.server.run+`","op":"addNode","name":"a","type":"b"}`), "Authorization", "")
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	_, err := s.g.NodeByName("a")
	assert.ErrorIs(t, err, graph.ErrNotFound)
	assert.NotEqual(t, token, newSite(t, Options{}).server.options.Token)
}

func TestOtherHostsAndOriginsAreRefused(t *testing.T) {
	s := newSite(t, Options{Hosts: []string{"Robot.local"}})
	for _, host := range []string{"localhost:1", "127.0.0.1", "[::1]:9", "robot.LOCAL:7420"} {
		assert.Equal(t, http.StatusOK, s.statusOf("/api/status", "Host", host, "Origin", "http://"+host), host)
	}
	for _, path := range []string{"/", "/api/status", "/metrics"} {
		for _, host := range []string{"example.com", "localhost.example.com", "127.0.0.1.example.com"} {
			assert.Equal(t, http.StatusForbidden, s.statusOf(path, "Host", host), host)
		}
		for _, origin := range []string{"http://example.com", "null", "http://127.0.0.1:1"} {
			assert.Equal(t, http.StatusForbidden, s.statusOf(path, "Origin", origin), origin)
		}
	}
}

func TestOneTimeURLWorksOnce(t *testing.T) {
	s := newSite(t, Options{})
	path := strings.TrimPrefix(s.server.OneTimeURL("tree"), s.server.origin())
	assert.NotContains(t, path, s.server.options.Token)
	assert.Equal(t, http.StatusUnauthorized, s.statusOf("/open"))
	response, _ := s.send(http.MethodGet, path, nil, "Authorization", "")
	assert.Equal(t, s.server.URL("tree"), s.server.origin()+response.Header.Get("Location"))
	assert.Equal(t, http.StatusUnauthorized, s.statusOf(path))
}

func TestThePageIsInTheBinaryWithItsLicences(t *testing.T) {
	s := newSite(t, Options{})
	response, page := s.send(http.MethodGet, "/", nil, "Authorization", "")
	assert.Contains(t, string(page), `src="app.js"`)
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, http.StatusOK, s.statusOf("/app.js"))
	licences, err := fs.ReadFile(bundle, "dist/licenses.txt")
	require.NoError(t, err)
	for _, library := range []string{"sigma", "three", "preact", "uplot", "d3-force"} {
		assert.Contains(t, string(licences), "== "+library+" ")
	}
}
