#include "check.h"

#include <pthread.h>

TEST(the_handle_of_a_deleted_node_never_reaches_another) {
    shmgraph_object old = insert(graph, "a");
    for (int i = 0; i < 1000; i++) {
        OK(shmgraph_delete(graph, find(graph, "a")));
        CHECK(insert(graph, "a") != old);
        GIVES(NOT_FOUND, shmgraph_set(graph, old, key("n"), shmgraph_int32(1)));
    }
    CHECK(get_number(graph, find(graph, "a"), "n") == 0);
}

static shmgraph_status try_made_up_handles(shmgraph_scope scope, void *node) {
    shmgraph_object real = *(shmgraph_object *)node, guess = 1;
    for (int i = 0; i < 20000; i++) {
        guess = i < 64 ? real ^ 1ULL << i : guess * 6364136223846793005ULL + 1442695040888963407ULL;
        shmgraph_status status = shmgraph_set(scope, guess, key("n"), shmgraph_int32(1));
        CHECK(status == SHMGRAPH_INVALID || status == SHMGRAPH_NOT_FOUND);
    }
    return SHMGRAPH_OK;
}

TEST(made_up_and_foreign_handles_are_errors) {
    shmgraph_object node = insert(graph, "a"), edge;
    shmgraph_value value;
    OK(try_made_up_handles(graph, &node));
    OK(shmgraph_update(graph, try_made_up_handles, &node));
    CHECK(shmgraph_get(other, node, key("n"), NULL, &value, NULL) != SHMGRAPH_OK);
    GIVES(INVALID, shmgraph_get(graph, 0, key("n"), NULL, &value, NULL));
    GIVES(INVALID, shmgraph_get(0, node, key("n"), NULL, &value, NULL));
    GIVES(INVALID, shmgraph_get(node, graph, key("n"), NULL, &value, NULL));
    GIVES(INVALID, shmgraph_get(graph, node, 0, NULL, &value, NULL));
    GIVES(INVALID, shmgraph_set(graph, node, UINT32_MAX, shmgraph_int32(1)));
    GIVES(INVALID, shmgraph_get(graph ^ 1ULL << 40, node, key("n"), NULL, &value, NULL));
    GIVES(INVALID, shmgraph_unpin(graph));
    GIVES(INVALID, shmgraph_commit(graph));
    GIVES(INVALID, shmgraph_watcher_close(graph));
    OK(shmgraph_set_edge(graph, node, node, "loop", NULL, 0, &edge));
    GIVES(INVALID, shmgraph_set_edge(graph, edge, node, "has", NULL, 0, NULL));
    GIVES(INVALID, shmgraph_edge_ends(graph, node, NULL, NULL));
    CHECK(get_number(graph, node, "n") == 0);
}

TEST(the_handle_of_a_released_pin_never_reaches_another) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_value value;
    shmgraph_pin old, pin;
    OK(shmgraph_set(graph, node, key("v"), bytes_of(1, 1000)));
    OK(shmgraph_pin_value(graph, node, key("v"), &value, NULL, &old));
    OK(shmgraph_unpin(old));
    for (int i = 0; i < 40000; i++) {
        OK(shmgraph_pin_value(graph, node, key("v"), &value, NULL, &pin));
        GIVES(INVALID, shmgraph_unpin(old));
        OK(shmgraph_unpin(pin));
    }
}

TEST(a_file_is_never_written_over_the_graph_itself) {
    shmgraph_dsr_recording recording;
    CHECK(shmgraph_save(graph, path_of("test.shmgraph"), SHMGRAPH_SNAPSHOT) != SHMGRAPH_OK);
    GIVES(INVALID, shmgraph_save(graph, path_of("test.shmgraph"), SHMGRAPH_DSR_JSON));
    GIVES(INVALID, shmgraph_dsr_record(graph, path_of("test.shmgraph"), &recording));
}

TEST(a_closed_graph_stays_closed_when_others_are_opened) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_graph later;
    OK(shmgraph_close(graph));
    OK(shmgraph_open(NULL, &later));
    GIVES(CLOSED, shmgraph_set(graph, node, key("n"), shmgraph_int32(1)));
    GIVES(CLOSED, shmgraph_close(graph));
    OK(shmgraph_close(later));
}

