#include "check.h"

static shmgraph_graph open_host(const char *name) {
    shmgraph_graph host;
    OK(shmgraph_open(&(shmgraph_settings){.name = name, .host = name, .strategy = SHMGRAPH_MV_REGISTER, .agent_id = 9}, &host));
    return host;
}

static shmgraph_status note_it(shmgraph_tx tx, void *node) {
    return shmgraph_set(tx, *(shmgraph_object *)node, key("settled"), shmgraph_int32(1));
}

TEST(a_conflict_between_hosts_is_announced_described_and_settled) {
    shmgraph_graph robot = open_host("robot"), desk = open_host("desk"), wrong;
    shmgraph_watcher early, late;
    int fd;
    GIVES(STRATEGY, shmgraph_open(&(shmgraph_settings){.name = "robot", .strategy = SHMGRAPH_LWW}, &wrong));
    shmgraph_object cup = insert(robot, "cup");
    CHECK(system("build/exchange robot desk") == 0);
    OK(shmgraph_watch_conflicts(robot, &early));
    OK(shmgraph_watcher_fd(early, &fd));
    GIVES(TIMEOUT, shmgraph_watcher_next(early, 1000000, 1, &buffer));
    OK(shmgraph_set(robot, cup, key("n"), shmgraph_int32(1)));
    OK(shmgraph_set(desk, find(desk, "cup"), key("n"), shmgraph_int32(2)));
    CHECK(system("build/exchange desk robot") == 0);
    CHECK(is_readable(fd, PATIENCE_MS));
    OK(shmgraph_watcher_next(early, 0, 9, &buffer));
    uint64_t id = shmgraph_first(&buffer)->id;
    OK(shmgraph_watch_conflicts(robot, &late));
    OK(shmgraph_watcher_next(late, 0, 9, &buffer));
    CHECK(buffer.count == 1 && shmgraph_first(&buffer)->id == id);
    GIVES(TIMEOUT, shmgraph_watcher_next(late, 20000000, 1, &buffer));

    OK(shmgraph_conflicts(robot, &buffer));
    const shmgraph_record *conflict = shmgraph_first(&buffer), *to = shmgraph_nested(conflict);
    const shmgraph_record *lost = shmgraph_next(to), *shown = shmgraph_next(lost);
    CHECK(buffer.count == 1 && conflict->id == id && conflict->kind == SHMGRAPH_FORK && conflict->nested_count == 3);
    SAME(shmgraph_record_name(conflict), "cup");
    SAME(shmgraph_record_name(to), "");
    int32_t lost_value = shmgraph_field_value(shmgraph_find_field(lost, "n")).as.i32;
    SAME(shmgraph_record_name(lost), lost_value == 1 ? "robot" : "desk");
    CHECK(lost->agent == 9 && lost->id != shown->id && lost->nested_count == 1);
    CHECK(shmgraph_field_value(shmgraph_fields(shown)).as.i32 == 3 - lost_value && get_number(robot, cup, "n") == 3 - lost_value);

    GIVES(INVALID, shmgraph_resolve(robot, id, 2, NULL, NULL));
    OK(shmgraph_resolve(robot, id, SHMGRAPH_TAKE_LOST, note_it, &cup));
    CHECK(get_number(robot, cup, "n") == lost_value && has(robot, cup, "settled"));
    GIVES(NOT_FOUND, shmgraph_resolve(robot, id, SHMGRAPH_KEEP_SHOWN, NULL, NULL));
    OK(shmgraph_conflicts(robot, &buffer));
    CHECK(buffer.count == 0);
    OK(shmgraph_watcher_close(late));
    OK(shmgraph_close(robot));
    GIVES(CLOSED, shmgraph_watcher_next(early, PATIENCE_NS, 1, &buffer));
    OK(shmgraph_watcher_close(early));
    OK(shmgraph_close(desk));
}
