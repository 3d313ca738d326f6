// Package shm is the storage under a shmgraph: one memory-mapped file that many processes change at once,
// any of which may be killed or paused at any instruction. It knows nothing of graphs. It offers
//
//   - versioned objects: immutable records of 64-bit words, each behind one head word (object.go),
//     replaced alone (swap.go) or in transactions (tx.go) and read as of one instant (snapshot.go);
//   - blobs that are filled and read in place (blob.go);
//   - a feed of changes (ring.go, feed.go) and wake-ups (bell.go);
//   - agents, their liveness (agent.go), and the reclaiming of what dead ones held (sweep.go).
//
// Comments of the form "Pair N" label both ends of a publish/observe pair; docs/memory-ordering.md
// reviews each. Applications use package graph, not this one.
package shm
