//go:build !failpoints

// Package failpoint names the steps at which an agent can be killed, paused or descheduled by a test.
// Without the build tag "failpoints" it compiles to nothing.
package failpoint

// At marks the moment after the named step.
func At(string) {}

// Scheduled reports whether a test decides who runs, so that waits must count turns and not time.
func Scheduled() bool { return false }
