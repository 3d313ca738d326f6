package shm

import "sync/atomic"

// storeRelease makes every earlier access visible before v.
func storeRelease(word *atomic.Uint64, v uint64) { word.Store(v) }

// storeFirst makes v visible before every later store.
func storeFirst(word *atomic.Uint64, v uint64) {
	word.Store(v)
	fenceStores()
}

// fenceLoads completes every earlier load before any later one. An acquire load orders only what follows it.
func fenceLoads()

func fenceStores()
