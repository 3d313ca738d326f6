// Package peers measures shmgraph by turns with LMDB, Redis, iceoryx and a Go map. It is a module of its own,
// and needs Debian's liblmdb-dev, redis-server, libhiredis-dev, iceoryx and libiceoryx-binding-c-dev.
//
// Each peer is timed inside C, so that no figure includes a call from Go.
package peers
