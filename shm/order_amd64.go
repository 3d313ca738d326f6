package shm

import (
	"sync/atomic"
	"unsafe"
)

// On amd64 loads keep their order and so do stores. Only the compiler needs holding back, and it moves
// no access across an atomic one.

// storeRelease makes every earlier access visible before v. Go's own Store is a full fence, which costs a CAS.
func storeRelease(word *atomic.Uint64, v uint64) { *(*uint64)(unsafe.Pointer(word)) = v }

// storeFirst makes v visible before every later store.
func storeFirst(word *atomic.Uint64, v uint64) {
	storeRelease(word, v)
	word.Load() // keeps the compiler from dropping the store when the word is stored again
}

// fenceLoads completes every earlier load before any later one.
func fenceLoads() {}
