package bus

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Server is an embedded nats-server. It says nothing to a client that has not proved that it has the secret.
type Server struct {
	nats *server.Server
	log  serverLog
}

// Listen starts a server. Port 0 picks a free one.
func Listen(secret *Secret, host string, port int) (*Server, error) {
	config, err := secret.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		Host: host, Port: port,
		TLSConfig: config, TLSVerify: true, TLSHandshakeFirst: true, TLSTimeout: connectTimeout.Seconds(),
		PingInterval: pingInterval, MaxPingsOut: missedPings,
		NoSigs: true, NoSystemAccount: true,
	}
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	s := new(Server)
	if s.nats, err = server.NewServer(options); err != nil {
		return nil, err
	}
	s.nats.SetLogger(&s.log, false, false)
	s.nats.Start() // returns once it listens, or has logged why not
	if cause := s.log.fatal.Load(); cause != nil {
		s.Close()
		return nil, fmt.Errorf("cannot listen on %s: %w", net.JoinHostPort(host, strconv.Itoa(port)), *cause)
	}
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() string { return s.nats.Addr().String() }

// Refused counts the clients that failed the TLS handshake.
func (s *Server) Refused() int { return int(s.log.refused.Load()) }

// Target leads to the server from inside its process.
func (s *Server) Target() Target { return Target{Options: []nats.Option{nats.InProcessServer(s.nats)}} }

// Close ends the server and its connections.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// serverLog keeps the two things that nats-server tells only its logger.
type serverLog struct {
	fatal   atomic.Pointer[error]
	refused atomic.Int64
}

func (l *serverLog) Fatalf(format string, args ...any) {
	cause := fmt.Errorf(format, args...)
	for _, arg := range args {
		if err, ok := arg.(*net.OpError); ok {
			cause = errors.Unwrap(err)
		}
	}
	l.fatal.CompareAndSwap(nil, &cause)
}

func (l *serverLog) Errorf(format string, args ...any) {
	// Errors of crypto/tls start with "tls:". A handshake that the network cut short is no refusal.
	if _, cause, _ := strings.Cut(fmt.Sprintf(format, args...), "TLS handshake error"); strings.Contains(cause, " tls: ") {
		l.refused.Add(1)
	}
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
