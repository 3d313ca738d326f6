package replica

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

// DefaultPort is the port of an address that names none.
const DefaultPort = 4747

// Settings say how a host reaches the others. It needs a Key, and at least one of Listen, Peers and NATS.
type Settings struct {
	Key Key
	// Listen is the address of the embedded server, such as ":4747". Port 0 picks a free one.
	Listen string
	// Peers are the Listen addresses of other hosts. It is enough for one of two hosts to name the other.
	Peers []string
	// NATS is the URL of your own server, or the URLs of a cluster's servers with commas between them.
	NATS string
	// NATSOptions has the credentials and certificates for NATS. Options on reconnecting and errors are overruled.
	NATSOptions []nats.Option
	// Hub makes this host one of those through which the hosts on NATS exchange their changes.
	// If none is, the first two by name are.
	Hub bool
}

// Check returns what Start would find wrong with the settings alone.
func (s Settings) Check() error {
	_, err := s.dialled()
	return err
}

// dialled returns the routes to other processes' servers.
func (s Settings) dialled() (routes []destination, err error) {
	switch {
	case s.Key.secret == nil:
		return nil, errNoKey
	case s.Listen == "" && len(s.Peers) == 0 && s.NATS == "":
		return nil, fmt.Errorf("%w: there is no address to listen on, no peer and no NATS server", graph.ErrInvalid)
	case s.NATS == "" && (s.Hub || len(s.NATSOptions) > 0):
		return nil, fmt.Errorf("%w: there are settings for a NATS server, but no URL of one", graph.ErrInvalid)
	case s.Listen != "":
		if _, _, err := splitAddress(s.Listen); err != nil {
			return nil, err
		}
	}
	for _, peer := range s.Peers {
		host, port, err := splitAddress(peer)
		if err != nil {
			return nil, err
		}
		if port == 0 {
			return nil, fmt.Errorf("%w: peer %q has port 0", graph.ErrInvalid, peer)
		}
		if host == "" {
			host = "localhost"
		}
		address := net.JoinHostPort(host, strconv.Itoa(port))
		target, err := bus.Peer(s.Key.secret, address)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(routes, func(d destination) bool { return d.address == address }) {
			routes = append(routes, destination{address: address, target: target, kind: peerServer})
		}
	}
	if s.NATS == "" {
		return routes, nil
	}
	var trial nats.Options
	for _, option := range s.NATSOptions {
		if err := option(&trial); err != nil { // such as a file that cannot be read
			return nil, fmt.Errorf("%w: %w", graph.ErrInvalid, err)
		}
	}
	address, err := withoutPasswords(s.NATS)
	return append(routes, destination{address, bus.Target{URL: s.NATS, Options: s.NATSOptions}, cluster, s.Hub}), err
}

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// splitAddress reads HOST, HOST:PORT or :PORT.
func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		host, digits = strings.Trim(address, "[]"), strconv.Itoa(DefaultPort)
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	_, notIP := netip.ParseAddr(host)
	isNumber := strings.Trim(host, "0123456789") == "" && host != ""
	if err != nil || address == "" || isNumber || (notIP != nil && !hostName.MatchString(host)) {
		return "", 0, fmt.Errorf("%w: address %q is not HOST, HOST:PORT or :PORT", graph.ErrInvalid, address)
	}
	return host, int(number), nil
}

// withoutPasswords returns a list of NATS URLs as it may be shown.
func withoutPasswords(list string) (string, error) {
	var shown []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); !strings.Contains(item, "://") {
			item = "nats://" + item
		}
		parsed, err := url.Parse(item)
		if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			return "", fmt.Errorf("%w: NATS URL %d is not like nats://HOST:PORT or tls://HOST:PORT", graph.ErrInvalid, len(shown)+1)
		}
		shown = append(shown, parsed.Scheme+"://"+parsed.Host)
	}
	return strings.Join(shown, ","), nil
}