TEST(bad_values_are_refused_and_change_nothing) {
    shmgraph_object node = insert(graph, "a");
    static char long_name[70000];
    shmgraph_key k;
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), (shmgraph_value){.type = 14}));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), (shmgraph_value){.type = 256 + SHMGRAPH_INT32}));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), (shmgraph_value){.type = SHMGRAPH_DSR_UNTOUCHED}));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), shmgraph_array(SHMGRAPH_BYTES, NULL, 4)));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), shmgraph_array(SHMGRAPH_FLOAT32S, "abcdef", 6)));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), shmgraph_array(SHMGRAPH_VEC3, "abcdefgh", 8)));
    GIVES(INVALID, shmgraph_set(graph, node, key("v"), shmgraph_array(SHMGRAPH_VEC2, NULL, 0)));
    GIVES(LIMIT, shmgraph_set(graph, node, key("v"), shmgraph_array(SHMGRAPH_BYTES, "a", (size_t)1 << 32)));
    GIVES(LIMIT, shmgraph_set_attrs(graph, node, &(shmgraph_attr){0}, SIZE_MAX));
    GIVES(LIMIT, shmgraph_key_of(memset(long_name, 'x', sizeof long_name - 1), &k));
    GIVES(WRONG_TYPE, shmgraph_set(graph, node, key("n"), shmgraph_float32(1)));
    MENTIONS("\"n\" is int32");
    GIVES(INVALID, shmgraph_read(graph, node, 8, &buffer));
    GIVES(INVALID, shmgraph_list(graph, 4, node, NULL, 0, &buffer));
    CHECK(!has(graph, node, "v"));
}

TEST(null_is_an_error_wherever_it_is_not_optional) {
    shmgraph_object node = insert(graph, "a"), out;
    shmgraph_matrix matrix = {0};
    shmgraph_value value;
    shmgraph_watcher watcher;
    const shmgraph_dsr_draft draft = {0};
    const shmgraph_intrinsics lens = {4, 4, SHMGRAPH_PINHOLE, 1, 1, -1, -1, 0, 0};
    OK(shmgraph_watch(graph, NULL, &watcher));
    const shmgraph_status statuses[] = {
        shmgraph_key_of(NULL, &(shmgraph_key){0}), shmgraph_key_of("a", NULL), shmgraph_open(NULL, NULL),
        shmgraph_identify(graph, &buffer, NULL), shmgraph_stat(graph, NULL), shmgraph_agents(graph, NULL),
        shmgraph_save(graph, NULL, 0), shmgraph_load_json(graph, NULL), shmgraph_restore(NULL, NULL, &out),
        shmgraph_insert_node(graph, NULL, "t", NULL, 0, NULL), shmgraph_insert_node(graph, "b", NULL, NULL, 0, NULL),
        shmgraph_insert_node(graph, "b", "t", NULL, 1, NULL), shmgraph_set_attrs(graph, node, ATTRS(number(NULL, 1))),
        shmgraph_set_edge(graph, node, node, NULL, NULL, 0, NULL), shmgraph_node_by_name(graph, NULL, &out),
        shmgraph_node_by_name(graph, "a", NULL), shmgraph_edge_by_key(graph, node, node, NULL, &out),
        shmgraph_read(graph, node, 0, NULL), shmgraph_list(graph, 0, 0, NULL, 0, NULL),
        shmgraph_get(graph, node, key("n"), NULL, NULL, NULL), shmgraph_apply(graph, NULL, 1, NULL),
        shmgraph_update(graph, NULL, NULL), shmgraph_view(graph, NULL, NULL), shmgraph_begin(graph, NULL),
        shmgraph_pin_value(graph, node, key("n"), &value, NULL, NULL), shmgraph_borrow(graph, key("v"), SHMGRAPH_BYTES, 1, NULL, &out),
        shmgraph_watch(graph, NULL, NULL), shmgraph_watch(graph, &(shmgraph_filter){.type_count = 1}, &out),
        shmgraph_watch(graph, &(shmgraph_filter){.attrs = (const char *[]){NULL}, .attr_count = 1}, &out),
        shmgraph_watcher_next(watcher, 0, 1, NULL), shmgraph_watcher_fd(watcher, NULL),
        shmgraph_set_pose(graph, node, node, NULL), shmgraph_insert_frame(graph, node, "b", "t", NULL, NULL, 0, NULL),
        shmgraph_transform(graph, node, node, NULL, NULL, NULL), shmgraph_transform_points(&matrix, NULL, 1),
        shmgraph_transform_points(NULL, NULL, 0), shmgraph_matrix_from_axes(NULL, &matrix), shmgraph_matrix_to_axes(&matrix, NULL),
        shmgraph_publish_frames(graph, node, NULL, NULL), shmgraph_pin_frame(graph, node, 0, NULL, &out),
        shmgraph_point_cloud(graph, node, 0, 1, NULL), shmgraph_project(NULL, NULL, 0, NULL), shmgraph_rays(&lens, NULL, 1, NULL),
        shmgraph_region_depth(&lens, NULL, 0, NULL, NULL),
        shmgraph_dsr_register_type(0, NULL), shmgraph_dsr_check_type(0, NULL), shmgraph_dsr_attr_code("a", 0, NULL, NULL),
        shmgraph_dsr_open(NULL, NULL), shmgraph_dsr_open_private(graph, true, NULL), shmgraph_dsr_ignore(graph, NULL, 1),
        shmgraph_dsr_write_json(graph, NULL, NULL, 0), shmgraph_dsr_release(NULL), shmgraph_dsr_retain(NULL),
        shmgraph_dsr_read_held(NULL, &out), shmgraph_dsr_get_node(graph, "a", 0, NULL), shmgraph_dsr_get_nodes(graph, NULL, 1, &buffer),
        shmgraph_dsr_get_edge(graph, "a", 0, "a", 0, NULL, &buffer), shmgraph_dsr_get_attr(graph, 1, key("n"), NULL, NULL),
        shmgraph_dsr_get_attrs(graph, 1, NULL, 1, &buffer), shmgraph_dsr_insert_node(graph, NULL, "b", "t", &draft, NULL, 0, NULL),
        shmgraph_dsr_update_node(graph, 1, "a", NULL, NULL), shmgraph_dsr_update_node(graph, 1, NULL, &draft, NULL),
        shmgraph_dsr_assign_edge(graph, 1, 1, NULL, &draft, NULL), shmgraph_dsr_delete_edge(graph, "a", 0, "a", 0, NULL),
        shmgraph_dsr_watch(graph, NULL), shmgraph_dsr_set_pose(graph, 1, 1, NULL),
        shmgraph_dsr_transform(graph, NULL, "a", NULL, &matrix, NULL), shmgraph_dsr_pose_from_parent(graph, 1, NULL, NULL),
        shmgraph_dsr_edge_pose(NULL, NULL, &matrix, NULL), shmgraph_dsr_edge_covariance(&draft, NULL, 0, NULL),
        shmgraph_dsr_set_covariance(graph, 1, 1, 0, NULL, 0), shmgraph_dsr_intrinsics(&draft, 0, NULL, NULL),
    };
    for (size_t i = 0; i < COUNT(statuses); i++) {
        if (statuses[i] != SHMGRAPH_INVALID) fprintf(stderr, "call %zu gave: %s\n", i, shmgraph_status_name(statuses[i]));
        CHECK(statuses[i] == SHMGRAPH_INVALID);
    }
    OK(shmgraph_watcher_close(watcher));
    shmgraph_buffer_free(NULL);
    CHECK(shmgraph_find_field(NULL, "a") == NULL);
    SAME(shmgraph_status_name((shmgraph_status)99), "unknown status");
}

