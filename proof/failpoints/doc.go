// Package failpoints proves that an agent which is killed or paused hurts no other. Its tests stop a real process
// at every failure point that the source names, in every operation that passes it:
//
//	go test -tags failpoints ./proof/failpoints
//	go test -tags failpoints ./proof/failpoints -run '^$' -bench . -benchtime 1x
//
// With -short each point is tried once, in the first operation that reaches it.
package failpoints
