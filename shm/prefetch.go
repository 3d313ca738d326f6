package shm

// prefetch starts fetching one cache line to be written, and five to be read. It never faults.
func prefetch(write, read uintptr)

// prefetchObject starts fetching one cache line and another four, all to be read.
func prefetchObject(head, record uintptr)
