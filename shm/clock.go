package shm

import (
	"fmt"
	"os"
	"strings"
	_ "unsafe" // for go:linkname
)

// nanotime is CLOCK_MONOTONIC by vDSO; unix.ClockGettime would be a system call.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

var namespaceOffset = readNamespaceOffset()

// Now returns the host's CLOCK_MONOTONIC in nanoseconds, the same in every time namespace.
func Now() int64 { return nanotime() - namespaceOffset }

func readNamespaceOffset() int64 {
	// Kernels without time namespaces have no such file, and no offset.
	text, _ := os.ReadFile("/proc/self/timens_offsets")
	for line := range strings.Lines(string(text)) {
		var seconds, nanoseconds int64
		if _, err := fmt.Sscanf(line, "monotonic %d %d", &seconds, &nanoseconds); err == nil {
			return seconds*1e9 + nanoseconds
		}
	}
	return 0
}

// BootID names the present boot of the host. Readings of Now compare only within one boot.
func BootID() (string, error) {
	text, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(text)), err
}
