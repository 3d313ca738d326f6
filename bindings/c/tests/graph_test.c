#include "check.h"

#include <errno.h>
#include <unistd.h>

TEST(every_type_comes_back_as_it_was_written) {
    static const float floats[] = {1.5f, -2, 3, 4, 5, 6};
    static const uint64_t words[] = {UINT64_MAX, 7};
    const shmgraph_value values[] = {
        string("caf\xc3\xa9"), shmgraph_int32(-5), shmgraph_float32(.25f), shmgraph_array(SHMGRAPH_FLOAT32S, floats, 20),
        shmgraph_boolean(true), shmgraph_array(SHMGRAPH_BYTES, "a\0b", 3), shmgraph_uint32(UINT32_MAX),
        shmgraph_uint64(UINT64_MAX - 1), shmgraph_float64(1e300), shmgraph_array(SHMGRAPH_UINT64S, words, sizeof words),
        shmgraph_array(SHMGRAPH_VEC2, floats, 8), shmgraph_array(SHMGRAPH_VEC3, floats, 12),
        shmgraph_array(SHMGRAPH_VEC4, floats, 16), shmgraph_array(SHMGRAPH_VEC6, floats, 24),
        string(""), shmgraph_array(SHMGRAPH_BYTES, NULL, 0), bytes_of(7, 300), bytes_of(7, 100000),
    };
    shmgraph_object node = insert(graph, "a"), seen = find(other, "a");
    for (size_t i = 0; i < COUNT(values); i++) { /* one name, so that each guess at its type is wrong once */
        OK(shmgraph_set(graph, node, key("v"), values[i]));
        shmgraph_value got[3];
        shmgraph_buffer first = {0}, second = {0};
        OK(shmgraph_get(other, seen, key("v"), &first, &got[0], NULL));
        OK(shmgraph_get(other, seen, key("v"), &second, &got[1], NULL));
        OK(shmgraph_read(other, seen, SHMGRAPH_WITH_LARGE, &buffer));
        got[2] = shmgraph_field_value(shmgraph_find_field(shmgraph_first(&buffer), "v"));
        for (const shmgraph_value *v = got; v < got + COUNT(got); v++) {
            CHECK(v->type == values[i].type && v->size == values[i].size);
            if (shmgraph_is_scalar(v->type))
                CHECK(v->as.u64 == values[i].as.u64);
            else
                CHECK(((const char *)v->as.data)[v->size] == 0 && (!v->size || !memcmp(v->as.data, values[i].as.data, v->size)));
        }
        shmgraph_buffer_free(&first);
        shmgraph_buffer_free(&second);
        OK(shmgraph_remove(graph, node, key("v")));
    }
}

TEST(a_read_tells_the_author_and_without_a_buffer_the_size) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_value value;
    shmgraph_stamp before, after;
    OK(shmgraph_get(graph, node, key("n"), NULL, &value, &before));
    OK(shmgraph_set(other, find(other, "a"), key("s"), string("hello")));
    OK(shmgraph_get(graph, node, key("s"), NULL, &value, &after));
    CHECK(before.author == 1 && after.author == 2 && after.time > before.time);
    CHECK(value.type == SHMGRAPH_STRING && value.size == 5 && value.as.data == NULL);
}

TEST(several_attributes_change_together_or_not_at_all) {
    shmgraph_object node = insert(graph, "a");
    OK(shmgraph_set_attrs(graph, node, ATTRS(number("x", 1), absent("n"), absent("never"), absent("y"), number("y", 2))));
    CHECK(get_number(graph, node, "x") == 1 && get_number(graph, node, "y") == 2 && !has(graph, node, "n"));
    GIVES(WRONG_TYPE, shmgraph_set_attrs(graph, node, ATTRS(absent("y"), number("z", 1), attr("x", string("no")))));
    CHECK(has(graph, node, "y") && !has(graph, node, "z"));
    OK(shmgraph_set(graph, node, key("x"), absent("").value));
    OK(shmgraph_set(graph, node, key("x"), absent("").value));
    GIVES(NOT_FOUND, shmgraph_remove(graph, node, key("x")));
}

