#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void join_child(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) < 0) continue; /* a signal */
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

TEST(a_forked_child_gets_an_error_that_names_spawn) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_key n = key("n");
    pid_t child = fork();
    if (child == 0) {
        bool refused = shmgraph_set(graph, node, n, shmgraph_int32(1)) == SHMGRAPH_FORKED &&
                       shmgraph_open(NULL, &other) == SHMGRAPH_FORKED && shmgraph_close(graph) == SHMGRAPH_FORKED;
        _exit(!refused || !strstr(shmgraph_last_error(), "spawn"));
    }
    join_child(child);
    CHECK(get_number(graph, node, "n") == 0);
}

TEST(a_forked_child_has_no_descriptor_that_would_keep_its_parent_alive) {
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 0; fd < 256; fd++) {
            char link[32], target[256] = "";
            snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
            if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, path_of(""))) _exit(1);
        }
        _exit(0);
    }
    join_child(child);
}

/* If one of the library's threads took the signal, it would end the process. */
TEST(a_signal_that_the_program_blocks_waits_for_sigwait) {
    sigset_t wanted, before;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    CHECK(pthread_sigmask(SIG_BLOCK, &wanted, &before) == 0 && !sigismember(&before, SIGTERM));
    CHECK(kill(getpid(), SIGTERM) == 0);
    usleep(50000);
    CHECK(sigtimedwait(&wanted, NULL, &(struct timespec){0}) == SIGTERM);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
}

static volatile sig_atomic_t handled;

static void use_much_stack(int number) {
    volatile char room[12000];
    for (size_t i = 0; i < sizeof room; i++) room[i] = (char)number;
    handled++;
}

TEST(a_plain_handler_can_interrupt_calls) {
    shmgraph_object node = insert(graph, "a");
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct sigaction action;
    timer_t timer;
    CHECK(signal(SIGUSR1, use_much_stack) != SIG_ERR);
    OK(shmgraph_adopt_signal_handlers());
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_flags & SA_ONSTACK);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 500000}}, NULL) == 0);
    while (handled < 100) OK(shmgraph_read(graph, node, SHMGRAPH_WITH_FIELDS, &buffer));
    CHECK(timer_delete(timer) == 0 && signal(SIGUSR1, SIG_IGN) != SIG_ERR);
}

TEST(the_environment_is_read_at_the_call) {
    shmgraph_graph g;
    shmgraph_identity identity;
    const char *const names[] = {"later", "default"};
    for (size_t i = 0; i < COUNT(names); i++) {
        CHECK((i ? unsetenv("SHMGRAPH_NAME") : setenv("SHMGRAPH_NAME", names[i], 1)) == 0);
        OK(shmgraph_open(NULL, &g));
        OK(shmgraph_identify(g, &buffer, &identity));
        SAME(identity.name, names[i]);
        OK(shmgraph_close(g));
    }
}
