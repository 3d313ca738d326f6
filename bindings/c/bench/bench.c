/* Times the library on the reference graph: 1,000 nodes, each with 10 attributes and 3 edges of 2 attributes.
 * Each figure is the best of many short rounds, and each round is paired with one of the floor and of an empty call.
 * Arguments, if any, are the names of the rows to run. */
#include <shmgraph_dsr.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MUST(call)                                                      \
    do {                                                                \
        if ((call) != SHMGRAPH_OK) {                                    \
            fprintf(stderr, "%s: %s\n", #call, shmgraph_last_error()); \
            exit(1);                                                    \
        }                                                               \
    } while (0)
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { NODES = 1000, TYPES = 10, STRIDE = 387, CHAIN = 8, ROUNDS = 101, ROUND_NS = 1000000 };
enum { SMALL_IMAGE = 64 * 48 * 3, IMAGE = 640 * 480 * 3, HUGE_IMAGE = 64 << 20 };

static shmgraph_graph graph;
static shmgraph_object nodes[NODES], frames[CHAIN + 1], cameras[3];
static uint64_t ids[NODES], frame_ids[CHAIN + 1];
static char names[NODES][16], types[TYPES][16];
static shmgraph_key speed, color, image;
static shmgraph_buffer buffer, next_base;
static shmgraph_value value;
static char *pixels;
static unsigned at, tick;

static unsigned next(void) {
    if ((at += STRIDE) >= NODES) at -= NODES;
    return at;
}

static int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static shmgraph_attr attr(const char *name, shmgraph_value v) { return (shmgraph_attr){.name = name, .value = v}; }
static shmgraph_value string(const char *s) { return shmgraph_array(SHMGRAPH_STRING, s, strlen(s)); }

static uint64_t id_of(shmgraph_object node) {
    MUST(shmgraph_read(graph, node, 0, &buffer));
    return shmgraph_first(&buffer)->id;
}

static void build_graph(void) {
    static const float position[] = {1, 2, 3};
    static const char *const edge_types[] = {"in", "has", "near"};
    const shmgraph_attr node_attrs[] = {
        attr("level", shmgraph_int32(1)),        attr("count", shmgraph_uint32(2)),
        attr("parent", shmgraph_uint64(3)),      attr("speed", shmgraph_float32(4)),
        attr("mass", shmgraph_float64(5)),       attr("visible", shmgraph_boolean(true)),
        attr("moving", shmgraph_boolean(false)), attr("color", string("SteelBlue")),
        attr("state", string("idle")),           attr("position", shmgraph_array(SHMGRAPH_FLOAT32S, position, sizeof position)),
    };
    const shmgraph_attr edge_attrs[] = {attr("weight", shmgraph_float32(1)), attr("rank", shmgraph_int32(2))};
    for (int i = 0; i < NODES; i++) {
        snprintf(names[i], sizeof *names, "object_%d", i);
        snprintf(types[i % TYPES], sizeof *types, "type_%d", i % TYPES);
        MUST(shmgraph_insert_node(graph, names[i], types[i % TYPES], node_attrs, COUNT(node_attrs), &nodes[i]));
        ids[i] = id_of(nodes[i]);
    }
    for (int i = 0; i < NODES; i++)
        for (int j = 0; j < 3; j++)
            MUST(shmgraph_set_edge(graph, nodes[i], nodes[(i * STRIDE + j * 131 + 1) % NODES], edge_types[j], edge_attrs, 2, NULL));
    for (int i = 0; i <= CHAIN; i++) {
        const shmgraph_pose pose = {.translation = {1, 2, 3}, .rotation = {.1, .2, .3}, .history = 5};
        frames[i] = nodes[i];
        frame_ids[i] = ids[i];
        if (i > 0) MUST(shmgraph_set_pose(graph, frames[i - 1], frames[i], &pose));
    }
    MUST(shmgraph_key_of("speed", &speed));
    MUST(shmgraph_key_of("color", &color));
    MUST(shmgraph_key_of("image", &image));
    const size_t sizes[] = {SMALL_IMAGE, IMAGE, HUGE_IMAGE};
    const char *const camera_names[] = {"small", "vga", "huge"};
    if (!(pixels = calloc(HUGE_IMAGE, 1))) exit(1);
    for (size_t i = 0; i < COUNT(cameras); i++) {
        const shmgraph_attr picture = attr("image", shmgraph_array(SHMGRAPH_BYTES, pixels, sizes[i]));
        MUST(shmgraph_insert_node(graph, camera_names[i], "rgbd", &picture, 1, &cameras[i]));
    }
}

static void floor_step(void) {
    static _Atomic int64_t word;
    int64_t seen = word;
    atomic_compare_exchange_strong(&word, &seen, now());
}

static void ping(void) { MUST(shmgraph_ping()); }
static void read_scalar(void) { MUST(shmgraph_get(graph, nodes[next()], speed, NULL, &value, NULL)); }
static void write_scalar(void) { MUST(shmgraph_set(graph, nodes[next()], speed, shmgraph_float32((float)++tick))); }
static void read_string(void) { MUST(shmgraph_get(graph, nodes[next()], color, &buffer, &value, NULL)); }
static void read_node(void) { MUST(shmgraph_read(graph, nodes[next()], SHMGRAPH_WITH_FIELDS, &buffer)); }
static void list_nodes(void) { MUST(shmgraph_list(graph, SHMGRAPH_NODES, 0, types[++tick % TYPES], 0, &buffer)); }

static void node_by_name(void) {
    shmgraph_object node;
    MUST(shmgraph_node_by_name(graph, names[next()], &node));
}

static void write_three(void) {
    const shmgraph_attr attrs[] = {attr("speed", shmgraph_float32(1)), attr("mass", shmgraph_float64(2)), attr("count", shmgraph_uint32(3))};
    MUST(shmgraph_set_attrs(graph, nodes[next()], attrs, COUNT(attrs)));
}

static shmgraph_status increment(shmgraph_tx tx, void *node) {
    shmgraph_status status = shmgraph_get(tx, *(shmgraph_object *)node, speed, NULL, &value, NULL);
    return status ? status : shmgraph_set(tx, *(shmgraph_object *)node, speed, shmgraph_float32(value.as.f32 + 1));
}

static void update(void) { MUST(shmgraph_update(graph, increment, &nodes[next()])); }

static void begin_commit(void) {
    shmgraph_tx tx;
    MUST(shmgraph_begin(graph, &tx));
    MUST(increment(tx, &nodes[next()]));
    MUST(shmgraph_commit(tx));
}

static void pin(shmgraph_object camera) {
    shmgraph_pin held;
    MUST(shmgraph_pin_value(graph, camera, image, &value, NULL, &held));
    MUST(shmgraph_unpin(held));
}

static void pin_small(void) { pin(cameras[0]); }
static void pin_vga(void) { pin(cameras[1]); }
static void pin_huge(void) { pin(cameras[2]); }
static void write_image(void) { MUST(shmgraph_set(graph, cameras[1], image, shmgraph_array(SHMGRAPH_BYTES, pixels, IMAGE))); }

static void expect(shmgraph_status wanted, shmgraph_status got) { MUST(got == wanted ? SHMGRAPH_OK : SHMGRAPH_INTERNAL); }

/* A watcher lasts for one row, so that no other pays for it. */
static shmgraph_watcher watcher;

static void poll_in_vain(void) {
    if (!watcher) MUST(shmgraph_watch(graph, NULL, &watcher));
    expect(SHMGRAPH_TIMEOUT, shmgraph_watcher_next(watcher, 0, 1, &buffer));
}

static void write_and_poll(void) {
    if (!watcher) MUST(shmgraph_watch(graph, NULL, &watcher));
    write_scalar();
    MUST(shmgraph_watcher_next(watcher, 0, 1, &buffer));
}

static void dsr_write_and_signal(void) {
    if (!watcher) MUST(shmgraph_dsr_watch(graph, &watcher));
    write_and_poll();
}

static void dsr_missing_node(void) { expect(SHMGRAPH_NOT_FOUND, shmgraph_dsr_get_node(graph, "nobody", 0, &buffer)); }

static void dsr_replace_edge(void) {
    const shmgraph_attr attrs[] = {attr("rank", shmgraph_int32(2)), attr("weight", shmgraph_float32((float)++tick))};
    unsigned from = next();
    MUST(shmgraph_dsr_assign_edge(graph, ids[from], ids[(from * STRIDE + 1) % NODES], "in", &(shmgraph_dsr_draft){NULL, attrs, 2, false}, &next_base));
}

static void dsr_insert_and_delete(void) {
    const shmgraph_attr attrs[] = {attr("level", shmgraph_int32(2)), attr("color", string("Red"))};
    MUST(shmgraph_dsr_insert_node(graph, NULL, "new", "object", &(shmgraph_dsr_draft){NULL, attrs, 2, false}, NULL, 0, &next_base));
    MUST(shmgraph_dsr_delete_node(graph, NULL, shmgraph_first(&next_base)->id));
}

static void dsr_update_image(void) {
    MUST(shmgraph_dsr_get_node(graph, "vga", 0, &buffer));
    pixels[0]++;
    const shmgraph_attr change = {.key = image, .value = shmgraph_array(SHMGRAPH_BYTES, pixels, IMAGE)};
    const shmgraph_record *base = shmgraph_first(&buffer);
    MUST(shmgraph_dsr_update_node(graph, base->id, "vga", &(shmgraph_dsr_draft){base, &change, 1, true}, &next_base));
    MUST(shmgraph_dsr_release(base));
    MUST(shmgraph_dsr_release(shmgraph_first(&next_base)));
}

static void dsr_get_attr(void) { MUST(shmgraph_dsr_get_attr(graph, ids[next()], speed, NULL, &value)); }
static void dsr_get_node(void) { MUST(shmgraph_dsr_get_node(graph, names[next()], 0, &buffer)); }

static void dsr_get_camera(void) {
    MUST(shmgraph_dsr_get_node(graph, "vga", 0, &buffer));
    MUST(shmgraph_dsr_release(shmgraph_first(&buffer)));
}

static void dsr_get_nodes(void) {
    const char *type = types[++tick % TYPES];
    MUST(shmgraph_dsr_get_nodes(graph, &type, 1, &buffer));
}

static void dsr_update_node(void) {
    dsr_get_node();
    const shmgraph_attr change = {.key = speed, .value = shmgraph_float32(-(float)(++tick % 999983)), .time = tick};
    const shmgraph_dsr_draft draft = {shmgraph_first(&buffer), &change, 1, true};
    MUST(shmgraph_dsr_update_node(graph, ids[at], names[at], &draft, &next_base));
}

static void dsr_set_pose(void) {
    const shmgraph_pose pose = {.translation = {++tick, 2, 3}, .rotation = {.1, .2, tick % 100 * .01}, .history = 5};
    MUST(shmgraph_dsr_set_pose(graph, frame_ids[tick % CHAIN], frame_ids[tick % CHAIN + 1], &pose));
}

static void dsr_pose_and_transform(void) {
    shmgraph_matrix matrix;
    dsr_set_pose();
    MUST(shmgraph_dsr_transform(graph, names[0], names[CHAIN], NULL, &matrix, NULL));
}

static const struct row {
    const char *name;
    void (*step)(void);
} rows[] = {
    {"read_scalar", read_scalar},
    {"write_scalar", write_scalar},
    {"read_string", read_string},
    {"write_three", write_three},
    {"node_by_name", node_by_name},
    {"read_node", read_node},
    {"list_100_nodes", list_nodes},
    {"update", update},
    {"begin_commit", begin_commit},
    {"pin_9_kB", pin_small},
    {"pin_922_kB", pin_vga},
    {"pin_64_MiB", pin_huge},
    {"write_922_kB", write_image},
    {"poll_in_vain", poll_in_vain},
    {"write_and_poll", write_and_poll},
    {"dsr_get_attr", dsr_get_attr},
    {"dsr_get_node", dsr_get_node},
    {"dsr_get_camera", dsr_get_camera},
    {"dsr_get_100_nodes", dsr_get_nodes},
    {"dsr_get_and_update", dsr_update_node},
    {"dsr_update_922_kB", dsr_update_image},
    {"dsr_missing_node", dsr_missing_node},
    {"dsr_replace_edge", dsr_replace_edge},
    {"dsr_insert_and_delete", dsr_insert_and_delete},
    {"dsr_write_and_signal", dsr_write_and_signal},
    {"dsr_set_pose", dsr_set_pose},
    {"dsr_pose_and_transform", dsr_pose_and_transform},
};

/* Runs a round, and lowers the best time of a step. */
static void race(void (*step)(void), double *best) {
    long steps = *best ? 1 + (long)(ROUND_NS / *best) : 100;
    int64_t start = now();
    for (long i = 0; i < steps; i++) step();
    double took = (double)(now() - start) / (double)steps;
    if (!*best || took < *best) *best = took;
}

static bool is_wanted(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0) return true;
    return argc == 1;
}

int main(int argc, char **argv) {
    char name[32];
    snprintf(name, sizeof name, "bench-%d", (int)getpid());
    MUST(shmgraph_open(&(shmgraph_settings){.name = name, .transient = true}, &graph));
    build_graph();
    printf("%-24s %10s %10s %16s %9s %9s\n", "", "ns", "empty call", "ns over that", "floor", "floors");
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (!is_wanted(row->name, argc, argv)) continue;
        double work = 0, empty = 0, floor = 0;
        for (int round = 0; round < ROUNDS; round++) {
            race(row->step, &work);
            race(ping, &empty);
            race(floor_step, &floor);
        }
        printf("%-24s %10.0f %10.0f %16.0f %9.1f %9.1f\n", row->name, work, empty, work - empty, floor, work / floor);
        if (watcher) MUST(shmgraph_watcher_close(watcher));
        watcher = 0;
    }
    puts("The target for read_scalar and write_scalar is 100 ns over an empty call.");
    MUST(shmgraph_close(graph));
    return 0;
}