TEST(a_record_has_sorted_fields_and_nested_edges) {
    shmgraph_object a, b = insert(graph, "b"), edge, from, to;
    OK(shmgraph_insert_node_with_id(graph, 42, "a", "robot", ATTRS(number("z", 1), attr("big", bytes_of(1, 5000)), number("a", 2)), &a));
    OK(shmgraph_set_edge(graph, a, b, "has", ATTRS(number("w", 3)), &edge));
    OK(shmgraph_own(graph, a, true));
    OK(shmgraph_read(graph, a, SHMGRAPH_WITH_FIELDS | SHMGRAPH_WITH_EDGES, &buffer));
    const shmgraph_record *node = shmgraph_first(&buffer), *inner = shmgraph_nested(node);
    const shmgraph_field *fields = shmgraph_fields(node);
    CHECK(buffer.count == 1 && buffer.size == node->size && node->id == 42 && node->object == a && node->agent == 1);
    SAME(shmgraph_record_name(node), "a");
    SAME(node->type, "robot");
    CHECK(node->field_count == 3 && fields[0].key == key("a") && fields[2].key == key("z"));
    CHECK(fields[1].place == SHMGRAPH_LEFT_OUT && fields[1].size == 5000 && !shmgraph_find_field(node, "b"));
    CHECK(node->nested_count == 1 && inner->flags == SHMGRAPH_IS_EDGE && inner->object == edge);
    CHECK(inner->from == 42 && inner->to == id_of(b) && shmgraph_field_value(shmgraph_fields(inner)).as.i32 == 3);
    OK(shmgraph_edge_ends(graph, edge, &from, &to));
    CHECK(from == a && to == b);
    OK(shmgraph_node_by_id(graph, 42, &from));
    OK(shmgraph_edge_by_key(graph, a, b, "has", &to));
    CHECK(from == a && to == edge);
    OK(shmgraph_close(graph));
    GIVES(NOT_FOUND, shmgraph_node_by_name(other, "a", &a));
}

static size_t count_listed(uint32_t listing, shmgraph_object node, const char *type) {
    OK(shmgraph_list(graph, listing, node, type, SHMGRAPH_WITH_FIELDS, &buffer));
    const shmgraph_record *record = shmgraph_first(&buffer);
    for (size_t i = 0; i < buffer.count; i++, record = shmgraph_next(record)) CHECK(!type || !strcmp(record->type, type));
    CHECK(!buffer.count || (const char *)record == (const char *)buffer.data + buffer.size);
    return buffer.count;
}

TEST(listings_filter_by_type_and_direction) {
    shmgraph_object hub;
    OK(shmgraph_insert_node(graph, "hub", "room", NULL, 0, &hub));
    for (int i = 0; i < 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        OK(shmgraph_set_edge(graph, hub, insert(graph, name), i % 3 ? "has" : "sees", NULL, 0, NULL));
    }
    CHECK(count_listed(SHMGRAPH_NODES, 0, NULL) == 301 && count_listed(SHMGRAPH_NODES, 0, "room") == 1);
    CHECK(count_listed(SHMGRAPH_EDGES, 0, NULL) == 300 && count_listed(SHMGRAPH_EDGES, 0, "has") == 200);
    CHECK(count_listed(SHMGRAPH_EDGES_OUT, hub, "sees") == 100 && count_listed(SHMGRAPH_EDGES_IN, hub, NULL) == 0);
    CHECK(count_listed(SHMGRAPH_EDGES_IN, find(graph, "n1"), NULL) == 1 && count_listed(SHMGRAPH_NODES, 0, "none") == 0);
    OK(shmgraph_delete(graph, hub));
    CHECK(count_listed(SHMGRAPH_EDGES, 0, NULL) == 0);
}

TEST(a_pinned_value_outlasts_writes_and_the_graph) {
    shmgraph_object node = insert(graph, "a");
    shmgraph_value large, small;
    shmgraph_pin large_pin, small_pin;
    OK(shmgraph_set(graph, node, key("large"), bytes_of(1, 100000)));
    OK(shmgraph_set(graph, node, key("small"), bytes_of(2, 10)));
    OK(shmgraph_pin_value(graph, node, key("large"), &large, NULL, &large_pin));
    OK(shmgraph_pin_value(graph, node, key("small"), &small, NULL, &small_pin));
    GIVES(WRONG_TYPE, shmgraph_pin_value(graph, node, key("n"), &small, NULL, &small_pin));
    for (int i = 3; i < 20; i++) OK(shmgraph_set(graph, node, key("large"), bytes_of(i, 100000)));
    OK(shmgraph_close(graph));
    CHECK(large.size == 100000 && is_all(large.as.data, 1, 100000) && is_all(small.as.data, 2, 10));
    OK(shmgraph_unpin(large_pin));
    OK(shmgraph_unpin(small_pin));
    GIVES(INVALID, shmgraph_unpin(large_pin));
}

