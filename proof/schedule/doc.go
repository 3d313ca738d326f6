// Package schedule explores the interleavings of the real commit, snapshot, pin and reclaim code. Several agents
// share one process, one runs at a time, and a seeded scheduler switches between them, or kills one, at failure
// points. A seed always gives the same run.
//
//	go test -tags failpoints ./proof/schedule
//	go test -tags failpoints ./proof/schedule -run TestEveryInterleaving -seed 5000 -seeds 100000 -timeout 0
package schedule
