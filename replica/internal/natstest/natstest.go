// Package natstest runs a plain nats-server on loopback, as a user's own cluster would be.
package natstest

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

// Start runs a server until the test ends.
func Start(t testing.TB, adjust ...func(*server.Options)) *server.Server {
	t.Helper()
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true}
	for _, change := range adjust {
		change(options)
	}
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(time.Minute))
	return s
}

// MaxPayload sets the size of the largest message.
func MaxPayload(bytes int32) func(*server.Options) {
	return func(options *server.Options) { options.MaxPayload = bytes }
}