TEST(a_loan_is_published_without_a_copy) {
    shmgraph_object node = insert(graph, "a");
    void *room;
    shmgraph_loan loan;
    shmgraph_value value;
    shmgraph_pin pin;
    OK(shmgraph_borrow(graph, key("cloud"), SHMGRAPH_FLOAT32S, 40000, &room, &loan));
    memset(room, 9, 40000);
    OK(shmgraph_publish(loan, graph, node, ATTRS(number("points", 10000), absent("n"))));
    GIVES(INVALID, shmgraph_publish(loan, graph, node, NULL, 0));
    OK(shmgraph_release_loan(loan));
    GIVES(INVALID, shmgraph_release_loan(loan));
    OK(shmgraph_pin_value(graph, node, key("cloud"), &value, NULL, &pin));
    CHECK(value.type == SHMGRAPH_FLOAT32S && value.as.data == room && is_all(room, 9, 40000));
    CHECK(get_number(graph, node, "points") == 10000 && !has(graph, node, "n"));
    OK(shmgraph_unpin(pin));
    GIVES(INVALID, shmgraph_borrow(graph, key("cloud"), SHMGRAPH_FLOAT32S, 6, &room, &loan));
    GIVES(INVALID, shmgraph_borrow(graph, key("cloud"), SHMGRAPH_INT32, 4, &room, &loan));
    GIVES(LIMIT, shmgraph_borrow(graph, key("cloud"), SHMGRAPH_BYTES, SIZE_MAX, &room, &loan));
}

TEST(a_graph_describes_itself) {
    shmgraph_identity identity;
    shmgraph_stats stats;
    insert(graph, "a");
    OK(shmgraph_identify(other, &buffer, &identity));
    SAME(identity.name, "test");
    SAME(identity.path, path_of("test.shmgraph"));
    CHECK(identity.agent_id == 2 && identity.strategy != SHMGRAPH_ANY_STRATEGY);
    OK(shmgraph_stat(graph, &stats));
    CHECK(stats.nodes == 1 && stats.edges == 0 && stats.agents == 2 && !stats.transient);
    OK(shmgraph_agents(graph, &buffer));
    const shmgraph_record *second = shmgraph_next(shmgraph_first(&buffer));
    CHECK(buffer.count == 2 && second->agent == 2 && second->id == (uint64_t)getpid());
    SAME(shmgraph_record_name(second), "second");
    SAME(second->type, "");
}

TEST(opening_says_why_it_fails) {
    shmgraph_graph g;
    GIVES(IN_USE, shmgraph_open(&(shmgraph_settings){.agent_id = 1}, &g));
    GIVES(NO_GRAPH, shmgraph_open(&(shmgraph_settings){.name = "none", .must_exist = true}, &g));
    GIVES(INVALID, shmgraph_open(&(shmgraph_settings){.name = "a/b"}, &g));
    GIVES(INVALID, shmgraph_open(&(shmgraph_settings){.strategy = 257}, &g));
    GIVES(IN_USE, shmgraph_destroy(NULL, false));
    GIVES(SYSTEM, shmgraph_open(&(shmgraph_settings){.dir = path_of("none")}, &g));
    CHECK(errno == ENOENT);
}

TEST(files_carry_a_graph_over) {
    shmgraph_graph restored, loaded;
    OK(shmgraph_set(graph, insert(graph, "a"), key("n"), shmgraph_int32(7)));
    OK(shmgraph_save(graph, path_of("saved"), SHMGRAPH_SNAPSHOT));
    OK(shmgraph_save(graph, path_of("saved.json"), SHMGRAPH_DSR_JSON));
    OK(shmgraph_restore(&(shmgraph_settings){.name = "restored"}, path_of("saved"), &restored));
    OK(shmgraph_open(&(shmgraph_settings){.name = "loaded"}, &loaded));
    OK(shmgraph_load_json(loaded, path_of("saved.json")));
    CHECK(get_number(restored, find(restored, "a"), "n") == 7 && get_number(loaded, find(loaded, "a"), "n") == 7);
    OK(shmgraph_close(restored));
    GIVES(EXISTS, shmgraph_load_json(loaded, path_of("saved.json")));
    GIVES(FORMAT, shmgraph_load_json(loaded, path_of("saved")));
    GIVES(EXISTS, shmgraph_restore(NULL, path_of("saved"), &restored));
    GIVES(FORMAT, shmgraph_restore(&(shmgraph_settings){.name = "bad"}, path_of("saved.json"), &restored));
    GIVES(SYSTEM, shmgraph_load_json(loaded, path_of("missing.json")));
    MENTIONS("missing.json");
    OK(shmgraph_close(loaded));
}

TEST(a_load_tells_what_it_has_skipped) {
    write_file("odd.json", "{\"DSRModel\": {\"symbols\": {\"7\": {\"id\": \"7\", \"name\": \"a\", \"type\": \"robot\","
                           "\"attribute\": {\"speed\": {\"type\": 2, \"value\": \"n/a\"}}}}}}");
    OK(shmgraph_load_json(graph, path_of("odd.json")));
    OK(shmgraph_load_warnings(graph, &buffer));
    CHECK(buffer.count == 1 && strstr(shmgraph_record_name(shmgraph_first(&buffer)), "speed"));
    OK(shmgraph_load_warnings(other, &buffer));
    CHECK(buffer.count == 0);
}