TEST(a_failed_call_empties_its_buffer) {
    shmgraph_object node = insert(graph, "a");
    OK(shmgraph_read(graph, node, 0, &buffer));
    GIVES(INVALID, shmgraph_read(0, node, 0, &buffer));
    CHECK(buffer.size == 0 && buffer.count == 0 && buffer.capacity > 0);
}

static void *fail_otherwise(void *unused) {
    SAME(shmgraph_last_error(), "");
    GIVES(INVALID, shmgraph_unpin(5));
    MENTIONS("shmgraph_pin");
    return unused;
}

TEST(each_thread_has_its_own_last_error) {
    shmgraph_object node;
    pthread_t thread;
    GIVES(NOT_FOUND, shmgraph_node_by_name(graph, "missing", &node));
    CHECK(pthread_create(&thread, NULL, fail_otherwise, NULL) == 0 && pthread_join(thread, NULL) == 0);
    MENTIONS("missing");
}

static void *work_until_closed(void *node) {
    shmgraph_buffer mine = {0};
    shmgraph_status status;
    do {
        shmgraph_tx tx;
        status = shmgraph_set(graph, *(shmgraph_object *)node, key("n"), shmgraph_int32(1));
        if (!status) status = shmgraph_read(graph, *(shmgraph_object *)node, SHMGRAPH_WITH_LARGE, &mine);
        if (!status && !(status = shmgraph_begin_view(graph, &tx))) shmgraph_abort(tx); /* or the close has */
    } while (status == SHMGRAPH_OK);
    CHECK(status == SHMGRAPH_CLOSED);
    shmgraph_buffer_free(&mine);
    return NULL;
}

TEST(a_graph_can_be_closed_while_other_threads_use_it) {
    shmgraph_object node = insert(graph, "a");
    pthread_t threads[4];
    OK(shmgraph_set(graph, node, key("large"), bytes_of(1, 100000)));
    for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_create(&threads[i], NULL, work_until_closed, &node) == 0);
    while (get_number(other, find(other, "a"), "n") == 0) continue;
    OK(shmgraph_close(graph));
    for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_join(threads[i], NULL) == 0);
}
