//go:build race

package shm

import (
	"runtime"
	"unsafe"
)

// A lane passes between goroutines through mapped memory, which the race detector cannot see. These tell it.

func (l *Lane) noteAcquired() { runtime.RaceAcquire(unsafe.Pointer(l)) }
func (l *Lane) noteReleased() { runtime.RaceRelease(unsafe.Pointer(l)) }
