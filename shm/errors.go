package shm

import (
	"errors"
	"fmt"
)

// The causes of failure. Package graph documents when a caller meets each.
var (
	ErrClosed   = errors.New("graph is closed")
	ErrConflict = errors.New("transaction kept conflicting with other writers")
	ErrDamaged  = errors.New("segment is damaged")
	ErrFull     = errors.New("segment is full")
	ErrInUse    = errors.New("in use")
	ErrInvalid  = errors.New("invalid argument")
	ErrLimit    = errors.New("limit exceeded")
	ErrNoGraph  = errors.New("no such graph")
	ErrRefused  = errors.New("file refused")
	ErrRevoked  = errors.New("view was revoked because the segment ran short of memory")
	ErrUnlinked = errors.New("segment file was removed or replaced while in use")
)

// Damaged returns an ErrDamaged that says what was found.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
