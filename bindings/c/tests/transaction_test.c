#include "check.h"

#include <pthread.h>

static shmgraph_status increment(shmgraph_tx tx, void *node) {
    shmgraph_value n;
    shmgraph_status status = shmgraph_get(tx, *(shmgraph_object *)node, key("n"), NULL, &n, NULL);
    return status ? status : shmgraph_set(tx, *(shmgraph_object *)node, key("n"), shmgraph_int32(n.as.i32 + 1));
}

enum { INCREMENTS = 300 };

static void *increment_both_ways(void *node) {
    for (int i = 0; i < INCREMENTS; i++) {
        shmgraph_tx tx;
        shmgraph_status status;
        OK(shmgraph_update(graph, increment, node));
        OK(shmgraph_begin(graph, &tx));
        do increment(tx, node);
        while ((status = shmgraph_commit(tx)) == SHMGRAPH_RETRY);
        OK(status);
    }
    return NULL;
}

TEST(racing_transactions_lose_no_update) {
    shmgraph_object node = insert(graph, "a");
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_create(&threads[i], NULL, increment_both_ways, &node) == 0);
    for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(get_number(graph, node, "n") == 2 * INCREMENTS * (int)COUNT(threads));
}

TEST(a_commit_on_stale_data_asks_for_a_retry) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_tx tx;
    OK(shmgraph_begin(graph, &tx));
    OK(increment(tx, &node));
    OK(shmgraph_set(other, find(other, "a"), key("n"), shmgraph_int32(10)));
    GIVES(RETRY, shmgraph_commit(tx));
    OK(increment(tx, &node));
    OK(shmgraph_commit(tx));
    CHECK(get_number(graph, node, "n") == 11);
    GIVES(INVALID, increment(tx, &node));
    GIVES(INVALID, shmgraph_commit(tx));
}

static shmgraph_tx escaped;

static shmgraph_status insert_and_give_up(shmgraph_tx tx, void *context) {
    CHECK(context == (void *)1);
    insert(escaped = tx, "b");
    GIVES(INVALID, shmgraph_commit(tx));
    return SHMGRAPH_ABORTED;
}

static shmgraph_status pass_on_a_failure(shmgraph_tx tx, void *node) { return shmgraph_node_by_name(tx, "missing", node); }

TEST(a_body_that_gives_up_writes_nothing) {
    shmgraph_object node;
    GIVES(ABORTED, shmgraph_update(graph, insert_and_give_up, (void *)1));
    MENTIONS("gave up");
    GIVES(NOT_FOUND, shmgraph_node_by_name(graph, "b", &node));
    GIVES(INVALID, shmgraph_node_by_name(escaped, "b", &node));
    GIVES(NOT_FOUND, shmgraph_update(graph, pass_on_a_failure, &node));
    MENTIONS("missing");
}

TEST(abort_and_close_write_nothing) {
    shmgraph_object node;
    shmgraph_tx tx;
    OK(shmgraph_begin(graph, &tx));
    node = insert(tx, "a");
    CHECK(get_number(tx, node, "n") == 0);
    OK(shmgraph_abort(tx));
    GIVES(NOT_FOUND, shmgraph_delete(graph, node));
    OK(shmgraph_begin(graph, &tx));
    insert(tx, "a");
    OK(shmgraph_close(graph));
    GIVES(INVALID, shmgraph_commit(tx));
    GIVES(NOT_FOUND, shmgraph_node_by_name(other, "a", &node));
}

TEST(a_view_shows_one_instant) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_tx view;
    GIVES(READ_ONLY, shmgraph_view(graph, increment, &node));
    OK(shmgraph_begin_view(graph, &view));
    OK(shmgraph_delete(graph, node));
    CHECK(get_number(view, node, "n") == 0 && find(view, "a") == node);
    OK(shmgraph_commit(view));
}

TEST(a_batch_builds_on_its_own_results) {
    shmgraph_object old = insert(graph, "old"), results[5];
    const shmgraph_attr seven = number("n", 7);
    const shmgraph_change changes[] = {
        {.operation = SHMGRAPH_INSERT_NODE, .name = "a", .type = "room", .id = 9},
        {.operation = SHMGRAPH_INSERT_NODE, .name = "b", .type = "cup"},
        {.operation = SHMGRAPH_SET_EDGE, .object_of = 1, .to_of = 2, .type = "has"},
        {.operation = SHMGRAPH_SET_ATTRS, .object_of = 3, .attrs = &seven, .count = 1},
        {.operation = SHMGRAPH_DELETE, .object = old},
    };
    OK(shmgraph_apply(graph, changes, COUNT(changes), results));
    CHECK(id_of(results[0]) == 9 && results[1] == find(graph, "b") && get_number(graph, results[2], "n") == 7);
    GIVES(NOT_FOUND, shmgraph_delete(graph, old));
}

TEST(a_batch_that_fails_halfway_writes_nothing) {
    shmgraph_object node;
    shmgraph_tx tx;
    const shmgraph_change changes[] = {
        {.operation = SHMGRAPH_INSERT_NODE, .name = "a", .type = "room"},
        {.operation = SHMGRAPH_DELETE, .object_of = 2},
    };
    GIVES(INVALID, shmgraph_apply(graph, changes, COUNT(changes), NULL));
    MENTIONS("change 2");
    OK(shmgraph_begin(graph, &tx));
    GIVES(INVALID, shmgraph_apply(tx, changes, COUNT(changes), NULL));
    GIVES(INVALID, shmgraph_commit(tx));
    GIVES(NOT_FOUND, shmgraph_node_by_name(graph, "a", &node));
}
