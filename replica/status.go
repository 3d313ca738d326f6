package replica

import (
	"time"

	"github.com/shmgraph/shmgraph/mvreg"
)

// Status is what a host knows of the others. Its texts come from other hosts: escape them for display.
type Status struct {
	// Running is false if no replica runs on the graph. The rest is then empty.
	Running bool         `json:"running"`
	Host    string       `json:"host"`
	Site    mvreg.SiteID `json:"site,string"`
	// Listen is the address of the embedded server, if there is one.
	Listen string `json:"listen"`
	// Refused counts the connections that the embedded server turned away for lack of the key.
	Refused int `json:"refused"`
	// Routes has the servers that this host connects to, in the order of its settings.
	Routes []Route `json:"routes"`
	// Peers has the hosts that this one exchanges changes with, or did, sorted by name.
	Peers []Peer `json:"peers"`
}

// Route is the connection to one peer's server, or to a NATS cluster.
type Route struct {
	Address   string `json:"address"`
	Connected bool   `json:"connected"`
	Error     string `json:"error"` // why it is not connected
}

// Peer is another host.
type Peer struct {
	Host      string       `json:"host"`
	Site      mvreg.SiteID `json:"site,string"`
	Connected bool         `json:"connected"`
	// Silent is the time since the peer was last heard.
	Silent time.Duration `json:"silent_ns"`
	// Pending counts the nodes and edges whose changes the peer has not acknowledged, and Lag is the age of the
	// oldest such change. After a minute of silence they are no longer kept up.
	Pending int           `json:"pending"`
	Lag     time.Duration `json:"lag_ns"`
	// InStep is true if the two graphs were equal at the last heartbeat, and nothing is pending.
	InStep    bool          `json:"in_step"`
	RoundTrip time.Duration `json:"round_trip_ns"`
	// SentBytes and ReceivedBytes count encrypted messages, without the framing of NATS, TLS and TCP.
	SentBytes     int64 `json:"sent_bytes"`
	ReceivedBytes int64 `json:"received_bytes"`
	// Repaired counts the rows that comparisons of the Merkle trees have sent.
	Repaired int `json:"repaired"`
	// Error is why sending fails, while it does.
	Error string `json:"error"`
}
