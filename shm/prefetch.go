package shm

// prefetchForWrite starts taking a cache line from the other cores. It never faults.
func prefetchForWrite(address uintptr)
