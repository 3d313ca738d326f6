// Package faults reproduces, with real processes, the faults that users of similar tools have reported:
// racing opens, endless restarts, a removed or foreign file, a full disk, other namespaces, an earlier boot and
// a damaged segment.
//
// Tests that need privileges make their own namespaces and directories, and are skipped where they cannot.
// To search for damage that the graph does not survive:
//
//	go test ./proof/faults -run '^$' -fuzz FuzzDamagedSegment
package faults
