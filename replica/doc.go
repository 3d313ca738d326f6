// Package replica keeps the graphs of several hosts alike, over NATS. Each host runs one [Replica] beside its
// agents, usually as the command `shmgraph sync`. The graph must have the strategy graph.MVRegister.
//
// Hosts that have the same [Key] share one graph. All traffic is authenticated and encrypted with that key.
package replica
