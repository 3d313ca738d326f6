/* What the Go half of the library needs of the C half. It is not installed. */
#ifndef SHMGRAPH_HOST_H
#define SHMGRAPH_HOST_H

#include <stdlib.h>

#include "shmgraph_dsr.h"

/* Sets the calling thread's last error. */
void host_fail(shmgraph_status status, const char *message, size_t size, int error_number);
/* The same for a status that a callback has returned. It keeps the message of a failed call that the callback passed on. */
void host_pass_on(shmgraph_status status);
/* The callback and its context are integers in Go, whose collector rejects a pointer that is a small number. */
shmgraph_status host_call_body(uintptr_t body, shmgraph_tx tx, uintptr_t context);
/* Has a forked child close this descriptor, if it is still that of the same file. */
void host_close_in_child(int fd);
void host_adopt_signal_handlers(void);

/* The two ends of every call. */
extern bool host_forked;
shmgraph_status host_refuse_in_child(void);
void host_restore_errno(void);

#endif
