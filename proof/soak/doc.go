// Package soak has eight agent processes do mixed work on one graph while they are killed and paused at random.
// It requires that no acknowledged write is lost, no read is torn and no byte leaks.
//
// The default run is short. The full one is
//
//	go test ./proof/soak -v -args -kills 10000 -pauses 10000
package soak
