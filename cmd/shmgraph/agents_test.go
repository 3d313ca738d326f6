package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgentsShowsHealthOnceOrLive(t *testing.T) {
	sh := newKitchen(t)
	g := sh.attach()
	idle := decode[[]object](t, sh.ok("agents", "--json", "--interval", "0.01"))[0]
	assert.EqualValues(t, os.Getpid(), idle["local_pid"])
	assert.Greater(t, idle["memory_bytes"], 1e6)
	assert.Zero(t, idle["writes_per_second"])
	assert.Nil(t, idle["last_write"])

	live := sh.start("agents", "--watch", "--interval", "0.02")
	live.await(`^ID +NAME +PID +ATTACHED +CPU +MEMORY +WRITES/S +LAST-WRITE$`)
	live.await(`tester .*% +[\d.]+ MiB +0 +-$`)
	_, err := g.InsertNode("new", "thing")
	require.NoError(t, err)
	live.await(`tester .* MiB +[\d.,]*[1-9][\d.,]* +[\d.]+ .?s ago$`)
	require.NoError(t, g.Close())
	live.await(`No agents are attached`)
	assert.NotContains(t, live.interrupt(), "\x1b")
}
