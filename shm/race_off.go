//go:build !race

package shm

func (l *Lane) noteAcquired() {}
func (l *Lane) noteReleased() {}
