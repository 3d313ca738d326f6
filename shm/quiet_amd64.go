package shm

import "golang.org/x/sys/unix"

const sysStatAt = unix.SYS_NEWFSTATAT
