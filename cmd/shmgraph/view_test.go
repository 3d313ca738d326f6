package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
)

func (sh shell) startViewer(flags ...string) (viewer process, address, token string) {
	viewer = sh.start(append([]string{"view", "--listen", "127.0.0.1:0"}, flags...)...)
	match := viewer.await(`^http://(127\.0\.0\.1:\d+)/#token=(\w+)$`)
	return viewer, match[1], match[2]
}

func statusOfMetrics(address, token string) int {
	request, _ := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestViewPrintsAURLAndNamesWhatIsWrong(t *testing.T) {
	assert.Contains(t, newShell(t).fails(1, "view"), "shmgraph graphs")
	sh := newKitchen(t)
	assert.Contains(t, sh.ok("view", "--help"), `(default "127.0.0.1:7420")`)
	viewer, address, token := sh.startViewer()
	assert.Equal(t, http.StatusOK, statusOfMetrics(address, token))
	assert.Contains(t, sh.fails(1, "view", "--listen", address), "Pick another port")
	assert.Contains(t, sh.fails(1, "view", "--listen", "7420"), "missing port")
	assert.Empty(t, viewer.interrupt())
}

func TestViewKeepsItsTokenInAFile(t *testing.T) {
	sh := newKitchen(t)
	file := filepath.Join(t.TempDir(), "token")
	_, _, first := sh.startViewer("--token-file", file)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, os.WriteFile(file, []byte("\ufeff"+first+"\r\n"), 0o600))
	_, _, second := sh.startViewer("--token-file", file)
	assert.Equal(t, first, second)
	for _, weak := range []string{"", "secret\n", first + "\n" + first} {
		require.NoError(t, os.WriteFile(file, []byte(weak), 0o600))
		assert.Contains(t, sh.fails(1, "view", "--token-file", file), "16 to 256")
	}
}

func TestViewDoesNotKeepATransientGraphAlive(t *testing.T) {
	sh := newShell(t)
	sh.settings.Transient = true
	first := sh.attach()
	_, err := first.InsertNode("stale", "thing")
	require.NoError(t, err)
	viewer, address, token := sh.startViewer()
	require.NoError(t, first.Close())
	viewer.await("Waiting for a new one")

	_, err = sh.attach().NodeByName("stale")
	assert.ErrorIs(t, err, graph.ErrNotFound)
	assert.Eventually(t, func() bool { return statusOfMetrics(address, token) == http.StatusOK }, patience, patience/3000)
	viewer.interrupt()
}

func TestViewServesAParentProgramUntilItsInputEnds(t *testing.T) {
	cmd := newKitchen(t).command("view", "--listen", "127.0.0.1:0", "--json", "--exit-on-eof")
	cmd.Stdin = nil
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	viewer := process{t, cmd, bufio.NewScanner(out)}
	origin, _, _ := strings.Cut(decode[map[string]string](t, viewer.next())["url"], "#")
	_, err = fmt.Fprintln(in, "tree")
	require.NoError(t, err)
	assert.Contains(t, decode[map[string]string](t, viewer.next())["open"], origin+"open?ticket=")
	require.NoError(t, in.Close())
	_, status := viewer.end()
	assert.Zero(t, status)
}
