package viewer

import (
	"maps"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

type collector struct{ *Server }

// Describe sends nothing, which tells the registry that the metrics vary with the graph.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (s collector) Collect(out chan<- prometheus.Metric) {
	c, err := s.census()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	all := series{out, prometheus.Labels{"graph": label(s.g.Name())}}
	s.model.mu.Lock()
	nodes, edges, departures := len(s.model.byKey)-s.model.edges, s.model.edges, s.model.agents.departures
	s.model.mu.Unlock()
	all.gauge("nodes", "Nodes in the graph.", float64(nodes))
	all.gauge("edges", "Edges in the graph.", float64(edges))
	all.gauge("memory_used_bytes", "Bytes of the segment that are not free for reuse.", float64(c.stats.UsedBytes))
	all.gauge("memory_file_bytes", "Bytes that the segment takes.", float64(c.stats.FileBytes))
	all.gauge("memory_max_bytes", "Bytes that the segment may grow to.", float64(c.stats.MaxBytes))
	all.gauge("agents", "Attached agents, the viewer included.", float64(len(c.agents)))
	all.counter("agent_departures_total", "Agents that the viewer has seen close or die.", float64(departures))
	all.gauge("conflicts", "Conflicts that are not settled.", float64(c.conflicts))
	all.gauge("sync_running", "1 while shmgraph sync runs on the graph.", oneIf(c.sync.Running))

	for _, a := range c.agents {
		agent := all.with("agent", label(a.Name)).with("id", strconv.Itoa(int(a.ID)))
		agent.counter("agent_writes_total", "The agent's writes and transactions since the viewer started.", float64(a.Writes))
		if p := a.Process; p != nil {
			agent.counter("agent_cpu_seconds_total", "CPU time of the agent's process.", p.CPUTime.Seconds())
			agent.gauge("agent_resident_bytes", "Resident memory of the agent's process.", float64(p.Memory))
			agent.gauge("agent_paused", "1 while a signal or a debugger holds the agent's process.", oneIf(p.Stopped))
		}
	}
	for _, p := range c.sync.Peers {
		peer := all.with("host", label(p.Host)).with("site", strconv.FormatUint(uint64(p.Site), 10))
		peer.gauge("peer_connected", "1 while the peer is connected.", oneIf(p.Connected))
		peer.gauge("peer_pending_rows", "Nodes and edges whose changes the peer has not acknowledged.", float64(p.Pending))
		peer.gauge("peer_lag_seconds", "Age of the oldest change that the peer has not acknowledged.", p.Lag.Seconds())
		peer.counter("peer_sent_bytes_total", "Bytes sent to the peer.", float64(p.SentBytes))
		peer.counter("peer_received_bytes_total", "Bytes received from the peer.", float64(p.ReceivedBytes))
	}
}

// series sends metrics that have the same labels.
type series struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s series) with(name, value string) series {
	s.labels = maps.Clone(s.labels)
	s.labels[name] = value
	return s
}

func (s series) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s series) counter(name, help string, value float64) {
	s.send(prometheus.CounterValue, name, help, value)
}

// send cannot panic: label makes every value UTF-8.
func (s series) send(kind prometheus.ValueType, name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("shmgraph_"+name, help, nil, s.labels), kind, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
