// Package hosts tests replication between three hosts on one machine. Each has a network namespace, a clock and a
// graph of its own, an agent, and a real `shmgraph sync`. Partitions and loss are nftables rules inside the namespaces.
//
// It needs root, util-linux, iproute2 and nftables, and is skipped without them. The full form is
//
//	go test ./proof/hosts -count 1 -timeout 30m -v -args -partitions 100
package hosts
