#include "check.h"

#include <pthread.h>
#include <unistd.h>

static const shmgraph_record *next_event(shmgraph_watcher watcher) {
    OK(shmgraph_watcher_next(watcher, PATIENCE_NS, 1, &buffer));
    CHECK(buffer.count == 1);
    return shmgraph_first(&buffer);
}

TEST(events_name_what_has_changed) {
    shmgraph_watcher watcher;
    OK(shmgraph_watch(other, NULL, &watcher));
    shmgraph_object node = insert(graph, "a"), seen = find(other, "a");
    OK(shmgraph_set_attrs(graph, node, ATTRS(number("z", 1), number("b", 1))));
    OK(shmgraph_set_edge(graph, node, node, "loop", NULL, 0, NULL));
    const shmgraph_record *event = next_event(watcher);
    CHECK(event->kind == SHMGRAPH_INSERTED && event->object == seen && event->id == id_of(node) && event->agent == 1);
    SAME(shmgraph_record_name(event), "a");
    event = next_event(watcher);
    CHECK(event->kind == SHMGRAPH_CHANGED && event->field_count == 2 && shmgraph_fields(event)->key == key("b"));
    event = next_event(watcher);
    CHECK(event->flags == SHMGRAPH_IS_EDGE && event->from == id_of(node) && event->to == event->from);
    OK(shmgraph_delete(graph, node));
    OK(shmgraph_watcher_next(watcher, 0, 100, &buffer));
    CHECK(buffer.count == 2 && shmgraph_next(shmgraph_first(&buffer))->kind == SHMGRAPH_DELETED);
    GIVES(TIMEOUT, shmgraph_watcher_next(watcher, 0, 1, &buffer));
    GIVES(TIMEOUT, shmgraph_watcher_next(watcher, 1000000, 1, &buffer));
    OK(shmgraph_watcher_close(watcher));
    GIVES(CLOSED, shmgraph_watcher_next(watcher, 0, 1, &buffer));
}

TEST(a_filter_passes_only_what_it_names) {
    shmgraph_object a = insert(graph, "a"), b = insert(graph, "b");
    const shmgraph_filter filter = {
        .nodes = &a, .node_count = 1, .attrs = (const char *[]){"n"}, .attr_count = 1, .not_mine = true, .existing = true,
    };
    shmgraph_watcher watcher;
    OK(shmgraph_watch(graph, &filter, &watcher));
    CHECK(next_event(watcher)->flags == SHMGRAPH_IS_LISTED);
    OK(shmgraph_set(graph, a, key("n"), shmgraph_int32(1)));
    OK(shmgraph_set(graph, b, key("n"), shmgraph_int32(1)));
    OK(shmgraph_set(other, find(other, "a"), key("m"), shmgraph_int32(1)));
    OK(shmgraph_set(other, find(other, "a"), key("n"), shmgraph_int32(2)));
    OK(shmgraph_watcher_next(watcher, 0, 100, &buffer));
    CHECK(buffer.count == 1 && shmgraph_first(&buffer)->agent == 2);
    OK(shmgraph_watcher_close(watcher));
}

TEST(the_descriptor_is_readable_exactly_while_there_is_something_to_say) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_watcher watcher;
    int fd;
    OK(shmgraph_watch(graph, NULL, &watcher));
    OK(shmgraph_watcher_fd(watcher, &fd));
    for (int i = 0; i < 200; i++) {
        CHECK(!is_readable(fd, 0));
        OK(shmgraph_set(graph, node, key("n"), shmgraph_int32(i)));
        OK(shmgraph_set(graph, node, key("n"), shmgraph_int32(i)));
        CHECK(i % 2 || is_readable(fd, PATIENCE_MS));
        OK(shmgraph_watcher_next(watcher, 0, 1, &buffer));
        CHECK(is_readable(fd, 0));
        OK(shmgraph_watcher_next(watcher, 0, 1, &buffer));
    }
    OK(shmgraph_close(graph));
    CHECK(is_readable(fd, PATIENCE_MS));
    GIVES(CLOSED, shmgraph_watcher_next(watcher, 0, 1, &buffer));
    CHECK(is_readable(fd, 0));
    OK(shmgraph_watcher_close(watcher));
}

struct waiter {
    shmgraph_watcher watcher;
    shmgraph_status status;
    pthread_t thread;
};

static void *wait_forever(void *argument) {
    struct waiter *waiter = argument;
    shmgraph_buffer events = {0};
    waiter->status = shmgraph_watcher_next(waiter->watcher, SHMGRAPH_FOREVER, 1, &events);
    shmgraph_buffer_free(&events);
    return NULL;
}

static void start(struct waiter *waiter) {
    CHECK(pthread_create(&waiter->thread, NULL, wait_forever, waiter) == 0);
    usleep(20000); /* it mostly sleeps by then; the outcome is the same if not */
}

static shmgraph_status outcome(struct waiter *waiter) {
    CHECK(pthread_join(waiter->thread, NULL) == 0);
    return waiter->status;
}

TEST(a_wait_ends_with_an_event_an_interrupt_or_a_close) {
    struct waiter waiter, second;
    OK(shmgraph_watch(graph, NULL, &waiter.watcher));
    start(&waiter);
    GIVES(TIMEOUT, shmgraph_watcher_next(waiter.watcher, 0, 1, &buffer));
    insert(other, "a");
    OK(outcome(&waiter));
    start(&waiter);
    OK(shmgraph_watcher_interrupt(waiter.watcher));
    GIVES(INTERRUPTED, outcome(&waiter));
    OK(shmgraph_watcher_interrupt(waiter.watcher));
    GIVES(INTERRUPTED, shmgraph_watcher_next(waiter.watcher, SHMGRAPH_FOREVER, 1, &buffer));
    GIVES(TIMEOUT, shmgraph_watcher_next(waiter.watcher, 1000, 1, &buffer));
    second.watcher = waiter.watcher;
    start(&waiter);
    start(&second);
    OK(shmgraph_watcher_close(waiter.watcher));
    GIVES(CLOSED, outcome(&waiter));
    GIVES(CLOSED, outcome(&second));
}
