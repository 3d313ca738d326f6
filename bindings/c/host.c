//go:build cshared

/* The library as a guest in a process: its errors, signals and forks. */
#include "host.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Errors. They are not in thread-local variables, of which a Go library that is loaded late can have few. ---- */

struct failure {
    shmgraph_status status;
    int error_number;
    char message[1024];
};

static pthread_key_t failure_key;

static const char forked_message[] = "shmgraph cannot be used in a forked child: exec first, or start the child with spawn";

void host_fail(shmgraph_status status, const char *message, size_t size, int error_number) {
    struct failure *failure = pthread_getspecific(failure_key);
    if (!failure) {
        if (!(failure = malloc(sizeof *failure))) return;
        pthread_setspecific(failure_key, failure);
    }
    if (size >= sizeof failure->message)
        for (size = sizeof failure->message - 1; size > 0 && (message[size] & 0xc0) == 0x80;) size--; /* whole UTF-8 */
    failure->status = status;
    failure->error_number = error_number;
    memcpy(failure->message, message, size);
    failure->message[size] = 0;
}

void host_pass_on(shmgraph_status status) {
    const struct failure *failure = pthread_getspecific(failure_key);
    if (failure && failure->status == status) return;
    char message[80];
    int size = snprintf(message, sizeof message, "the callback gave up: %s", shmgraph_status_name(status));
    host_fail(status, message, (size_t)size, errno);
}

void host_restore_errno(void) {
    const struct failure *failure = pthread_getspecific(failure_key);
    if (failure) errno = failure->error_number;
}

const char *shmgraph_last_error(void) {
    const struct failure *failure = pthread_getspecific(failure_key);
    return failure ? failure->message : "";
}

const char *shmgraph_status_name(shmgraph_status status) {
    static const char *const names[] = {
        "ok",        "not found", "exists",       "wrong type",     "read-only", "full",    "conflict",
        "revoked",   "closed",    "invalid",      "past a limit",   "no graph",  "in use",  "refused",
        "damaged",   "unlinked",  "timeout",      "interrupted",    "retry",     "aborted", "forked",
        "bad format", "system error", "other strategy", "not the owner", "cycle", "internal error",
    };
    _Static_assert(sizeof names / sizeof *names == SHMGRAPH_INTERNAL + 1, "a name for each status");
    return (unsigned)status <= SHMGRAPH_INTERNAL ? names[status] : "unknown status";
}

shmgraph_status host_call_body(uintptr_t body, shmgraph_tx tx, uintptr_t context) {
    return ((shmgraph_body)body)(tx, (void *)context);
}

/* ---- Forks. An agent lives while any process has its descriptor, so a child must not keep it. ------------------- */

bool host_forked;

static struct descriptor {
    int fd;
    dev_t device;
    ino_t inode;
} *descriptors;
static size_t descriptor_count;
static pthread_mutex_t descriptor_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_descriptors(void) { pthread_mutex_lock(&descriptor_lock); }
static void unlock_descriptors(void) { pthread_mutex_unlock(&descriptor_lock); }

void host_close_in_child(int fd) {
    struct stat file;
    if (fstat(fd, &file) != 0) return;
    lock_descriptors();
    size_t i = 0;
    while (i < descriptor_count && descriptors[i].fd != fd) i++;
    if (i == descriptor_count) {
        struct descriptor *longer = realloc(descriptors, (i + 1) * sizeof *longer);
        if (longer) {
            descriptors = longer;
            descriptor_count++;
        }
    }
    if (i < descriptor_count) descriptors[i] = (struct descriptor){fd, file.st_dev, file.st_ino};
    unlock_descriptors();
}

static void enter_child(void) {
    int saved = errno;
    host_forked = true;
    for (const struct descriptor *d = descriptors; d < descriptors + descriptor_count; d++) {
        struct stat file;
        if (fstat(d->fd, &file) == 0 && file.st_dev == d->device && file.st_ino == d->inode) close(d->fd);
    }
    descriptor_count = 0;
    unlock_descriptors();
    errno = saved;
}

shmgraph_status host_refuse_in_child(void) {
    host_fail(SHMGRAPH_FORKED, forked_message, sizeof forked_message - 1, 0);
    return SHMGRAPH_FORKED;
}

/* ---- Signals -------------------------------------------------------------------------------------------------- */

void host_adopt_signal_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 || action.sa_flags & SA_ONSTACK) continue;
        if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) continue;
        action.sa_flags |= SA_ONSTACK;
        sigaction(number, &action, NULL);
    }
}

/* Go's threads all get the signal mask of the thread that loads the library. Go's own constructor has no priority, and
 * is linked before this file, so it runs between these two. */
static sigset_t mask_before_loading;

__attribute__((constructor(101))) static void before_go_starts(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_before_loading);
    pthread_key_create(&failure_key, free);
    pthread_atfork(lock_descriptors, unlock_descriptors, enter_child);
}

__attribute__((constructor)) static void after_go_has_started(void) {
    pthread_sigmask(SIG_SETMASK, &mask_before_loading, NULL);
}

/* ---- The calls that stay in C ---------------------------------------------------------------------------------- */

void shmgraph_buffer_free(shmgraph_buffer *buffer) {
    if (!buffer) return;
    free(buffer->data);
    *buffer = (shmgraph_buffer){0};
}

static int compare_with_field(const void *name, const void *field) {
    return strcmp(name, ((const shmgraph_field *)field)->name);
}

const shmgraph_field *shmgraph_find_field(const shmgraph_record *record, const char *name) {
    if (!record || !name) return NULL;
    return bsearch(name, shmgraph_fields(record), record->field_count, sizeof(shmgraph_field), compare_with_field);
}
