/* The DSR calls as C sees them. What they decide is tested in bindings/dsr. */
#include "check.h"

#include <time.h>

static const char scene[] = "{\"DSRModel\": {\"symbols\": {\"7\": {\"id\": \"7\", \"name\": \"root\", \"type\": \"root\"}}}}";

TEST(dsr_agents_meet_in_a_transient_graph_of_their_domain) {
    shmgraph_graph early, loader, late, copy;
    shmgraph_identity identity;
    write_file("scene.json", scene);
    CHECK(setenv("SHMGRAPH_DSR_WAIT", "600", 1) == 0);
    OK(shmgraph_dsr_open(&(shmgraph_dsr_settings){.agent_name = "early", .domain_id = 3}, &early));
    CHECK(unsetenv("SHMGRAPH_DSR_WAIT") == 0);
    OK(shmgraph_dsr_report_agent(early, 1000));
    GIVES(TIMEOUT, shmgraph_dsr_await(early, 1000000));
    OK(shmgraph_dsr_open(&(shmgraph_dsr_settings){.file = path_of("scene.json"), .domain_id = 3, .strategy = SHMGRAPH_LWW}, &loader));
    OK(shmgraph_dsr_await(early, 0));
    OK(shmgraph_dsr_open(&(shmgraph_dsr_settings){.file = path_of("unread"), .domain_id = 3, .strategy = SHMGRAPH_MV_REGISTER}, &late));
    OK(shmgraph_identify(late, &buffer, &identity));
    SAME(identity.name, "test-domain-3");
    OK(shmgraph_dsr_get_nodes(late, (const char *[]){"agent", "root"}, 2, &buffer));
    CHECK(buffer.count == 2 && shmgraph_first(&buffer)->id == 7);
    OK(shmgraph_dsr_open_private(late, true, &copy));
    OK(shmgraph_dsr_delete_node(copy, "root", 0));
    OK(shmgraph_dsr_identify_node(late, NULL, 7, &buffer));
    SAME(shmgraph_record_name(shmgraph_first(&buffer)), "root");
    const shmgraph_graph all[] = {early, loader, late, copy};
    for (size_t i = 0; i < COUNT(all); i++) OK(shmgraph_close(all[i]));
    GIVES(NO_GRAPH, shmgraph_open(&(shmgraph_settings){.name = "test-domain-3", .must_exist = true}, &late));
}

TEST(dsr_vocabulary_grows_by_registering_and_from_open_graphs) {
    uint32_t code;
    OK(shmgraph_dsr_check_type(SHMGRAPH_DSR_EDGE_TYPE, "RT"));
    GIVES(INVALID, shmgraph_dsr_check_type(SHMGRAPH_DSR_NODE_TYPE, "thing"));
    insert(other, "a");
    OK(shmgraph_dsr_check_type(SHMGRAPH_DSR_NODE_TYPE, "thing"));
    OK(shmgraph_dsr_register_type(SHMGRAPH_DSR_EDGE_TYPE, "admires"));
    OK(shmgraph_dsr_check_type(SHMGRAPH_DSR_EDGE_TYPE, "admires"));
    OK(shmgraph_dsr_attr_code("level", SHMGRAPH_UINT64, &code, NULL));
    CHECK(code == SHMGRAPH_INT32);
}

TEST(dsr_copies_go_out_and_come_back) {
    uint64_t far = id_of(insert(graph, "far"));
    const shmgraph_attr weight = number("weight", 3);
    const shmgraph_dsr_new_edge edges[] = {{far, "has", &weight, 1}, {5, "has", NULL, 0}};
    shmgraph_buffer base = {0};
    shmgraph_value value;
    OK(shmgraph_dsr_insert_node(graph, NULL, "a", "robot", &(shmgraph_dsr_draft){NULL, ATTRS(number("x", 1), number("y", 1)), false}, edges, 2, &base));
    uint64_t id = shmgraph_first(&base)->id;
    const shmgraph_dsr_draft draft = {shmgraph_first(&base), ATTRS(number("x", 2), attr("y", (shmgraph_value){.type = SHMGRAPH_DSR_UNTOUCHED})), false};
    OK(shmgraph_set(other, find(other, "a"), key("y"), shmgraph_int32(5)));
    GIVES(INVALID, shmgraph_dsr_update_node(graph, id, "a", &draft, &base));
    OK(shmgraph_dsr_update_node(graph, id, "a", &draft, &buffer));
    OK(shmgraph_dsr_get_attr(graph, id, key("x"), NULL, &value));
    CHECK(value.as.i32 == 2);
    OK(shmgraph_dsr_get_attrs(graph, id, (shmgraph_key[]){key("y"), key("none")}, 2, &buffer));
    CHECK(shmgraph_first(&buffer)->field_count == 1 && shmgraph_fields(shmgraph_first(&buffer))->bits == 5);
    OK(shmgraph_dsr_get_edges(graph, SHMGRAPH_EDGES_IN, far, NULL, &buffer));
    CHECK(buffer.count == 1 && shmgraph_find_field(shmgraph_first(&buffer), "weight"));
    OK(shmgraph_dsr_assign_edge(graph, far, id, "in", &(shmgraph_dsr_draft){0}, NULL));
    OK(shmgraph_dsr_delete_edge(graph, "far", 0, NULL, id, "in"));
    GIVES(NOT_FOUND, shmgraph_dsr_delete_edge(graph, "far", 0, NULL, id, "in"));
    OK(shmgraph_dsr_ignore(graph, (const char *[]){"x"}, 1));
    GIVES(NOT_FOUND, shmgraph_dsr_get_attr(graph, id, key("x"), NULL, &value));
    ((shmgraph_record *)base.data)->field_count = 1000;
    GIVES(INVALID, shmgraph_dsr_update_node(graph, id, "a", &draft, NULL));
    shmgraph_buffer_free(&base);
}

