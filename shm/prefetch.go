package shm

// prefetch starts fetching one cache line to be written, and five to be read. It never faults.
func prefetch(write, read uintptr)
