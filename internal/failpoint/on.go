//go:build failpoints

// Package failpoint names the steps at which an agent can be killed, paused or descheduled by a test.
// Without the build tag "failpoints" it compiles to nothing.
package failpoint

import "sync/atomic"

var (
	hook      atomic.Pointer[func(name string)]
	scheduled atomic.Bool
)

// At marks the moment after the named step.
func At(name string) {
	if visit := hook.Load(); visit != nil && *visit != nil {
		(*visit)(name)
	}
}

// Scheduled reports whether a test decides who runs, so that waits must count turns and not time.
func Scheduled() bool { return scheduled.Load() }

// SetHook makes every failure point of this process call visit. Nil removes the hook.
func SetHook(visit func(name string)) { hook.Store(&visit) }

// SetScheduled hands the choice of who runs to the hook. Graphs opened meanwhile do no background work.
func SetScheduled(on bool) { scheduled.Store(on) }
