package replica

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

func (h *host) readStatus() Status {
	status, err := ReadStatus(h.Graph)
	require.NoError(h.t, err)
	return status
}

func TestTheStatusFollowsAPeer(t *testing.T) {
	t.Parallel()
	a := newHost(t, "a")
	assert.False(t, a.readStatus().Running)
	b := newHost(t, "b").join(a.join().addr())
	first := func() Peer { return append(a.readStatus().Peers, Peer{})[0] }
	a.await("a peer in step", func() bool { return first().InStep && first().RoundTrip > 0 })
	assert.Equal(t, "b", first().Host)
	assert.Equal(t, []Route{{Address: a.addr(), Connected: true}}, b.replica.Status().Routes)

	b.stop()
	assert.False(t, b.readStatus().Running)
	a.await("its loss", func() bool { return !first().Connected })
	a.insert("base")
	a.await("lag", func() bool { return first().Pending == 1 && first().Lag > 100*time.Millisecond })
	assert.False(t, first().InStep)
}

func TestTheReportOfADeadOrPausedReplicaIsNotBelieved(t *testing.T) {
	h := newHost(t, "a")
	leave := func(agent uint32, written int64) Status {
		data, err := json.Marshal(report{Status{Running: true, Peers: []Peer{{Connected: true}}}, agent, written})
		require.NoError(t, err)
		require.NoError(t, h.SetMemo(statusMemo, data))
		return h.readStatus()
	}
	assert.True(t, leave(h.AgentID(), lww.Now()).Running)
	assert.False(t, leave(h.AgentID()+1, lww.Now()).Running, "its agent has gone")
	assert.False(t, leave(h.AgentID(), 1).Running, "its agent's id has passed on")

	status := Status{Peers: []Peer{{Connected: true, InStep: true}}}
	status.age(time.Minute)
	assert.False(t, status.Peers[0].Connected || status.Peers[0].InStep)
}

func TestStartRefusesWhatCannotWork(t *testing.T) {
	running := newHost(t, "a").join()
	_, err := Start(running.Graph, Settings{Key: testKey, Listen: loopback})
	assert.ErrorIs(t, err, ErrRunning)

	lastWriteWins := newHost(t, "b", func(s *graph.GraphSettings) { s.Strategy = graph.LWW })
	_, err = Start(lastWriteWins.Graph, Settings{Key: testKey, Listen: loopback})
	assert.ErrorIs(t, err, graph.ErrStrategy)
	assert.False(t, lastWriteWins.readStatus().Running)

	h := newHost(t, "c")
	_, err = Start(h.Graph, Settings{Listen: loopback})
	assert.ErrorIs(t, err, ErrKey)
	_, err = Start(h.Graph, Settings{Key: testKey, Listen: running.addr()})
	assert.ErrorContains(t, err, "address already in use")
	h.join() // the failures have left no lock behind
}

func TestSettingsAreChecked(t *testing.T) {
	for _, settings := range []Settings{
		{},
		{Listen: "4747"},
		{Listen: ":65536"},
		{Peers: []string{""}},
		{Peers: []string{"robot:0"}},
		{Peers: []string{"nats://robot:4222"}},
		{Peers: []string{"robot gpu"}},
		{NATS: "http://user:sesame@robot"},
		{NATS: "nats://user:sesame@robot:port"},
		{NATS: "robot", NATSOptions: []nats.Option{nats.RootCAs("absent.pem")}},
		{Listen: loopback, Hub: true},
	} {
		settings.Key = testKey
		err := settings.Check()
		require.ErrorIs(t, err, graph.ErrInvalid, "%+v", settings)
		assert.NotContains(t, err.Error(), "sesame")
	}
	for given, want := range map[string]string{
		"robot.local": "robot.local:4747", "10.0.0.1:99": "10.0.0.1:99", ":99": "localhost:99",
		"::1": "[::1]:4747", "[::1]": "[::1]:4747", "[fe80::1%wlan0]:99": "[fe80::1%wlan0]:99",
	} {
		routes, err := Settings{Key: testKey, Peers: []string{given}}.dialled()
		require.NoError(t, err)
		assert.Equal(t, want, routes[0].address)
	}
}