TEST(dsr_held_images_outlast_writes_and_the_graph) {
    static char image[100000];
    shmgraph_object node = insert(graph, "a");
    OK(shmgraph_set(graph, node, key("image"), bytes_of(1, sizeof image)));
    OK(shmgraph_dsr_get_node(graph, "a", 0, &buffer));
    const shmgraph_record *copy = shmgraph_first(&buffer);
    const shmgraph_field *field = shmgraph_find_field(copy, "image");
    CHECK(copy->flags == SHMGRAPH_HOLDS && field->place == SHMGRAPH_HELD && buffer.size < 1000);
    for (int i = 2; i < 10; i++) OK(shmgraph_set(graph, node, key("image"), bytes_of(i, sizeof image)));
    OK(shmgraph_dsr_retain(copy));
    OK(shmgraph_dsr_release(copy));
    OK(shmgraph_close(graph));
    OK(shmgraph_open(&(shmgraph_settings){.agent_id = 1}, &graph));
    OK(shmgraph_dsr_read_held(field, image));
    CHECK(is_all(image, 1, sizeof image));
    OK(shmgraph_dsr_release(copy));
    GIVES(INVALID, shmgraph_dsr_read_held(field, image));
    GIVES(INVALID, shmgraph_dsr_release(copy));
}

TEST(dsr_signals_wake_the_descriptor_even_for_an_update_that_changes_nothing) {
    uint64_t id = id_of(insert(graph, "a"));
    shmgraph_watcher watcher;
    int fd;
    OK(shmgraph_dsr_watch(graph, &watcher));
    OK(shmgraph_dsr_keep_deleted(watcher));
    OK(shmgraph_watcher_fd(watcher, &fd));
    CHECK(!is_readable(fd, 20));
    OK(shmgraph_dsr_update_node(graph, id, "a", &(shmgraph_dsr_draft){0}, NULL));
    CHECK(is_readable(fd, PATIENCE_MS));
    OK(shmgraph_dsr_delete_node(other, NULL, id));
    OK(shmgraph_watcher_next(watcher, 0, 10, &buffer));
    const uint16_t kinds[] = {SHMGRAPH_DSR_UPDATE_NODE, SHMGRAPH_DSR_UPDATE_NODE_ATTR, SHMGRAPH_DSR_DELETE_NODE, SHMGRAPH_DSR_DELETED_NODE};
    const shmgraph_record *signal = shmgraph_first(&buffer);
    CHECK(buffer.count == COUNT(kinds));
    for (size_t i = 0; i < COUNT(kinds); i++, signal = shmgraph_next(signal)) CHECK(signal->kind == kinds[i] && signal->id == id);
    OK(shmgraph_watcher_close(watcher));
}

TEST(dsr_history_tells_what_was_there_and_what_changed) {
    shmgraph_object kept = insert(graph, "kept"), gone = insert(graph, "gone");
    shmgraph_dsr_recording recording;
    OK(shmgraph_dsr_record(graph, path_of("history"), &recording));
    const shmgraph_attr image = attr("image", bytes_of(4, 10000));
    const shmgraph_change changes[] = {
        {.operation = SHMGRAPH_DELETE, .object = gone},
        {.operation = SHMGRAPH_SET_ATTRS, .object = kept, .attrs = &image, .count = 1},
    };
    OK(shmgraph_apply(graph, changes, COUNT(changes), NULL));
    OK(shmgraph_dsr_stop_recording(recording));
    GIVES(INVALID, shmgraph_dsr_stop_recording(recording));
    OK(shmgraph_dsr_read_history(path_of("history"), &buffer));
    const shmgraph_record *first = shmgraph_first(&buffer), *deleted = shmgraph_next(shmgraph_next(first)), *last = shmgraph_next(deleted);
    CHECK(buffer.count == 4 && first->kind == SHMGRAPH_DSR_UPDATE_NODE && shmgraph_find_field(first, "n"));
    CHECK(deleted->kind == SHMGRAPH_DSR_DELETE_NODE && llabs(deleted->time / 1000000000 - time(NULL)) < 60);
    SAME(shmgraph_record_name(deleted), "gone");
    CHECK(last->id == id_of(kept) && last->field_count == 1 && last->time >= first->time);
    CHECK(is_all(shmgraph_field_value(shmgraph_fields(last)).as.data, 4, 10000));
    write_file("other", scene);
    GIVES(FORMAT, shmgraph_dsr_read_history(path_of("other"), &buffer));
}
